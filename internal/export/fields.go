package export

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"esctl/internal/cluster"
	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/stored"
)

// The columns that are not fields of the source.
const (
	indexColumn    = "_index"
	idColumn       = "_id"
	routingColumn  = "_routing"
	unmappedColumn = "_unmapped"
)

func isMetadata(field string) bool {
	return field == indexColumn || field == idColumn || field == routingColumn
}

// fieldSet is what the mappings say that the documents can hold.
type fieldSet struct {
	leaves  map[string]bool // a nested or disabled object counts as one
	paths   map[string]bool // of objects and leaves
	plain   map[string]bool // leaves under subobjects: false, where time.max is no part of time
	opaque  []string        // fields whose content is not mapped
	relaxed bool            // documents can hold fields that no mapping lists
}

func readFields(ctx context.Context, client *cluster.Client, scope cluster.Scope) (*fieldSet, error) {
	set := &fieldSet{leaves: map[string]bool{}, paths: map[string]bool{}, plain: map[string]bool{}}
	err := eachIndex(ctx, client, stored.PartMappings, scope, func(index definition) { set.add(index.Mappings) })
	if cluster.IsForbidden(err) {
		searchable, err := client.SearchableMapping(ctx, scope)
		set.add(searchable)
		return set, err
	}
	if err != nil || set.relaxed || !client.Info.Engine.Since(engine.Elasticsearch, 8, 13) {
		return set, err
	}
	return set, eachIndex(ctx, client, stored.PartSettings, scope, func(index definition) {
		set.relaxed = set.relaxed || mapping.IgnoresExtraFields(index.Settings.Text)
	})
}

type definition struct {
	Mappings *jsontree.Node  `json:"mappings"`
	Settings stored.Settings `json:"settings"`
}

// eachIndex holds one index's part in memory at a time.
func eachIndex(ctx context.Context, client *cluster.Client, part stored.Part, scope cluster.Scope, visit func(definition)) error {
	return client.ReadPart(ctx, part, scope, func(reply io.Reader) error {
		decoder := jsontext.NewDecoder(reply)
		_, err := decoder.ReadToken()
		for err == nil && decoder.PeekKind() != '}' {
			var index definition
			if _, err = decoder.ReadToken(); err == nil {
				err = json.UnmarshalDecode(decoder, &index)
				visit(index)
			}
		}
		if err != nil {
			return fmt.Errorf("cannot read the %s: %w", part, err)
		}
		return nil
	})
}

func (s *fieldSet) add(root *jsontree.Node) {
	s.relaxed = s.relaxed || keepsUnmapped(root) || root.Get("enabled").Text() == "false" || root.Get("runtime") != nil
	nested := ""
	for field := range mapping.Fields(root) {
		if field.Type() == "alias" || excluded(root, field.Path) {
			continue
		}
		s.paths[field.Path] = true
		disabled := field.Definition.Get("enabled").Text() == "false"
		if (disabled || strings.HasPrefix(field.Type(), "flat")) && !slices.Contains(s.opaque, field.Path) {
			s.opaque = append(s.opaque, field.Path)
		}
		s.relaxed = s.relaxed || keepsUnmapped(field.Definition)
		if nested != "" && mapping.IsBelow(field.Path, nested) {
			continue
		}
		if field.Type() == "nested" { // columns for its fields would not show which values belong together
			nested = field.Path
		}
		if !field.IsObject() || disabled || field.Path == nested {
			s.leaves[field.Path] = true
		}
	}
	s.addPlain(root, "")
}

func (s *fieldSet) addPlain(object *jsontree.Node, path string) {
	for name, definition := range object.Get("properties").All() {
		field := mapping.Field{Path: mapping.Join(path, name), Definition: definition}
		if field.IsObject() {
			s.addPlain(definition, field.Path)
		} else if mapping.KeepsDots(object) && !takesObjects(field.Type()) {
			s.plain[field.Path] = true
		}
	}
}

// takesObjects reports whether a value of the type may be written as an object.
func takesObjects(kind string) bool {
	return strings.HasSuffix(kind, "_range") || slices.Contains(strings.Fields("geo_point geo_shape point shape flattened histogram "+
		"aggregate_metric_double rank_features sparse_vector completion join percolator semantic_text"), kind)
}

// namesakes are the fields that only look as if they were part of the chosen ones.
func (s *fieldSet) namesakes(chosen []string) (others []string) {
	for _, field := range chosen {
		if !s.plain[field] {
			continue
		}
		for leaf := range s.leaves {
			if mapping.IsBelow(leaf, field) && !slices.ContainsFunc(chosen, func(c string) bool { return c == leaf || mapping.IsBelow(c, leaf) }) {
				others = append(others, leaf)
			}
		}
	}
	return others
}

// excluded reports whether the mapping keeps a field out of the stored source.
func excluded(root *jsontree.Node, path string) bool {
	return slices.ContainsFunc(root.Get("_source", "excludes").List(), func(pattern *jsontree.Node) bool {
		return mapping.Match(pattern.Text(), path) || mapping.Match(pattern.Text()+".*", path)
	})
}

func keepsUnmapped(object *jsontree.Node) bool {
	dynamic := object.Get("dynamic").Text()
	return strings.HasPrefix(dynamic, "false") || dynamic == "runtime"
}

// all is the columns that hold everything.
func (s *fieldSet) all() []string {
	columns := append([]string{idColumn, indexColumn}, slices.Sorted(maps.Keys(s.leaves))...)
	if s.relaxed {
		columns = append(columns, unmappedColumn)
	}
	return columns
}

// choose expands wildcards, and refuses a field that no document can have.
func (s *fieldSet) choose(wanted []string) (fields []string, err error) {
	chosen := map[string]bool{}
	for _, pattern := range wanted {
		var found []string
		if pattern = strings.TrimSpace(pattern); strings.Contains(pattern, "*") {
			found = slices.DeleteFunc(slices.Sorted(maps.Keys(s.leaves)), func(leaf string) bool { return !mapping.Match(pattern, leaf) })
		} else if s.paths[pattern] || s.relaxed || isMetadata(pattern) || slices.ContainsFunc(s.opaque, func(p string) bool { return mapping.IsBelow(pattern, p) }) {
			found = []string{pattern}
		}
		if len(found) == 0 || pattern == "" {
			return nil, fmt.Errorf("the documents have no field %q; multi-fields, field aliases and fields excluded from _source are not part of them", pattern)
		}
		for _, field := range found {
			if !chosen[field] {
				fields, chosen[field] = append(fields, field), true
			}
		}
	}
	return fields, nil
}
