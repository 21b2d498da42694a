package tenants

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tidwall/gjson"

	"esctl/internal/capture"
	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/reshape"
	"esctl/internal/words"
)

// Measure counts each tenant's documents in state's target. The engines keep no size per
// document, so a tenant's bytes are its share of the documents of each index that it is in.
func Measure(ctx context.Context, client *cluster.Client, state *capture.Capture, field string, progress func(done, total int64)) (list []Tenant, warnings []string, err error) {
	var done, total, unowned int64
	for _, index := range state.Indices {
		if !index.Measured || index.Docs == nil {
			return nil, nil, fmt.Errorf("the size of %s is unknown: it is closed, a shard is missing, or its statistics are refused", index.Name)
		}
		total += *index.Docs
	}
	err = client.GroupBy(ctx, state.Target, field, func(groups []cluster.Group) error {
		for _, group := range groups {
			done += group.Docs
			id, index := idOf(gjson.ParseBytes(group.Key.Value)), state.Index(group.Key.Index)
			if index == nil {
				return fmt.Errorf("%s appeared while measuring; run this again", group.Key.Index)
			}
			if id == "" {
				unowned += group.Docs
				continue
			}
			if last := len(list) - 1; last < 0 || list[last].ID != id { // groups come sorted by id
				list = append(list, Tenant{ID: id})
			}
			share, tenant := float64(group.Docs)/float64(max(*index.Docs, group.Docs)), &list[len(list)-1]
			tenant.Bytes += int64(math.Ceil(share * float64(index.PrimaryBytes)))
			tenant.Docs += int64(share*float64(index.LuceneDocs) + 0.5)
		}
		if len(list) > MaxTenants {
			return fmt.Errorf("%s has more values than the limit of %s tenants", field, words.Number(MaxTenants))
		}
		progress(done, total)
		return nil
	})
	if err == nil && len(list) == 0 {
		err = fmt.Errorf("no document of %s has a value for %q", state.Target, field)
	}
	if unowned > 0 {
		warnings = append(warnings, fmt.Sprintf("The plan has no place for %s with no value for %s.", words.Count(unowned, "document"), field))
	}
	if float64(done) > 1.01*float64(total) { // a little more is what was written meanwhile
		warnings = append(warnings, "Some documents name several tenants. They are counted for each, as each would need a copy.")
	}
	return list, warnings, err
}

// ofTheOldLayout are the settings that suit only the present shards and routing, and the one that hides a data stream's indices.
var ofTheOldLayout = []string{
	"index.auto_expand_replicas", "index.hidden", "index.replication.type", "index.routing.allocation.total_shards_per_node", "index.routing_partition_size",
}

// ReadDefinition returns the settings and mappings that new indices need to hold target's documents.
func ReadDefinition(ctx context.Context, client *cluster.Client, target string) (settings, mappings *jsontree.Node, err error) {
	indices, err := client.Indices(ctx, target)
	if err != nil {
		return nil, nil, err
	}
	if len(indices) == 0 {
		return nil, nil, fmt.Errorf("no index matches %q", target)
	}
	if err := reshape.CheckAnalysis(indices); err != nil {
		return nil, nil, err
	}
	merged := reshape.MergeSettings(indices, reshape.Lead(indices, target))
	sources, settings := map[string]*jsontree.Node{}, jsontree.NewObject()
	for _, key := range slices.Sorted(maps.Keys(merged)) {
		if !slices.Contains(ofTheOldLayout, key) {
			settings.Set(key, merged[key])
		}
	}
	for name, index := range indices {
		sources[name] = index.Mappings
	}
	if mappings, err = (reshape.Spec{}).Mapping(sources); err != nil {
		return nil, nil, err
	}
	mappings.Delete("_routing") // spread tenants have none
	mappings.Delete("_data_stream_timestamp")
	return settings, mappings, nil
}

func idOf(value gjson.Result) string {
	if value.Type == gjson.Number {
		return value.Raw
	}
	return value.String()
}
