package roles

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/migrate/rewrite"
)

// byIndex is a filter that is onTarget for an index, or for a pattern that ends in *, and elsewhere for all others.
// A shard settles a condition on _index before it reads the rest, so neither part need make sense in the other's mapping.
func byIndex(target string, onTarget, elsewhere *jsontree.Node) *jsontree.Node {
	object := func(key string, value *jsontree.Node) *jsontree.Node { return jsontree.NewObject().Set(key, value) }
	isTarget := object("term", object("_index", jsontree.NewString(target)))
	if prefix, isPattern := strings.CutSuffix(target, "*"); isPattern {
		isTarget = object("prefix", object("_index", jsontree.NewString(prefix)))
	}
	return object("bool", object("should", jsontree.NewArray(
		object("bool", object("filter", jsontree.NewArray(isTarget, onTarget))),
		object("bool", object("filter", jsontree.NewArray(object("bool", object("must_not", isTarget)), elsewhere))),
	)).Set("minimum_should_match", jsontree.NewInt(1)))
}

// split is the inverse of byIndex. For any other filter, target is "".
func split(filter *jsontree.Node) (target string, onTarget, elsewhere *jsontree.Node) {
	if branches := filter.Get("bool", "should").List(); len(branches) == 2 {
		first, second := branches[0].Get("bool", "filter").List(), branches[1].Get("bool", "filter").List()
		if len(first) == 2 && len(second) == 2 {
			target = cmp.Or(first[0].Get("term", "_index").Text(), first[0].Get("prefix", "_index").Text()+"*")
			if byIndex(target, first[1], second[1]).Canonical() == filter.Canonical() {
				return target, first[1], second[1]
			}
		}
	}
	return "", nil, nil
}

// on is the part of a filter that applies to an index. An earlier migration may have mended it too.
func on(filter *jsontree.Node, index string) *jsontree.Node {
	switch target, onTarget, elsewhere := split(filter); {
	case target == "":
		return filter
	case mapping.Match(target, index):
		return on(onTarget, index)
	default:
		return on(elsewhere, index)
	}
}

// moved is the filter that shows of the target what t shows of the old indices. caveats are the ways in which it may not.
func (c *checker) moved(t *template) (filter *jsontree.Node, caveats []string, err error) {
	old := on(t.query, c.old[0].index)
	for _, p := range c.old {
		if on(t.query, p.index).Canonical() != old.Canonical() {
			return nil, nil, errors.New("it tells the old indices apart")
		}
	}
	if c.Shape.JQ != "" {
		return nil, nil, errors.New("esctl cannot tell what the jq program does to the fields that it reads")
	}
	if name := c.newOnly(old); name != "" {
		return nil, nil, fmt.Errorf("it reads %s as only the new shape has it", name)
	}
	result, err := c.Rewriter.AnyElement().Filter(old)
	for _, note := range result.Notes {
		if note.Effect == rewrite.Answer {
			caveats = append(caveats, note.Message)
		}
	}
	// A caveat is harmless only if it is about which slots can read a value, and the values are known.
	if err == nil && len(caveats) > 0 && (!result.Changed || len(t.holes) > 0 || c.Redefines) {
		err = errors.New(caveats[0])
	}
	return result.Body, caveats, err
}

// newOnly names a field or nested path in a filter that only the target has, or is "".
func (c *checker) newOnly(filter *jsontree.Node) string {
	for key, value := range keys(filter) {
		name := key
		if key == "field" || key == "path" {
			name = value.Text()
		}
		definition := mapping.Find(c.Mapping, name)
		isNew := definition != nil && name != "" && (key == "path" || c.Shape.Original(name) != name)
		for _, index := range c.Old {
			old := mapping.Find(index.Mappings, name)
			isNew = isNew && (old == nil || key == "path" && old.Get("type").Text() != definition.Get("type").Text())
		}
		if isNew {
			return name
		}
	}
	return ""
}

// sameFilter reports whether moved lets through the documents of the target that old does of the old indices.
func (c *checker) sameFilter(old, moved entry) bool {
	if old.filter() == "" || moved.filter() == "" {
		return old.filter() == moved.filter()
	}
	if old.filter() == moved.filter() && !c.movesFields() && !strings.Contains(old.filter(), "_index") {
		return true
	}
	before, err := parseTemplate(old.filter(), c.plugin)
	after, failed := parseTemplate(moved.filter(), c.plugin)
	if err != nil || failed != nil {
		return false
	}
	wanted, _, err := c.moved(before)
	return err == nil && wanted.Canonical() == on(after.query, c.Target).Canonical()
}

func (c *checker) checkFilter(e, mend entry) *problem {
	if c.sameFilter(e, e) {
		return nil
	}
	text, caveats, err := c.mendFilter(e)
	if err != nil {
		return &problem{
			what: "may see other documents, and esctl cannot correct the role's filter: " + strings.ReplaceAll(err.Error(), "\n", "; "),
			way:  "Keep the fields that it reads as they are. Or write a filter for each shape, choose between them by _index, and try it as such a user.",
		}
	}
	mend.Set(e.filterKey(), jsontree.NewString(text))
	what := "would see other documents, because the role's filter reads fields that move"
	if len(caveats) > 0 {
		what += ". In the corrected filter, " + strings.Join(caveats, "; ")
	}
	return &problem{what: what}
}

func (c *checker) mendFilter(e entry) (text string, caveats []string, err error) {
	t, err := parseTemplate(e.filter(), c.plugin)
	if err != nil {
		return "", nil, err
	}
	moved, caveats, err := c.moved(t)
	if err != nil {
		return "", nil, err
	}
	elsewhere := t.query
	if target, _, rest := split(elsewhere); target == c.family() {
		elsewhere = rest
	}
	text, ok := t.spell(byIndex(c.family(), moved, elsewhere))
	if !ok {
		err = errors.New("the user's attributes have no place in the rewritten filter")
	}
	return text, caveats, err
}
