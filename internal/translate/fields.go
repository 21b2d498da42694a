package translate

import (
	"cmp"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/mapping/schema"
	"esctl/internal/mapping/validate"
	"esctl/internal/words"
)

// place is where in a mapping a definition stands.
type place struct {
	fact, label string
	path        string // "" at the root and in a dynamic template
	inTemplate  bool
}

// subject starts a sentence.
func (p place) subject() string {
	if rest, found := strings.CutPrefix(p.label, "the "); found && p.inTemplate {
		return "The " + rest
	}
	return p.label
}

func (p place) below(name string) place {
	if p.inTemplate {
		return place{fact: p.fact + "." + name, label: name + " in " + p.label, inTemplate: true}
	}
	path := mapping.Join(p.path, name)
	return place{fact: "field:" + path, label: path, path: path}
}

const defineIt = "You can define it yourself, in a file for --mapping."

func (t *translator) root() {
	root, at := t.Mappings, place{fact: "mapping", label: "the mapping"}
	for _, section := range []string{"runtime", "derived"} {
		if t.Lacks("root", section) {
			t.computedFields(section)
		}
	}
	for _, name := range []string{"_source", "_routing", "_field_names"} {
		if options := root.Get(name); options.Len() > 0 {
			if t.parameters(options, name, place{fact: "mapping:" + name, label: name}); options.Len() == 0 {
				root.Delete(name)
			}
		}
	}
	for _, format := range root.Get("dynamic_date_formats").List() {
		t.dateFormat(format, "mapping:dynamic_date_formats")
	}
	t.parameters(root, "root", at)
	t.children(root, at)
	t.dynamicTemplates()
	if t.Lacks("root", "subobjects") { // so a name with dots now stands for objects
		t.Mappings = mapping.Expand(root)
	}
}

func (t *translator) computedFields(section string) {
	for name := range t.Mappings.Get(section).All() {
		t.note(Loss, "mapping:"+section+"."+name, "%s has no %s fields, so %s is left out, and searches on it find nothing.", t.To, section, name).
			Way = "Have the writers or a pipeline store its value, and map it as an ordinary field."
		t.Unsearchable = append(t.Unsearchable, name)
	}
	t.Mappings.Delete(section)
}

func (t *translator) children(parent *jsontree.Node, at place) {
	for _, section := range []string{"properties", "fields"} {
		holder := parent.Get(section)
		if !holder.Is(jsontree.Object) {
			continue
		}
		holder.Members = slices.DeleteFunc(holder.Members, func(m jsontree.Member) bool {
			return !t.field(m.Value, at.below(m.Key)) && section == "fields" // which cannot be an object
		})
		if section == "fields" && holder.Len() == 0 {
			parent.Delete(section)
		}
	}
}

// field translates a definition and all below it, and reports whether its values are still indexed.
func (t *translator) field(definition *jsontree.Node, at place) (indexed bool) {
	kind := mapping.Field{Definition: definition}.Type()
	switch {
	case kind == denseVector || kind == knnVector:
		return t.vector(definition, at)
	case kind == "sparse_vector" && t.Switches():
		return t.unindex(definition, at, "The two engines mean different things by sparse_vector")
	case t.Lacks("types", kind) || t.onlyInName(kind):
		if !t.retype(definition, kind, at) {
			return false
		}
	case at.inTemplate && (definition.Get("type") == nil || kind == "{dynamic_type}"):
		t.untypedParameters(definition, at)
	default:
		t.namesake(definition, kind, at)
		t.parameters(definition, kind, at)
	}
	t.dateFormat(definition.Get("format"), at.fact+":format")
	t.children(definition, at)
	return true
}

// unindex leaves a field's values in the documents alone. A disabled object takes any value.
func (t *translator) unindex(definition *jsontree.Node, at place, why string) (indexed bool) {
	*definition = *object("type", text("object")).Set("enabled", jsontree.NewBool(false))
	t.note(Loss, at.fact, "%s, so %s is not indexed. Its values stay in the documents, but no search finds them.", why, at.label).Way = defineIt
	if at.path != "" {
		t.Unsearchable = append(t.Unsearchable, at.path)
	}
	return false
}

// plainer are the types that stand in where the counterpart would need more than a mapping, or there is none.
var plainer = map[string]string{"semantic_text": "text", "semantic": "text", "pattern_text": "text", "patterned_text": "text", "passthrough": "object"}

// lost says what a type has that the one in its place does not.
var lost = map[string]string{
	"flattened":        "Its keys can be searched, but not sorted on or aggregated.",
	"flat_object":      "Its keys take no wildcard, regexp or fuzzy query and no range with one bound, and exists finds only a key that holds a value.",
	"match_only_text":  "Its matches score differently.",
	"wildcard":         "A value of over 32 KB is refused, and patterns are slower.",
	"constant_keyword": "A document that lacks the field no longer has the value.",
	"version":          "Values sort and compare as text, so 1.10 comes before 1.9.",
	"counted_keyword":  "A value that a document repeats counts once.",
	"unsigned_long":    "A value above 9,223,372,036,854,775,807 is refused.",
	"passthrough":      "Its fields are found only by their full names.",
	"semantic_text":    "It is searched by its words, and not by their meaning.",
	"semantic":         "It is searched by its words, and not by their meaning.",
}

func (t *translator) retype(definition *jsontree.Node, kind string, at place) (indexed bool) {
	nearest := cmp.Or(plainer[kind], validate.Counterpart(kind))
	if nearest == "" || t.Lacks("types", nearest) {
		return t.unindex(definition, at, t.To.String()+" has no equivalent of the type "+kind)
	}
	var dropped []string
	definition.Set("type", text(nearest))
	definition.Members = slices.DeleteFunc(definition.Members, func(m jsontree.Member) bool {
		table := schema.Named(nearest)
		foreign := table != nil && table.On(m.Key).Empty() || !t.takes(nearest, m.Key, m.Value)
		if foreign {
			dropped = append(dropped, m.Key)
		}
		return foreign
	})
	change := t.note(Same, at.fact, "%s is %s in place of %s.", at.subject(), nearest, kind)
	change.Effect, change.Way = Loss, defineIt
	change.What += " " + cmp.Or(lost[kind], "Searches on it may answer differently.")
	if dropped != nil {
		change.What += " It loses " + words.List(dropped, 8) + "."
	}
	return true
}

// idle are the parameters that decide no answer on an engine that lacks them.
var idle = strings.Fields(`composite eager_global_ordinals index_options meta mode normalizer_skip_store_original_value recovery_source_enabled
	recovery_source_excludes recovery_source_includes similarity skip_list store_array_source synthetic_source_keep time_series_dimension
	time_series_dimensions time_series_metric`)

// usual are the values that an engine without the parameter behaves as.
var usual = map[string]string{"boost": "1", "ignore_malformed": "false", "subobjects": "true", "disable_objects": "false", "use_similarity": "true"}

// plainDynamic is what each engine's own kinds of dynamic come nearest to.
var plainDynamic = map[string]string{"runtime": "false", "strict_allow_templates": "strict", "false_allow_templates": "false"}

// parameters takes out of a definition those that To does not take by the named table.
func (t *translator) parameters(definition *jsontree.Node, table string, at place) {
	definition.Members = slices.DeleteFunc(definition.Members, func(m jsontree.Member) bool {
		if m.Key == "type" || t.takes(table, m.Key, m.Value) {
			return false
		}
		if nearest := plainDynamic[strings.ToLower(m.Value.Text())]; m.Key == "dynamic" && nearest != "" {
			t.note(Loss, at.fact+":dynamic", "%s lacks dynamic: %s, so %s has dynamic: %s, and no new field in it can be searched.", t.To, m.Value.Text(), at.label, nearest).
				Way = "Map the fields that are to come."
			*m.Value = *text(nearest)
			return false
		}
		t.dropped(m, at)
		return true
	})
}

func (t *translator) dropped(parameter jsontree.Member, at place) {
	key, value := parameter.Key, strings.TrimSuffix(parameter.Value.Text(), ".0")
	change := t.note(Minor, at.fact+":"+key, "%s does not take %s: %.80s on %s, so it is left out.", t.To, key, parameter.Value, at.label)
	switch {
	case slices.Contains(idle, key), at.label == "_field_names", usual[key] != "" && usual[key] == value:
		change.What += " It does not affect search results."
	case key == "boost":
		change.Effect, change.Way = Loss, "Put the boost in the searches."
	default:
		change.Effect, change.Way = Loss, "Check that nothing relies on it."
	}
}

func (t *translator) dateFormat(format *jsontree.Node, fact string) {
	if !format.Is(jsontree.String) {
		return
	}
	parts := strings.Split(format.Text(), "||")
	for i, part := range parts {
		parts[i] = validate.NameDateFormat(part, t.To)
		t.checkWeeks(part, fact)
	}
	if renamed := strings.Join(parts, "||"); renamed != format.Text() {
		t.noteOnce(Same, fact, "", "The date format %s is spelled %s.", format.Text(), renamed)
		format.Literal = renamed
	}
}
