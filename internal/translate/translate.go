// Package translate rewrites an index's settings and mapping for another engine or version. It is pure.
//
// Which engine takes which name is in the tables of mapping/schema. This package adds what the names mean: what
// stands for what, and what is lost without one.
package translate

import (
	"cmp"
	"fmt"
	"maps"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping/schema"
	"esctl/internal/stored"
)

// Between is the engine that a definition is written for, and the one that is to take it. From is zero if it is
// not known. Then only what To would refuse is translated, and no default is pinned.
type Between struct {
	From engine.Engine `yaml:"from" json:"from"`
	To   engine.Engine `yaml:"to" json:"to"`
}

// Reversed is the way back.
func (b Between) Reversed() Between { return Between{b.To, b.From} }

// Alike reports whether the two differ in their patch version at most.
func (b Between) Alike() bool {
	return b.From.Name == b.To.Name && b.From.Major == b.To.Major && b.From.Minor == b.To.Minor
}

// Switches reports whether the two are known to be different products.
func (b Between) Switches() bool { return b.From.Name != "" && b.From.Name != b.To.Name }

// crosses reports whether From is known, and only one of the two is among some engines.
func (b Between) crosses(some engine.Set) bool {
	return b.From.Name != "" && engine.Only(b.From).Meets(some) != engine.Only(b.To).Meets(some)
}

// Lacks reports whether a name in one of the schema's tables is one that only other engines than To know.
func (b Between) Lacks(table, name string) bool {
	names := schema.Named(table)
	return names != nil && !names.On(name).Empty() && !names.Knows(name, engine.Only(b.To))
}

// takes reports whether To is expected to take a value under a name. A mistake that no engine takes is left for the
// server to name. A name that the tables lack is kept within a product, which may have added it since.
func (b Between) takes(table, name string, value *jsontree.Node) bool {
	names := schema.Named(table)
	if names == nil {
		return true
	}
	if names.On(name).Empty() {
		return !b.Switches()
	}
	here, _ := names.Expects(name, value, engine.Only(b.To))
	anywhere, _ := names.Expects(name, value, engine.Supported())
	return !b.Lacks(table, name) && (here == "" || anywhere != "")
}

// Definition is an index's settings and mapping.
type Definition struct {
	Settings stored.Settings
	Mappings *jsontree.Node
}

// Effect is what a change does to the index's behaviour.
type Effect string

// The effects.
const (
	Same  Effect = "same"  // it is said in other words
	Minor Effect = "minor" // speed, size or placement may differ, but no answer does
	Loss  Effect = "loss"  // there is no faithful translation, and the nearest was taken
)

// NamePrefix starts the name of every change. The rest is the name of the fact that it is about.
const NamePrefix = "translate:"

// Change is one thing that was translated, or could not be.
type Change struct {
	Name   string `json:"name"`
	Effect Effect `json:"effect"`
	What   string `json:"what"`
	Way    string `json:"way_forward,omitzero"` // from a loss
}

// Result is a translated definition.
type Result struct {
	Definition
	Changes []Change
	// Unsearchable are the fields that searches no longer find.
	Unsearchable []string
}

// Definition translates d, which it does not change. The fields of written, which may be nil, were written
// for To, so they keep its defaults.
func (b Between) Definition(d Definition, written *jsontree.Node) Result {
	t := translator{Between: b, original: d, written: written}
	t.Settings, t.Mappings = stored.Settings{}, cmp.Or(d.Mappings.Clone(), jsontree.NewObject())
	maps.Copy(t.Settings, d.Settings)
	if !b.Alike() {
		t.settings()
		t.root()
		t.noteGraphs()
		t.analysis()
		t.scoring()
	}
	return t.Result
}

// translator changes its own copy of a definition in place.
type translator struct {
	Between
	Result
	original Definition
	written  *jsontree.Node
}

// note adds a change, whose way forward the caller may fill in.
func (r *Result) note(effect Effect, fact, format string, args ...any) *Change {
	r.Changes = append(r.Changes, Change{Name: NamePrefix + fact, Effect: effect, What: fmt.Sprintf(format, args...)})
	return &r.Changes[len(r.Changes)-1]
}

func object(key string, value *jsontree.Node) *jsontree.Node {
	return jsontree.NewObject().Set(key, value)
}

func text(s string) *jsontree.Node { return jsontree.NewString(s) }
