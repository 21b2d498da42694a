package cluster

import (
	"context"
	"maps"
	"slices"
	"time"

	"esctl/internal/stored"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// Names are the targets that a cluster has.
type Names struct {
	Indices     []Named `json:"indices"`
	Aliases     []Named `json:"aliases"`
	DataStreams []Named `json:"data_streams"`
}

// Named is one of Names.
type Named struct {
	Name string `json:"name"`
}

// NamesFrom lists the open indices, aliases and data streams that start with prefix.
func (c *Client) NamesFrom(ctx context.Context, prefix string) (Names, error) {
	return call[Names](ctx, c, esapi.IndicesResolveIndexRequest{Name: escape(prefix + "*"), FilterPath: []string{"*.name"}})
}

// NamesReaching lists the indices behind target, and every alias and data stream that leads to one of them.
func (c *Client) NamesReaching(ctx context.Context, target string) ([]string, error) {
	type group struct {
		Name    string   `json:"name"`
		Indices []string `json:"indices"`
		Backing []string `json:"backing_indices"`
	}
	type resolved struct {
		Indices []Named `json:"indices"`
		Aliases []group `json:"aliases"`
		Streams []group `json:"data_streams"`
	}
	own, err := call[resolved](ctx, c, esapi.IndicesResolveIndexRequest{Name: escape(target)})
	if err != nil {
		return nil, err
	}
	all, err := call[resolved](ctx, c, esapi.IndicesResolveIndexRequest{Name: []string{"*"}, FilterPath: []string{"aliases", "data_streams"}})
	if IsForbidden(err) { // to a user who may not see every index; the target's own indices know their aliases

		var aliases map[string]stored.Index
		aliases, err = call[map[string]stored.Index](ctx, c, esapi.IndicesGetAliasRequest{Index: escape(target)})
		for name, index := range aliases {
			for alias := range index.Aliases {
				all.Aliases = append(all.Aliases, group{Name: alias, Indices: []string{name}})
			}
		}
	}
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, index := range own.Indices {
		names[index.Name] = true
	}
	for _, g := range slices.Concat(own.Aliases, own.Streams) {
		for _, name := range slices.Concat(g.Indices, g.Backing, []string{g.Name}) {
			names[name] = true
		}
	}
	for _, g := range slices.Concat(all.Streams, all.Aliases) { // an alias may lead to a stream
		if slices.ContainsFunc(slices.Concat(g.Indices, g.Backing), func(name string) bool { return names[name] }) {
			names[g.Name] = true
		}
	}
	return slices.Sorted(maps.Keys(names)), nil
}

// NodeNames gives the name of each node by its id.
func (c *Client) NodeNames(ctx context.Context) (map[string]string, error) {
	reply, err := call[struct {
		Nodes map[string]Named `json:"nodes"`
	}](ctx, c, esapi.NodesInfoRequest{Metric: []string{"process"}, FilterPath: []string{"nodes.*.name"}, Timeout: 2 * time.Second})
	names := map[string]string{}
	for id, node := range reply.Nodes {
		names[id] = node.Name
	}
	return names, err
}
