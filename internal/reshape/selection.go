package reshape

import (
	"slices"
	"strings"

	"esctl/internal/mapping"
)

// fieldSet is some fields, given by path or by pattern, with all that lies below them.
type fieldSet struct {
	paths, above map[string]bool
	patterns     []string
}

func newFieldSet(list []string) fieldSet {
	set := fieldSet{paths: map[string]bool{}, above: map[string]bool{}}
	for _, path := range list {
		head, _, starred := strings.Cut(path, "*")
		if starred {
			set.patterns = append(set.patterns, path)
		} else {
			set.paths[path] = true
		}
		for head = mapping.Parent(head); head != ""; head = mapping.Parent(head) {
			set.above[head] = true
		}
	}
	return set
}

func (f *fieldSet) empty() bool { return len(f.paths)+len(f.patterns) == 0 }

func (f *fieldSet) holds(path string) bool {
	for ; path != "" && !f.empty(); path = mapping.Parent(path) {
		if f.paths[path] || matchesAny(f.patterns, path) {
			return true
		}
	}
	return false
}

// reachesBelow reports whether the set may hold a field below path. A star reaches only into an object.
func (f *fieldSet) reachesBelow(path string, isObject bool) bool {
	return f.above[path] || isObject && slices.ContainsFunc(f.patterns, func(pattern string) bool {
		head, _, _ := strings.Cut(pattern, "*")
		return strings.HasPrefix(path, head)
	})
}

func matchesAny(patterns []string, path string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return mapping.Match(pattern, path) })
}

func isPattern(name string) bool { return strings.Contains(name, "*") }

type fate int

const (
	kept fate = iota
	dropped
	mixed // some of what lies below is kept and some is not
)

// selection answers for Keep and Drop without searching their lists.
type selection struct{ keep, drop fieldSet }

func (s Spec) selection() *selection { return &selection{newFieldSet(s.Keep), newFieldSet(s.Drop)} }

func (s *selection) wants(path string) bool { return s.keep.empty() || s.keep.holds(path) }

func (s *selection) fate(path string, isObject bool) fate {
	wanted := s.wants(path)
	switch {
	case s.drop.holds(path), !wanted && !s.keep.reachesBelow(path, isObject):
		return dropped
	case !wanted, s.drop.reachesBelow(path, isObject):
		return mixed
	}
	return kept
}

// onlySearched reports whether an object is there only in case a pattern finds something in it.
func (s *selection) onlySearched(path string) bool {
	return len(s.keep.patterns) > 0 && !s.keep.above[path] && !s.keep.holds(path)
}
