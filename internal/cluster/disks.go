package cluster

import (
	"cmp"
	"context"
	"maps"
	"net"
	"slices"
	"strings"

	"esctl/internal/stored"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// DiskUse is one data node's disk, and what allocation filters know the node by.
type DiskUse struct {
	Total, Free int64
	Roles       []string
	Attributes  map[string]string // its own, and _name, _id, _host and the _ip ones
	Thresholds  map[string]string // the cluster's settings for disks, if it tells them
}

// ID is the node's.
func (d DiskUse) ID() string { return d.Attributes["_id"] }

// Room is what is free below the default high watermark. Past that the cluster moves shards away, and soon after blocks writes.
func (d DiskUse) Room() int64 {
	const usable, maxHeadroom = 0.9, 150 << 30 // large disks need no more than this much free
	return max(0, d.Free-min(int64(float64(d.Total)*(1-usable)), maxHeadroom))
}

// DiskUses lists the disks of the data nodes that the cluster's own allocation filters leave in use.
func (c *Client) DiskUses(ctx context.Context) (disks []DiskUse, err error) {
	stats, err := call[struct {
		Nodes map[string]struct {
			Name       string            `json:"name"`
			Host       string            `json:"host"`
			Address    string            `json:"transport_address"`
			Roles      []string          `json:"roles"`
			Attributes map[string]string `json:"attributes"`
			FS         struct {
				Total struct {
					Bytes int64 `json:"total_in_bytes"`
					Free  int64 `json:"available_in_bytes"`
				} `json:"total"`
			} `json:"fs"`
		} `json:"nodes"`
	}](ctx, c, esapi.NodesStatsRequest{Metric: []string{"fs"}})
	if err != nil {
		return nil, err
	}
	// Some hosted clusters keep their settings to themselves, and then every node counts.
	layers, _ := call[map[string]stored.Settings](ctx, c, esapi.ClusterGetSettingsRequest{FlatSettings: new(true), IncludeDefaults: new(true)})
	filters := stored.Settings{}
	maps.Copy(filters, layers["persistent"])
	maps.Copy(filters, layers["transient"])
	thresholds := map[string]string{}
	for _, layer := range []stored.Settings{layers["defaults"], filters} {
		for name := range layer {
			if strings.HasPrefix(name, "cluster.routing.allocation.disk.") {
				thresholds[name] = layer.Text(name)
			}
		}
	}
	for id, node := range stats.Nodes {
		ip, _, _ := net.SplitHostPort(node.Address) // Amazon gives none
		disk := DiskUse{Total: node.FS.Total.Bytes, Free: node.FS.Total.Free, Roles: node.Roles, Thresholds: thresholds, Attributes: map[string]string{
			"_id": id, "_name": node.Name, "_host": node.Host, "_ip": ip, "_host_ip": ip, "_publish_ip": ip,
		}}
		maps.Copy(disk.Attributes, node.Attributes)
		holdsData := slices.ContainsFunc(node.Roles, func(role string) bool { return strings.HasPrefix(role, "data") })
		if holdsData && disk.passes(filters, "cluster.routing.allocation.") {
			disks = append(disks, disk)
		}
	}
	return disks, nil
}

// DisksFor keeps the disks that an index with these settings may be on.
func DisksFor(disks []DiskUse, settings stored.Settings) []DiskUse {
	// The first tier that has a node is the only one used. A new index that names none is content.
	for tier := range strings.SplitSeq(cmp.Or(settings.Text("index.routing.allocation.include._tier_preference"), "data_content"), ",") {
		inTier := slices.DeleteFunc(slices.Clone(disks), func(d DiskUse) bool { return !d.is("_tier", strings.TrimSpace(tier)) })
		if len(inTier) > 0 {
			return slices.DeleteFunc(inTier, func(d DiskUse) bool { return !d.passes(settings, "index.routing.allocation.") })
		}
	}
	return nil
}

// passes applies the filters under a prefix: all that are required, one of those included, and none that is excluded.
func (d DiskUse) passes(settings stored.Settings, prefix string) bool {
	includes, included := false, false
	for name, value := range settings {
		filter, isFilter := strings.CutPrefix(name, prefix)
		kind, attribute, _ := strings.Cut(filter, ".")
		var patterns []string
		for _, item := range value.List() {
			if !item.Is(jsontree.Null) {
				patterns = append(patterns, strings.FieldsFunc(item.Text(), func(r rune) bool { return r == ',' })...)
			}
		}
		if !isFilter || attribute == "_tier_preference" || len(patterns) == 0 {
			continue
		}
		matches := func(pattern string) bool { return d.is(attribute, strings.TrimSpace(pattern)) }
		switch kind {
		case "include":
			includes, included = true, included || slices.ContainsFunc(patterns, matches)
		case "exclude", "require":
			if slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern) == (kind == "exclude") }) {
				return false
			}
		}
	}
	return included || !includes
}

func (d DiskUse) is(attribute, pattern string) bool {
	if attribute == "_tier" {
		return len(d.Roles) == 0 || slices.Contains(d.Roles, "data") || slices.Contains(d.Roles, pattern)
	}
	value, has := d.Attributes[attribute]
	return has && mapping.Match(pattern, value)
}
