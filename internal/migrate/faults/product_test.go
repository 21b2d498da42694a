//go:build unix

package faults

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
)

// product is a document as its writer knows it.
type product struct {
	index, routing string
	version        int64
	title          string
	attrs          map[string]any
}

// slotFor is where the writer expects an attribute; a name's first letter gives its type.
func slotFor(name string) string {
	return map[byte]string{'k': "value_keyword", 'n': "value_long", 'b': "value_boolean"}[name[0]]
}

// form is how a document holds its attributes.
type form int

const (
	flat form = iota
	listInObject
	bareList // under a version 1 plan
)

func (s *shop) form(nested bool) form {
	if !nested || s.sameForm {
		return flat
	}
	return cmp.Or(s.newForm, listInObject)
}

func (p product) body(f form) string {
	var attrs any = p.attrs
	if f != flat {
		entries := []map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(p.attrs)) {
			entries = append(entries, map[string]any{"name": name, slotFor(name): p.attrs[name]})
		}
		if attrs = entries; f == listInObject {
			attrs = map[string]any{"entries": entries}
		}
	}
	body, _ := json.Marshal(map[string]any{"title": p.title, "attrs": attrs})
	return string(body)
}

// bulkItem writes the product to its index, at its version.
func (p product) bulkItem(id string, f form) string {
	action := map[string]any{"_index": p.index, "_id": id, "version": p.version, "version_type": "external"}
	if p.routing != "" {
		action["routing"] = p.routing
	}
	line, _ := json.Marshal(map[string]any{"index": action})
	return string(line) + "\n" + p.body(f) + "\n"
}

func readProduct(hit gjson.Result, f form, index string) product {
	p := product{
		index: index, routing: hit.Get("_routing").Str, version: hit.Get("_version").Int(),
		title: hit.Get("_source.title").Str, attrs: map[string]any{},
	}
	value := func(v gjson.Result) any {
		if v.Type == gjson.Number {
			return json.Number(v.Raw)
		}
		return v.Value()
	}
	attrs := hit.Get("_source.attrs")
	if f == listInObject {
		attrs = attrs.Get("entries")
	}
	attrs.ForEach(func(key, held gjson.Result) bool {
		if name := cmp.Or(held.Get("name").Str, "?"); f != flat {
			p.attrs[name] = value(held.Get(slotFor(name)))
		} else {
			p.attrs[key.String()] = value(held)
		}
		return true
	})
	return p
}
