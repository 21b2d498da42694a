package reshape

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// Converter converts the documents of one source index. It is safe for concurrent use.
type Converter struct {
	*router
	editor    editor
	slims     bool
	leaves    map[string]bool // the source's, if there are patterns, which must not reach into a value such as a point
	bags      []*bag
	aboveBags map[string]bool
}

// bag is an attribute object as one index maps it.
type bag struct {
	Nest
	slots   map[string]string // by attribute name
	objects map[string]bool   // names that hold other attributes
	opening []byte            // what comes before the first entry
}

// Converter prepares s for documents stored under the given mapping.
func (s Spec) Converter(source *jsontree.Node) *Converter {
	c := &Converter{router: s.router(), slims: s.Slims()}
	c.editor, source = s.editor(source)
	var fields []string
	for _, nest := range s.Nest {
		c.bags, fields = append(c.bags, newBag(nest, source)), append(fields, nest.Field)
	}
	c.aboveBags = newFieldSet(fields).above
	if len(c.keep.patterns)+len(c.drop.patterns) > 0 {
		c.leaves = map[string]bool{}
		for field := range mapping.Fields(source) {
			c.leaves[field.Path] = !field.IsObject()
		}
	}
	return c
}

func newBag(nest Nest, source *jsontree.Node) *bag {
	b := &bag{Nest: nest, slots: map[string]string{}, objects: map[string]bool{"": true}}
	if nest.List != "" {
		b.opening = append(jsontree.AppendString([]byte("{"), nest.List), ':')
	}
	b.opening = append(b.opening, '[')
	slot := nest.SlotNamer()
	for field := range nest.Attributes(source) {
		if !field.IsObject() {
			b.slots[field.Path] = slot(field.Definition)
			for name := mapping.Parent(field.Path); name != ""; name = mapping.Parent(name) {
				b.objects[name] = true
			}
		} else if field.Definition.Get("enabled").Text() != "false" {
			b.objects[field.Path] = true
		}
	}
	return b
}

// entryName is the name for the value at path, if that is the attribute object or lies in it.
func (b *bag) entryName(path string) (string, bool) {
	if path == b.Field {
		return "", !b.gathers()
	}
	return b.Name(path)
}

// Append appends an edited document, which must be a valid JSON object, in its new shape and on one line.
func (c *Converter) Append(out []byte, source string) []byte {
	start := len(out)
	if len(c.bags) == 0 && !c.slims {
		out = append(out, source...)
	} else {
		out = c.appendObject(out, gjson.Parse(source), "")
	}
	// Valid JSON has line breaks only between tokens, where a space means the same.
	if strings.Contains(source, "\n") || strings.Contains(source, "\r") {
		for i := start; i < len(out); i++ {
			if out[i] == '\n' || out[i] == '\r' {
				out[i] = ' '
			}
		}
	}
	return out
}

type member struct {
	key    string // as it was written
	value  gjson.Result
	path   string
	bag    *bag   // the attribute object that this member is, or belongs in
	name   string // in the bag
	dotted bool
}

func (c *Converter) appendObject(out []byte, object gjson.Result, prefix string) []byte {
	members := make([]member, 0, 32)
	object.ForEach(func(key, value gjson.Result) bool {
		m := member{key: key.Raw, value: value, path: prefix + fieldName(key.Str)}
		for _, b := range c.bags {
			if name, inside := b.entryName(m.path); inside && strings.HasPrefix(b.Field, prefix) {
				m.bag, m.name, m.dotted = b, name, strings.Contains(key.Str, ".")
			}
		}
		if !c.omits(m.path, value) {
			members = append(members, m)
		}
		return true
	})

	out = append(out, '{')
	written := make([]*bag, 0, 4)
	for i, m := range members {
		if m.bag == nil {
			start := len(out)
			out = append(append(appendComma(out), m.key...), ':')
			out = c.appendKept(out, start, m.value, m.path)
		} else if !slices.Contains(written, m.bag) {
			written = append(written, m.bag)
			out = append(jsontree.AppendString(appendComma(out), m.bag.Field[len(prefix):]), ':')
			out = c.appendEntries(out, m.bag, members[i:])
		}
	}
	return append(out, '}')
}

// omits reports whether nothing of a value is copied.
func (c *Converter) omits(path string, value gjson.Result) bool {
	if !c.slims {
		return false
	}
	// Under subobjects: false, a value in time is no way to a kept time.max.
	deadEnd := value.Type != gjson.JSON && value.Type != gjson.Null && !c.wants(path)
	return deadEnd || c.fate(path, value.Type == gjson.JSON && !c.leaves[path]) == dropped
}

// appendKept is appendValue, but cuts out back to start if a pattern was looking for something in the value and found nothing.
func (c *Converter) appendKept(out []byte, start int, value gjson.Result, path string) []byte {
	before := len(out)
	out = c.appendValue(out, value, path)
	if c.onlySearched(path) && (value.Type != gjson.JSON || len(out)-before == len("{}")) {
		return out[:start]
	}
	return out
}

func (c *Converter) appendValue(out []byte, value gjson.Result, path string) []byte {
	switch {
	case value.Type != gjson.JSON || !c.aboveBags[path] && (!c.slims || c.fate(path, !c.leaves[path]) == kept):
		return append(out, value.Raw...)
	case value.IsObject():
		return c.appendObject(out, value, path+".")
	}
	out = append(out, '[')
	for _, item := range value.Array() {
		start := len(out)
		out = c.appendKept(appendComma(out), start, item, path)
	}
	return append(out, ']')
}

// appendComma separates the next item from the one before, if there is one.
func appendComma(out []byte) []byte {
	if last := out[len(out)-1]; last == '{' || last == '[' {
		return out
	}
	return append(out, ',')
}

// appendEntries writes the attribute object for those members that belong to b.
func (c *Converter) appendEntries(out []byte, b *bag, members []member) []byte {
	gathered := collector{converter: c, bag: b, entries: make([]entry, 0, 16)}
	isNull, isArray := true, true
	for _, m := range members {
		if m.bag == b {
			gathered.mayRepeat = gathered.mayRepeat || m.dotted && m.name != ""
			gathered.collect(m.name, m.value, false)
			isNull = isNull && m.name == "" && m.value.Type == gjson.Null
			isArray = isArray && m.name == "" && m.value.IsArray()
		}
	}
	entries := gathered.merged()
	switch {
	case isNull:
		return append(out, "null"...)
	case len(entries) == 0 && (isArray || b.List == ""):
		return append(out, "[]"...)
	case len(entries) == 0:
		return append(out, "{}"...)
	}
	out = append(out, b.opening...)
	for _, e := range entries {
		out = append(appendComma(out), `{"`+NameKey+`":`...)
		out = append(jsontree.AppendString(out, e.name), ',')
		out = append(jsontree.AppendString(out, e.slot), ':')
		out = append(append(out, e.value...), '}')
	}
	if out = append(out, ']'); b.List == "" {
		return out
	}
	if b.Flat != "" {
		out = c.appendFlatCopies(out, b, entries)
	}
	return append(out, '}')
}

func (c *Converter) appendFlatCopies(out []byte, b *bag, entries []entry) []byte {
	start := len(out)
	out = append(jsontree.AppendString(append(out, ','), b.Flat), ':', '{')
	opened := len(out)
	for _, e := range entries {
		// A null in the slot of its type counts, as that may have a null_value.
		if e.slot != UnmappedSlot && c.flat.holds(b.OldPath(e.name)) {
			out = append(append(jsontree.AppendString(appendComma(out), e.name), ':'), e.value...)
		}
	}
	if len(out) == opened {
		return out[:start]
	}
	return append(out, '}')
}
