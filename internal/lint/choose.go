package lint

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/engine"
	"esctl/internal/mapping"
	"esctl/internal/words"
)

// Compose returns one template whole, as target would build an index from it: the one that is named or, without
// a name, the only one or the one that applies to index. It refuses to guess at anything that was not read.
func (in *Input) Compose(name, index string, target engine.Set) (*mapping.Composed, error) {
	if name == "" && len(in.faulty) > 0 { // it may be the one that applies
		return nil, in.faulty[0].failure()
	}
	if parts := in.library.Templates; name == "" && describeOneIndex(parts) {
		return in.library.Join(parts, target), nil
	}
	t, err := in.choose(name, index)
	if err != nil {
		return nil, err
	}
	c := in.library.ComposeFor(index, t, target)
	switch {
	case len(in.faulty) > 0 && (len(c.Unread) > 0 || t.Kind == mapping.Legacy):
		return nil, in.faulty[0].failure()
	case len(c.Unread) > 0:
		return nil, fmt.Errorf("%s is composed of %s, which is not among the files; save it with GET /_component_template/%s, and pass that file too",
			t.Name, words.List(c.Unread, 3), c.Unread[0])
	}
	return c, nil
}

func (in *Input) choose(name, index string) (*mapping.Template, error) {
	if name != "" {
		return in.named(name)
	}
	all := in.library.Templates
	if t := only(all); t != nil {
		return t, nil
	}
	if len(all) == 0 {
		return nil, errors.New("found only searches, and no template or mapping")
	}
	applying := slices.DeleteFunc(slices.Clone(all), func(t *mapping.Template) bool {
		return t.Unused || !t.Matches(index) && (t.Kind != mapping.Index || t.Name != index)
	})
	// An index's own body builds on a composable template, which wins over legacy ones.
	precedence := func(a, b *mapping.Template) int {
		kinds := []mapping.Kind{mapping.Index, mapping.Composable, mapping.Legacy}
		return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), b.Priority()-a.Priority())
	}
	if slices.SortStableFunc(applying, precedence); len(applying) == 1 || len(applying) > 1 && precedence(applying[0], applying[1]) != 0 {
		return applying[0], nil
	}
	var names []string
	for _, t := range all {
		if t.Kind != mapping.Component || !slices.ContainsFunc(all, func(other *mapping.Template) bool { return other.Kind != mapping.Component }) {
			names = append(names, t.Name)
		}
	}
	return nil, fmt.Errorf("no single template applies to %s; choose among %s with --template", index, words.List(names, 5))
}

// mappingFlags are the flags with which migrate plan reads a template as lint has read it.
func (in *Input) mappingFlags(t *mapping.Template) []string {
	flags := slices.Clone(in.flags)
	if t.Is(only(in.library.Templates)) {
		return flags
	}
	name := t.Name
	if found, _ := in.named(name); !t.Is(found) { // it has a namesake
		name = t.File
	}
	return append(flags, "--template", name)
}

// readingFlags spells what Read was given.
func readingFlags(paths []string, vars map[string]string) (flags []string) {
	for _, path := range paths {
		flags = append(flags, "--mapping", path)
	}
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		flags = append(flags, "--var", name+"="+vars[name])
	}
	return flags
}
