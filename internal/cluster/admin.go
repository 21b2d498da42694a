package cluster

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

type acknowledgement struct {
	Acknowledged bool `json:"acknowledged"`
}

func (a *acknowledgement) check() error {
	if !a.Acknowledged {
		return transient("not every node confirmed a change in time; check the master's pending tasks with esctl inspect")
	}
	return nil
}

func (c *Client) change(ctx context.Context, request esapi.Request) error {
	_, err := call[acknowledgement](ctx, c, request)
	return err
}

// LookUp returns the index of exactly this name, or nil.
func (c *Client) LookUp(ctx context.Context, name string) (*stored.Index, error) {
	indices, err := c.Indices(ctx, name)
	if index, found := indices[name]; found {
		return &index, nil
	}
	if IsNotFound(err) {
		return nil, nil
	}
	return nil, err
}

// alreadyExists is what a repeated create says when its first try got through. The caller must
// check that the index is its own.
func alreadyExists(err error) bool {
	reply, ok := errors.AsType[*Error](err)
	return ok && reply.Type == "resource_already_exists_exception"
}

func byName(links []stored.AliasLink) map[string]stored.Alias {
	aliases := map[string]stored.Alias{}
	for _, link := range links {
		aliases[link.Name] = link.Alias
	}
	return aliases
}

// CreateIndex creates an index, unless one has the name.
func (c *Client) CreateIndex(ctx context.Context, name string, settings stored.Settings, mappings *jsontree.Node, aliases ...stored.AliasLink) error {
	err := c.change(ctx, esapi.IndicesCreateRequest{
		Index: escape(name)[0], Body: jsonBody(object{"settings": settings, "mappings": mappings, "aliases": byName(aliases)}),
	})
	if alreadyExists(err) {
		return nil
	}
	return err
}

// DeleteIndex deletes an index, if it exists.
func (c *Client) DeleteIndex(ctx context.Context, name string) error {
	if err := c.change(ctx, esapi.IndicesDeleteRequest{Index: escape(name)}); !IsNotFound(err) {
		return err
	}
	return nil
}

// PutSettings changes dynamic settings.
func (c *Client) PutSettings(ctx context.Context, settings stored.Settings, indices ...string) error {
	return inBatches(indices, func(escaped []string) error {
		return c.change(ctx, esapi.IndicesPutSettingsRequest{Index: escaped, Body: jsonBody(settings)})
	})
}

// PutMapping adds fields.
func (c *Client) PutMapping(ctx context.Context, index string, fields *jsontree.Node) error {
	return c.change(ctx, esapi.IndicesPutMappingRequest{Index: escape(index), Body: jsonBody(fields)})
}

// StateID changes whenever any index, mapping, setting or alias in the cluster does.
func (c *Client) StateID(ctx context.Context) (string, error) {
	type state struct {
		UUID string `json:"state_uuid"`
	}
	reply, err := call[state](ctx, c, esapi.ClusterStateRequest{Metric: []string{"version"}})
	return reply.UUID, err
}

// IndexHealth says whether an index's shards are in place.
type IndexHealth struct {
	Status       string `json:"status"`
	Initializing int    `json:"initializing_shards"`
	Relocating   int    `json:"relocating_shards"`
	Unassigned   int    `json:"unassigned_shards"`
	Delayed      int    `json:"delayed_unassigned_shards"`
	DataNodes    int    `json:"number_of_data_nodes"`
}

// AwaitHealth waits up to wait for the index to reach status, and returns its health either way.
func (c *Client) AwaitHealth(ctx context.Context, index, status string, wait time.Duration) (IndexHealth, error) {
	health, err := call[IndexHealth](ctx, c, esapi.ClusterHealthRequest{Index: escape(index), WaitForStatus: status, Timeout: min(wait, c.timeout/2)})
	if HasStatus(err, http.StatusRequestTimeout) {
		return call[IndexHealth](ctx, c, esapi.ClusterHealthRequest{Index: escape(index), Timeout: time.Second})
	}
	return health, err
}

// TemplateEffect is what index templates would give a new index.
type TemplateEffect struct {
	Aliases  map[string]stored.Alias `json:"aliases"`
	Settings *jsontree.Node          `json:"settings"`
	Mappings *jsontree.Node          `json:"mappings"`
}

// TemplateEffects returns what the composable template for name sets or, if there is none, what the
// legacy templates for which matches holds do.
func (c *Client) TemplateEffects(ctx context.Context, name string, matches func(pattern string) bool) ([]TemplateEffect, error) {
	type simulated struct {
		Template *TemplateEffect `json:"template"`
	}
	composable, err := call[simulated](ctx, c, esapi.IndicesSimulateIndexTemplateRequest{Name: escape(name)[0]})
	if err != nil {
		return nil, err
	}
	if composable.Template != nil {
		return []TemplateEffect{*composable.Template}, nil
	}
	legacy, err := call[map[string]struct {
		TemplateEffect
		Patterns []string `json:"index_patterns"`
	}](ctx, c, esapi.IndicesGetTemplateRequest{})
	var effects []TemplateEffect
	for _, template := range legacy {
		if slices.ContainsFunc(template.Patterns, matches) {
			effects = append(effects, template.TemplateEffect)
		}
	}
	return effects, err
}
