package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"esctl/internal/stored"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/engine"
)

// Root is the reply to GET /.
type Root struct {
	ClusterName string      `json:"cluster_name"`
	ClusterUUID string      `json:"cluster_uuid"`
	Tagline     string      `json:"tagline"`
	Version     RootVersion `json:"version"`
}

// RootVersion is the part of Root that names the release.
type RootVersion struct {
	Number       string `json:"number"`
	Distribution string `json:"distribution"`
}

// Info detects the engine. OpenSearch in compatibility mode claims to be 7.10.2 and names no
// distribution, but keeps its tagline; that mode is read as the oldest OpenSearch.
func (r Root) Info() (stored.Info, error) {
	name, number := engine.Elasticsearch, r.Version.Number
	if r.Version.Distribution == string(engine.OpenSearch) || strings.Contains(r.Tagline, "OpenSearch") {
		name = engine.OpenSearch
		if number == "7.10.2" {
			number = "1.0.0"
		}
	}
	found, err := engine.New(name, number)
	return stored.Info{Name: r.ClusterName, UUID: r.ClusterUUID, Engine: found}, err
}

// disguised is what Info makes of compatibility mode.
var disguised, _ = engine.New(engine.OpenSearch, "1.0.0")

// unmask takes the version of the oldest node, which compatibility mode does not change. With a later
// version come search pipelines, which must be turned off to read all of an index. If the user may not
// ask, the version is the oldest that the cluster can be.
func (c *Client) unmask(ctx context.Context) {
	reply, _ := call[struct {
		Nodes map[string]struct {
			Version string `json:"version"`
		} `json:"nodes"`
	}](ctx, c, esapi.NodesInfoRequest{Metric: []string{"process"}, FilterPath: []string{"nodes.*.version"}})
	var oldest engine.Engine
	for _, node := range reply.Nodes {
		found, err := Root{Tagline: "OpenSearch", Version: RootVersion{Number: node.Version}}.Info()
		if err != nil {
			return
		}
		if oldest == (engine.Engine{}) || !found.Engine.Since(engine.OpenSearch, oldest.Major, oldest.Minor) {
			oldest = found.Engine
		}
	}
	if oldest == (engine.Engine{}) && c.knowsSearchPipelines(ctx) {
		oldest, _ = engine.New(engine.OpenSearch, "2.9.0")
	}
	c.Info.Engine = cmp.Or(oldest, disguised)
}

// knowsSearchPipelines needs no right: the engine refuses a parameter that it does not know before it checks any.
func (c *Client) knowsSearchPipelines(ctx context.Context) bool {
	_, err := c.fetch(ctx, plainRequest{method: http.MethodGet, path: "/" + stored.HelperPrefix + "probe/_search?search_pipeline=_none"})
	reply, refused := errors.AsType[*Error](err)
	return err == nil || refused && (reply.Type == "index_not_found_exception" || reply.Type == "security_exception")
}

// maxRootBytes is far more than any engine's reply to GET /.
const maxRootBytes = 1 << 20

// identify asks one node, once, which cluster it is in.
func (c *Client) identify(ctx context.Context, n *node) (stored.Info, error) {
	var body []byte
	_, err := esapi.InfoRequest{}.Do(ctx, performer(func(built *http.Request) (*http.Response, error) {
		_, err := c.sendTo(ctx, n, built, func(reply io.Reader) (err error) {
			body, err = io.ReadAll(io.LimitReader(reply, maxRootBytes))
			return err
		})
		return &http.Response{}, err
	}))
	if err != nil && !HasStatus(err, http.StatusNotFound) {
		return stored.Info{}, err
	}
	var root Root
	if err := decode(body, &root); err != nil && bytes.HasPrefix(body, []byte("{")) {
		return stored.Info{}, fmt.Errorf("%s: %w", n.address, err)
	}
	if root.Version.Number == "" {
		return stored.Info{}, fmt.Errorf("%s answers, but not as Elasticsearch or OpenSearch; check the URL, its port and its path", n.address)
	}
	if root.ClusterUUID == "_na_" && !c.pool.single() {
		return stored.Info{}, transient("%s has not joined a cluster yet", n.address)
	}
	info, err := root.Info()
	if err != nil {
		return stored.Info{}, err
	}
	return info, info.Engine.CheckSupported()
}
