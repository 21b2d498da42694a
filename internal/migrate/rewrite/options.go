package rewrite

import (
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/reshape"
)

// checkOptions handles everything in a search that is not a clause, sort or aggregation.
func (j *job) checkOptions() {
	for _, m := range j.Body.Members {
		j.checkSection(m)
	}
	j.checkFetch(j.Body, nil)
	j.noteHits()
	visit(j.Body, nil, func(path []string, m *jsontree.Member) {
		switch {
		case inScriptParameters(path):
		case m.Key == "script" || strings.HasSuffix(m.Key, "_script") && m.Key != "bucket_script":
			j.checkScript(m.Value, siteAt(path, m.Pos))
		case m.Key == "top_hits" || m.Key == "inner_hits":
			for _, holder := range m.Value.List() {
				j.checkFetch(holder, path)
			}
		case m.Key == "sort":
			j.separateSorts(m)
		case m.Key == "min_score" && (len(path) == 1 || path[0] == "retriever" && !strings.HasSuffix(path[len(path)-2], "_score")):
			j.scoreLimits = append(j.scoreLimits, siteAt(path, m.Pos))
		case path[0] == "retriever" && m.Key == "collapse":
			j.checkSection(*m)
		case path[0] == "retriever" && slices.Contains([]string{"text_similarity_reranker", "rrf", "linear", "rescorer"}, m.Key):
			at := siteAt(path, m.Pos)
			j.refuseAffected(append(textsOf(m.Value.Get("field")), textsOf(m.Value.Get("fields"))...), "", at, m.Key+" cannot be rewritten", "")
			j.checkUnknown(m.Value.Get("rescore"), at)
		}
	})
}

// inScriptParameters reports whether path leads into a script's params, which are data whatever their keys.
func inScriptParameters(path []string) bool {
	at := slices.Index(path, "params")
	return at > 0 && strings.Contains(path[at-1], "script") && path[at-1] != "script_fields"
}

func (j *job) checkSection(m jsontree.Member) {
	at := site{m.Key, m.Pos}
	switch m.Key {
	case "query", "post_filter", "aggs", "aggregations", "sort", "rescore", "knn", "retriever", "from", "size", "timeout",
		"_source", "fields", "docvalue_fields", "stored_fields", "script_fields", "highlight", "search_after", "min_score", "stats",
		"track_total_hits", "track_scores", "explain", "profile", "version", "seq_no_primary_term", "pit", "include_named_queries_score":
	case "terminate_after":
		j.note(Answer, at, "terminate_after counts per shard, and the new index has other shards")
	case "indices_boost":
		j.refuse(at, "the old indices become one, so they cannot be boosted separately; boost on a field such as the category")
	case "collapse", "slice", "suggest":
		visit(m.Value, []string{m.Key}, func(path []string, m *jsontree.Member) {
			switch m.Key {
			case "field":
				j.refuseAffected(textsOf(m.Value), "", siteAt(path, m.Pos), path[0]+" cannot read nested objects", "")
			case "collate":
				j.checkUnknown(m.Value, siteAt(path, m.Pos))
			}
		})
	case "runtime_mappings", "derived":
		for name, definition := range m.Value.All() {
			readsSource := definition.Get("script") == nil && !j.Shape.Keeps(name)
			if within(name, j.moved) != "" || readsSource {
				j.refuse(site{m.Key + "." + name, definition.Pos}, "%s changes in the new index, and a field computed under its name cannot follow", name)
			}
			inputs := append(textsOf(definition.Get("input_field")), textsOf(definition.Get("prefilter_field"))...)
			j.refuseAffected(inputs, "", site{m.Key + "." + name, definition.Pos}, "a computed field cannot be rewritten", "")
		}
	case "id", "source", "inline":
		j.refuse(at, "this is a search template or a document, not a search body; render a template with _render/template first")
	default:
		j.checkUnknown(object(m.Key, m.Value), at)
	}
}

// checkFetch handles the options that say what a hit shows, for the search or its inner or top hits.
func (j *job) checkFetch(holder *jsontree.Node, path []string) {
	for _, m := range holder.Members {
		at := siteAt(append(slices.Clip(path), m.Key), m.Pos)
		switch m.Key {
		case "_source":
			j.rewriteSource(holder, at)
		case "fields", "docvalue_fields", "stored_fields":
			for _, item := range m.Value.List() {
				j.checkShown(item.Text()+item.Get("field").Text(), at)
			}
		case "highlight":
			if path != nil { // the search's own follows its query
				j.checkHighlight(m.Value, at)
			}
		}
	}
}

func (j *job) checkShown(name string, at site) {
	switch {
	case name == "_index" || !j.affected(name, ""):
	case isPattern(name) && liesWithin(name, j.moved) == "":
		j.note(Response, at, "%s no longer shows the fields that are nested or left out", name)
	default:
		j.refuseAffected([]string{name}, "", at, "a hit cannot show nested objects this way", "; read it from _source")
	}
}

// rewriteSource widens a _source filter that picks attributes, since it cannot pick entries by name.
func (j *job) rewriteSource(holder *jsontree.Node, at site) {
	source := holder.Get("_source")
	includes := []*jsontree.Node{source, source.Get("includes"), source.Get("include")}
	for _, filter := range includes {
		for _, item := range filter.List() {
			if !item.Is(jsontree.String) {
				continue
			}
			if !isPattern(item.Literal) && j.isDropped(item.Literal) {
				j.refuseAffected([]string{item.Literal}, "", at, "", "")
			} else if bag := j.pickedBag(item.Literal); bag != "" {
				j.note(Response, at, "_source cannot pick entries by name, so hits hold all of %s instead of %s", bag, item.Literal)
				item.Literal = bag
			}
		}
	}
	for _, item := range slices.Concat(source.Get("excludes").List(), source.Get("exclude").List()) {
		name := item.Text()
		if whole := slices.IndexFunc(j.Shape.Nest, func(nest reshape.Nest) bool { return slices.Equal(nest.From, []string{name}) }); whole >= 0 {
			item.Literal = j.Shape.Nest[whole].Field
		} else if j.pickedBag(name) != "" || j.picksByEnding(name) {
			j.refuse(at, "_source cannot leave entries out by name, so hits would show %s; exclude the whole attribute object", name)
		}
	}
	if slices.ContainsFunc(includes, func(filter *jsontree.Node) bool { return slices.ContainsFunc(textsOf(filter), j.picksByEnding) }) {
		j.refuse(at, "a pattern here picks some attributes, and _source cannot pick entries by name; include the whole attribute object")
	}
}

// pickedBag returns the attribute object of which a _source filter picks only a part.
func (j *job) pickedBag(filter string) string {
	if nest, name, ok := j.Shape.Attribute(filter); ok && name != "*" {
		return nest.Field
	}
	return ""
}

// picksByEnding reports whether a pattern such as *.secret picks some attributes but not all.
func (j *job) picksByEnding(filter string) bool {
	if !isPattern(filter) || j.pickedBag(filter) != "" {
		return false
	}
	return slices.ContainsFunc(j.Shape.Nest, func(nest reshape.Nest) bool {
		whole := mapping.Match(filter, nest.Field) || mapping.Match(filter, nest.Path()) && covers(filter, nest)
		return !whole && mayMatchAttributes(filter, nest) && len(j.expandBag(nest, filter)) > 0
	})
}

// noteHits says how the documents in the hits change.
func (j *job) noteHits() {
	source := j.Body.Get("_source")
	if j.Body.Get("size").Text() == "0" || source.Text() == "false" {
		return
	}
	at := site{path: "_source"}
	includes := slices.Concat(textsOf(source), textsOf(source.Get("includes")))
	includes = slices.DeleteFunc(includes, func(name string) bool { return name == "" || name == "true" })
	for _, nest := range j.Shape.Nest {
		shown := func(name string) bool { return mayMatch(name, nest.Field) || strings.HasPrefix(nest.Field, name+".") }
		if len(includes) == 0 || slices.ContainsFunc(includes, shown) {
			j.note(Response, at, "in hits, %s is now a list of entries, each with a name and a value", nest.Path())
		}
	}
	if j.Shape.Slims() && (len(includes) == 0 || slices.ContainsFunc(includes, isPattern)) {
		j.note(Response, at, "hits lack the fields that are left out of the new index")
	}
}
