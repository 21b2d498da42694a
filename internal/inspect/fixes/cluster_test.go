package fixes

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"esctl/analyzers"
	"esctl/internal/dev/testserver"
)

// TestFixesOfClusters stages trouble that other tests would feel, one after another on a cluster of its own.
// Its pools are small, so that little load fills them.
func TestFixesOfClusters(t *testing.T) {
	settings := testserver.Settings{
		"node.processors": 1, "thread_pool.search.queue_size": 12, "thread_pool.write.queue_size": 40,
		"indices.breaker.total.use_real_memory": false, // or garbage on so small a heap trips it now and then
	}
	if release := testserver.Chosen(); release.Engine == testserver.Elasticsearch && !release.AtLeast("8") { // which lengthens the queue by itself
		settings["thread_pool.search.min_queue_size"], settings["thread_pool.search.max_queue_size"] = 12, 12
	}
	cluster := testserver.Own(t, testserver.Options{Nodes: 2, Settings: settings, NodeSettings: []testserver.Settings{{}, {"node.attr.pool": "busy"}}})
	server := cluster.Server()
	for _, f := range slices.Concat(clusterFaults(), incidents(), overloads()) {
		if f.command == "" {
			f.command = "inspect"
		}
		t.Run(f.name(), func(t *testing.T) { f.run(t, server) })
	}
	t.Run("all at once", func(t *testing.T) { allAtOnce(newStage(t, server)) })
	t.Run("unstable-master", func(t *testing.T) { masterless(newStage(t, server), cluster) })
}

// onFirstNode keeps an index's load on the node that the clients talk to.
const onFirstNode = `"routing.allocation.require._name": "node-1"`

// set changes a cluster setting until the test ends.
func (s *stage) set(layer, name, value string) {
	s.do("PUT", "/_cluster/settings", fmt.Sprintf(`{%q: {%q: %s}}`, layer, name, value))
	s.Cleanup(func() {
		for _, layer := range []string{"transient", "persistent"} {
			s.try("PUT", "/_cluster/settings", fmt.Sprintf(`{%q: {%q: null}}`, layer, name))
		}
	})
}

func clusterFaults() []fault {
	const replicated = `"number_of_replicas": 1`
	unreplicated := func(s *stage) { // so that no-replicas is found before the fix too
		s.index("$P-other", "", "")
		s.fill("$P-other", 1, numbered)
	}
	busy := func(settings string) func(*stage) {
		return func(s *stage) {
			unreplicated(s)
			filled(settings, 2000)(s)
			s.load(2, func(int, int) {
				s.try("POST", "/$P/_search?request_cache=false", `{"size": 0, "aggs": {"a": {"terms": {"field": "n", "size": 2000}, "aggs": {"b": {"percentiles": {"field": "n"}}}}}}`)
				s.try("POST", "/$P-other/_search", "")
			})
		}
	}
	return []fault{
		{rule: "no-replicas", build: threeDays(""), next: nextDay, same: []string{"$P* " + sumOfN}},
		{
			rule: "allocation-off", says: "is none", check: takesWrites("$P"),
			build: func(s *stage) {
				s.set("transient", "cluster.routing.allocation.enable", `"none"`)
				s.do("PUT", "/$P?wait_for_active_shards=0", "")
				if findings := s.findings("inspect"); len(findings) < 2 || findings[0].Rule != "allocation-off" || len(findings[0].Symptoms) != 1 {
					s.Errorf("the unassigned shard should be a symptom: %+v", findings)
				}
			},
		},
		{rule: "adaptive-replica-selection", build: func(s *stage) { s.set("transient", "cluster.routing.use_adaptive_replica_selection", "false") }},
		{rule: "write-block", variant: "cluster", check: takesWrites("$P"), build: func(s *stage) {
			filled(replicated, 1)(s)
			s.set("persistent", "cluster.blocks.read_only", "true")
		}},
		{rule: "unassigned-shards", variant: "excluded node", says: "^warning .*cluster.routing.allocation.exclude", build: func(s *stage) {
			s.set("persistent", "cluster.routing.allocation.exclude._name", `"node-2"`)
			filled(replicated, 1)(s)
		}},
		{rule: "shard-limit", same: []string{"$P " + sumOfN}, byHand: removing("$P-old"), build: func(s *stage) {
			filled(replicated, 3)(s)
			s.index("$P-old", `"number_of_shards": 9, `+replicated, "")
			s.set("persistent", "cluster.max_shards_per_node", "12")
		}},
		{
			rule: "health-report", says: "maximum number of shards",
			build: func(s *stage) { // Elasticsearch wants room for ten more shards, however few it has
				s.server.NeedsEngine(s, testserver.Elasticsearch, "8.8")
				s.set("persistent", "cluster.max_shards_per_node", "2")
			},
			byHand: func(s *stage, _ analyzers.Finding) { s.set("persistent", "cluster.max_shards_per_node", "null") },
		},
		{
			rule: "disk-watermark", says: "low watermark",
			build: func(s *stage) {
				s.set("persistent", "cluster.routing.allocation.disk.watermark", `{"low": "1pb", "high": "2b", "flood_stage": "1b"}`)
			},
			byHand: func(s *stage, _ analyzers.Finding) { // stands in for a larger disk
				s.do("PUT", "/_cluster/settings", `{"persistent": {"cluster.routing.allocation.disk.watermark.*": null}}`)
			},
		},
		{
			rule: "uneven-nodes", says: "10 shards",
			build: func(s *stage) { s.index("$P", `"number_of_shards": 10, `+onFirstNode, "") },
			byHand: func(s *stage, _ analyzers.Finding) {
				s.do("PUT", "/$P/_settings", `{"index.routing.allocation.require._name": null}`)
			},
		},
		{rule: "idle-nodes", command: "inspect --interval 1s", build: busy(""), same: []string{"$P " + sumOfN}, leaves: "busy-index"},
		{
			rule: "busy-index", command: "inspect --interval 1s", byHand: uncommented, same: []string{"$P " + sumOfN},
			build: func(s *stage) { busy(`"number_of_shards": 2`)(s) },
		},
		{
			rule: "running-snapshot", says: "0 of 1 shard", byHand: uncommented,
			build: func(s *stage) {
				s.index("$P", replicated, "")
				s.fill("$P", 50, func(i int) string { return fmt.Sprintf(`{"text": %q}`, noise(i, 200)) })
				s.do("PUT", "/_snapshot/"+s.server.Repository(s, `"max_snapshot_bytes_per_sec": "5kb"`, `"chunk_size": "1kb"`)+"/slow", `{"indices": "$P"}`)
			},
		},
	}
}

const (
	slowScript = "double x = 0; for (int i = 0; i < %d; i++) { x += Math.sin(i) } "
	longSearch = "long_search: 500ms"
)

// runaway starts a search that would take many minutes, and ends it with the test.
func runaway(s *stage) {
	s.server.Needs(s, "lang-painless")
	s.index("$P-shop", `"merge.policy.segments_per_tier": 200, `+onFirstNode, "")
	s.fill("$P-shop", 2000, numbered)
	for range 60 { // the server checks for a cancellation between segments
		s.do("POST", "/$P-shop/_bulk?refresh&filter_path=errors", strings.Repeat("{\"index\": {}}\n{\"n\": 1}\n", 2000))
	}
	body := `{"query": {"script": {"script": {"source": "` + fmt.Sprintf(slowScript, 40_000) + `return x > params.secret", "params": {"secret": 4711}}}}}`
	request, _ := http.NewRequestWithContext(s.Context(), "POST", s.server.URL+s.expand("/$P-shop/_search"), strings.NewReader(body))
	request.Header = http.Header{"Content-Type": {"application/json"}, "X-Opaque-Id": {"price-report"}}
	go func() {
		if reply, err := http.DefaultClient.Do(request); err == nil {
			reply.Body.Close()
		}
	}()
}

func slowPipeline(s *stage, clients int) {
	s.server.Needs(s, "lang-painless", "ingest-common")
	s.do("PUT", "/_ingest/pipeline/$P", `{"processors": [{"set": {"field": "a", "value": 1}}, {"script": {"source": "`+fmt.Sprintf(slowScript, 300_000)+`ctx.x = x"}}]}`)
	s.index("$P-events", `"default_pipeline": "$P", `+onFirstNode, "")
	s.fill("$P-events", 1, numbered)
	s.load(clients, func(int, int) { s.try("POST", "/$P-events/_bulk", bulk(2, numbered)) })
}

func leakScrolls(s *stage) {
	s.index("$P-export", `"number_of_shards": 4, `+onFirstNode, "")
	s.fill("$P-export", 20, numbered)
	s.Cleanup(func() { s.try("DELETE", "/_search/scroll/_all", "") })
	for range 120 {
		s.do("GET", "/$P-export/_search?scroll=10m&size=1", "")
	}
}

func growMapping(s *stage) {
	s.index("$P-tracking", `"mapping.total_fields.limit": 20000, `+onFirstNode, "")
	s.fill("$P-tracking", 1, func(int) string { return attributes("k%d", 50) })
	s.load(4, func(client, round int) {
		s.try("POST", "/$P-tracking/_doc", fmt.Sprintf(`{"attrs": {"session_%d_%d": 1}}`, client, round))
	})
}

func forceRefreshes(s *stage) {
	s.index("$P-orders", onFirstNode, "")
	s.fill("$P-orders", 1, numbered)
	s.load(4, func(int, int) { s.try("POST", "/$P-orders/_bulk?refresh=true", "{\"index\": {}}\n{\"n\": 1}\n") })
}

// incidents must each be found without --interval. That they have ended may take one to see.
func incidents() []fault {
	return []fault{
		{rule: "long-search", thresholds: longSearch, build: runaway, says: `Shape \w+: script\. Caller: price-report\..*POST /_tasks/\S+/_cancel`},
		{rule: "open-scrolls", build: leakScrolls, says: `^error 480 scroll contexts open against a limit of 500. They are on $P-export`, same: []string{"$P-export " + sumOfN}},
		{
			rule: "mapping-growth", build: growMapping, says: `gained .* attrs.session_.*This changes answers`,
			same: []string{`$P-tracking {"query": {"term": {"attrs.k1": 1}}}`}, leaves: "no-replicas",
		},
		{
			rule: "slow-pipeline", command: "inspect --interval 1s", says: `processor 2 \(script\).*runs for $P-events`,
			build: func(s *stage) {
				slowPipeline(s, 10)
				s.await("inspect", "the queue as its symptom", func(all []analyzers.Finding) bool {
					return find(all, "slow-pipeline") != nil && find(find(all, "slow-pipeline").Symptoms, "write-queue") != nil
				})
			},
			byHand: func(s *stage, _ analyzers.Finding) {
				s.do("PUT", "/_ingest/pipeline/$P", `{"processors": [{"set": {"field": "a", "value": 1}}]}`)
				s.stopLoad()
			},
		},
		{
			rule: "forced-refreshes", command: "inspect --interval 1s", says: "refreshes for .*refresh=true", byHand: stopLoad,
			build: func(s *stage) {
				forceRefreshes(s)
				s.await("inspect", "it without an interval", func(all []analyzers.Finding) bool { return find(all, "forced-refreshes") != nil })
			},
		},
		{
			rule: "long-job", thresholds: longSearch, says: "_rethrottle", byHand: uncommented,
			build: func(s *stage) {
				s.server.Needs(s, "reindex")
				filled("", 20_000)(s)
				s.do("POST", "/$P/_update_by_query?wait_for_completion=false&requests_per_second=1&scroll_size=100", "")
			},
		},
	}
}

// overloads are cured by sending less.
func overloads() []fault {
	const now = "inspect --interval 500ms"
	searching := func(clients int) func(*stage) {
		return func(s *stage) {
			filled(onFirstNode, 2000)(s)
			perBucket := `{"percentiles": {"field": "n"}}`
			if s.server.Release(s).Is(testserver.OpenSearch, "3.0") { // where each digest takes so much heap that the node refuses all requests
				perBucket = `{"top_hits": {"size": 1, "_source": false}}`
			}
			s.load(clients, func(int, int) {
				s.try("POST", "/$P/_search?request_cache=false", `{"size": 0, "aggs": {"a": {"terms": {"field": "n", "size": 1, "shard_size": 2000}, "aggs": {"b": `+perBucket+`}}}}`)
			})
		}
	}
	writing := func(clients int) func(*stage) {
		return func(s *stage) {
			filled(onFirstNode, 1)(s)
			body := strings.Repeat("{\"index\": {}}\n{\"n\": 1}\n", 200)
			s.load(clients, func(int, int) { s.try("POST", "/$P/_bulk?filter_path=errors", body) })
		}
	}
	return []fault{
		{rule: "search-queue", build: searching(12), says: "Beyond 12 they are rejected", byHand: stopLoad},
		{rule: "write-queue", build: writing(16), says: "for $P .*200 documents each", byHand: stopLoad},
		{rule: "pending-tasks", says: "create-index", byHand: stopLoad, leaves: "empty-indices", build: func(s *stage) {
			s.load(30, func(client, _ int) {
				name := fmt.Sprint("/$P-", client)
				s.try("PUT", name+"?wait_for_active_shards=0", `{"settings": {"number_of_replicas": 0}}`)
				s.try("DELETE", name, "")
			})
		}},
		{rule: "search-rejections", command: now, build: searching(30), byHand: stopLoad},
		{rule: "write-rejections", command: now, build: writing(70), byHand: stopLoad},
		{rule: "circuit-breakers", command: now, says: "Tripped: request", byHand: stopLoad, build: func(s *stage) {
			s.set("persistent", "indices.breaker.request.limit", `"1kb"`)
			searching(1)(s)
		}},
	}
}

// allAtOnce has one run of inspect, with no flags, name seven incidents and fail.
func allAtOnce(s *stage) {
	s.write(".esctl.yaml", "version: 1\nthresholds: {"+longSearch+"}\n")
	s.index("$P-loaded", `"refresh_interval": -1, `+onFirstNode, "")
	s.do("POST", "/$P-loaded/_doc", numbered(1))
	leakScrolls(s)
	runaway(s)
	growMapping(s)
	forceRefreshes(s)
	slowPipeline(s, 10)
	want := []string{"long-search", "slow-pipeline", "write-queue", "open-scrolls", "mapping-growth", "forced-refreshes", "refresh-off"}
	s.await("inspect", "the load to build up", func(all []analyzers.Finding) bool {
		return find(all, "slow-pipeline") != nil && find(all, "long-search") != nil
	})
	report, code := s.shell("esctl inspect")
	s.Log(report)
	for _, rule := range want {
		if !strings.Contains(report, rule) {
			s.Errorf("%s is not named", rule)
		}
	}
	if saved, _ := s.shell("esctl capture --out -"); code != 1 || strings.Contains(saved, "4711") && strings.Contains(saved, "secret") {
		s.Errorf("exit code %d, or the capture holds a search's values", code)
	}
}

// masterless ends the master, which the other node cannot replace alone.
func masterless(s *stage, cluster *testserver.Cluster) {
	master, other := cluster.Nodes[0], cluster.Nodes[1]
	if s.do("GET", "/_cat/master?format=json", "").Get("0.node").Str == other.Name {
		master, other = other, master
	}
	s.do("POST", "/_cluster/voting_config_exclusions?node_names="+other.Name, "")
	master.Kill()
	s.server = other.Server
	found := s.await("inspect", "no master", func(all []analyzers.Finding) bool { return find(all, "unstable-master") != nil })
	s.apply(find(found, "unstable-master").Fix)
	if err := cmp.Or(master.Start(), cluster.Wait()); err != nil {
		s.Fatal(err)
	}
	s.await("inspect", "a master", func(all []analyzers.Finding) bool { return find(all, "unstable-master") == nil })
}
