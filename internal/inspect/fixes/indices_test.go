package fixes

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"esctl/analyzers"
	"esctl/internal/dev/testserver"
)

func TestFixesOfIndices(t *testing.T) {
	server := testserver.Shared(t)
	for _, f := range slices.Concat(mappingFaults(), shardFaults(), indexFaults(), profileFaults()) {
		t.Run(f.name(), func(t *testing.T) {
			t.Parallel()
			f.run(t, server)
		})
	}
}

func takesWrites(index string) func(*stage) {
	return func(s *stage) { s.do("POST", "/"+index+"/_doc", numbered(0)) }
}

func nextDay(s *stage) { s.day(9, numbered(9)) }

func threeDays(settings string) func(*stage) {
	return func(s *stage) { s.series(settings, numbered(1), numbered(2), numbered(3)) }
}

func filled(settings string, docs int) func(*stage) {
	return func(s *stage) {
		s.index("$P", settings, "")
		s.fill("$P", docs, numbered)
	}
}

// unplaced builds an index of a series that some setting keeps from the nodes.
func unplaced(variant, settings, says string) fault {
	return fault{rule: "unassigned-shards", variant: variant, says: says, next: nextDay, check: takesWrites("$P-log-2025.05.01"), build: func(s *stage) {
		s.series(settings)
		s.do("PUT", "/$P-log-2025.05.01?wait_for_active_shards=0", "")
	}}
}

func shardFaults() []fault {
	return []fault{
		{rule: "oversharding", variant: "one index", build: filled(`"number_of_shards": 6`, 20), same: []string{"$P " + sumOfN}, check: takesWrites("$P")},
		{
			rule: "oversharding", variant: "alias", same: []string{"$P-all " + sumOfN}, command: "inspect $P-all", check: takesWrites("$P-all"),
			build: func(s *stage) {
				for _, name := range []string{"$P-a", "$P-b", "$P-c"} {
					s.index(name, `"number_of_shards": 3`, "")
					s.do("POST", "/"+name+"/_doc?refresh", numbered(1))
				}
				s.do("PUT", "/$P-*/_alias/$P-all", "")
			},
		},
		{
			rule: "oversharding", variant: "small daily indices", says: "1 shard instead of 5", build: threeDays(`"number_of_shards": 5`), same: []string{"$P-log-* " + sumOfN},
			next: func(s *stage) {
				for day := 4; day < 7; day++ {
					s.day(day, numbered(day))
				}
				s.do("DELETE", "/$P-log-2025.05.01,$P-log-2025.05.02,$P-log-2025.05.03", "") // they age out
			},
		},
		{
			rule: "oversized-shards", thresholds: "min_shard_size: 1kb, target_shard_size: 150kb, max_shard_size: 400kb", same: []string{"$P " + sumOfN}, leaves: "deleted-documents",
			build: func(s *stage) {
				s.index("$P", "", `"properties": {"text": {"type": "text", "index": false}}`)
				s.fill("$P", 400, func(i int) string { return fmt.Sprintf(`{"n": 1, "text": %q}`, noise(i, 80)) })
				s.do("POST", "/$P/_flush", "")
			},
			byHand: func(s *stage, _ analyzers.Finding) { s.do("POST", "/$P/_forcemerge?max_num_segments=1", "") }, // as merges would in time
		},
		{rule: "shard-documents", thresholds: "max_shard_docs: 100", build: filled("", 150), same: []string{"$P " + sumOfN}, check: takesWrites("$P")},
		{
			rule: "uneven-shards", says: "has 600 documents",
			build: func(s *stage) {
				s.index("$P", `"number_of_shards": 2`, "")
				s.do("POST", "/$P/_bulk?refresh&routing=large", bulk(600, numbered))
			},
			byHand: func(s *stage, _ analyzers.Finding) {
				s.index("$P-large", "", "")
				s.fill("$P-large", 600, numbered)
				s.do("DELETE", "/$P", "")
			},
		},
		unplaced("pinned to a node that is gone", `"routing.allocation.require._name": "gone"`, `^error .*filter decider.*gone`),
		unplaced("turned off", `"routing.allocation.enable": "none"`, "enable decider"),
		unplaced("too few on each node", `"number_of_shards": 4, "routing.allocation.total_shards_per_node": 1`, "shards_limit decider"),
		{rule: "unplaceable-replicas", variant: "template", build: threeDays(`"number_of_replicas": 5`), next: nextDay, same: []string{"$P-log-* " + sumOfN}},
		{rule: "unplaceable-replicas", variant: "expanding", build: threeDays(`"auto_expand_replicas": "1-all", "number_of_replicas": 1`), next: nextDay},
		{rule: "unplaceable-replicas", variant: "no template", next: nextDay, build: func(s *stage) {
			for day := 1; day <= 3; day++ {
				s.day(day, numbered(day))
			}
		}},
	}
}

func blocked(variant, settings string) fault {
	return fault{rule: "write-block", variant: variant, same: []string{"$P " + sumOfN}, check: takesWrites("$P"), build: func(s *stage) {
		filled("", 3)(s)
		s.do("PUT", "/$P/_block/write", "")
		s.do("PUT", "/$P/_settings", settings)
	}}
}

func indexFaults() []fault {
	return []fault{
		blocked("full disk", `{"index.blocks.write": null, "index.blocks.read_only_allow_delete": true}`),
		blocked("write", `{"index.blocks.write": true}`), blocked("read only too", `{"index.blocks.read_only": true}`),
		{
			rule: "refresh-off", says: "^warning .*find the writes that they miss", next: nextDay,
			build: func(s *stage) {
				s.series(`"refresh_interval": -1`)
				s.do("POST", "/$P-log-2025.05.01/_doc", numbered(1))
			},
			check: func(s *stage) { s.answers([]string{"$P-log-2025.05.01 {}"}) },
		},
		{
			rule: "deleted-documents", same: []string{"$P " + sumOfN},
			build: func(s *stage) {
				filled(`"merge.policy.deletes_pct_allowed": 50`, 1500)(s)
				s.fill("$P", 800, numbered)
				// The engine keeps deleted documents for its replicas until it renews their leases, every 30 s.
				s.await("inspect $P", "the lease to move on", func([]analyzers.Finding) bool {
					time.Sleep(time.Second)
					return s.do("GET", "/$P/_stats?level=shards", "").Get("indices.*.shards.0.0.retention_leases.leases.0.retaining_seq_no").Int() == 2300
				})
			},
		},
		{
			rule: "segment-count", same: []string{"$P-log-* " + sumOfN},
			build: func(s *stage) {
				s.series(`"merge.policy.segments_per_tier": 500, "merge.policy.max_merge_at_once": 500, "translog.durability": "async"`)
				for i := range 55 {
					s.day(1, numbered(i))
				}
			},
			next: nextDay,
			check: func(s *stage) {
				if settings := s.do("GET", "/$P-log-2025.05.09/_settings", "").Raw; strings.Contains(settings, "segments_per_tier") {
					s.Errorf("the next index has %s", settings)
				}
			},
		},
		{
			rule: "heavy-updates", says: "rewritten",
			build: func(s *stage) {
				s.index("$P", "", `"properties": {"text": {"type": "text", "index": false}}`)
				for round := range 4 {
					s.fill("$P", 40, func(i int) string { return fmt.Sprintf(`{"price": %d, "text": %q}`, round, noise(i, 1500)) })
				}
				s.do("POST", "/$P/_flush", "")
			},
			byHand: func(s *stage, _ analyzers.Finding) {
				s.index("$P-prices", "", "")
				for range 4 {
					s.fill("$P-prices", 40, numbered)
				}
				s.do("DELETE", "/$P", "")
			},
		},
		{
			rule: "tiny-indices", byHand: removing("$P-b,$P-c,$P-d,$P-e,$P-f,$P-g,$P-h,$P-i,$P-j"),
			build: func(s *stage) {
				for _, letter := range "abcdefghij" {
					s.index("$P-"+string(letter), "", `"properties": {"n": {"type": "long"}}`)
					s.fill("$P-"+string(letter), 1, numbered)
				}
			},
		},
		{
			rule: "empty-indices", byHand: uncommented, same: []string{"$P* " + sumOfN},
			build: func(s *stage) {
				filled("", 3)(s)
				for _, name := range []string{"$P-a", "$P-b", "$P-c"} {
					s.index(name, "", "")
				}
			},
		},
		{rule: "cache-off", variant: "requests", command: "cache report '$P*'", build: threeDays(`"requests.cache.enable": false`), next: nextDay, same: []string{"$P* " + sumOfN}},
		{rule: "cache-off", variant: "queries", command: "cache report '$P*'", build: threeDays(`"queries.cache.enabled": false`), next: nextDay, same: []string{"$P* " + sumOfN}},
		{
			rule: "request-cache-misses", command: "cache report $P", says: "refresh_interval",
			build: func(s *stage) {
				filled(`"number_of_shards": 4`, 20)(s)
				s.do("POST", "/$P/_msearch", searches(260, func(i int) int { return i }))
			},
			byHand: func(s *stage, _ analyzers.Finding) {
				s.do("POST", "/$P/_msearch?max_concurrent_searches=1", searches(100, func(int) int { return 1 }))
			},
		},
	}
}

func searches(count int, value func(i int) int) (lines string) {
	for i := range count {
		lines += fmt.Sprintf("{}\n{\"size\": 0, \"query\": {\"term\": {\"n\": %d}}}\n", value(i))
	}
	return lines
}
