package cluster

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/engine"
)

// systemNamesIn7 stands in for the attribute that Elasticsearch reports only from version 8.
var systemNamesIn7 = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\.(security|kibana_|reporting-|apm-(agent-configuration|custom-link)|tasks|async-search|geoip_databases|fleet-|` +
		`ml-(meta|config|inference-)|watches|triggered_watches|transform-internal-|logstash$|enrich-|snapshot-blob-cache)`)
})

// withoutSystemIndices keeps a target's wildcards off Elasticsearch's system indices. It logs a deprecation
// warning for each request that reads one, and Kibana's upgrade assistant then reports that. One that is named in full stays.
func (c *Client) withoutSystemIndices(ctx context.Context, target string) string {
	terms := strings.Split(cmp.Or(target, "*"), ",")
	if target == "_all" {
		terms[0] = "*"
	}
	reachesDotNames := func(term string) bool { return strings.Contains(term, "*") && strings.IndexAny(term, ".*") == 0 }
	if !c.Info.Engine.Since(engine.Elasticsearch, 7, 11) || !slices.ContainsFunc(terms, reachesDotNames) {
		return target
	}
	dotted, err := call[struct {
		Indices []struct {
			Name       string   `json:"name"`
			Aliases    []string `json:"aliases"`
			Attributes []string `json:"attributes"`
		} `json:"indices"`
	}](ctx, c, esapi.IndicesResolveIndexRequest{Name: []string{".*"}, ExpandWildcards: "all"})
	if err != nil {
		return target // the worst that follows is the warning
	}
	var excluded []string
	for _, index := range dotted.Indices {
		names := append([]string{index.Name}, index.Aliases...)
		system := slices.Contains(index.Attributes, "system") || !c.Info.Engine.Since(engine.Elasticsearch, 8, 0) && systemNamesIn7().MatchString(index.Name)
		if system && !slices.ContainsFunc(names, func(name string) bool { return slices.Contains(terms, name) }) {
			excluded = append(excluded, names...)
		}
	}
	const room = 2500 // of the request line's 4 kB
	if exclusions := ",-" + strings.Join(excluded, ",-"); len(excluded) > 0 && len(target+exclusions) < room {
		return strings.Join(terms, ",") + exclusions
	}
	return target
}
