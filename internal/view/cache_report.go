package view

import (
	"fmt"
	"strings"

	"esctl/internal/render"
	"esctl/internal/words"
	"esctl/internal/workload/cache"
)

const mostCacheRows = 20

// CacheReport leads with the verdict on the search, if there is one, and then shows the three levels.
func CacheReport(page *render.Page, r cache.Report) {
	if r.Search != nil {
		requestVerdict(page, r.Search)
		queryVerdict(page, r.Search.Query)
	} else {
		tone, found := tally(r.Findings)
		if len(r.Gaps) > 0 {
			tone, found = max(tone, render.Caution), found+", but not everything could be read"
		}
		page.Verdict(tone, "Caches of %s on %s: %s.", words.Count(len(r.Indices), "index"), words.Count(len(r.Nodes), "data node"), found)
	}
	for _, f := range r.Findings {
		if f.Rule != "uncached-search" { // the verdict has said it
			finding(page, f)
		}
	}
	for _, gap := range r.Gaps {
		page.Label(render.Caution, "not checked", "%s", gap.Part)
		page.Text("%s", gap.Reason)
	}
	cacheLevels(page, "node", r.Nodes)
	cacheLevels(page, "index", r.Indices)
	period := "since each node or shard started; --interval gives current ones"
	if r.IntervalSeconds > 0 {
		period = fmt.Sprintf("of the last %.3g s", r.IntervalSeconds)
	}
	page.Note("ROOM is the RAM that the heap leaves, divided among indices by size. FITS is how much of the data fits in it. "+
		"REQ is the request cache and QRY the query cache, with counters %s.", period)
}

func cacheLevels(page *render.Page, kind string, all []cache.Levels) {
	if len(all) == 0 {
		return
	}
	page.Heading("By %s", kind)
	var rows [][]string
	for _, l := range all[:min(len(all), mostCacheRows)] {
		room, fits := "?", "?"
		if l.PageCacheBytes != nil {
			room, fits = words.Bytes(*l.PageCacheBytes), fmt.Sprintf("%.0f%%", 100*min(1, float64(*l.PageCacheBytes)/float64(max(l.DataBytes, 1))))
		}
		rows = append(rows, append(append([]string{l.Name, words.Bytes(l.DataBytes), room, fits}, cacheUse(l.Request)...), cacheUse(l.Query)...))
	}
	page.Table([]render.Column{
		render.Left(kind), render.Right("data"), render.Right("room"), render.Right("fits"),
		render.Right("req hits"), render.Right("evicted"), render.Right("size"), render.Right("qry hits"), render.Right("evicted"), render.Right("size"),
	}, rows)
	if more := len(all) - len(rows); more > 0 {
		page.Note("-o json lists %s more.", words.Number(more))
	}
}

func cacheUse(use *cache.Use) []string {
	if use == nil {
		return []string{"?", "?", "?"}
	}
	hits := "unused"
	if use.HitRatio != nil {
		hits = ratio(*use.HitRatio)
	} else if !use.Enabled {
		hits = "off"
	}
	return []string{hits, words.Number(use.Evictions), words.Bytes(use.Bytes)}
}

func requestVerdict(page *render.Page, v *cache.Verdict) {
	r := v.Request
	settled := r.Observed != "" && r.Observed != cache.Obscured
	switch {
	case v.Cacheable && r.Predicted == cache.Depends:
		page.Verdict(render.Caution, "The request cache keeps this search, but only while the data stays as it is.")
	case v.Cacheable:
		page.Verdict(render.Good, "The request cache keeps this search.")
	case r.Observed == cache.SomeHit || r.Predicted == cache.Depends && !settled:
		page.Verdict(render.Caution, "The request cache keeps this search on some shards at best.")
	default:
		page.Verdict(render.Bad, "The request cache does not keep this search.")
	}
	page.Text("%s", trialText(r.Trial))
	switch {
	case r.Observed == cache.Missed:
		page.Text("A shard drops its entries when a refresh makes a write visible. A full cache evicts entries too.")
	case r.Predicted == cache.Yes && !v.Cacheable:
		page.Text("Nothing in the body explains that. Look for now in the alias's filter, or a stored script that is not deterministic.")
	}
	for _, obstacle := range r.Obstacles {
		page.Label(render.Caution, "why", "%s", obstacle.Path)
		page.Text("%s %s", obstacle.Cause, obstacle.Fix)
	}
	if fix := r.Fix; fix != nil {
		how := "send this instead"
		if fix.RequestCache {
			how += ", with ?request_cache=true"
		}
		page.Label(render.Good, "fix", "%s", how)
		page.Code(fix.Body.String())
		page.Text("%s", trialText(fix.Trial))
	}
}

func trialText(t cache.Trial) string {
	switch t.Observed {
	case "":
		return "This is a prediction; the search was not run."
	case cache.Refused:
		return "Not confirmed: " + t.Error
	case cache.Obscured:
		return fmt.Sprintf("Not confirmed: in %s, other searches moved the same counters.", words.Count(t.Runs, "run"))
	case cache.Hit:
		return fmt.Sprintf("Measured: run %d had %s.", t.Runs, words.Count(t.Hits, "hit"))
	}
	return fmt.Sprintf("Measured over %s: the cache was %s.", words.Count(t.Runs, "run"), t.Observed)
}

func queryVerdict(page *render.Page, q cache.QueryVerdict) {
	switch {
	case q.Observed == cache.Hit:
		page.Heading("The query cache serves at least one of its filters")
	case q.Predicted == cache.No:
		page.Heading("The query cache does not help: %s", q.Reason)
	case q.Observed == cache.NotUsed:
		page.Heading("The query cache could keep its filters, but did not")
		page.Text("It skips small segments, and filters that cost far more than the rest of the search.")
	default:
		page.Heading("The query cache can keep its filters")
	}
	page.Text("%s", trialText(q.Trial))
	var rows [][]string
	for _, filter := range q.Filters[:min(len(q.Filters), mostCacheRows)] {
		rows = append(rows, []string{strings.TrimPrefix(filter.Path, "query."), string(filter.Cacheable), filter.Why})
	}
	page.Table([]render.Column{render.Left("clause"), render.Left("cacheable"), render.Left("why")}, rows)
}

// Warmed says what was warmed, and the hit rate before and after.
func Warmed(page *render.Page, w cache.Warmed) {
	what := fmt.Sprintf("Warmed %s on %s", words.Count(w.Searches, "search"), words.Count(w.Copies, "shard copy"))
	tone := render.Good
	if len(w.Failures) > 0 {
		tone, what = render.Bad, fmt.Sprintf("%s, and %s failed", what, words.Number(len(w.Failures)))
	}
	if w.After.ShardSearches == 0 {
		page.Verdict(tone, "%s; the request cache keeps none of them, so there is no hit rate.", what)
	} else {
		cold := w.After.Ratio < 0.9 && !w.After.Shared
		if cold {
			tone = max(tone, render.Caution)
		}
		page.Verdict(tone, "%s: the request cache's hit rate went from %s to %s.", what, ratio(w.Before.Ratio), ratio(w.After.Ratio))
		row := func(name string, rate cache.HitRate) []string {
			return []string{name, words.Number(rate.ShardSearches), words.Number(rate.Hits), ratio(rate.Ratio)}
		}
		page.Table([]render.Column{render.Left("pass"), render.Right("shard searches"), render.Right("hits"), render.Right("hit rate")},
			[][]string{row("before", w.Before), row("after", w.After)})
		if cold {
			page.Text("Some did not stay: writes or evictions drop entries, and esctl cache report -q tells why a search is not kept.")
		}
		if w.Before.Shared || w.After.Shared {
			page.Text("Other searches ran meanwhile, and count in these figures.")
		}
	}
	page.Text("They make up %s of the log, and took %s. A shard drops its entries when a refresh makes a write visible.",
		ratio(w.Share), words.Count(w.Requests, "request"))
	if w.Standby > 0 {
		page.Text("Weighted routing sends no search to %s, left cold.", words.Count(w.Standby, "more shard copy"))
	}
	if w.Uncacheable > 0 {
		page.Text("The request cache cannot keep %s; only --deep sends those.", words.Count(w.Uncacheable, "popular search"))
	}
	if len(w.Failures) > 0 {
		page.Heading("Failures")
		page.Bullets(w.Failures[:min(len(w.Failures), mostCacheRows)]...)
	}
	logNotes(page, w.Log)
}
