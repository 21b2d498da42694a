package reshape

import (
	"strings"

	"github.com/tidwall/gjson"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// rawObject is a JSON object opened one level deep. What is not edited keeps its bytes.
type rawObject []rawMember

type rawMember struct {
	name       string // of the field that it feeds, which may have dots
	key, value string // as written
}

func newMember(name, value string) rawMember {
	return rawMember{name, string(jsontree.AppendString(nil, name)), value}
}

func openObject(raw string) rawObject {
	object := make(rawObject, 0, 16)
	gjson.Parse(raw).ForEach(func(key, value gjson.Result) bool {
		object = append(object, rawMember{fieldName(key.Str), key.Raw, value.Raw})
		return true
	})
	return object
}

func (o rawObject) String() string {
	size := len("{}")
	for _, m := range o {
		size += len(m.key) + len(m.value) + len(":,")
	}
	var text strings.Builder
	text.Grow(size)
	text.WriteByte('{')
	for i, m := range o {
		if i > 0 {
			text.WriteByte(',')
		}
		text.WriteString(m.key)
		text.WriteByte(':')
		text.WriteString(m.value)
	}
	text.WriteByte('}')
	return text.String()
}

func isRawObject(raw string) bool { return strings.HasPrefix(raw, "{") }
func isRawArray(raw string) bool  { return strings.HasPrefix(raw, "[") }

// editEach replaces a value or, if it is an array, each of its items at any depth.
func editEach(raw string, edit func(string) (string, error)) (_ string, err error) {
	if !isRawArray(raw) {
		return edit(raw)
	}
	var items []string
	changed := false
	gjson.Parse(raw).ForEach(func(_, item gjson.Result) bool {
		var edited string
		edited, err = editEach(item.Raw, edit)
		items, changed = append(items, edited), changed || edited != item.Raw
		return err == nil
	})
	if err != nil || !changed {
		return raw, err
	}
	return "[" + strings.Join(items, ",") + "]", nil
}

// editField hands edit every member that is the field at path, or a dotted key below it, however the document
// mixes objects, arrays of them and dotted keys. An edit that returns "" removes the member.
func editField(raw, path string, edit func(value string, below bool) (string, error)) (string, error) {
	return editEach(raw, func(raw string) (_ string, err error) {
		if !isRawObject(raw) {
			return raw, nil
		}
		object, changed := openObject(raw), false
		edited := object[:0]
		for _, m := range object {
			was := m.value
			if isWithin(m.name, path) {
				m.value, err = edit(was, m.name != path)
			} else if mapping.IsBelow(path, m.name) {
				m.value, err = editField(was, path[len(m.name)+1:], edit)
			}
			if err != nil {
				return "", err
			}
			if changed = changed || m.value != was; m.value != "" {
				edited = append(edited, m)
			}
		}
		if !changed {
			return raw, nil
		}
		return edited.String(), nil
	})
}

// HoldsField reports whether a document has the field at path, even as null.
func HoldsField(document, path string) (found bool) {
	_, _ = editField(document, path, func(value string, _ bool) (string, error) { // this edit cannot fail
		found = true
		return value, nil
	})
	return found
}
