package behaviour

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/stored"
)

// OwnerKey is where in the target's _meta a migration signs the index that it made.
const OwnerKey = "esctl_migration"

// Definition is an index's settings and mapping.
type Definition struct {
	Settings stored.Settings
	Mappings *jsontree.Node
}

// Of is the definition of an index whose mapping has been parsed.
func Of(index stored.Index) Definition { return Definition{index.Settings, index.Mappings} }

func (d Definition) clone() Definition {
	clone := Definition{stored.Settings{}, cmp.Or(d.Mappings.Clone(), jsontree.NewObject())}
	maps.Copy(clone.Settings, d.Settings)
	return clone
}

type kind int

const (
	setting   kind = iota
	parameter      // of the root or of a field
	field          // its presence and its type
)

// fact is one thing that a definition says. Nothing here knows what it means, so one that the engines add
// next year is compared like any other.
type fact struct {
	kind  kind
	name  string   // as a difference is named
	path  string   // of the field that it is or belongs to; "" at the root
	owner string   // the name of the field that holds it; "" at the root
	at    []string // the keys that lead to the object that holds it
	key   string
	value *jsontree.Node // of a field, its whole definition
	text  string         // equal for equal values; "" if it is absent or says what goes without saying
}

// facts are those of one definition, by name.
type facts map[string]fact

// unspoken are the values that mean the same as none.
var unspoken = map[string]string{
	"mapping:date_detection": "true", "mapping:numeric_detection": "false", "mapping:dynamic_templates": "[]", "mapping:_meta": "{}",
	"mapping:dynamic_date_formats": "[strict_date_optional_time,yyyy/MM/dd HH:mm:ss||yyyy/MM/dd||epoch_millis]",

	"setting:index.default_pipeline": noPipeline, "setting:index.final_pipeline": noPipeline, "setting:index.search.default_pipeline": noPipeline,
	"setting:index.auto_expand_replicas": "false", "setting:index.hidden": "false", "setting:index.mode": "standard", "setting:index.routing_partition_size": "1",
	"setting:index.replication.type": "DOCUMENT", "setting:index.routing.allocation.include._tier_preference": "data_content",
}

func factsOf(d Definition) facts {
	all := facts{}
	for name, value := range d.Settings {
		if compared(name, value) {
			all.add(fact{kind: setting, name: "setting:" + name, key: name, value: value})
		}
	}
	all.addObject(d.Mappings, fact{}, nil, "true")
	return all
}

func (all facts) add(f fact) {
	if f.text = cmp.Or(f.text, spell(f.value)); f.text != unspoken[f.name] && f.text != "" {
		all[f.name] = f
	}
}

// addObject adds what the root or a field says. dynamic is what it would inherit.
func (all facts) addObject(definition *jsontree.Node, self fact, at []string, dynamic string) {
	at, prefix := slices.Clip(at), cmp.Or(self.name, "mapping")+":"
	for key, value := range definition.All() {
		own := fact{kind: parameter, name: prefix + key, path: self.path, owner: self.name, at: at, key: key, value: value}
		switch isRoot := self.name == ""; {
		case key == "type" || key == "dynamic" && value.Text() == dynamic:
		case key == "properties" || key == "fields":
			below := append(slices.Clone(at), key)
			for name, child := range value.All() {
				path := mapping.Join(self.path, name)
				f := fact{kind: field, name: "field:" + path, path: path, owner: self.name, at: below, key: name, value: child, text: mapping.Field{Definition: child}.Type()}
				all.add(f)
				all.addObject(child, f, append(slices.Clip(below), name), cmp.Or(definition.Get("dynamic").Text(), dynamic))
			}
		case isRoot && (key == "runtime" || key == "derived"):
			for name, computed := range value.All() {
				all.add(fact{kind: parameter, name: own.name + "." + name, at: []string{key}, key: name, value: computed})
			}
		case isRoot && key == "_meta":
			own.value = value.Clone()
			own.value.Delete(OwnerKey)
			all.add(own)
		default:
			all.add(own)
		}
	}
}

// spell writes a value so that the spellings that the engines take alike are equal: 1, 1.0, "1" and ["1"].
// Plans hold checksums of the result, so it must not change.
func spell(value *jsontree.Node) string {
	var parts []string
	switch {
	case value == nil || value.Is(jsontree.Null):
		return ""
	case value.Is(jsontree.Object):
		for key, member := range value.All() {
			parts = append(parts, key+": "+spell(member))
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ", ") + "}"
	case value.Is(jsontree.Array) && value.Len() == 1:
		return spell(value.Items[0])
	case value.Is(jsontree.Array):
		for _, item := range value.Items {
			parts = append(parts, spell(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	if whole, found := strings.CutSuffix(value.Text(), ".0"); found {
		if _, err := strconv.Atoi(whole); err == nil {
			return whole
		}
	}
	return cmp.Or(value.Text(), `""`)
}

// Gap is a fact on which an index is not as wanted.
type Gap struct {
	fact            // where it is
	have, want fact // each is zero if that side lacks it
}

// Name is the name of the difference.
func (g Gap) Name() string { return g.name }

// AddsField reports whether closing the gap maps a field that is not mapped yet.
func (g Gap) AddsField() bool { return g.kind == field && g.have.text == "" }

// gaps lists the facts that differ. Of a field that only one side has, or that has another type, that alone is said.
func gaps(have, want facts) (found []Gap) {
	consider := func(f fact) {
		a, b := have[f.owner], want[f.owner]
		comparable := a.text == b.text
		if f.kind == field && f.owner != "" {
			comparable = a.text != "" && b.text != "" && holdsFields(a) == holdsFields(b)
		}
		// An object that states the same on both sides only seems to differ, because what it would inherit does.
		if stated := a.value.Get("dynamic"); f.kind == parameter && f.key == "dynamic" && stated != nil {
			comparable = comparable && stated.Text() != b.value.Get("dynamic").Text()
		}
		if comparable {
			found = append(found, Gap{f, have[f.name], want[f.name]})
		}
	}
	for name, f := range want {
		if have[name].text != f.text {
			consider(f)
		}
	}
	for name, f := range have {
		if want[name].text == "" {
			consider(f)
		}
	}
	slices.SortFunc(found, func(a, b Gap) int { return cmp.Compare(a.name, b.name) })
	return found
}

func holdsFields(f fact) bool {
	return mapping.Field{Definition: f.value}.IsObject() && f.value.Get("enabled").Text() != "false"
}

// close gives d the wanted value.
func (d Definition) close(g Gap) {
	switch holder := d.Mappings; {
	case g.kind == setting && g.want.value == nil:
		delete(d.Settings, g.key)
	case g.kind == setting:
		d.Settings[g.key] = g.want.value
	case g.want.value == nil:
		holder.Get(g.at...).Delete(g.key)
	default:
		for _, key := range g.at {
			holder = holder.Ensure(key)
		}
		holder.Set(g.key, g.want.value.Clone())
	}
}

// subject names a fact in a sentence.
func (f fact) subject() string {
	switch {
	case f.kind == setting:
		return f.key
	case f.kind == field:
		return "the field " + f.path
	case f.path != "":
		return f.key + " of " + f.path
	}
	return "the mapping's " + strings.TrimPrefix(f.name, "mapping:")
}

// shown is a fact's value in a sentence.
func (f fact) shown() string {
	const longest = 120
	switch text := []rune(f.text); {
	case len(text) > longest:
		return string(text[:longest]) + "…"
	case len(text) == 0:
		return "absent"
	}
	return f.text
}

func capital(text string) string {
	if strings.HasPrefix(text, "the ") {
		return "T" + text[1:]
	}
	return text
}
