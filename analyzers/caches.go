package analyzers

import (
	"fmt"
	"slices"

	"esctl/internal/capture"
	"esctl/internal/runbook"
	"esctl/internal/words"
)

const (
	// fewestLookups is how many it takes for a hit ratio to mean something.
	fewestLookups = 1000
	// dataPerPageCache is how many times its page cache a node's data may be, by preset. Logs are mostly cold.
	dataPerPageCache     = 4
	logsDataPerPageCache = 100
)

// CacheRules are the rules of `esctl cache report`, which also runs heap-size.
func CacheRules() []Rule[*Cluster] {
	return []Rule[*Cluster]{
		{Run: (*Cluster).pageCacheShort, Doc: Doc{
			Name: "page-cache-short", Severity: Warning, Summary: "A node holds far more data than its page cache",
			Why: "What searches read must fit in the memory that the heap leaves, or they wait for the disk.",
			Details: "Fires when a node's shards are over 4 times the RAM that its heap leaves free, or 100 times with --preset logs. " +
				"Searches read only part of an index, so check the node's disk reads before you buy memory.",
		}},
		{Run: (*Cluster).cachesOff, Doc: Doc{
			Name: "cache-off", Severity: Warning, Summary: "Indices with the request cache or the query cache turned off",
			Why:     "Every repeat of a search or filter is then computed again.",
			Details: "Fires for index.requests.cache.enable or index.queries.cache.enabled set to false. The second can be changed only on a closed index.",
		}},
		{Run: (*Cluster).cacheEvictions, Doc: Doc{
			Name: "cache-evictions", Severity: Warning, Summary: "A cache drops entries about as fast as it uses them",
			Why: "Entries are pushed out before they pay off.",
			Details: "Fires for a node's request cache or query cache with 1,000 evictions or more, and at least one for every two hits. " +
				"The query cache also counts the entries of merged segments as evicted, so for it this is only a note.",
		}},
		{Run: (*Cluster).requestCacheMisses, Doc: Doc{
			Name: "request-cache-misses", Severity: Info, Summary: "The request cache has a low hit rate",
			Why:     "Each miss is computed and stored for nothing.",
			Details: "Fires for an index with 1,000 look-ups or more, of which under 20% hit. A shard drops its entries when a refresh makes a write visible.",
		}},
	}
}

// DiagnoseCaches runs the cache rules on whatever the capture holds.
func DiagnoseCaches(state *capture.Capture, preset Preset) []Finding {
	c := &Cluster{Capture: state, dataNodes: state.DataNodes()}
	c.group(preset)
	return Apply(append(CacheRules(), heapSizeRule().Rule), c, preset)
}

func (c *Cluster) pageCacheShort(preset Preset) []Finding {
	times := int64(dataPerPageCache)
	if preset.Name == "logs" {
		times = logsDataPerPageCache
	}
	fix := commented("Add memory or nodes, or search a slim index of only the fields in use. This lists them:") + "esctl workload summary SLOWLOG --target INDEX"
	return eachNode(c.dataNodes, fix, func(node capture.Node) *symptom {
		room, known := node.PageCacheBytes()
		if !known || node.StoreBytes <= times*room {
			return nil
		}
		return &symptom{weight: float64(node.StoreBytes) / float64(room+1), evidence: fmt.Sprintf("At most %s of page cache serves %s of shards (%s).",
			words.Bytes(room), words.Bytes(node.StoreBytes), percentOf(room, node.StoreBytes))}
	})
}

func (c *Cluster) cachesOff(Preset) []Finding {
	off := func(setting string) func(*capture.Index) *symptom {
		return func(index *capture.Index) *symptom {
			if index.Settings[setting] != "false" {
				return nil
			}
			return &symptom{evidence: setting + " is false."}
		}
	}
	requests := c.eachIndex(off(capture.RequestCacheSetting), func(_ *indexGroup, indices []*capture.Index) string {
		steps := requestsFor(indices, "Turn the request cache on.", "PUT", "/%s/_settings", runbook.Object(capture.RequestCacheSetting, true))
		return consoleFix(append(steps, c.undoInTemplates(indices, capture.RequestCacheSetting, "false")...)...)
	})
	return append(requests, c.eachIndex(off(capture.QueryCacheSetting), func(_ *indexGroup, indices []*capture.Index) string {
		return consoleFix(slices.Concat(
			requestsFor(indices, "Searches and writes fail while the index is closed, so choose a quiet time.", "POST", "/%s/_close", nil),
			requestsFor(indices, "", "PUT", "/%s/_settings", runbook.Object(capture.QueryCacheSetting, true)),
			requestsFor(indices, "", "POST", "/%s/_open", nil),
			c.undoInTemplates(indices, capture.QueryCacheSetting, "false"),
		)...)
	})...)
}

func (c *Cluster) cacheEvictions(Preset) []Finding {
	check := func(name, setting, larger string, severity Severity, of func(capture.Activity) capture.Cache) []Finding {
		fix := commented("Send each user to the same copies, with ?preference=USER on their searches.\n"+
			"Or give the cache more heap, in each node's configuration file:") + setting + ": " + larger
		return eachNode(c.dataNodes, fix, func(node capture.Node) *symptom {
			cache := of(node.Activity.Or(node.Recent))
			if cache.Evictions < fewestLookups || 2*cache.Evictions < cache.Hits {
				return nil
			}
			return &symptom{severity, float64(cache.Evictions), fmt.Sprintf("The %s holds %s, with %s against %s.",
				name, words.Bytes(cache.Bytes), words.Count(cache.Evictions, "eviction"), words.Count(cache.Hits, "hit"))}
		})
	}
	return append(
		check("request cache", "indices.requests.cache.size", c.doubled("indices.requests.cache.size", "1%"), Warning,
			func(a capture.Activity) capture.Cache { return a.RequestCache }),
		check("query cache", "indices.queries.cache.size", c.doubled("indices.queries.cache.size", "10%"), Info,
			func(a capture.Activity) capture.Cache { return a.QueryCache })...)
}

// doubled is twice a size setting such as "1%" or "512mb".
func (c *Cluster) doubled(setting, fallback string) string {
	var size float64
	var unit string
	if n, _ := fmt.Sscanf(c.Settings[setting], "%f%s", &size, &unit); n < 2 {
		_, _ = fmt.Sscanf(fallback, "%f%s", &size, &unit)
	}
	return fmt.Sprintf("%.10g%s", 2*size, unit)
}

func (c *Cluster) requestCacheMisses(Preset) []Finding {
	return c.eachIndex(func(index *capture.Index) *symptom {
		activity := index.Activity.Or(index.Recent)
		cache := activity.RequestCache
		lookups := cache.Hits + cache.Misses
		if lookups < fewestLookups || 5*cache.Hits >= lookups {
			return nil
		}
		return &symptom{weight: float64(cache.Misses), evidence: fmt.Sprintf("%s of %s hit (%s), with %s in the same time.",
			words.Number(cache.Hits), words.Count(lookups, "look-up"), percentOf(cache.Hits, lookups), words.Count(activity.Writes, "write"))}
	}, func(_ *indexGroup, indices []*capture.Index) string {
		worst := indices[0]
		if worst.Activity.Or(worst.Recent).Writes > 0 && worst.Settings["index.refresh_interval"] == "" {
			return indexSettingsFix(indices, "If writes may take longer to show, refresh less often, so that entries live longer.", "index.refresh_interval", "30s")
		}
		return commented("Round dates and drop per-request values, so that searches repeat. This shows how often they do:") + "esctl cache simulate LOG"
	})
}

func uncachedSearchDoc() Doc {
	return Doc{
		Name: "uncached-search", Severity: Warning, Summary: "The search given with -q is not stored in the request cache",
		Why: "Every repeat is computed again, on every shard.",
		Details: "The request cache keeps only searches with size 0, unless they ask with request_cache=true, and never those that " +
			"use now, a random score, a script that is not deterministic, or profile.",
	}
}

// UncachedSearch is that rule's finding, to be filled in by whoever ran the search.
func UncachedSearch() Finding {
	doc := uncachedSearchDoc()
	return Finding{Rule: doc.Name, Severity: doc.Severity, Subject: "search", Why: doc.Why}
}
