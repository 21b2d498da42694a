package mapping

import (
	"slices"

	"esctl/internal/jsontree"
)

// shelf is the body of a template that is not in use.
type shelf struct {
	body        jsontree.Packed
	first, last int32 // its lines
}

// Shelve packs the body away, so that thousands of templates take little memory. Body keeps only
// what relates the template to others. Call it before Library.Add.
func (t *Template) Shelve() {
	first, last := t.lines()
	t.shelf = &shelf{t.Body.Pack(), first, last}
	head := &jsontree.Node{Kind: t.Body.Kind, Pos: t.Body.Pos}
	for _, m := range t.Body.Members {
		switch {
		case m.Key == "_meta":
			m.Value = &jsontree.Node{Kind: m.Value.Kind, Pos: m.Value.Pos, Members: slices.DeleteFunc(slices.Clone(m.Value.Members),
				func(inner jsontree.Member) bool { return inner.Key != "managed" })}
		case m.Value.Is(jsontree.Object) || m.Key == "dynamic_templates":
			continue
		}
		head.Members = append(head.Members, m)
	}
	t.Body = head
}

// Whole returns the template with all of its body: itself, or a copy if it was shelved.
func (t *Template) Whole() *Template {
	if t.shelf == nil {
		return t
	}
	whole := *t
	whole.Body, whole.shelf = t.shelf.body.Unpack(t.shift), nil
	return &whole
}

// Is reports whether two templates of a library are one, though either may be a copy made by Whole.
func (t *Template) Is(other *Template) bool { return other != nil && t.firstLine == other.firstLine }

func (t *Template) lines() (first, last int32) {
	if t.shelf != nil {
		return t.shelf.first, t.shelf.last
	}
	first, last = t.Body.Pos.Line, t.Body.Pos.Line
	t.Body.EachPosition(func(pos *jsontree.Position) { first, last = min(first, pos.Line), max(last, pos.Line) })
	return first, last
}
