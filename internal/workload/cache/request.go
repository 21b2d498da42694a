package cache

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"esctl/internal/capture"
	"esctl/internal/jsontree"
	"esctl/internal/query"
	"esctl/internal/words"
)

// RequestVerdict is about the request cache, which keeps each shard's whole answer.
type RequestVerdict struct {
	Predicted Answer     `json:"predicted"`
	Obstacles []Obstacle `json:"obstacles"`
	Trial
	Fix *Fix `json:"fix,omitzero"` // nil if no change is needed, or none can be made mechanically
}

// Obstacle is one thing that keeps a search out of the request cache.
type Obstacle struct {
	Path  string `json:"path"`
	Cause string `json:"cause"`
	Fix   string `json:"fix"`
}

// Fix is the search with every obstacle removed.
type Fix struct {
	Body         *jsontree.Node `json:"body"`
	RequestCache bool           `json:"request_cache"` // it must be sent with ?request_cache=true
	Trial
}

// requestJudge lists a search's obstacles, and removes from its own copy those that it can.
type requestJudge struct {
	Facts
	RequestVerdict
	fixed     Fix
	unfixable bool
}

func judgeRequest(body *jsontree.Node, facts Facts) RequestVerdict {
	j := requestJudge{Facts: facts, RequestVerdict: RequestVerdict{Predicted: Yes}, fixed: Fix{Body: body.Clone()}}
	j.checkRequest(j.fixed.Body)
	outline := query.Walk(j.fixed.Body)
	for _, clause := range outline.Clauses {
		j.checkClause(clause)
	}
	for _, aggregation := range outline.Aggregations {
		if aggregation.Type == "random_sampler" && aggregation.Body.Is(jsontree.Object) && aggregation.Body.Get("seed") == nil {
			j.note(No, aggregation.Path.String(), "Give random_sampler a seed.", "random_sampler without a seed draws a new one for each search.")
			aggregation.Body.Set("seed", jsontree.NewInt(1))
		}
	}
	for _, part := range outline.Parts() {
		j.checkDates(part)
		j.checkScripts(part)
	}
	if j.Predicted != Yes && !j.unfixable {
		j.Fix = &j.fixed
	}
	return j.RequestVerdict
}

func (j *requestJudge) note(answer Answer, path, fix, format string, args ...any) {
	j.Obstacles = append(j.Obstacles, Obstacle{path, fmt.Sprintf(format, args...), fix})
	if j.Predicted != No {
		j.Predicted = answer
	}
}

func (j *requestJudge) checkRequest(body *jsontree.Node) {
	if body.Get("profile").Text() == "true" {
		j.note(No, "profile", "Remove profile.", "A profiled search bypasses both caches.")
		body.Delete("profile")
	}
	aggregates := cmp.Or(body.Get("aggs"), body.Get("aggregations")).Len() > 0
	if body.Get("suggest") != nil && cmp.Or(body.Get("query"), body.Get("knn")) == nil && !aggregates {
		j.note(No, "suggest", "Cache it in the client.", "A search with only suggestions is never cached.")
		j.unfixable = true
	}
	if j.RequestCache != nil {
		j.fixed.RequestCache = true
		if !*j.RequestCache {
			j.note(No, "request_cache", "Send it with ?request_cache=true.", "It is sent with request_cache=false.")
		}
		return
	}
	if len(j.RequestOff) > 0 {
		answer := No
		if len(j.RequestOff) < j.Indices {
			answer = Depends
		}
		j.note(answer, capture.RequestCacheSetting, "Turn the setting on, or send it with ?request_cache=true.", "The cache is off on %s.", words.List(j.RequestOff, 3))
		j.fixed.RequestCache = true
	}
	size, err := strconv.Atoi(body.Get("size").Text())
	if err != nil {
		size = 10
	}
	switch {
	case size <= j.CacheableSize:
	case aggregates:
		j.note(No, "size", "Set size to 0, and fetch any hits in a search of their own.", "It asks for %s, and only size 0 is cached.", words.Count(size, "hit"))
		body.Set("size", jsontree.NewInt(0))
		for _, needsHits := range []string{"from", "rescore", "search_after", "collapse"} {
			body.Delete(needsHits)
		}
	default:
		j.note(No, "size", "Send it with ?request_cache=true, if it repeats often.", "It asks for %s, and only size 0 is cached.", words.Count(size, "hit"))
		j.fixed.RequestCache = true
	}
}

func (j *requestJudge) checkClause(clause *query.Clause) {
	path := clause.Path.String
	switch clause.Type {
	case "function_score":
		for _, function := range slices.Concat([]*jsontree.Node{clause.Body}, clause.Body.Get("functions").List()) {
			if random := function.Get("random_score"); random.Is(jsontree.Object) && random.Get("seed") == nil {
				j.note(No, path(), "Give random_score a seed and a field.", "random_score without a seed is seeded with the time.")
				random.Set("seed", jsontree.NewInt(1)).Set("field", jsontree.NewString("_seq_no"))
			}
		}
	case "knn":
		if clause.AcrossShards {
			j.note(No, path(), "Use a knn query, which is cached but finds k neighbours on each shard, or cache it in the client.",
				"A knn section or retriever first asks every shard for its neighbours, and such a search is never cached.")
			j.unfixable = true
		}
	case "more_like_this":
		isDocument := func(item *jsontree.Node) bool { return item.Is(jsontree.Object) }
		if slices.ContainsFunc(slices.Concat(clause.Body.Get("like").List(), clause.Body.Get("unlike").List()), isDocument) {
			j.note(No, path(), "Give it the document's text instead.", "more_like_this looks a document up on each shard.")
			j.unfixable = true
		}
	}
}

func (j *requestJudge) checkDates(part *query.Part) {
	const fix = "Have the client send a date, rounded as coarsely as it can, in place of now."
	anchor := j.Now.UTC().Format("2006-01-02T15:04:00Z")
	dates := relativeDates(part, j.Facts)
	switch {
	case len(dates) > 0 && part.Type == "range":
		j.note(Depends, part.Path.String(), fix, "It uses %q. Even rounded, that is cached only on a shard whose documents all lie inside the range, or all outside.", dates[0].Literal)
	case len(dates) > 0:
		j.note(No, part.Path.String(), fix, "It uses %q, which is never cached, even rounded.", dates[0].Literal)
	case textNamesNow(part, j.Facts):
		j.note(No, part.Path.String(), "Name only text fields, and give dates in a range clause.", "Its text has now, which a date field reads as the time.")
		j.unfixable = true
	}
	for _, date := range dates {
		if math := strings.TrimPrefix(date.Literal, "now"); math == "" {
			date.Literal = anchor
		} else {
			date.Literal = anchor + "||" + math
		}
	}
	for _, field := range part.Fields {
		if part.Type == "function_score" && field.Options.Get("scale") != nil && field.Options.Get("origin") == nil && j.mayBeDate(field.Name) {
			j.note(No, part.Path.String(), "Give it a rounded date as its origin.", "A decay on %q has no origin, and so starts from now.", field.Name)
			field.Options.Set("origin", jsontree.NewString(anchor))
		}
	}
}

// unrepeatable matches the calls that Painless marks as not deterministic.
var unrepeatable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`Math\.random|System\.(currentTimeMillis|nanoTime)|new\s+(Date|Random|GregorianCalendar)\s*\(\s*\)|` +
		`UUID\.randomUUID|Calendar\.getInstance|Collections\.shuffle`)
})

func (j *requestJudge) checkScripts(part *query.Part) {
	if part.Body.Get("buckets_path") != nil { // a pipeline runs after the shards have answered
		return
	}
	for _, source := range scriptSources(part.Body) {
		if call := unrepeatable().FindString(source); call != "" {
			j.note(No, part.Path.String(), "Pass the value in the script's params.", "Its script calls %s, so no two runs agree.", call)
			j.unfixable = true
			return
		}
	}
}

// scriptSources lists the scripts in a part's body, but not those of the parts inside it.
func scriptSources(body *jsontree.Node) (sources []string) {
	for key, value := range body.All() {
		switch {
		case key == "script" || key == "minimum_should_match_script" || strings.HasSuffix(key, "_script") && key != "reduce_script":
			sources = append(sources, cmp.Or(value.Get("source"), value).Text())
		case key == "script_score" || key == "functions":
			for _, function := range value.List() {
				sources = append(sources, scriptSources(function)...)
			}
		}
	}
	return sources
}
