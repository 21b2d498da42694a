package rewrite

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/reshape"
)

// A hit can show what is in its nested objects only as inner hits. So each highlighted attribute gets an
// optional clause that adds nothing to the score, and whose inner hit is the attribute's entry.

// mostInnerHits is the default of index.max_inner_result_window.
const mostInnerHits = 100

// sought is a query on fields, and the entries that it is asked of if those fields are slots.
type sought struct {
	query *jsontree.Node
	place
}

func (s sought) appliesTo(bag, name string) bool {
	return s.bag == bag && (slices.Contains(s.names, name) || s.names == nil && !slices.Contains(s.except, name))
}

// soughtIn lists the leaves of a rewritten query that a highlighter takes its terms from.
func (j *job) soughtIn(q *jsontree.Node, p place) (found []sought) {
	if len(q.Members) == 0 {
		return nil
	}
	kind, body := q.Members[0].Key, q.Members[0].Value
	if entered, ok := j.entered[body]; ok {
		return j.soughtIn(entered.query, entered.place)
	}
	if !slices.Contains(strings.Fields("bool dis_max constant_score function_score script_score boosting nested"), kind) {
		return []sought{{q, p}}
	}
	for _, key := range strings.Fields("must filter should queries query positive") {
		for _, inner := range body.Get(key).List() {
			found = append(found, j.soughtIn(inner, p)...)
		}
	}
	return found
}

func anySought(leaves []sought) *jsontree.Node {
	var all []*jsontree.Node
	for _, leaf := range leaves {
		if !slices.Contains(all, leaf.query) {
			all = append(all, leaf.query)
		}
	}
	return anyOf(all, false)
}

// highlighted is some attributes that one inner_hits highlights.
type highlighted struct {
	place
	name    string // of the inner hits
	leaves  []sought
	options *jsontree.Node
}

func (j *job) rewriteHighlight() {
	highlight := j.Body.Get("highlight")
	if highlight.Get("fields").Len() == 0 {
		return
	}
	at, q := site{"highlight", highlight.Pos}, cmp.Or(j.Body.Get("query"), matchAll())
	j.checkHighlightQueries(highlight, at)
	leaves := j.soughtIn(q, place{})
	entersBag := slices.ContainsFunc(leaves, func(leaf sought) bool { return leaf.bag != "" })
	var clauses []*jsontree.Node
	var staying []jsontree.Member
	changed := false
	for _, fields := range highlight.Get("fields").List() {
		for _, field := range fields.Members {
			option := func(name string) *jsontree.Node { return cmp.Or(field.Value.Get(name), highlight.Get(name)) }
			marksAny := option("require_field_match").Text() == "false"
			marksAttributes := entersBag || marksAny || option("no_match_size") != nil || j.hasFlatCopies()
			if isPattern(field.Key) && liesWithin(field.Key, j.moved) == "" && !marksAttributes {
				j.checkShown(field.Key, at)
				staying = append(staying, field)
				continue
			}
			places, names := j.highlightedPlaces(field.Key, at)
			for _, h := range j.groupByTerms(places, leaves, option) {
				if cmp.Or(option("highlight_query"), option("matched_fields"), j.Body.Get("retriever"), j.Body.Get("knn")) != nil {
					j.refuse(at, "%s is highlighted through an inner hit, which cannot be combined with highlight_query, matched_fields, knn or a retriever", field.Key)
				}
				h.options = without(highlight, "fields")
				clauses = append(clauses, j.innerHighlight(h, field.Value.Clone(), at))
			}
			if entersBag && marksAny && option("highlight_query") == nil {
				field.Value.Set("highlight_query", anySought(leaves)) // or the attributes' names would be marked too
			}
			for _, name := range names {
				staying = append(staying, jsontree.Member{Key: name, Value: field.Value})
			}
			changed = changed || !slices.Equal(names, []string{field.Key})
		}
	}
	if len(staying) == 0 {
		j.Body.Delete("highlight")
	} else if changed {
		highlight.Set("fields", jsontree.NewObject())
		for _, field := range staying {
			highlight.Get("fields").Set(field.Key, field.Value)
		}
	}
	if len(clauses) > 0 {
		j.Body.Set("query", object("bool", object("must", q).Set("should", jsontree.NewArray(clauses...))))
	}
}

// highlightedPlaces finds the entries that a key of highlight.fields stands for, and the keys for the other fields.
func (j *job) highlightedPlaces(key string, at site) (places []place, staying []string) {
	if !slices.ContainsFunc(j.Shape.Nest, func(nest reshape.Nest) bool { return mayMatchAttributes(key, nest) }) || j.isFlatCopy(key) {
		j.checkShown(key, at)
		return nil, []string{key}
	}
	if isPattern(key) {
		places, _ = j.expandKept(key, "", at)
	} else {
		places, _ = j.placesOf(key, "", at)
	}
	if slices.ContainsFunc(places, place.repeats) || isPattern(key) && j.mayMatchDropped(key) {
		j.checkShown(key, at)
	}
	if isPattern(key) { // left as it is, it would mark the slots and the attributes' names from the document's source
		columns := j.stayingColumns(key)
		if liesWithin(key, j.moved) == "" {
			j.note(Response, at, "%s is spelled out as the fields that the plan knows; add any that come later", key)
		}
		for _, p := range places {
			if len(p.levels) == 0 {
				columns = append(columns, p.columns...)
			}
		}
		for _, c := range slices.DeleteFunc(columns, func(c column) bool { return !c.isString() }) {
			staying = append(staying, c.field)
		}
	}
	return slices.DeleteFunc(places, func(p place) bool { return p.bag == "" || p.repeats() }), staying
}

// groupByTerms parts attributes by the queries whose terms are to be marked in them, as one slot serves many attributes.
func (j *job) groupByTerms(places []place, leaves []sought, option func(string) *jsontree.Node) (groups []*highlighted) {
	byKey := map[string]*highlighted{}
	for _, p := range pool(places) {
		if p.columns = slices.DeleteFunc(slices.Clone(p.columns), func(c column) bool { return !c.isString() }); len(p.columns) == 0 {
			continue
		}
		for _, name := range j.namesAt(p) {
			own, key := leaves, fmt.Sprint(p.columns)
			if option("require_field_match").Text() != "false" {
				own = nil
				for i, leaf := range leaves {
					if leaf.appliesTo(p.bag, name) {
						own, key = append(own, leaf), key+fmt.Sprint(" ", i)
					}
				}
			}
			if len(own) == 0 && integer(option("no_match_size"), 0) == 0 {
				continue
			}
			if byKey[key] == nil {
				byKey[key] = &highlighted{place: place{levels: p.levels, bag: p.bag, home: p.home, columns: p.columns}, leaves: own}
				groups = append(groups, byKey[key])
			}
			byKey[key].names = append(byKey[key].names, name)
		}
	}
	return groups
}

// namesAt lists a place's entries. Of all entries, it gives those with text that the plan records.
func (j *job) namesAt(p place) (names []string) {
	if p.names != nil {
		return p.names
	}
	nest := j.Shape.Nest[slices.IndexFunc(j.Shape.Nest, func(nest reshape.Nest) bool { return nest.Path() == p.bag })]
	for _, slot := range slices.Sorted(maps.Keys(j.slots[p.bag])) {
		if (column{definition: j.slots[p.bag][slot]}).isString() {
			names = append(names, j.Attributes[nest.Field][slot]...)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return slices.Contains(p.except, name) })
}

func (j *job) innerHighlight(h *highlighted, fieldOptions *jsontree.Node, at site) *jsontree.Node {
	h.name = mapping.Join(h.home, h.names[0])
	if len(h.names) > 1 || slices.ContainsFunc(j.highlights, func(other *highlighted) bool { return other.name == h.name }) {
		h.name = fmt.Sprint("highlight_", len(j.highlights)+1)
	}
	j.highlights = append(j.highlights, h)
	highlight := h.options.Set("highlight_query", anySought(h.leaves))
	for _, c := range h.columns {
		highlight.Ensure("fields").Set(c.field, fieldOptions)
	}
	hits, entries := object("name", text(h.name)).Set("_source", jsontree.NewBool(false)), h.entryFilter()
	message := fmt.Sprintf("the highlights of %s move to inner_hits[%q].hits.hits[].highlight", list(h.names), h.name)
	if len(h.names) > 1 {
		hits.Set("size", jsontree.NewInt(mostInnerHits)).Set("docvalue_fields", texts([]string{h.bag + "." + reshape.NameKey}))
		entries = object("bool", object("filter", entries).Set("should", anySought(h.leaves))) // those with a mark come first
		message += fmt.Sprintf(", with each one's name under fields, for up to %d attributes of a hit", mostInnerHits)
	}
	j.note(Response, at, "%s", message)
	clause := nestedQuery(h.bag, entries, false)
	clause.Get("nested").Set("score_mode", text("none")).Set("inner_hits", hits.Set("highlight", highlight))
	return clause
}

// restore moves a hit's highlights back from its inner hits.
func (h *highlighted) restore(hit *jsontree.Node) {
	inner := hit.Get("inner_hits")
	for _, entry := range inner.Get(h.name, "hits", "hits").List() {
		name := append(textsOf(entry.Get("fields", h.bag+"."+reshape.NameKey)), h.names...)[0]
		for field, fragments := range entry.Get("highlight").All() {
			_, multiField, _ := strings.Cut(strings.TrimPrefix(field, h.bag+"."), ".")
			hit.Ensure("highlight").Set(strings.TrimSuffix(mapping.Join(h.home, name)+"."+multiField, "."), fragments)
		}
	}
	if inner != nil {
		inner.Delete(h.name)
	}
}

// checkHighlight is for the highlights of top hits and inner hits, which cannot have inner hits of their own.
func (j *job) checkHighlight(highlight *jsontree.Node, at site) {
	for _, fields := range highlight.Get("fields").List() {
		for name := range fields.All() {
			j.checkShown(name, at)
		}
	}
	j.checkHighlightQueries(highlight, at)
}

func (j *job) checkHighlightQueries(highlight *jsontree.Node, at site) {
	visit(highlight, nil, func(_ []string, m *jsontree.Member) {
		if m.Key == "highlight_query" && !j.leavesAlone(m.Value) {
			j.refuse(site{at.path, m.Pos}, "highlight_query reads fields that change in the new index; make its clauses optional parts of the query instead")
		}
	})
}
