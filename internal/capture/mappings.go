package capture

import (
	"crypto/sha256"
	"io"
	"runtime"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/stored"
)

// Mapping is what rules need of an index's mapping. Indices with equal mappings may share one.
type Mapping struct {
	Count     int      `json:"count"`               // as the server counts against the field limit
	Nested    []string `json:"nested,omitempty"`    // fields of type nested, and semantic_text, whose chunks are
	Fielddata []string `json:"fielddata,omitempty"` // text fields with fielddata on
	// Objects are those that take at least a hundredth of Count, parents first.
	Objects []mapping.ObjectCost `json:"objects,omitempty"`
	Fields  FieldList            `json:"fields"`

	// Dynamic is the dynamic parameter of each object that has one, or false for a disabled object. The root is "".
	Dynamic map[string]string `json:"dynamic,omitempty"`
	// Source is set if the mapping says that documents are not stored as written.
	Source stored.SourceMode `json:"source,omitzero"`
	// FielddataLeaves defines the leaves that have fielddata on, themselves or in a multi-field.
	FielddataLeaves map[string]*jsontree.Node `json:"fielddata_leaves,omitempty"`
	// Feeding are the fields that others draw on, by copy_to or as the path of an alias.
	Feeding []string `json:"feeding,omitempty"`
}

// NewMapping digests a mapping. It keeps no part of root.
func NewMapping(root *jsontree.Node, e engine.Engine) *Mapping {
	if e.Name == engine.Elasticsearch && e.Major < 7 && root.Len() == 1 {
		root = root.Members[0].Value // under the name of its type
	}
	cost := mapping.Count(root, e)
	m := &Mapping{Count: cost.Fields, Dynamic: map[string]string{}, Source: stored.SourceModeOf(root), FielddataLeaves: map[string]*jsontree.Node{}}
	m.noteDynamic(mapping.Field{Definition: root})
	for _, object := range cost.Objects {
		if object.Fields*100 >= cost.Fields {
			object.Path = strings.Clone(object.Path)
			m.Objects = append(m.Objects, object)
		}
	}
	fields := make([]Field, 0, m.Count)
	add := func(field mapping.Field) {
		kind := field.Type()
		fields = append(fields, Field{field.Path, kind})
		switch {
		case kind == "nested", kind == "semantic_text":
			m.Nested = append(m.Nested, strings.Clone(field.Path))
		case kind == "text" && field.Definition.Get("fielddata").Text() == "true":
			m.Fielddata = append(m.Fielddata, strings.Clone(field.Path))
		}
	}
	for field := range mapping.Fields(root) {
		withFielddata := len(m.Fielddata)
		add(field)
		for name, definition := range field.Definition.Get("fields").All() {
			add(mapping.Field{Path: field.Path + "." + name, Definition: definition})
		}
		if len(m.Fielddata) > withFielddata {
			m.FielddataLeaves[strings.Clone(field.Path)], _ = jsontree.Parse(field.Definition.AppendJSON(nil)) // a copy of its text too
		}
		if field.Definition.Len() > 1 { // a bare type says nothing more
			m.noteDynamic(field)
			m.noteFeeding(field)
		}
	}
	m.Fields = NewFieldList(fields)
	return m
}

func (m *Mapping) noteDynamic(object mapping.Field) {
	value := strings.ToLower(object.Definition.Get("dynamic").Text())
	if object.Definition.Get("enabled").Text() == "false" {
		value = "false"
	}
	if value != "" {
		m.Dynamic[strings.Clone(object.Path)] = strings.Clone(value)
	}
}

func (m *Mapping) noteFeeding(field mapping.Field) {
	if field.Definition.Get("copy_to") != nil {
		m.Feeding = append(m.Feeding, strings.Clone(field.Path))
	} else if field.Type() == "alias" {
		m.Feeding = append(m.Feeding, strings.Clone(field.Definition.Get("path").Text()))
	}
}

// TakesNewKeys reports whether a new key of the object at path, or with "" of the root, can become a field.
func (m *Mapping) TakesNewKeys(path string) bool {
	for path != "" && m.Dynamic[path] == "" {
		path = mapping.Parent(path)
	}
	return m.Dynamic[path] != "false" && m.Dynamic[path] != "strict"
}

// TypeOf is a field's type, or "" if it is not mapped.
func (m *Mapping) TypeOf(path string) string {
	for field := range m.Fields.All() {
		if field.Path == path {
			return field.Type
		}
	}
	return ""
}

// LargestObject is the object that takes most fields, or the one inside it that is nearly all of it.
func (m *Mapping) LargestObject() (largest mapping.ObjectCost) {
	for _, object := range m.Objects {
		if object.Fields > largest.Fields {
			largest = object
		}
	}
	for _, object := range m.Objects {
		if mapping.IsBelow(object.Path, largest.Path) && object.Fields*10 >= largest.Fields*9 {
			largest = object
		}
	}
	return largest
}

// readMappings digests each distinct mapping once, on a few cores, while the rest still arrive.
func (s *state) readMappings(r io.Reader) error {
	s.mappings = map[string]*Mapping{}
	distinct := map[[sha256.Size]byte]*Mapping{}
	scratches := sync.Pool{New: func() any { return new(jsontree.Scratch) }}
	var workers errgroup.Group
	workers.SetLimit(min(runtime.GOMAXPROCS(0), 4))

	type entry struct {
		Mappings jsontext.Value `json:"mappings"`
	}
	err := decode(r, new(members[entry](func(index string, e entry) {
		if e.Mappings == nil {
			return
		}
		sum := sha256.Sum256(e.Mappings)
		if distinct[sum] == nil {
			digest := new(Mapping)
			distinct[sum] = digest
			workers.Go(func() error {
				if err := checkParts(e.Mappings); err != nil {
					return err
				}
				scratch := scratches.Get().(*jsontree.Scratch)
				defer scratches.Put(scratch)
				root, err := scratch.Parse(e.Mappings)
				if err == nil {
					*digest = *NewMapping(root, s.Cluster.Engine)
				}
				return err
			})
		}
		s.mappings[index] = distinct[sum]
	})))
	if failed := workers.Wait(); err == nil {
		return failed
	}
	return err
}
