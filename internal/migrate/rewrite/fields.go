package rewrite

import (
	"maps"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/reshape"
)

// schema indexes the two shapes for look-ups.
type schema struct {
	slots   map[string]map[string]*jsontree.Node // definitions by the entries' nested path and slot
	slotsOf map[string][]string                  // by attribute path
	holders map[string]bool                      // paths of attributes that hold other attributes
	nested  map[string]bool                      // every nested path of the target; true if it is new
	moved   []string                             // the paths and patterns of the source's fields that turn nested
	leaves  map[string]*jsontree.Node            // the target's leaves and multi-fields in object arrays turned nested
}

func newSchema(m Migration) schema {
	s := schema{
		slots: map[string]map[string]*jsontree.Node{}, slotsOf: map[string][]string{}, holders: map[string]bool{},
		nested: map[string]bool{}, leaves: map[string]*jsontree.Node{}, moved: slices.Clone(m.Shape.Nested),
	}
	for field := range mapping.Fields(m.Mapping) {
		if field.Type() == "nested" {
			s.nested[field.Path] = false
		}
		isSlot := slices.ContainsFunc(m.Shape.Nest, func(nest reshape.Nest) bool { return mapping.IsBelow(field.Path, nest.Path()) })
		if !field.IsObject() && !isSlot && within(field.Path, m.Shape.Nested) != "" {
			s.leaves[field.Path] = field.Definition
			for name, definition := range field.Definition.Get("fields").All() {
				s.leaves[field.Path+"."+name] = definition
			}
		}
	}
	for _, path := range m.Shape.Nested {
		s.nested[path] = true
	}
	for _, nest := range m.Shape.Nest {
		s.addNest(m, nest)
	}
	return s
}

func (s *schema) addNest(m Migration, nest reshape.Nest) {
	slots := map[string]*jsontree.Node{}
	maps.Copy(slots, nest.Slots)
	maps.Insert(slots, mapping.Find(m.Mapping, nest.Path()).Get("properties").All())
	delete(slots, reshape.NameKey)
	delete(slots, reshape.UnmappedSlot)
	s.moved, s.slots[nest.Path()], s.nested[nest.Path()] = append(s.moved, nest.Roots()...), slots, true
	home := nest.Home()
	if home == nest.Field {
		s.holders[home] = true
	}
	for _, slot := range slices.Sorted(maps.Keys(slots)) {
		for _, name := range m.Attributes[nest.Field][slot] {
			path := nest.OldPath(name)
			s.slotsOf[path] = append(s.slotsOf[path], slot)
			for above := mapping.Parent(path); len(above) > len(home) && !s.holders[above]; above = mapping.Parent(above) {
				s.holders[above] = true
			}
		}
	}
}

// isInNewNested reports whether a path of the target lies in a nested object that the source lacks.
func (s *schema) isInNewNested(path string) bool {
	for ; path != ""; path = mapping.Parent(path) {
		if s.nested[path] {
			return true
		}
	}
	return false
}

// within returns the first of roots, which may be patterns, that path is or lies below.
func within(path string, roots []string) string {
	for _, root := range roots {
		if mapping.Match(root, path) || mapping.IsBelow(path, root) || isPattern(root) && mapping.Match(root+".*", path) {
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
	bag     string   // the nested path of the entries; "" in an object array or for a flat copy
	home    string   // the source's object whose keys name the entries
	names   []string // the entries to look at; nil for all
	except  []string // the entries to pass over when names is nil
	columns []column
	inner   bool // the attribute object sits in another object
	guessed bool // the plan does not record the attribute, so columns lists every slot that might take it
}

// entriesOf is the place of all entries of an attribute object.
func entriesOf(nest reshape.Nest) place {
	return place{bag: nest.Path(), home: nest.Home(), inner: strings.Contains(nest.Field, ".")}
}

// entryFilter picks the place's entries, or is nil if all will do.
func (p place) entryFilter() *jsontree.Node {
	field := p.bag + "." + reshape.NameKey
	switch {
	case len(p.except) > 0:
		return boolQuery("must_not", object("terms", object(field, texts(p.except))))
	case len(p.names) == 0:
		return nil
	case len(p.names) == 1:
		return object("term", object(field, text(p.names[0])))
	}
	return object("terms", object(field, texts(p.names)))
}

// repeats reports whether a document can have several nested objects here. An attribute has one entry,
// unless the attribute object sits in another object, which may be an array.
func (p place) repeats() bool { return p.bag == "" && len(p.levels) > 0 || p.inner }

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
	return j.Shape.Slims() && !isMetaField(name) && !computed && !j.isFlatCopy(name) && !j.Shape.Keeps(name)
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
	p, path := place{columns: []column{{name, j.leaves[name]}}}, name
	if nest, attribute, isAttribute := j.Shape.Attribute(name); isAttribute && !j.isFlatCopy(name) {
		p, path = j.attribute(nest, attribute), nest.Path()
		j.touch(p, at)
	}
	var moved bool
	p.levels, moved = j.levels(name, path, scope, at)
	return p, moved
}

// checkFed refuses a name or pattern for a field that copy_to filled from one that is left out.
func (j *job) checkFed(name string, at site) {
	for _, target := range slices.Sorted(maps.Keys(j.Unfed)) {
		if mayMatch(name, target) {
			j.refuse(at, "%s no longer gets the values of %s, which the new index leaves out; keep that in the plan", target, list(j.Unfed[target]))
		}
	}
}

// levels lists the new nested paths between scope and the path in the target that has the values of a field.
func (j *job) levels(name, path, scope string, at site) (levels []string, moved bool) {
	if !j.isInNewNested(path) {
		return nil, false
	}
	if scope != "" && within(path, []string{scope}) == "" {
		j.refuse(at, "%s is outside the nested path %s that is searched here, so it finds nothing on the old indices", name, scope)
		return nil, false
	}
	for ; path != scope; path = mapping.Parent(path) {
		isNew, isNested := j.nested[path]
		if isNested && !isNew {
			j.refuse(at, "%s lies in the nested field %s but is searched from outside it; wrap it in a nested query first", name, path)
			return nil, false
		}
		if isNested {
			levels = slices.Insert(levels, 0, path)
		}
	}
	return levels, len(levels) > 0
}

// attribute finds the entries for a name in an attribute object, which may end in a multi-field.
func (j *job) attribute(nest reshape.Nest, name string) place {
	p := entriesOf(nest)
	for entry := name; entry != ""; entry = mapping.Parent(entry) {
		if p.columns = j.columns(p.bag, j.slotsOf[nest.OldPath(entry)], name[len(entry):]); len(p.columns) > 0 {
			p.names = []string{entry}
			return p
		}
	}
	var plain []string // slots with a format or analyzer of their own would not be picked for a new attribute
	for _, slot := range slices.Sorted(maps.Keys(j.slots[p.bag])) {
		if kind := j.slots[p.bag][slot].Get("type").Text(); slot == "value_"+kind && familyOf(kind) != other {
			plain = append(plain, slot)
		}
	}
	p.guessed = true
	for _, entry := range []string{mapping.Parent(name), name} {
		if p.columns = j.columns(p.bag, plain, name[len(entry):]); entry != "" && len(p.columns) > 0 {
			p.names = []string{entry}
			break
		}
	}
	return p
}

// columns lists the slots that have the sub-field suffix, which is "" or starts with a dot.
func (j *job) columns(bag string, slots []string, suffix string) (columns []column) {
	for _, slot := range slots {
		c := column{bag + "." + slot + suffix, j.slots[bag][slot]}
		switch sub := c.definition.Get("fields", trimDot(suffix)); {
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

func trimDot(suffix string) string { return strings.TrimPrefix(suffix, ".") }

// affected reports whether a name or pattern reads differently in the new shape, from the given scope.
func (j *job) affected(name, scope string) bool {
	if isPattern(name) && j.mayMatchDropped(name) || !isPattern(name) && (j.isDropped(name) || name == "_index") {
		return true
	}
	if j.isFlatCopy(name) && !j.isInNewNested(name) {
		return false
	}
	return slices.ContainsFunc(j.moved, func(root string) bool {
		return mayMatch(name, root) && (scope == "" || within(scope, []string{root}) == "")
	})
}
