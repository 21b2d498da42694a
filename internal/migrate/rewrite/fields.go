package rewrite

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/reshape"
)

// schema indexes the two shapes for look-ups.
type schema struct {
	slots   map[string]map[string]*jsontree.Node // definitions by attribute object and slot
	lists   map[string]string                    // the nested path of the entries, by attribute object
	slotsOf map[string][]string                  // by attribute path
	holders map[string]bool                      // paths of attributes that hold other attributes
	nested  map[string]bool                      // every nested path of the target; true if it is new
	moved   []string                             // the new ones
	leaves  map[string]*jsontree.Node            // the target's leaves and multi-fields in object arrays turned nested
}

func newSchema(m Migration) schema {
	s := schema{
		slots: map[string]map[string]*jsontree.Node{}, slotsOf: map[string][]string{}, holders: map[string]bool{},
		lists: map[string]string{}, nested: map[string]bool{}, leaves: map[string]*jsontree.Node{}, moved: slices.Clone(m.Shape.Nested),
	}
	for field := range mapping.Fields(m.Mapping) {
		if field.Type() == "nested" {
			s.nested[field.Path] = false
		}
		isSlot := slices.ContainsFunc(m.Shape.Nest, func(nest reshape.Nest) bool { return mapping.IsBelow(field.Path, nest.Field) })
		if !field.IsObject() && !isSlot && within(field.Path, m.Shape.Nested) != "" {
			s.leaves[field.Path] = field.Definition
			for name, definition := range field.Definition.Get("fields").All() {
				s.leaves[field.Path+"."+name] = definition
			}
		}
	}
	for _, nest := range m.Shape.Nest {
		s.moved = append(s.moved, nest.Field)
		slots := map[string]*jsontree.Node{}
		maps.Copy(slots, nest.Slots)
		maps.Insert(slots, mapping.Find(m.Mapping, nest.Path()).Get("properties").All())
		delete(slots, reshape.NameKey)
		delete(slots, reshape.UnmappedSlot)
		s.slots[nest.Field], s.holders[nest.Field], s.lists[nest.Field] = slots, true, nest.Path()
		delete(s.nested, nest.Path()) // levels finds it by its attribute object, as an attribute may have any name
		for _, slot := range slices.Sorted(maps.Keys(slots)) {
			for _, name := range m.Attributes[nest.Field][slot] {
				path := nest.Field + "." + name
				s.slotsOf[path] = append(s.slotsOf[path], slot)
				for above := mapping.Parent(path); !s.holders[above]; above = mapping.Parent(above) {
					s.holders[above] = true
				}
			}
		}
	}
	for _, path := range s.moved {
		s.nested[path] = true
	}
	return s
}

// within returns the first of roots that path is, or lies below.
func within(path string, roots []string) string {
	for _, root := range roots {
		if path == root || mapping.IsBelow(path, root) {
			return root
		}
	}
	return ""
}

// column is a field of the target that holds values of an old field.
type column struct {
	field      string
	definition *jsontree.Node // nil if the plan does not show it
}

func (c column) kind() string { return c.definition.Get("type").Text() }

// place is where the values of old fields are found in the target.
type place struct {
	levels  []string // the nested paths to enter, outermost first
	bag     string   // the nested path of the entries; "" in an object array
	names   []string // the entries to look at; nil for all
	columns []column
	inner   bool // the attribute object sits in another object
	guessed bool // the plan does not record the attribute, so columns lists every slot that might take it
}

// entryFilter picks the place's entries, or is nil if all will do.
func (p place) entryFilter() *jsontree.Node {
	field := p.bag + "." + reshape.NameKey
	switch len(p.names) {
	case 0:
		return nil
	case 1:
		return object("term", object(field, text(p.names[0])))
	}
	return object("terms", object(field, texts(p.names)))
}

// repeats reports whether a document can have several nested objects here. An attribute has one entry,
// unless the attribute object sits in another object, which may be an array.
func (p place) repeats() bool { return p.bag == "" || p.inner }

func (p place) kinds() []string {
	var kinds []string
	for _, c := range p.columns {
		kinds = append(kinds, c.kind())
	}
	return kinds
}

func isMetaField(name string) bool {
	return slices.Contains([]string{"_id", "_index", "_routing", "_seq_no", "_version", "_score", "_doc", "_ignored", "_type", "_source", "_none_"}, name)
}

func (j *job) isDropped(name string) bool {
	computed := j.Body.Get("runtime_mappings", name) != nil || j.Body.Get("derived", name) != nil
	return j.Shape.Slims() && !isMetaField(name) && !computed && !j.Shape.Keeps(name)
}

// locate finds a field that a part inside the nested path scope names. It returns false if the field
// has not moved, or if it refused the part.
func (j *job) locate(name, scope string, at site) (place, bool) {
	switch {
	case name == "_index":
		j.refuse(at, "_index tells the old indices apart, and the new index has one name; use a field such as the category")
		return place{}, false
	case j.isDropped(name):
		j.refuse(at, "%s is left out of the new index; keep it in the plan, or search without it", name)
		return place{}, false
	}
	j.checkFed(name, at)
	if chosen := j.Shape.Types[name]; chosen != "" {
		j.note(Answer, at, "%s is now %s everywhere; documents from indices that mapped it otherwise may match or sort differently", name, chosen)
	}
	levels, moved := j.levels(name, scope, at)
	if !moved {
		return place{}, false
	}
	nest, attribute, isAttribute := j.Shape.Attribute(name)
	if !isAttribute {
		return place{levels: levels, columns: []column{{name, j.leaves[name]}}}, true
	}
	p := j.attribute(nest.Field, attribute)
	p.levels = levels
	return p, true
}

// checkFed refuses a name or pattern for a field that copy_to filled from one that is left out.
func (j *job) checkFed(name string, at site) {
	for _, target := range slices.Sorted(maps.Keys(j.Unfed)) {
		if mayMatch(name, target) {
			j.refuse(at, "%s no longer gets the values of %s, which the new index leaves out; keep that in the plan", target, list(j.Unfed[target]))
		}
	}
}

// levels lists the new nested paths between scope and a field.
func (j *job) levels(name, scope string, at site) (levels []string, moved bool) {
	if within(name, j.moved) == "" {
		return nil, false
	}
	if scope != "" && within(name, []string{scope}) == "" {
		j.refuse(at, "%s is outside the nested path %s that is searched here, so it finds nothing on the old indices", name, scope)
		return nil, false
	}
	for path := name; path != scope; path = mapping.Parent(path) {
		isNew, isNested := j.nested[path]
		if isNested && !isNew {
			j.refuse(at, "%s lies in the nested field %s but is searched from outside it; wrap it in a nested query first", name, path)
			return nil, false
		}
		if isNested {
			levels = slices.Insert(levels, 0, cmp.Or(j.lists[path], path))
		}
	}
	return levels, len(levels) > 0
}

// entriesOf is the place of all entries of an attribute object.
func (j *job) entriesOf(bag string) place {
	return place{bag: j.lists[bag], inner: strings.Contains(bag, ".")}
}

// attribute finds the entries for a name below an attribute object, which may end in a multi-field.
func (j *job) attribute(bag, name string) place {
	p := j.entriesOf(bag)
	for entry := name; entry != ""; entry = mapping.Parent(entry) {
		if p.columns = j.columns(bag, j.slotsOf[bag+"."+entry], name[len(entry):]); len(p.columns) > 0 {
			p.names = []string{entry}
			return p
		}
	}
	var plain []string // slots with a format or analyzer of their own would not be picked for a new attribute
	for _, slot := range slices.Sorted(maps.Keys(j.slots[bag])) {
		if kind := j.slots[bag][slot].Get("type").Text(); slot == "value_"+kind && familyOf(kind) != other {
			plain = append(plain, slot)
		}
	}
	p.guessed = true
	for _, entry := range []string{mapping.Parent(name), name} {
		if p.columns = j.columns(bag, plain, name[len(entry):]); entry != "" && len(p.columns) > 0 {
			p.names = []string{entry}
			break
		}
	}
	return p
}

// columns lists the slots that have the sub-field suffix, which is "" or starts with a dot.
func (j *job) columns(bag string, slots []string, suffix string) (columns []column) {
	for _, slot := range slots {
		c := column{j.lists[bag] + "." + slot + suffix, j.slots[bag][slot]}
		switch sub := c.definition.Get("fields", strings.TrimPrefix(suffix, ".")); {
		case suffix == "":
		case sub != nil:
			c.definition = sub
		case !slices.Contains([]string{"flattened", "flat_object", "search_as_you_type", "rank_features"}, c.kind()):
			continue
		}
		columns = append(columns, c)
	}
	return columns
}

// mayMatch reports whether a name or pattern could stand for root or something below it.
func mayMatch(pattern, root string) bool {
	prefix, _, wild := strings.Cut(pattern, "*")
	return prefix == root || mapping.IsBelow(prefix, root) || wild && strings.HasPrefix(root, prefix)
}

// mayMatchDropped reports whether a pattern could stand for a field that is left out.
func (j *job) mayMatchDropped(pattern string) bool {
	prefix, _, _ := strings.Cut(pattern, "*")
	return len(j.Shape.Keep) > 0 && within(prefix, j.Shape.Keep) == "" ||
		slices.ContainsFunc(j.Shape.Drop, func(root string) bool { return mayMatch(pattern, root) })
}

// affected reports whether a name or pattern reads differently in the new shape, from the given scope.
func (j *job) affected(name, scope string) bool {
	if isPattern(name) && j.mayMatchDropped(name) || !isPattern(name) && (j.isDropped(name) || name == "_index") {
		return true
	}
	return slices.ContainsFunc(j.moved, func(root string) bool {
		return mayMatch(name, root) && within(scope, []string{root}) == ""
	})
}

// expand finds the moved fields that a pattern stands for, and reports whether it may stand for others too.
func (j *job) expand(pattern, scope string, at site) (places []place, others bool) {
	if j.mayMatchDropped(pattern) {
		j.refuse(at, "%s may include fields that are left out of the new index; list the fields instead", pattern)
		return nil, true
	}
	j.checkFed(pattern, at)
	add := func(p place, name string) {
		if scope != "" && !mapping.IsBelow(name, scope) || j.behindOldNested(name, scope) {
			return // the pattern could not reach it before either
		}
		var moved bool
		if p.levels, moved = j.levels(name, scope, at); moved {
			places = append(places, p)
		}
	}
	for _, nest := range j.Shape.Nest {
		if mayMatch(pattern, nest.Field) {
			for _, p := range j.expandBag(nest.Field, pattern) {
				add(p, p.columns[0].field)
			}
		}
	}
	for _, leaf := range slices.Sorted(maps.Keys(j.leaves)) {
		if mapping.Match(pattern, leaf) {
			add(place{columns: []column{{leaf, j.leaves[leaf]}}}, leaf)
		}
	}
	prefix, _, _ := strings.Cut(pattern, "*")
	root := within(mapping.Parent(prefix), j.moved)
	return places, root == "" || within(scope, []string{root}) != ""
}

func (j *job) behindOldNested(name, scope string) bool {
	for path := name; path != scope; path = mapping.Parent(path) {
		if isNew, isNested := j.nested[path]; isNested && !isNew {
			return true
		}
	}
	return false
}

// expandBag gives one place for all of an attribute object, or else one for each column that has a match.
func (j *job) expandBag(bag, pattern string) (places []place) {
	prefix, rest, _ := strings.Cut(pattern, "*")
	whole := j.entriesOf(bag)
	for _, slot := range slices.Sorted(maps.Keys(j.slots[bag])) {
		suffixes := []string{""}
		for name := range j.slots[bag][slot].Get("fields").All() {
			suffixes = append(suffixes, "."+name)
		}
		for _, suffix := range suffixes {
			p := j.entriesOf(bag)
			p.columns = j.columns(bag, []string{slot}, suffix)
			if rest == "" && strings.HasPrefix(bag+".", prefix) {
				whole.columns = append(whole.columns, p.columns...)
				continue
			}
			for _, name := range j.Attributes[bag][slot] {
				if mapping.Match(pattern, bag+"."+name+suffix) {
					p.names = append(p.names, name)
				}
			}
			if len(p.names) > 0 {
				places = append(places, p)
			}
		}
	}
	if len(whole.columns) > 0 {
		return []place{whole}
	}
	return places
}
