package reshape

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/mapping"
)

var errSpelledTwice = errors.New("the document has it twice, as a dotted key and inside an object")

// renameField moves a document's field. Inside an array of objects, it moves within each of them.
func renameField(document, from, to string) (string, error) {
	if !HoldsField(document, from) {
		return document, nil
	}
	if HoldsField(document, to) { // a name that holds nothing gives way
		for _, path := range []string{to, from} {
			if document = withoutEmpty(document, path); !HoldsField(document, path) {
				return renameField(document, from, to)
			}
		}
		return "", fmt.Errorf("it has both %s and %s", from, to)
	}
	renamed, err := renameIn(document, from, to)
	if err != nil {
		return "", fmt.Errorf("%s cannot become %s: %w", from, to, err)
	}
	return renamed, nil
}

func withoutEmpty(document, path string) string {
	document, _ = editField(document, path, func(value string, _ bool) (string, error) { // this edit cannot fail
		if strings.Trim(strings.ReplaceAll(value, "null", ""), "[]{}, \t\r\n") == "" {
			return "", nil
		}
		return value, nil
	})
	return document
}

func renameIn(raw, from, to string) (string, error) {
	return editEach(raw, func(raw string) (_ string, err error) {
		if !isRawObject(raw) {
			return raw, nil
		}
		var kept, moved rawObject // the names of moved are below from
		for _, m := range openObject(raw) {
			switch inside := len(m.name) + 1; {
			case m.name == from && !strings.Contains(to, "."), isWithin(m.name, from) && strings.Contains(m.name, "."):
				m = newMember(to+m.name[len(from):], m.value)
			case mapping.IsBelow(from, m.name) && mapping.IsBelow(to, m.name):
				m.value, err = renameIn(m.value, from[inside:], to[inside:])
			default:
				m.value, err = takeMember(m, from, &moved)
			}
			if err != nil {
				return "", err
			}
			if m.value != "" {
				kept = append(kept, m)
			}
		}
		for _, m := range moved {
			if kept, err = putMember(kept, to+m.name, m.value); err != nil {
				return "", err
			}
		}
		// A document may spell one field in several ways, which could now give the same key twice.
		for i, m := range kept {
			if isWithin(m.name, to) && slices.ContainsFunc(kept[:i], func(other rawMember) bool { return other.name == m.name }) {
				return "", errSpelledTwice
			}
		}
		return kept.String(), nil
	})
}

// takeMember moves what m holds of the field at path to taken, and returns what is left of its value: "" for nothing.
func takeMember(m rawMember, path string, taken *rawObject) (left string, err error) {
	if isWithin(m.name, path) {
		*taken = append(*taken, rawMember{name: m.name[len(path):], value: m.value})
		return "", nil
	}
	if !mapping.IsBelow(path, m.name) || !HoldsField(m.value, path[len(m.name)+1:]) {
		return m.value, nil
	}
	if isRawArray(m.value) {
		return "", fmt.Errorf("%s is an array, and a value taken out of it would lose its place; use --jq", m.name)
	}
	var kept rawObject
	for _, inner := range openObject(m.value) {
		if inner.value, err = takeMember(inner, path[len(m.name)+1:], taken); err != nil {
			return "", err
		} else if inner.value != "" {
			kept = append(kept, inner)
		}
	}
	if len(kept) == 0 {
		return "", nil
	}
	return kept.String(), nil
}

// putMember adds a value at path, inside the objects that are there or new ones.
func putMember(object rawObject, path, value string) (rawObject, error) {
	first, rest, dotted := strings.Cut(path, ".")
	at := slices.IndexFunc(object, func(m rawMember) bool { return m.name == first })
	switch {
	case !dotted && at >= 0:
		return nil, errSpelledTwice
	case !dotted:
		return append(object, newMember(path, value)), nil
	case at < 0:
		object, at = append(object, newMember(first, "{}")), len(object)
	case object[at].value == "null":
		object[at].value = "{}"
	case !isRawObject(object[at].value):
		return nil, fmt.Errorf("%s is not one object; use --jq", first)
	}
	inner, err := putMember(openObject(object[at].value), rest, value)
	object[at].value = inner.String()
	return object, err
}
