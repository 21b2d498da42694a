package validate

import (
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/mapping/schema"
)

// body checks what lies around the settings and the mapping.
func (c *checker) body() {
	switch {
	case c.Kind == mapping.Bare || c.Saved:
		return
	case c.Embedded: // the keys around the template are its program's own
		return
	case c.Kind == mapping.Index:
		c.members(c.Body, "index", " in the body that creates an index", "")
	default:
		c.members(c.Body, string(c.Kind), " in a "+string(c.Kind)+" template", "")
	}
	if c.Kind == mapping.Composable || c.Kind == mapping.Component {
		c.members(c.Body.Get("template"), "template", ` under "template"`, "")
		c.members(c.Body.Get("data_stream"), "data_stream", ` under "data_stream"`, "")
		if c.Target.Meets(schema.Named("template").On("lifecycle")) {
			c.members(c.Block().Get("lifecycle"), "lifecycle", ` under "lifecycle"`, "")
		}
	}
	for _, problem := range c.problems {
		c.explainMisplaced(problem)
	}
	if c.Kind == mapping.Component && c.Block() == nil {
		c.report(InvalidValue, c.Body.Pos, "", `A component template needs "template".`).fix(`"template": {}`)
	}
	if c.Kind == mapping.Composable || c.Kind == mapping.Legacy {
		c.patterns()
	}
	if aliases := c.Block().Get("aliases"); aliases != nil {
		for _, alias := range aliases.Members {
			c.indexAlias(alias)
		}
	}
}

// explainMisplaced adds the fix for a key that belongs to another kind of template.
func (c *checker) explainMisplaced(problem *Problem) {
	for _, m := range c.Body.Members {
		if m.Pos != problem.Pos || problem.Kind != UnknownParameter {
			continue
		}
		switch m.Key {
		case "settings", "mappings", "aliases":
			problem.fix(`# Move it into "template": {%q: ...}`, m.Key)
		case "order":
			if c.Kind == mapping.Composable {
				problem.fix("%s", pair("priority", m.Value))
			}
		}
	}
}

// forbiddenInNames cannot be part of the name of an index or alias.
const forbiddenInNames = ` "\/<>|,?#`

func nameFault(name, forbidden string) string {
	if at := strings.IndexAny(name, forbidden); at >= 0 {
		return "cannot contain " + quoted(name[at:at+1])
	}
	if strings.HasPrefix(name, "_") {
		return `cannot start with "_"`
	}
	return ""
}

// unlessPlaceholder doubts a fault in a name such as _PREFIX_-logs, which a script replaces.
func (p *Problem) unlessPlaceholder(name string) {
	if rest := strings.TrimLeft(name, "_ABCDEFGHIJKLMNOPQRSTUVWXYZ"); len(name)-len(rest) > 3 && name[0] == '_' && name[len(name)-len(rest)-1] == '_' {
		p.doubt("it looks like a placeholder")
	}
}

func (c *checker) patterns() {
	if len(c.Patterns()) == 0 {
		problem := c.report(InvalidValue, c.Body.Pos, "", "An index template needs at least one index pattern.").
			fix(`"index_patterns": [%s]`, quoted(c.Name+"-*"))
		if c.Kind == mapping.Legacy && !c.Named && c.Body.Get("index_patterns") == nil && c.Body.Get("order") == nil {
			problem.causedBy("no patterns").doubt("some applications add the patterns when they install a template")
		}
	}
	forbidden := forbiddenInNames
	if c.only(olderParser()) {
		forbidden += ":"
	}
	for _, pattern := range c.Patterns() {
		if fault := nameFault(pattern.Text(), forbidden); fault != "" {
			c.report(InvalidValue, pattern.Pos, "", "The index pattern %q %s.", pattern.Text(), fault).unlessPlaceholder(pattern.Text())
		}
	}
}

func (c *checker) indexAlias(alias jsontree.Member) {
	if strings.HasPrefix(alias.Key, "<") && c.Target.Meets(engine.Every(engine.Elasticsearch)) {
		return // date math
	}
	fault := nameFault(alias.Key, forbiddenInNames+":*")
	if alias.Key == "" || strings.ContainsAny(alias.Key[:1], "-+") {
		fault = `cannot be empty or start with "-" or "+"`
	}
	if fault != "" {
		c.report(InvalidValue, alias.Pos, alias.Key, "The alias name %q %s.", alias.Key, fault).unlessPlaceholder(alias.Key)
	}
	for _, m := range alias.Value.Members {
		if known := schema.Named("index_alias"); known.On(m.Key).Empty() {
			c.report(Ignored, m.Pos, alias.Key, "An alias has no key %q, so it has no effect", m.Key).
				suggest(m.Key, c.candidates(known), func(closest string) string { return pair(closest, m.Value) })
		}
	}
	for _, key := range []string{"routing", "index_routing"} {
		if routing := alias.Value.Get(key); strings.Contains(strings.Trim(routing.Text(), ","), ",") {
			c.report(InvalidValue, routing.Pos, alias.Key, "The alias %q can route writes by one value only, but has %s.", alias.Key, shown(routing))
		}
	}
}

func (c *checker) components() {
	if c.Kind != mapping.Composable {
		return
	}
	for _, name := range c.Missing {
		c.missingComponent(name)
	}
	for _, guess := range c.Guessed {
		c.report(MissingComponent, guess.Name.Pos, guess.Name.Text(), "No component template is named %q.", guess.Name.Text()).
			fix("# To be sure, name the file after the component, or say so in .esctl.yaml:\n# components: {%s: %s}", guess.Name, quoted(guess.Component.File)).
			causedBy(guess.Name.Text()).doubt("it was taken to be " + guess.Component.File)
	}
}

// missingComponent is sure of an absence only if no file could be uploaded under the name, and
// nothing suggests that it comes from elsewhere.
func (c *checker) missingComponent(node *jsontree.Node) {
	name := node.Text()
	problem := c.report(MissingComponent, node.Pos, name, "The component template %q is not among the templates that were read", name).causedBy(name).
		fix("# Lint its file too. In .esctl.yaml, you can name its file, or say that it is installed from elsewhere:\n# components: {%s: installed}", node)
	var known []string
	if !c.swamped() {
		known = c.Library.ComponentNames()
	}
	family := name[:strings.IndexAny(name, "-_.@")+1]
	absent := 0
	for _, other := range c.Missing[:min(len(c.Missing), 100)] {
		if family != "" && strings.HasPrefix(other.Text(), family) {
			absent++
		}
	}
	switch unclaimed := c.Library.Unclaimed(); {
	case c.Library.Installed:
		problem.suggest(name, known, quoted)
	case strings.HasSuffix(name, "@custom"):
		problem.Message += "."
		problem.fix(`# If it is optional:`+"\n"+`"ignore_missing_component_templates": [%s]`, node).doubt("such components are usually made on the cluster")
	case absent >= 3:
		problem.Message += "."
		problem.causedBy(family+"*").fix("# If they are, say so in .esctl.yaml:\n# components: {%s: installed}", quoted(family+"*")).
			doubt("a whole set named " + family + "* is absent, so it may be installed from elsewhere")
	case problem.suggest(name, known, quoted) == "" && len(unclaimed) > 0:
		problem.doubt("a component that nothing uses, such as " + unclaimed[0].File + ", may be uploaded under that name")
	}
}

// redefinitions finds the fields whose two definitions cannot be merged.
func (c *checker) redefinitions() {
	for _, r := range c.Redefined {
		earlier, later := mapping.Field{Definition: r.Earlier.Value}, mapping.Field{Definition: r.Later.Value}
		if earlier.Type() == later.Type() || !r.Earlier.Value.Is(jsontree.Object) || !r.Later.Value.Is(jsontree.Object) {
			continue
		}
		from := c.Library.Origin(r.Earlier.Pos)
		apart := from != c.Library.Origin(r.Later.Pos) && c.Merged == nil // legacy templates reach the server as one mapping
		var refused bool
		switch {
		case apart && !earlier.IsObject() && !later.IsObject(): // the later one wins
		case earlier.Type() == "nested" && mapping.IsImplied(r.Later), later.Type() == "nested" && mapping.IsImplied(r.Earlier):
			refused = true
		case apart:
			refused = c.only(olderParser(), esBefore(8, 11))
		default:
			refused = earlier.IsObject() != later.IsObject() || c.only(olderParser())
		}
		if !refused {
			continue
		}
		problem := c.report(InvalidField, r.Later.Pos, r.Path, "%q is %s here, but %s in %s; the two cannot be merged.", r.Path, later.Type(), earlier.Type(), from.Name)
		if earlier.IsObject() && later.IsObject() {
			problem.fix(`# Give both "type": "nested", and put the fields under its "properties" without dots.`)
		}
	}
}
