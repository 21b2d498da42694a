package rewrite

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/query"
)

// checkOpaque refuses a clause that is not rewritten, unless the change of shape cannot affect it.
func (j *job) checkOpaque(c *query.Clause, compound bool) {
	at := siteOf(&c.Part)
	var fields []string
	for _, field := range c.Fields {
		fields = append(fields, field.Name)
	}
	switch c.Type {
	case "match_all", "match_none", "ids", "script", "parent_id":
		return
	case "more_like_this":
		fields = j.searchedFields(c.Body)
	case "wrapper":
		j.checkWrapper(c)
		return
	default:
		if !compound && len(fields) == 0 {
			j.checkUnknown(c.Body, at)
		}
	}
	if !compound {
		j.checkSecondFields(c)
	}
	j.refuseAffected(fields, c.Nested, at, c.Type+" cannot be rewritten", "")
}

// refuseAffected refuses a part that cannot follow its fields to their new place.
func (j *job) refuseAffected(fields []string, scope string, at site, problem, advice string) {
	for _, field := range fields {
		name, _, _ := strings.Cut(field, "^")
		if nest, entry, isAttribute := j.Shape.Attribute(name); isAttribute && !j.isFlatCopy(name) {
			j.touch(j.attribute(nest, entry), at)
		}
	}
	for _, field := range fields {
		name, _, _ := strings.Cut(field, "^")
		if !j.affected(name, scope) {
			j.checkFed(name, at)
			continue
		}
		switch {
		case name == "*":
			j.refuse(at, "%s, and it reads every field, also those that change%s", problem, advice)
		case !isPattern(name) && j.isDropped(name):
			j.refuse(at, "%s is left out of the new index; keep it in the plan, or search without it", name)
		default:
			j.refuse(at, "%s, and it reads %s, which changes in the new index%s", problem, name, advice)
		}
		return
	}
}

// checkSecondFields looks for the options with which a clause reads a field besides its own.
func (j *job) checkSecondFields(c *query.Clause) {
	at := siteOf(&c.Part)
	for _, field := range c.Fields {
		for _, lookup := range []*jsontree.Node{field.Options, field.Options.Get("indexed_shape")} {
			path := lookup.Get("path").Text()
			if _, _, moves := j.Shape.Attribute(path); path != "" && (moves || j.isDropped(path)) && j.Reach(lookup.Get("index").Text()) != Unrelated {
				j.refuse(at, "the look-up reads %s from a document, which no longer has it there", path)
			}
		}
		visit(field.Options, nil, func(_ []string, m *jsontree.Member) {
			if strings.HasSuffix(m.Key, "_field") {
				j.refuseAffected(textsOf(m.Value), c.Nested, at, m.Key+" cannot be rewritten", "")
			}
		})
	}
}

// checkUnknown refuses something that esctl does not understand if it names a field that changes.
func (j *job) checkUnknown(node *jsontree.Node, at site) {
	if node.Len() > 0 && len(j.Shape.Keep) > 0 {
		j.refuse(at, "esctl cannot tell which fields this reads, and the new index keeps only some")
		return
	}
	spelled := node.String()
	for _, root := range slices.Concat(j.moved, j.Shape.Drop, j.oldNames()) {
		if regexp.MustCompile(`(^|[^\w.])` + strings.ReplaceAll(regexp.QuoteMeta(root), `\*`, `\w*`) + `\b`).MatchString(spelled) {
			j.refuse(at, "esctl cannot rewrite this, and it names %s, which changes in the new index", root)
			return
		}
	}
}

func (j *job) checkWrapper(c *query.Clause) {
	decoded, _ := base64.StdEncoding.DecodeString(c.Body.Get("query").Text()) // what is left fails to parse
	inner, err := jsontree.Parse(decoded)
	if err != nil || !j.leavesAlone(inner) {
		j.refuse(siteOf(&c.Part), "the query inside this wrapper needs rewriting or cannot be read; write it out as JSON")
	}
}

func (j *job) leavesAlone(filter *jsontree.Node) bool {
	result, err := j.Filter(filter)
	return err == nil && !result.Changed
}

// withChildren is name and, if it is an object whose fields change, the pattern for those.
func (j *job) withChildren(name string) []string {
	if j.isObject(name) {
		return []string{name, name + ".*"}
	}
	return []string{name}
}

var (
	literalAccess = regexp.MustCompile(`(?:\b(?:doc|_source)\s*(?:\[|\.\s*(?:get|containsKey)\s*\()|\bfield\s*\(|\$\s*\()\s*(?:'([^'\\]+)'|"([^"\\]+)")\s*[\]),]`)
	anyAccess     = regexp.MustCompile(`\b(?:doc|_source|_fields)\b|\bfield\s*\(|\$\s*\(|\b(?:termFreq|totalTermFreq|sumTotalTermFreq)\b`)
)

// checkScript lets a script through only if it plainly reads nothing but fields that stay as they are.
func (j *job) checkScript(script *jsontree.Node, at site) {
	source := script.Text() + script.Get("source").Text() + script.Get("inline").Text()
	if !j.Shape.Reshapes() {
		return
	}
	if script.Get("id") != nil {
		j.refuse(at, "esctl cannot see which fields a stored script reads; rewrite this search by hand")
		return
	}
	var fields []string
	for _, match := range literalAccess.FindAllStringSubmatch(source, -1) {
		fields = append(fields, j.withChildren(match[1]+match[2])...)
	}
	j.refuseAffected(fields, "", at, "a script cannot be rewritten", "; rewrite this search by hand")
	if anyAccess.MatchString(literalAccess.ReplaceAllString(source, "")) {
		j.refuse(at, "esctl cannot tell which fields this script reads; name them as doc['field'], or rewrite this search by hand")
	}
}
