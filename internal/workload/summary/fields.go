package summary

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/query"
)

type role uint8

const (
	filtered role = iota
	searched
	sorted
	aggregated
	opaque // a script, a query string or the lost end of a search, which may name fields that are not read
)

// use is one way that a shape uses a field.
type use struct {
	field string
	role  role
}

func usesOf(body *jsontree.Node, cut bool) []use {
	found := map[use]bool{}
	note := func(part *query.Part, as role) {
		for _, field := range part.Fields {
			found[use{field.Name, as}] = true
		}
		hasNoFields := len(part.Fields) == 0 && (part.Type == "simple_query_string" || part.Type == "multi_match")
		if part.Body.Get("script") != nil && len(part.Fields) == 0 || part.Type == "query_string" || hasNoFields {
			found[use{role: opaque}] = true
		}
	}
	outline := query.Walk(body)
	for _, clause := range outline.Clauses {
		if clause.Filter || isExact(clause.Type) {
			note(&clause.Part, filtered)
		} else {
			note(&clause.Part, searched)
		}
	}
	for _, sort := range outline.Sorts {
		note(&sort.Part, sorted)
	}
	for _, aggregation := range outline.Aggregations {
		note(&aggregation.Part, aggregated)
	}
	if field := body.Get("collapse", "field").Text(); field != "" {
		found[use{field, aggregated}] = true
	}
	if cut || body.Get("script_fields").Len()+body.Get("runtime_mappings").Len()+body.Get("derived").Len() > 0 {
		found[use{role: opaque}] = true
	}
	return slices.Collect(maps.Keys(found))
}

func isExact(clause string) bool {
	switch clause {
	case "term", "terms", "terms_set", "range", "exists", "prefix", "wildcard", "regexp":
		return true
	}
	return strings.HasPrefix(clause, "geo_")
}

// fieldCounts counts searches by field and role.
type fieldCounts map[string]*[opaque + 1]int64

func (c fieldCounts) add(g *group) {
	for _, use := range g.uses {
		if c[use.field] == nil {
			c[use.field] = new([opaque + 1]int64)
		}
		c[use.field][use.role] += g.count
	}
}

// Fields is what the searches need of the mapping.
type Fields struct {
	Used []Field `json:"used"` // the most used first
	// Keep is the fields of a document that those are made from, as `migrate plan --keep` takes them.
	Keep   string `json:"keep"`
	Kept   int    `json:"kept"`
	Mapped int    `json:"mapped"`
	// Opaque counts the searches with scripts or query strings, or cut short, which may need more fields.
	Opaque int64 `json:"opaque_searches"`
}

// Field counts the searches that use a field in each way.
type Field struct {
	Name       string `json:"name"`
	Type       string `json:"type"` // "" if it is not mapped, "pattern" for one such as title.*
	Filtered   int64  `json:"filtered"`
	Searched   int64  `json:"searched"`
	Sorted     int64  `json:"sorted"`
	Aggregated int64  `json:"aggregated"`
}

func (f Field) total() int64 { return f.Filtered + f.Searched + f.Sorted + f.Aggregated }

func (c fieldCounts) report(roots []*jsontree.Node) *Fields {
	known := catalogueOf(roots)
	fields := &Fields{Mapped: len(known.leaves)}
	keep := map[string]bool{}
	for name, counts := range c {
		fields.Opaque += counts[opaque]
		if name == "" || strings.HasPrefix(name, "_") && known.types[name] == "" {
			continue
		}
		field := Field{name, "", counts[filtered], counts[searched], counts[sorted], counts[aggregated]}
		for _, match := range known.find(name) {
			field.Type = known.types[match]
			if known.runtime[match] {
				fields.Opaque += field.total()
			}
			for _, source := range known.sources(match) {
				keep[source] = true
			}
		}
		if strings.Contains(name, "*") && field.Type != "" {
			field.Type = "pattern"
		}
		fields.Used = append(fields.Used, field)
	}
	slices.SortFunc(fields.Used, func(a, b Field) int {
		return cmp.Or(cmp.Compare(b.total(), a.total()), strings.Compare(a.Name, b.Name))
	})
	fields.Keep, fields.Kept = strings.Join(slices.Sorted(maps.Keys(keep)), ","), len(keep)
	return fields
}

// catalogue is every name that a search can use in some mappings.
type catalogue struct {
	types   map[string]string
	leaves  map[string]bool
	runtime map[string]bool
	feeds   map[string][]string // what a multi-field, alias or target of copy_to gets its values from
}

func catalogueOf(roots []*jsontree.Node) catalogue {
	c := catalogue{map[string]string{}, map[string]bool{}, map[string]bool{}, map[string][]string{}}
	feed := func(name, from string) {
		if !slices.Contains(c.feeds[name], from) {
			c.feeds[name] = append(c.feeds[name], from)
		}
	}
	for _, root := range roots {
		for field := range mapping.Fields(root) {
			c.types[field.Path] = cmp.Or(c.types[field.Path], field.Type())
			if !field.IsObject() {
				c.leaves[field.Path] = true
			}
			if field.Type() == "alias" {
				feed(field.Path, field.Definition.Get("path").Text())
			}
			for name, definition := range field.Definition.Get("fields").All() {
				c.types[field.Path+"."+name] = definition.Get("type").Text()
				feed(field.Path+"."+name, field.Path)
			}
			for _, target := range field.Definition.Get("copy_to").List() {
				feed(target.Text(), field.Path)
			}
		}
		for name, definition := range cmp.Or(root.Get("runtime"), root.Get("derived")).All() {
			c.types[name], c.runtime[name] = definition.Get("type").Text(), true
		}
	}
	return c
}

// find lists the mapped names that a name in a search stands for.
func (c catalogue) find(name string) (matches []string) {
	if strings.Contains(name, "*") {
		for candidate, kind := range c.types {
			if kind != "object" && kind != "nested" && mapping.Match(name, candidate) {
				matches = append(matches, candidate)
			}
		}
		return matches
	}
	if c.types[name] != "" {
		return []string{name}
	}
	for end := strings.LastIndexByte(name, '.'); end > 0; end = strings.LastIndexByte(name[:end], '.') {
		if c.leaves[name[:end]] && c.types[name[:end]] != "text" && c.types[name[:end]] != "keyword" { // a key of a flattened field
			return []string{name[:end]}
		}
	}
	return nil
}

// sources lists the fields that must stay for name to have its values.
func (c catalogue) sources(name string) (sources []string) {
	seen := []string{name}
	for i := 0; i < len(seen); i++ {
		if kind := c.types[seen[i]]; c.leaves[seen[i]] || kind == "object" || kind == "nested" {
			sources = append(sources, seen[i])
		}
		for _, from := range c.feeds[seen[i]] {
			if !slices.Contains(seen, from) {
				seen = append(seen, from)
			}
		}
	}
	return sources
}
