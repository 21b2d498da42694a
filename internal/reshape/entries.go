package reshape

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"esctl/internal/mapping"
)

type entry struct{ name, slot, value string }

// collector gathers the entries of one attribute object.
type collector struct {
	converter *Converter
	bag       *bag
	entries   []entry
	mayRepeat bool // dotted keys and arrays of objects can give one name several times
}

// collect adds the entries for the value at name. Inside an array whose original has been kept,
// only what is searchable needs entries.
func (c *collector) collect(name string, value gjson.Result, insideOriginal bool) {
	if c.converter.slims && c.converter.omits(c.bag.OldPath(name), value) {
		return
	}
	// Under subobjects: false, size can be a field and also lead to size.max.
	if slot, mapped := c.bag.slots[name]; mapped && (!value.IsObject() || !c.bag.objects[name]) {
		c.entries = append(c.entries, entry{name, slot, value.Raw})
		return
	}
	opens := c.bag.objects[name] && value.Type == gjson.JSON
	empty := value.Type == gjson.Null || value.Type == gjson.JSON && strings.TrimSpace(value.Raw[1:len(value.Raw)-1]) == ""
	if name == "" && empty {
		return
	}
	if !insideOriginal && (!opens || empty || value.IsArray()) {
		if original := c.converter.appendKept(nil, 0, value, c.bag.OldPath(name)); len(original) > 0 {
			c.entries = append(c.entries, entry{name, UnmappedSlot, string(original)})
		}
	}
	if !opens {
		return
	}
	isArray := value.IsArray()
	value.ForEach(func(key, child gjson.Result) bool {
		if isArray {
			c.mayRepeat = true
			c.collect(name, child, true)
			return true
		}
		c.mayRepeat = c.mayRepeat || strings.Contains(key.Str, ".")
		if name == "" && key.Str == "" { // only dynamic: false lets a source hold this
			c.entries = append(c.entries, entry{"", UnmappedSlot, `{"":` + child.Raw + `}`})
			return true
		}
		c.collect(mapping.Join(name, fieldName(key.Str)), child, insideOriginal)
		return true
	})
}

// fieldName is the field that a document's key feeds. The engines ignore dots at its end, as in "No.".
func fieldName(key string) string { return cmp.Or(strings.TrimRight(key, "."), key) }

// merged gives each name one entry, as a flat field holds all its values together.
func (c *collector) merged() []entry {
	if !c.mayRepeat {
		return c.entries
	}
	values := map[string][]string{}
	var distinct []entry
	for _, e := range c.entries {
		if values[e.name] == nil {
			distinct = append(distinct, e)
		}
		values[e.name] = append(values[e.name], e.value)
	}
	for i, e := range distinct {
		if len(values[e.name]) > 1 {
			distinct[i].value = "[" + strings.Join(listable(e.slot, values[e.name]), ",") + "]"
		}
	}
	return distinct
}

// listable prepares several values to stand in one array. An array of points takes no null and no array of points.
func listable(slot string, values []string) (items []string) {
	if !strings.Contains(slot, "point") {
		return values
	}
	for _, text := range values {
		switch value := gjson.Parse(text); {
		case value.IsArray() && value.Get("0").Type != gjson.Number:
			for _, point := range value.Array() {
				items = append(items, point.Raw)
			}
		case value.Type != gjson.Null:
			items = append(items, text)
		}
	}
	return items
}
