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
	selection
	slims     bool
	bags      []*bag
	aboveBags map[string]bool
}

// bag is an attribute object as one index maps it.
type bag struct {
	field   string
	slots   map[string]string // by attribute name
	objects map[string]bool   // names that hold other attributes
}

// Converter prepares s for documents stored under the given mapping.
func (s Spec) Converter(source *jsontree.Node) *Converter {
	c := &Converter{selection: s.selection(), slims: s.Slims()}
	var fields []string
	for _, nest := range s.Nest {
		b := &bag{field: nest.Field, slots: map[string]string{}, objects: map[string]bool{"": true}}
		slot := nest.SlotNamer()
		for field := range mapping.Fields(mapping.Find(source, nest.Field)) {
			if !field.IsObject() {
				b.slots[field.Path] = slot(field.Definition)
				for name := mapping.Parent(field.Path); name != ""; name = mapping.Parent(name) {
					b.objects[name] = true
				}
			} else if field.Definition.Get("enabled").Text() != "false" {
				b.objects[field.Path] = true
			}
		}
		c.bags, fields = append(c.bags, b), append(fields, nest.Field)
	}
	_, c.aboveBags = withAncestors(fields)
	return c
}

// Append appends source, which must be a valid JSON object, in its new shape and on one line.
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
	key, value gjson.Result
	path       string
	bag        *bag // the attribute object that this member is, or is a dotted key of
}

func (c *Converter) appendObject(out []byte, object gjson.Result, prefix string) []byte {
	members := make([]member, 0, 16)
	object.ForEach(func(key, value gjson.Result) bool {
		m := member{key: key, value: value, path: prefix + fieldName(key.Str)}
		for _, b := range c.bags {
			if len(b.field) > len(prefix) && (m.path == b.field || mapping.IsBelow(m.path, b.field)) {
				m.bag = b
			}
		}
		// Under subobjects: false, a value in time is no way to a kept time.max.
		deadEnd := c.aboveKept[m.path] && value.Type != gjson.JSON && value.Type != gjson.Null && !within(c.keep, m.path)
		if c.fate(m.path) != dropped && !deadEnd {
			members = append(members, m)
		}
		return true
	})

	out = append(out, '{')
	written := make([]*bag, 0, 4)
	for i, m := range members {
		if m.bag == nil {
			out = append(append(appendComma(out), m.key.Raw...), ':')
			out = c.appendValue(out, m.value, m.path)
		} else if !slices.Contains(written, m.bag) {
			written = append(written, m.bag)
			out = append(jsontree.AppendString(appendComma(out), m.bag.field[len(prefix):]), ':')
			out = c.appendEntries(out, m.bag, members[i:])
		}
	}
	return append(out, '}')
}

func (c *Converter) appendValue(out []byte, value gjson.Result, path string) []byte {
	switch {
	case value.Type != gjson.JSON || !c.aboveBags[path] && c.fate(path) == kept:
		return append(out, value.Raw...)
	case value.IsObject():
		return c.appendObject(out, value, path+".")
	}
	out = append(out, '[')
	for _, item := range value.Array() {
		out = c.appendValue(appendComma(out), item, path)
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

// appendEntries writes the entries for those members that belong to b.
func (c *Converter) appendEntries(out []byte, b *bag, members []member) []byte {
	gathered := collector{converter: c, bag: b, entries: make([]entry, 0, 16)}
	isNull := true
	for _, m := range members {
		if m.bag == b {
			name := m.path[min(len(b.field)+1, len(m.path)):]
			gathered.mayRepeat = gathered.mayRepeat || name != ""
			gathered.collect(name, m.value, false)
			isNull = isNull && name == "" && m.value.Type == gjson.Null
		}
	}
	if isNull {
		return append(out, "null"...)
	}
	out = append(out, '[')
	for _, e := range gathered.merged() {
		out = append(appendComma(out), `{"`+NameKey+`":`...)
		out = append(jsontree.AppendString(out, e.name), ',')
		out = append(jsontree.AppendString(out, e.slot), ':')
		out = append(append(out, e.value...), '}')
	}
	return append(out, ']')
}
