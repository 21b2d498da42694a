package plan

import (
	"context"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/runbook"
	"esctl/internal/stored"
)

// InPlace is how the sources can take what --mapping asks for without being copied.
type InPlace struct {
	Requests []InPlaceRequest `json:"requests"` // none if they have it already
	// Stale lists the fields under which existing documents would stay indexed as they are.
	Stale []string `json:"stale_fields"`
}

// InPlaceRequest is a PUT.
type InPlaceRequest struct {
	Path string         `json:"path"`
	Body *jsontree.Node `json:"body"`
}

// dynamicSettings are the prefixes of settings that an open index takes on both engines. Any other counts as fixed.
// So does a lifecycle policy, which might delete an old index at once.
var dynamicSettings = []string{
	"index.refresh_interval", "index.number_of_replicas", "index.auto_expand_replicas", "index.max_", "index.default_pipeline",
	"index.final_pipeline", "index.gc_deletes", "index.priority", "index.query.default_field", "index.analyze.max_token_count",
	"index.highlight.max_analyzed_offset", "index.search.slowlog.", "index.indexing.slowlog.", "index.search.idle.after",
	"index.requests.cache.enable", "index.translog.durability", "index.translog.flush_threshold_size", "index.merge.",
	"index.routing.allocation.", "index.routing.rebalance.", "index.unassigned.node_left.delayed_timeout",
	"index.mapping.total_fields.", "index.mapping.depth.limit", "index.mapping.nested_", "index.mapping.field_name_length.limit",
}

func isDynamic(setting string) bool {
	return slices.ContainsFunc(dynamicSettings, func(prefix string) bool { return strings.HasPrefix(setting, prefix) })
}

// offerInPlace looks for a way to do without the migration.
func (b *builder) offerInPlace(context.Context) error {
	p := b.Plan
	lacksPipeline := func(d behaviour.Difference) bool { return strings.HasPrefix(d.Name, "pipeline:") } // writes would fail at once
	if p.Shape.Mappings == nil || p.Shape.Reshapes() || p.Adopt || p.Across() || p.Tenants != nil || slices.ContainsFunc(b.Differences, lacksPipeline) {
		return nil
	}
	offer := InPlace{Requests: []InPlaceRequest{}, Stale: []string{}}
	type request struct{ api, body string }
	var order []request
	indices, bodies := map[request][]string{}, map[request]*jsontree.Node{}
	for _, name := range b.Indices {
		index := b.sources[name]
		edited, err := p.Shape.Edited(index.Mappings)
		if err != nil {
			return err
		}
		update, takesMapping := mapping.UpdateTo(index.Mappings, edited, index.Settings.Text("index.mapping.total_fields.ignore_dynamic_beyond_limit") != "true")
		settings, takesSettings := b.settingsUpdate(index, edited)
		if !takesMapping || !takesSettings {
			return nil
		}
		offer.Stale = append(offer.Stale, update.Stale...)
		for i, body := range []*jsontree.Node{settings, update.Body} { // a new field may need a new limit
			if r := (request{[]string{"_settings", "_mapping"}[i], body.Canonical()}); body.Len() > 0 {
				if indices[r] == nil {
					order, bodies[r] = append(order, r), body
				}
				indices[r] = append(indices[r], name)
			}
		}
	}
	slices.SortStableFunc(order, func(x, y request) int { return strings.Compare(y.api, x.api) })
	const namesPerRequest = 12 // of up to 255 bytes, in a request line of 4 KB
	for _, r := range order {
		for names := range slices.Chunk(indices[r], namesPerRequest) {
			offer.Requests = append(offer.Requests, InPlaceRequest{"/" + runbook.Names(names) + "/" + r.api, bodies[r]})
		}
	}
	slices.Sort(offer.Stale)
	offer.Stale = slices.Compact(offer.Stale)
	b.InPlace = &offer
	return nil
}

// settingsUpdate is the body that gives an index the settings that are asked for, if it can take them while it is open.
func (b *builder) settingsUpdate(index stored.Index, edited *jsontree.Node) (body *jsontree.Node, possible bool) {
	wanted := b.Plan.Shape.EditSettings(index.Settings)
	if b.request.Replicas >= 0 {
		wanted["index.number_of_replicas"] = asStored(jsontree.NewInt(int64(b.request.Replicas)))
	}
	const fieldLimit = "index." + mapping.FieldLimitSetting
	if fields := mapping.Count(edited, b.client.Info.Engine).Fields; fields > wanted.Int(fieldLimit, mapping.DefaultFieldLimit) {
		wanted[fieldLimit] = asStored(jsontree.NewInt(int64(fields + fields/10)))
	}
	body = jsontree.NewObject()
	for _, name := range changedSettings(index.Settings, wanted) {
		if !isDynamic(name) {
			return nil, false
		}
		if body.Set(name, &jsontree.Node{}); wanted[name] != nil {
			body.Set(name, wanted[name])
		}
	}
	return body, b.request.Shards == 0 || b.request.Shards == index.Shards()
}

// Console spells the requests for the console of Kibana or OpenSearch Dashboards.
func (p InPlace) Console() string {
	var steps []runbook.Step
	for _, request := range p.Requests {
		steps = append(steps, runbook.Request("PUT", request.Path, request.Body))
	}
	return runbook.Console(steps)
}
