package cluster

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// publishedNode is a node as _nodes/http lists it.
type publishedNode struct {
	Roles []string `json:"roles"`
	HTTP  struct {
		PublishAddress string `json:"publish_address"`
	} `json:"http"`
}

// dedicatedManager reports whether the node is there to run the cluster, which traffic would endanger.
func (n publishedNode) dedicatedManager() bool {
	manages := slices.Contains(n.Roles, "master") || slices.Contains(n.Roles, "cluster_manager")
	return manages && !slices.ContainsFunc(n.Roles, func(role string) bool { return strings.HasPrefix(role, "data") || role == "ingest" })
}

// host reads "ip:port" or "name/ip:port". It prefers the name, which a certificate is likelier to hold.
func (n publishedNode) host() (host string, ok bool) {
	name, address, named := strings.Cut(n.HTTP.PublishAddress, "/")
	if !named {
		name, address = "", name
	}
	ip, port, err := net.SplitHostPort(address)
	if name == "" {
		name = ip
	}
	return net.JoinHostPort(name, port), err == nil
}

// sniff turns to the nodes that the cluster lists. The URLs that were given stand by.
func (c *Client) sniff(ctx context.Context) error {
	reply, err := call[struct {
		Nodes map[string]publishedNode `json:"nodes"`
	}](ctx, c, esapi.NodesInfoRequest{Metric: []string{"http"}, FilterPath: []string{"nodes.*.roles", "nodes.*.http.publish_address"}})
	if err != nil {
		return fmt.Errorf("--sniff cannot list the nodes: %w", err)
	}
	given := c.pool.nodes
	var urls []*url.URL
	for _, published := range reply.Nodes {
		if host, ok := published.host(); ok && !published.dedicatedManager() {
			urls = append(urls, &url.URL{Scheme: given[0].url.Scheme, Host: host}) // a path prefix is a proxy's, not a node's
		}
	}
	if len(urls) == 0 {
		c.note("Using only %s, as --sniff found no node to send requests to.", c.address)
		return nil
	}
	found, err := newNodes(c.config, urls)
	if err != nil {
		return err
	}
	if _, err := c.greetAll(ctx, found, c.Info); err != nil {
		c.note("Using only %s, as no node can be used at the address it publishes: %v", c.address, err)
		return ctx.Err()
	}
	standby := slices.DeleteFunc(given, func(g *node) bool {
		return slices.ContainsFunc(found, func(f *node) bool { return f.address == g.address })
	})
	c.pool = &pool{nodes: found, standby: standby}
	return nil
}
