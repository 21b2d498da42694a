// Package validate says what a server would refuse in a template: at once, or when the first
// document arrives. Something is a problem only if every engine of the target would refuse it.
package validate

import (
	"fmt"
	"strings"
	"sync"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/mapping/schema"
	"esctl/internal/words"
)

// Kind sorts problems. Each is the name of a rule.
type Kind string

// The kinds of problem.
const (
	UnknownType      Kind = "unknown-type"
	UnknownParameter Kind = "unknown-parameter"
	UnknownSetting   Kind = "unknown-setting"
	OtherEngine      Kind = "other-engine"
	InvalidValue     Kind = "invalid-value"
	InvalidField     Kind = "invalid-field"
	TypedMapping     Kind = "typed-mapping"
	DuplicateKey     Kind = "duplicate-key"
	OverLimit        Kind = "mapping-limit"
	MissingAnalysis  Kind = "missing-analyzer"
	MissingComponent Kind = "missing-component"
	MissingPipeline  Kind = "missing-pipeline"
	AliasTarget      Kind = "alias-target"
	CopyTarget       Kind = "copy-to-target"
	DynamicTemplate  Kind = "broken-dynamic-template"
	FirstDocument    Kind = "fails-on-first-document"
	LegacyMerge      Kind = "legacy-merge"

	// The server accepts these.
	Ignored Kind = "ignored-option"
	Misread Kind = "misread-value"
)

// Problem is one reason for a refusal.
type Problem struct {
	Kind    Kind
	Pos     jsontree.Position
	Path    string // the field or setting; "" for the whole template
	Message string
	Fix     string
	// Doubtful says that something esctl cannot see may put it right.
	Doubtful bool
	// Cause is the same for problems in several templates that one change ends.
	Cause string
}

// Check returns a template's problems: those in its own text, and those of the composed result.
func Check(composed *mapping.Composed) []Problem {
	c := checker{Composed: composed}
	c.addsFields = sync.OnceValue(c.isDynamic)
	if c.Index != "" {
		c.legacyMerge()
	} else {
		c.template()
	}

	problems := make([]Problem, 0, len(c.problems))
	refused := map[jsontree.Position]Kind{}
	for _, problem := range c.problems {
		if first, known := refused[problem.Pos]; known && first != problem.Kind {
			continue // it follows from the first, as when a time field's type is misspelled
		} else if !problem.Doubtful && !problem.Kind.isAccepted() && problem.Pos != c.Body.Pos {
			refused[problem.Pos] = problem.Kind
		}
		if c.Embedded && problem.Kind != UnknownType {
			problem.doubt("this is inside another program's file, and that program may change it before sending it")
		}
		problems = append(problems, *problem)
	}
	return problems
}

func (c *checker) template() {
	c.duplicates(c.Body)
	c.body()
	c.ownSettings()
	c.ownMapping()
	c.inheritedFaults()

	written := len(c.problems)
	c.analysis()
	c.limits()
	c.references()
	c.objects()
	c.composedSettings()
	// These may get the rest from elsewhere: a legacy template from those that it is merged with.
	if c.Kind != mapping.Component && !c.Embedded && !c.Library.MergesAlways(c.Template) {
		c.newIndex()
	}
	for _, problem := range c.problems[written:] {
		if c.Partial && !problem.Kind.isAccepted() {
			problem.doubt("some of the templates that it builds on were not read")
		}
	}
	c.components()
	c.redefinitions()
}

// isAccepted holds for the kinds that are never a refusal.
func (k Kind) isAccepted() bool { return k == Ignored || k == Misread }

type checker struct {
	*mapping.Composed
	problems   []*Problem
	fields     map[string]*jsontree.Node // see field
	addsFields func() bool               // see isDynamic
	// bound is the first field whose type only one product has.
	bound struct {
		path, name string
		to         engine.Name
	}
}

func (c *checker) report(kind Kind, pos jsontree.Position, path, format string, args ...any) *Problem {
	problem := &Problem{Kind: kind, Pos: pos, Path: path, Message: fmt.Sprintf(format, args...)}
	c.problems = append(c.problems, problem)
	return problem
}

func (p *Problem) fix(format string, args ...any) *Problem {
	p.Fix = fmt.Sprintf(format, args...)
	return p
}

func (p *Problem) causedBy(cause string) *Problem {
	p.Cause = cause
	return p
}

func (p *Problem) doubt(because string) {
	if !p.Doubtful {
		p.Doubtful, p.Message = true, p.Message+" This may be fine: "+because+"."
	}
}

// suggest ends the message, with the nearest of known if word looks like a misspelling of it.
func (p *Problem) suggest(word string, known []string, fix func(closest string) string) (closest string) {
	if closest = words.Closest(word, known); closest == "" {
		p.Message += "."
		return ""
	}
	p.Message += fmt.Sprintf("; did you mean %q?", closest)
	p.Fix = fix(closest)
	return closest
}

// swamped reports whether there are so many problems that suggestions are no longer worth their cost.
func (c *checker) swamped() bool { return len(c.problems) > 200 }

// candidates lists the names in a table to suggest from.
func (c *checker) candidates(table *schema.Table) []string {
	if c.swamped() {
		return nil
	}
	return table.Names(c.Target)
}

func quoted(text string) string { return string(jsontree.AppendString(nil, text)) }

// pair spells a member of an object, for a fix.
func pair(key string, value *jsontree.Node) string {
	if text := value.String(); len(text) <= 60 {
		return quoted(key) + ": " + text
	}
	return quoted(key) + ":"
}

func keyed(key string) func(string) string {
	return func(value string) string { return quoted(key) + ": " + quoted(value) }
}

// shown spells a value in a message.
func shown(value *jsontree.Node) string {
	if value.Kind >= jsontree.Array {
		return value.Kind.String()
	}
	return fmt.Sprintf("%.80s", value)
}

// only reports whether every engine of the target is among some.
func (c *checker) only(some ...engine.Set) bool {
	var all engine.Set
	for _, set := range some {
		all = all.Or(set)
	}
	return c.Target.Within(all)
}

func esSince(major, minor int) engine.Set  { return engine.Since(engine.Elasticsearch, major, minor) }
func esBefore(major, minor int) engine.Set { return engine.Before(engine.Elasticsearch, major, minor) }
func osBefore(major, minor int) engine.Set { return engine.Before(engine.OpenSearch, major, minor) }

// olderParser is the engines that parse mappings as Elasticsearch 7 did.
func olderParser() engine.Set {
	return esBefore(8, 0).Or(engine.Every(engine.OpenSearch))
}

// place is somewhere that names are looked up.
type place struct {
	table *schema.Table
	kind  Kind   // of an unknown name
	noun  string // "parameter"
	of    string // " of a keyword field", or ""
}

// name checks that the target knows a name, and reports whether it does.
func (c *checker) name(in place, name string, pos jsontree.Position, path string, fix func(string) string) bool {
	if in.table.Knows(name, c.Target) {
		return true
	}
	switch on := in.table.On(name); {
	case on.Meets(c.Target):
		c.report(OtherEngine, pos, path, "%s does not have the %s %q%s.", c.Target, in.noun, name, in.of)
	case !on.Empty():
		c.report(OtherEngine, pos, path, "%s does not have the %s %q%s; only %s does.", c.Target, in.noun, name, in.of, on)
	default:
		problem := c.report(in.kind, pos, path, "Unknown %s %q%s", in.noun, name, in.of)
		switch {
		case problem.suggest(name, c.candidates(in.table), fix) != "":
		case !c.Target.Meets(schema.Described()):
			problem.doubt(c.Target.String() + " is newer than this esctl")
		case in.kind == UnknownType && in.of == "" && strings.IndexAny(name, "_-") > 0 && counterparts[name] == "" && !removedTypes[name] && !c.swamped():
			problem.doubt("a plugin may provide it") // plugins put their own name in their types'
		}
	}
	return false
}

// removedTypes look like a plugin's, but are from versions that are no longer supported.
var removedTypes = map[string]bool{"multi_field": true, "delimited_payload_filter": true, "standard_html_strip": true}

// member checks a name and its value.
func (c *checker) member(in place, m jsontree.Member, path string) {
	if !c.name(in, m.Key, m.Pos, path, func(closest string) string { return pair(closest, m.Value) }) {
		return
	}
	if expected, choices := in.table.Expects(m.Key, m.Value, c.Target); expected != "" {
		c.report(InvalidValue, m.Value.Pos, path, "%q must be %s, but is %s", m.Key, expected, shown(m.Value)).
			suggest(m.Value.Text(), choices, keyed(m.Key))
	}
}

// members checks each member of an object against the named table.
func (c *checker) members(object *jsontree.Node, table, of, path string) {
	if object == nil {
		return
	}
	for _, m := range object.Members {
		c.member(place{schema.Named(table), UnknownParameter, "key", of}, m, path)
	}
}

func (c *checker) duplicates(node *jsontree.Node) {
	for _, item := range node.Items {
		c.duplicates(item)
	}
	seen := make(map[string]jsontree.Position, len(node.Members))
	for _, m := range node.Members {
		if first, twice := seen[m.Key]; twice {
			_, first = c.Library.Locate(first)
			c.report(DuplicateKey, m.Pos, m.Key, "The key %q is already set on line %d.", m.Key, first.Line)
		} else {
			seen[m.Key] = m.Pos
		}
		if m.Value.Len() > 0 {
			c.duplicates(m.Value)
		}
	}
}
