package validate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/mapping/schema"
)

// definitions holds what the settings define, by kind (analyzer, filter, similarity, ...) and name.
type definitions map[string]map[string]mapping.Group

type analysisChecker struct {
	*checker
	defined definitions
	used    map[string]bool // by path; see inUse
}

// analysis checks the analyzers and similarities that the settings define, and those that fields name.
func (c *checker) analysis() {
	if c.Saved {
		return
	}
	a := analysisChecker{c, definitions{"similarity": c.Settings.Groups("similarity.")}, map[string]bool{}}
	for _, kind := range []string{"analyzer", "normalizer", "tokenizer", "filter", "char_filter"} {
		a.defined[kind] = c.Settings.Groups("analysis." + kind + ".")
	}
	for _, setting := range c.Settings {
		if parts := strings.Split(setting.Key, "."); len(parts) == 3 && parts[0] == "analysis" && a.defined[parts[1]] != nil && parts[1] != "similarity" {
			c.report(InvalidValue, setting.Pos, "index."+setting.Key, "The %s %q must be an object, but is %s.", parts[1], parts[2], shown(setting.Value))
		}
	}
	for kind, groups := range a.defined {
		for _, name := range slices.Sorted(maps.Keys(groups)) {
			a.definition(a.resolve(kind, name))
		}
	}
	before := len(c.problems)
	for field := range mapping.Leaves(c.Root) {
		a.uses(field.Definition, field.Path)
	}
	for _, template := range mapping.DynamicTemplates(c.Root) {
		definition := template.Value.Get("mapping")
		a.uses(definition, template.Key)
		for _, multiField := range definition.Get("fields").All() {
			a.uses(multiField, template.Key)
		}
	}
	if c.Kind == mapping.Bare {
		for _, problem := range c.problems[before:] {
			problem.doubt("the index's settings are not in this file")
		}
	}
}

func (a analysisChecker) uses(definition *jsontree.Node, path string) {
	typeName := definition.Get("type").Text()
	for key, name := range definition.All() {
		if key == "type" {
			continue
		} else if table := schema.Named(typeName); table != nil && !table.Knows(key, a.Target) {
			continue // the type has no such parameter, which is a finding of its own
		}
		switch key {
		case "analyzer", "search_analyzer", "search_quote_analyzer":
			if a.use("analyzer", name, path, keyed(key)); key == "analyzer" {
				a.updateable(name, path)
			}
		case "normalizer":
			if name.Text() != "default" {
				a.use(key, name, path, keyed(key))
			}
		case "similarity": // of a vector, it is a distance
			if typeName == "text" || typeName == "keyword" || typeName == "search_as_you_type" || typeName == "flattened" {
				a.use(key, name, path, keyed(key))
			}
		}
	}
}

// use checks that a name is built in or defined.
func (a analysisChecker) use(kind string, name *jsontree.Node, path string, fix func(string) string) {
	builtIn := schema.Named(kind)
	if _, defined := a.defined[kind][name.Text()]; defined || name.Is(jsontree.Null) || builtIn.On(name.Text()).Meets(a.Target) || strings.Contains(name.Text(), "{name}") {
		return
	}
	problem := a.report(MissingAnalysis, name.Pos, path, "The %s %s is neither built in nor defined in the settings", kind, shown(name))
	if kind == "similarity" {
		problem.fix(`"index.similarity": {%s: {"type": "BM25"}}`, name)
	} else {
		problem.fix("# Define it under %s.", quoted("index.analysis."+kind))
	}
	known := a.candidates(builtIn)
	if known != nil {
		known = slices.AppendSeq(known, maps.Keys(a.defined[kind]))
	}
	problem.suggest(name.Text(), known, fix)
	if a.Kind == mapping.Component {
		problem.Message += " The server checks a component by itself, so another one cannot supply it."
	}
}

// resolve finds a part by its name: the definition, or else the built-in one, whose name is its type.
func (a analysisChecker) resolve(kind, name string) part {
	group, defined := a.defined[kind][name]
	if !defined {
		return part{mapping.Group{Name: name}, kind, name}
	}
	typeName := group.Settings.Get("type").Text()
	if kind == "analyzer" || kind == "normalizer" {
		typeName = cmp.Or(typeName, "custom")
	}
	return part{group, kind, typeName}
}

func (a analysisChecker) definition(p part) {
	typeName := p.Settings.Get("type")
	switch {
	case p.kind == "analyzer" && strings.HasPrefix(p.Name, "_"):
		a.report(InvalidValue, p.Pos, p.path(), `The name of the analyzer %q cannot start with "_".`, p.Name)
	case p.typeName == "custom" && (p.kind == "analyzer" || p.kind == "normalizer"):
		a.options(p)
		a.chain(p)
	case typeName == nil:
		a.refuse(p, p.Pos, `has no "type"`)
	case a.name(place{schema.Named(p.kind + "_type"), UnknownType, p.kind + " type", ""}, typeName.Text(), typeName.Pos, p.path(), keyed("type")):
		if a.options(p); p.kind == "analyzer" {
			a.inUse(p)
		}
	}
}

// chain checks an analyzer or normalizer that is put together from parts.
func (a analysisChecker) chain(p part) {
	use := func(kind string, name *jsontree.Node, fix func(string) string) part {
		a.use(kind, name, p.path(), fix)
		used := a.resolve(kind, name.Text())
		if used.Settings != nil {
			a.inUse(used)
		}
		if p.kind == "normalizer" && schema.Named("not_for_normalizers").On(used.typeName).And(a.Target) == a.Target && (kind == "filter" || used.typeName != "pattern_replace") {
			a.refuse(p, name.Pos, "cannot use %s, which does not work one character at a time", shown(name))
		}
		return used
	}
	switch tokenizer := p.Settings.Get("tokenizer"); {
	case p.kind == "normalizer" && tokenizer != nil:
		a.refuse(p, tokenizer.Pos, "cannot have a tokenizer")
	case p.kind == "analyzer" && tokenizer == nil:
		a.report(InvalidValue, p.Pos, p.path(), "The custom analyzer %q has no tokenizer.", p.Name).fix(`"tokenizer": "standard"`)
	case tokenizer != nil:
		use("tokenizer", tokenizer, keyed("tokenizer"))
	}
	for _, name := range p.Settings.List("char_filter") {
		use("char_filter", name, quoted)
	}
	var before []part
	for _, name := range p.Settings.List("filter") {
		filter := use("filter", name, quoted)
		if strings.HasPrefix(filter.typeName, "synonym") && p.kind == "analyzer" && len(before) < 100 {
			a.synonyms(p, filter, name, before)
		}
		before = append(before, filter)
	}
}
