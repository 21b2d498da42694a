package cluster

import (
	"context"
	"net/http"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/jsontree"
)

// Kind is a kind of definition that a cluster keeps under a name, outside any index.
type Kind string

// The kinds. Each is its word in a sentence.
const (
	IngestPipeline Kind = "pipeline"
	SearchPipeline Kind = "search pipeline"
	StoredScript   Kind = "script"
	ILMPolicy      Kind = "policy"
)

// Path is where the REST API has the named definition.
func (k Kind) Path(name string) string {
	return map[Kind]string{
		IngestPipeline: "/_ingest/pipeline/", SearchPipeline: "/_search/pipeline/", StoredScript: "/_scripts/", ILMPolicy: "/_ilm/policy/",
	}[k] + escape(name)[0]
}

// Definition reads a named definition as Define takes it, or returns nil if there is none.
func (c *Client) Definition(ctx context.Context, kind Kind, name string) (*jsontree.Node, error) {
	reply, err := call[*jsontree.Node](ctx, c, plainRequest{method: http.MethodGet, path: kind.Path(name)})
	switch {
	case HasStatus(err, http.StatusNotFound):
		return nil, nil //nolint:nilnil // there is none
	case kind == StoredScript && reply.Get("script") != nil:
		return jsontree.NewObject().Set("script", reply.Get("script")), err
	case kind == ILMPolicy:
		return reply.Get(name, "policy"), err
	}
	return reply.Get(name), err
}

// Define stores a pipeline or a script. It replaces one of that name, as no engine can be told not to.
func (c *Client) Define(ctx context.Context, kind Kind, name string, definition *jsontree.Node) error {
	_, err := c.fetch(ctx, plainRequest{http.MethodPut, kind.Path(name), definition.String()})
	return err
}

// Processors lists the types of ingest processor that every ingest node has. It is nil if no node says.
func (c *Client) Processors(ctx context.Context) (map[string]bool, error) {
	reply, err := call[*jsontree.Node](ctx, c, esapi.NodesInfoRequest{Metric: []string{"ingest"}})
	nodes, having := 0, map[string]int{}
	for _, node := range reply.Get("nodes").All() {
		if node.Get("ingest") != nil {
			nodes++
		}
		for _, processor := range node.Get("ingest", "processors").List() {
			having[processor.Get("type").Text()]++
		}
	}
	if nodes == 0 {
		return nil, err
	}
	types := map[string]bool{}
	for name, count := range having {
		types[name] = count == nodes
	}
	return types, err
}

// TryIndex has the cluster build an index's analysis and mapping, and throw them away. It returns the refusal, if any.
func (c *Client) TryIndex(ctx context.Context, name string, settings, mappings *jsontree.Node) error {
	const priority = 1<<31 - 7 // a template that ties with another is refused for that
	template := jsontree.NewObject().Set("index_patterns", jsontree.NewArray(jsontree.NewString(name))).Set("priority", jsontree.NewInt(priority)).
		Set("template", jsontree.NewObject().Set("settings", settings).Set("mappings", mappings))
	_, err := c.fetch(ctx, plainRequest{http.MethodPost, "/_index_template/_simulate", template.String()})
	return err
}
