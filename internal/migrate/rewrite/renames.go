package rewrite

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/query"
	"esctl/internal/querystring"
)

// followEdit gives a search the names that the plan's edit leaves, and those of flat copies, so that the rest of the
// rewriting need not know of either.
func (j *job) followEdit() {
	if !j.Shape.Edits() && !j.hasFlatCopies() {
		return
	}
	outline := query.Walk(j.Body)
	if j.Shape.Edits() {
		j.checkRedefined(outline)
		j.noteEdit(outline)
		for _, name := range j.Shape.OldNames() {
			if mapping.Find(j.Mapping, name).Get("type").Text() == "alias" {
				j.aliased = append(j.aliased, name)
			}
		}
	}
	if len(j.oldNames()) > 0 || j.hasFlatCopies() {
		j.renameInSearch(j.Body, outline)
	}
}

func (j *job) renameInSearch(body *jsontree.Node, outline query.Outline) {
	keyed := map[*jsontree.Node]bool{} // the values whose keys are names of fields
	for _, part := range outline.Parts() {
		for _, field := range part.Fields {
			keyed[field.Options] = true
		}
	}
	for _, sort := range outline.Sorts {
		if sort.Node.Is(jsontree.String) {
			sort.Node.Literal = j.searchedName(sort.Node.Literal, siteOf(&sort.Part))
		}
	}
	for _, c := range outline.Clauses {
		if text := c.Body.Get("query"); c.Type == "query_string" && text != nil && c.Body.Get("escape").Text() != "true" {
			// One that cannot be read is refused later, as the server would.
			if renamed, err := querystring.RenameFields(text.Literal, func(name string) string { return j.searchedName(name, siteOf(&c.Part)) }); err == nil {
				text.Literal = renamed
			}
		}
	}
	j.renameBelow(body, nil, keyed)
}

// oldNames are the names under which a search must no longer look.
func (j *job) oldNames() []string {
	names := j.Shape.OldNames()
	for _, path := range slices.Sorted(maps.Keys(j.Redefined)) {
		if change := j.Redefined[path]; change.Now == "" || change.StandIn != "" {
			names = append(names, j.Shape.Original(path))
		}
	}
	return names
}

// renameBelow follows the names in the members of node, which lies at path.
func (j *job) renameBelow(node *jsontree.Node, path []string, keyed map[*jsontree.Node]bool) {
	for _, item := range node.Items {
		j.renameBelow(item, path, keyed)
	}
	under := ""
	if len(path) > 0 {
		under = path[len(path)-1]
	}
	for i := range node.Members {
		m := &node.Members[i]
		here := append(slices.Clip(path), m.Key)
		at := siteAt(here, m.Pos)
		switch {
		case keyed[m.Value], under == "fields" && slices.Contains(path, "highlight"):
			m.Key = j.searchedName(m.Key, at)
		case under == "aggs" || under == "aggregations": // the user's own name
		case m.Key == "meta" || m.Key == "params":
			continue
		case m.Key == "highlight_query":
			inner := object("query", m.Value)
			j.renameInSearch(inner, query.Walk(inner))
			continue
		case under == "runtime_mappings" || under == "derived", m.Key == "collate", m.Key == "doc" || m.Key == "document" || m.Key == "documents":
			j.refuseOldNames(object(m.Key, withoutScript(m.Value)).String(), at)
		case (m.Key == "script" || strings.HasSuffix(m.Key, "_script")) && m.Value.Get("script") == nil:
			j.renameInScript(m.Value, at)
			continue
		case m.Key == "path" && node.Get("index") != nil && j.Reach(node.Get("index").Text()) == Unrelated: // a look-up elsewhere
		case m.Key == "path" || m.Key == "nested_path" || m.Key == "_source" || under == "_source":
			eachText(m.Value, func(name string) string { return j.storedName(name, at) })
		case (m.Key == "field" || m.Key == "fields" || strings.HasSuffix(m.Key, "_field") || strings.HasSuffix(m.Key, "_fields")) && m.Key != "target_field":
			eachText(m.Value, func(name string) string { return j.searchedName(name, at) })
		}
		j.renameBelow(m.Value, here, keyed)
	}
}

func withoutScript(definition *jsontree.Node) *jsontree.Node {
	definition = definition.Clone()
	definition.Delete("script")
	return definition
}

func eachText(value *jsontree.Node, replace func(string) string) {
	for _, item := range value.List() {
		if item.Is(jsontree.String) {
			item.Literal = replace(item.Literal)
		}
	}
}

// searchedName follows the name of an indexed field, which may be a pattern or have a boost.
func (j *job) searchedName(spelled string, at site) string {
	name, _, _ := strings.Cut(spelled, "^")
	boost := spelled[len(name):]
	if name = j.storedName(name, at); isPattern(name) {
		j.checkPatternKeepsFields(name, at)
		return name + boost
	}
	switch change, redefined := j.Redefined[name]; {
	case change.StandIn != "":
		j.note(Answer, at, "%s is searched as %s, which is indexed as it was, though its ignore_above may differ", j.Shape.Original(name), change.StandIn)
		return j.flatName(change.StandIn, at) + boost
	case redefined && change.Now == "":
		j.refuse(at, "the new mapping has no %s, nor any field that is indexed like it; define it in --mapping, or search without it", name)
	}
	return j.flatName(name, at) + boost
}

// storedName follows a name or pattern as documents spell it. It refuses a pattern that a rename takes a field out of, or into.
func (j *job) storedName(name string, at site) string {
	renamed := j.Shape.Renamed(name)
	if !isPattern(name) || renamed != name {
		return renamed
	}
	for _, from := range j.Shape.OldNames() {
		to := j.Shape.Rename[from]
		paths := []string{to}
		for field := range mapping.Leaves(object("properties", object(to, cmp.Or(mapping.Find(j.Mapping, to), jsontree.NewObject())))) {
			paths = append(paths, field.Path)
		}
		if slices.ContainsFunc(paths, func(path string) bool { return mapping.Match(name, path) != mapping.Match(name, from+path[len(to):]) }) ||
			mapping.Find(j.Mapping, to).Get("properties") != nil && mayMatch(name, from) != mayMatch(name, to) {
			j.refuse(at, "%s stands for other fields once %s is renamed to %s; list the fields instead", name, from, to)
		}
	}
	return name
}

// checkPatternKeepsFields refuses a pattern that stood for a field that is gone, unless it takes in what stands in for that.
func (j *job) checkPatternKeepsFields(pattern string, at site) {
	for _, path := range slices.Sorted(maps.Keys(j.Redefined)) {
		switch change := j.Redefined[path]; {
		case change.Now != "" || !mapping.Match(pattern, path) || change.StandIn != "" && mapping.Match(pattern, change.StandIn):
		case pattern == "*":
			j.note(Answer, at, "* no longer takes in %s, which the new mapping lacks", path)
		default:
			j.refuse(at, "%s stands for %s, which the new mapping lacks; list the fields instead", pattern, path)
		}
	}
}

// docValues finds the ways in which a script names an indexed field, up to the name.
var docValues = regexp.MustCompile(`((?:\bdoc\s*(?:\[|\.\s*(?:get|containsKey)\s*\()|\bfield\s*\(|\$\s*\()\s*['"])([^'"\\]+)(['"]\s*[\]),])`)

// renameInScript follows doc['name']. A script that reaches fields in any other way is refused later, if anything has moved.
func (j *job) renameInScript(script *jsontree.Node, at site) {
	for _, source := range []*jsontree.Node{script, script.Get("source"), script.Get("inline")} {
		if !source.Is(jsontree.String) {
			continue
		}
		source.Literal = docValues.ReplaceAllStringFunc(source.Literal, func(access string) string {
			parts := docValues.FindStringSubmatch(access)
			name := j.searchedName(parts[2], at)
			if change := j.Redefined[name]; change.Was != change.Now || strings.ContainsAny(name, `'"\`) {
				j.refuse(at, "a script reads %s, whose type or name changes; rewrite this search by hand", parts[2])
			}
			return parts[1] + name + parts[3]
		})
		if rest := docValues.ReplaceAllString(source.Literal, ""); strings.Contains(rest, "_source") || strings.Contains(rest, "_fields") {
			j.refuseOldNames(rest, at)
		}
	}
}

// refuseOldNames refuses a text that esctl cannot rewrite, if it has an old name or the last part of one.
func (j *job) refuseOldNames(text string, at site) {
	for _, name := range j.oldNames() {
		last := name[strings.LastIndexByte(name, '.')+1:]
		if j.Shape.Renamed(name) == name {
			last = name // no document spells a multi-field
		}
		if regexp.MustCompile(`(^|\W)` + regexp.QuoteMeta(last) + `(\W|$)`).MatchString(text) {
			j.refuse(at, "esctl cannot rewrite this, and it names %s, which changes in the new index", name)
			return
		}
	}
}
