package reshape

import "esctl/internal/mapping"

// Destination is where the values of a source's field are in the target. It is zero for a field that is left out.
type Destination struct {
	// Path is the ordinary field that has them: the same one, its new name, or an attribute's flat copy. It is "" if there is none.
	Path string
	// Nested is the innermost object around the field that turns nested, if one does.
	Nested string
	// Entry is the name of the entries that have them, if the field is an attribute.
	Entry string
}

// Destination says where a field or multi-field goes. Whatever refers to a field asks this.
func (s Spec) Destination(path string) Destination { return s.router().destination(path) }

// Moves reports whether the target has a field's values under another name.
func (s Spec) Moves(path string) bool {
	d := s.Destination(path)
	return d.Entry != "" || d.Path != "" && d.Path != path
}

// router is a Spec that is prepared for many questions.
type router struct {
	*selection
	spec Spec
	flat fieldSet
}

func (s Spec) router() *router {
	return &router{s.selection(), s, newFieldSet(s.KeepFlat)}
}

func (r *router) destination(path string) Destination {
	if path = r.spec.Renamed(path); r.fate(path, false) == dropped {
		return Destination{}
	}
	d := Destination{Path: path}
	for _, field := range r.spec.Nested {
		if (path == field || mapping.IsBelow(path, field)) && len(field) > len(d.Nested) {
			d.Nested = field
		}
	}
	if nest, name, ok := r.spec.Attribute(path); ok {
		if d.Path, d.Entry = "", name; r.keepsFlat(nest, path) {
			d.Path = nest.flatPath(name)
		}
	}
	return d
}

func (r *router) keepsFlat(nest Nest, path string) bool { return nest.Flat != "" && r.flat.holds(path) }

// rewrites reports whether a document holds anything else at path than it did, or below it.
func (r *router) rewrites(path string) bool {
	for _, nest := range r.spec.Nest {
		if nest.Field == path || mapping.IsBelow(nest.Field, path) || mapping.IsBelow(path, nest.Field) {
			return true
		}
	}
	return r.spec.touches(path) || r.destination(path).Path != path || r.fate(path, false) != kept
}
