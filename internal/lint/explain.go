package lint

import (
	"cmp"
	"fmt"
	"slices"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/words"
)

// Explanation is a composed template, and where each part of it came from.
type Explanation struct {
	Name       string         `json:"name"`
	Engine     string         `json:"engine"`
	Layers     []Origin       `json:"layers"`           // later ones win
	Unread     []string       `json:"unread,omitempty"` // components that are left out
	FieldCount int            `json:"field_count"`
	FieldLimit int            `json:"field_limit"`
	Template   *jsontree.Node `json:"template"`
	Fields     []Part         `json:"fields"`
	Settings   []Part         `json:"settings"`
	Others     []Part         `json:"others"` // the mapping's own parameters, dynamic templates and aliases
}

// Origin is a place in a template.
type Origin struct {
	Template string `json:"template"`
	File     string `json:"file"`
	Line     int    `json:"line"`
}

// Part is one field or setting.
type Part struct {
	Name      string   `json:"name"`
	Value     string   `json:"value"`         // of a field, its type
	From      Origin   `json:"from,omitzero"` // zero for what the engine adds
	Overrides []Origin `json:"overrides,omitempty"`
}

// Explain composes the template with the given name, or in the given file.
func Explain(in *Input, name string, target engine.Set) (Explanation, error) {
	t, err := in.named(name)
	if err != nil {
		return Explanation{}, err
	}
	c := in.library.Compose(t, target)
	e := Explanation{Name: t.Name, Engine: target.String(), Unread: c.Unread, FieldCount: c.Cost.Fields, FieldLimit: c.FieldLimit()}
	for _, layer := range c.Layers {
		e.Layers = append(e.Layers, in.origin(layer.Body.Pos))
	}
	fieldOverrides, overrides := in.overrides(c.Redefined), in.overrides(c.Reset)
	var addFields func(parent *jsontree.Node, prefix string)
	addFields = func(parent *jsontree.Node, prefix string) {
		for _, m := range cmp.Or(parent.Get("properties"), parent.Get("fields"), jsontree.NewObject()).Members {
			path := prefix + m.Key
			e.Fields = append(e.Fields, Part{path, mapping.Field{Definition: m.Value}.Type(), in.origin(m.Pos), fieldOverrides[path]})
			addFields(m.Value, path+".")
		}
	}
	addFields(c.Root, "")

	settings := jsontree.NewObject()
	for _, m := range c.Settings {
		e.Settings = append(e.Settings, Part{"index." + m.Key, cmp.Or(m.Value.Text(), m.Value.String()), in.origin(m.Pos), overrides[m.Key]})
		settings.Members = append(settings.Members, jsontree.Member{Key: "index." + m.Key, Value: m.Value})
	}
	for _, m := range c.Root.Members {
		if m.Key != "properties" && m.Key != "dynamic_templates" && m.Key != "_meta" {
			e.Others = append(e.Others, Part{Name: m.Key, Value: cmp.Or(m.Value.Text(), m.Value.String()), From: in.origin(m.Pos)})
		}
	}
	for _, m := range mapping.DynamicTemplates(c.Root) {
		e.Others = append(e.Others, Part{m.Key, "dynamic template", in.origin(m.Pos), overrides[m.Key]})
	}
	for _, m := range c.Aliases {
		e.Others = append(e.Others, Part{Name: m.Key, Value: "alias", From: in.origin(m.Pos)})
	}
	e.Template = jsontree.NewObject().Set("settings", settings).Set("mappings", c.Root).Set("aliases", &jsontree.Node{Kind: jsontree.Object, Members: c.Aliases})
	return e, nil
}

func (in *Input) named(name string) (*mapping.Template, error) {
	var names, files []string
	var found []*mapping.Template
	for _, t := range in.library.Templates {
		if names = append(names, t.Name); t.Name == name || t.File == name {
			found, files = append(found, t), append(files, t.File)
		}
	}
	if t := only(found); t != nil {
		return t, nil
	}
	if len(found) > 1 {
		return nil, fmt.Errorf("%q could be any of %d templates, in %s; name one template or its file", name, len(found), words.List(slices.Compact(files), 3))
	}
	for _, f := range in.faulty {
		if nameOf(f.path) == name || f.path == name {
			return nil, f.failure()
		}
	}
	return nil, fmt.Errorf("no template is named %q%s", name, cmp.Or(words.DidYouMean(name, names), "; there are "+words.List(names, 5)))
}

func (in *Input) origin(pos jsontree.Position) Origin {
	at := in.locate(pos)
	return Origin{at.Subject, at.File, at.Line}
}

// overrides lists, by name, the definitions that lost. Two objects are joined, so neither loses.
func (in *Input) overrides(redefinitions []mapping.Redefinition) map[string][]Origin {
	lost := map[string][]Origin{}
	for _, r := range redefinitions {
		if r.Earlier.Value.Get("properties") == nil || !(mapping.Field{Definition: r.Later.Value}).IsObject() {
			lost[r.Path] = append(lost[r.Path], in.origin(r.Earlier.Pos))
		}
	}
	return lost
}
