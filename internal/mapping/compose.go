package mapping

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/words"
)

// Composed is what an index gets from a template and everything that it builds on.
type Composed struct {
	*Template
	Library *Library
	Target  engine.Set
	// Sources has the template itself among its Layers: last, unless it is merged with legacy ones.
	Sources
	// Index names an index that several legacy templates apply to, if this is their merge.
	Index string

	Root     *jsontree.Node // the mapping, expanded
	Merged   *jsontree.Node // the same as the server reads it, if legacy templates were merged into it
	Settings Settings
	Aliases  []jsontree.Member
	Cost     Cost

	Redefined []Redefinition // fields
	Reset     []Redefinition // settings and dynamic templates, by name

	// Partial says that the index will get more than is seen here, such as a built-in component.
	Partial bool
}

// Compose lays a template over its components, as target does.
func (l *Library) Compose(t *Template, target engine.Set) *Composed {
	if target.Meets(t.Engine) {
		target = target.And(t.Engine)
	}
	c := &Composed{Template: t, Library: l, Target: target}
	switch {
	case t.Kind == Composable:
		c.Sources = l.Components(t, target)
	case t.Kind == Index && t.Named && !t.Saved:
		for _, applying := range l.applying(t.Name, t) {
			layers := c.Layers
			c.Sources = l.Components(applying, target)
			c.Layers = append(append(layers, c.Layers...), applying)
		}
	}
	c.Layers = append(c.Layers, t)
	return c.compose()
}

func (c *Composed) compose() *Composed {
	c.Partial = c.Fragment || c.Embedded || c.Kind == Bare && c.Named || len(c.Unread)+len(c.Guessed) > 0
	var settings, aliases []jsontree.Member
	for i, layer := range c.Layers {
		if layer = layer.Whole(); layer.Is(c.Template) {
			c.Template = layer
		}
		c.Layers[i] = layer
		settings = append(settings, ReadSettings(layer.Block().Get("settings"))...)
		if own := layer.Block().Get("aliases"); own != nil {
			aliases = append(aliases, own.Members...)
		}
	}
	c.Settings, c.Aliases = c.overlay(settings), latest(aliases)
	c.composeMapping()
	c.Cost = countExpanded(c.Root, c.Target.Oldest()) // the oldest engine counts the fewest
	return c
}

// overlay keeps the last value under each name, in the place of the first, and notes the others.
func (c *Composed) overlay(members []jsontree.Member) []jsontree.Member {
	var kept []jsontree.Member
	for _, group := range byKey(members) {
		last := group[len(group)-1]
		if kept = append(kept, last); len(group) > 1 {
			c.Reset = append(c.Reset, Redefinition{last.Key, group[len(group)-2], last})
		}
	}
	return kept
}

func (c *Composed) composeMapping() {
	var roots []jsontree.Member
	for _, layer := range c.Layers {
		if root, _ := layer.Mapping(); root != nil {
			roots = append(roots, jsontree.Member{Pos: root.Pos, Value: root})
		}
	}
	if len(roots) > 1 && c.Layers[0].Kind == Legacy {
		c.Merged = roots[len(roots)-1].Value
		for _, lower := range slices.Backward(roots[:len(roots)-1]) {
			c.Merged = overLegacy(c.Merged, lower.Value, c.Target)
		}
		roots = []jsontree.Member{{Pos: c.Merged.Pos, Value: c.Merged}}
	}
	if len(roots) == 0 {
		roots = []jsontree.Member{{Pos: c.Body.Pos, Value: &jsontree.Node{Kind: jsontree.Object, Pos: c.Body.Pos}}}
	}
	m := merger{forgetful: c.Target.Within(engine.Since(engine.Elasticsearch, 8, 11)), sameSource: c.sameSource}
	c.Root = m.object("", roots, false).Value
	name := c.Timestamp()
	if mode := c.Settings.Get("mode").Text(); c.Kind != Component && (mode == "time_series" || mode == "logsdb") {
		name = "@timestamp"
	}
	if name != "" && Find(c.Root, name) == nil {
		date := jsontree.NewObject().Set(name, jsontree.NewObject().Set("type", jsontree.NewString("date")))
		c.Root = new(merger).object("", []jsontree.Member{{Value: jsontree.NewObject().Set("properties", date)}, {Value: c.Root}}, false).Value
	}
	c.Redefined = m.redefined
	if len(roots) > 1 {
		c.poolSections(roots)
	}
}

func (c *Composed) sameSource(a, b jsontree.Position) bool {
	return c.Library.Origin(a) == c.Library.Origin(b)
}

// poolSections joins the parts of the root that add up, where others are replaced.
func (c *Composed) poolSections(roots []jsontree.Member) {
	for _, section := range []string{"_meta", "runtime", "derived"} {
		var members []jsontree.Member
		for _, root := range roots {
			if own := root.Value.Get(section); own != nil {
				members = append(members, own.Members...)
			}
		}
		if len(members) == 0 {
			continue
		}
		pooled := latest(members)
		if section == "_meta" {
			pooled = deepLatest(members)
		}
		c.Root.Set(section, &jsontree.Node{Kind: jsontree.Object, Pos: members[0].Pos, Members: pooled})
	}
	var templates []jsontree.Member
	for _, root := range roots {
		templates = append(templates, DynamicTemplates(root.Value)...)
	}
	if len(templates) > 0 {
		list := jsontree.NewArray()
		for _, template := range c.overlay(templates) {
			list.Items = append(list.Items, &jsontree.Node{Kind: jsontree.Object, Pos: template.Pos, Members: []jsontree.Member{template}})
		}
		c.Root.Set("dynamic_templates", list)
	}
}

// DynamicTemplates lists a mapping's dynamic templates under their names.
func DynamicTemplates(root *jsontree.Node) []jsontree.Member {
	var templates []jsontree.Member
	for _, item := range root.Get("dynamic_templates").List() {
		templates = append(templates, item.Members...)
	}
	return templates
}

// Timestamp names a data stream's time field, and is "" for a template of plain indices.
func (c *Composed) Timestamp() string {
	stream := c.Body.Get("data_stream")
	if c.Kind != Composable || stream == nil {
		return ""
	}
	return cmp.Or(stream.Get("timestamp_field", "name").Text(), "@timestamp")
}

// FieldLimit is the number of fields that the index may have.
func (c *Composed) FieldLimit() int { return c.Settings.Int(FieldLimitSetting, DefaultFieldLimit) }

// LimitPos is where to report on the number of fields: at the template's own mapping or, failing
// that, its components.
func (c *Composed) LimitPos() jsontree.Position {
	return cmp.Or(c.Block().Get("mappings"), c.Body.Get("composed_of"), c.Body).Pos
}

// Heaviest is a sentence on the top-level objects that cost the most, after a space; or nothing.
func (c Cost) Heaviest() string {
	top := slices.DeleteFunc(slices.Clone(c.Objects), func(o ObjectCost) bool { return strings.Contains(o.Path, ".") || o.Fields*20 < c.Fields })
	slices.SortStableFunc(top, func(a, b ObjectCost) int { return b.Fields - a.Fields })
	var parts []string
	for _, object := range top[:min(3, len(top))] {
		parts = append(parts, fmt.Sprintf("%q (%s)", object.Path, words.Number(object.Fields)))
	}
	if len(parts) == 0 {
		return ""
	}
	return " The most are in " + words.List(parts, 3) + "."
}
