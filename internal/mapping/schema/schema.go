// Package schema knows which names and values each engine accepts in a template. The facts are in
// tables/; where the first version of a feature is not certain, they err towards accepting it.
//
// A table starts with "[name...]". Each line after it is "names | value | engines", or "+other" to
// take in another table. A name may end in *. The value defaults to any (see parseValue), and the
// engines to all; they read like "es8.3+ os<3.0", or "es8.19-9.0" for up to but not including 9.0.
package schema

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
)

//go:embed tables/*.txt
var files embed.FS

// Table is the names that are valid in one place, such as the parameters of a keyword field.
type Table struct {
	exact    map[string][]entry
	prefixes []entry
}

type entry struct {
	name  string
	value value
	on    engine.Set
}

// Described is the engines that the tables are complete for. Later ones may know more names.
func Described() engine.Set {
	return engine.Before(engine.Elasticsearch, 9, 4).Or(engine.Before(engine.OpenSearch, 3, 6))
}

// Named returns a table, or nil if there is none of that name.
func Named(name string) *Table { return tables()[name] }

func (t *Table) entries(name string) []entry {
	if found, ok := t.exact[name]; ok {
		return found
	}
	var found []entry
	for _, e := range t.prefixes {
		if strings.HasPrefix(name, e.name) {
			found = append(found, e)
		}
	}
	return found
}

// On is the engines that know a name.
func (t *Table) On(name string) (on engine.Set) {
	for _, e := range t.entries(name) {
		on = on.Or(e.on)
	}
	return on
}

// Knows reports whether some engine of target knows a name. Unlike On, it sees that a name was gone for some versions.
func (t *Table) Knows(name string, target engine.Set) bool {
	return slices.ContainsFunc(t.entries(name), func(e entry) bool { return e.on.Meets(target) })
}

// Lists reports whether target knows name as such, and not merely as one of a family.
func (t *Table) Lists(name string, target engine.Set) bool {
	return t.exact[name] != nil && t.Knows(name, target)
}

// Expects returns "" if some engine of target takes value under name, and otherwise what it would take.
func (t *Table) Expects(name string, value *jsontree.Node, target engine.Set) (expected string, choices []string) {
	var kinds []string
	for _, e := range t.entries(name) {
		if !e.on.Meets(target) {
			continue
		}
		if e.value.accepts(value) {
			return "", nil
		}
		if choices = append(choices, e.value.choices...); e.value.description != "" && !slices.Contains(kinds, e.value.description) {
			kinds = append(kinds, e.value.description)
		}
	}
	if len(choices) > 0 {
		kinds = append(kinds, "one of "+strings.Join(choices, ", "))
	}
	return strings.Join(kinds, ", or "), choices
}

// Names lists what target knows.
func (t *Table) Names(target engine.Set) []string {
	var names []string
	for name := range t.exact {
		if t.On(name).Meets(target) {
			names = append(names, name)
		}
	}
	return names
}

var tables = sync.OnceValue(func() map[string]*Table {
	all := map[string]*Table{}
	paths, _ := fs.Glob(files, "tables/*") // the pattern is valid, and embedded files can be read
	var table *Table
	for _, path := range paths {
		text, _ := files.ReadFile(path)
		for line := range strings.Lines(string(text)) {
			switch line = strings.TrimSpace(line); {
			case line == "" || line[0] == '#':
			case line[0] == '[':
				table = &Table{exact: map[string][]entry{}}
				for name := range strings.FieldsSeq(strings.Trim(line, "[]")) {
					all[name] = table
				}
			case line[0] == '+':
				table.include(all[line[1:]])
			default:
				table.add(line)
			}
		}
	}
	return all
})

func (t *Table) include(other *Table) {
	for name, entries := range other.exact {
		t.exact[name] = slices.Concat(t.exact[name], entries)
	}
	t.prefixes = append(t.prefixes, other.prefixes...)
}

func (t *Table) add(line string) {
	columns := append(strings.Split(line, "|"), "", "")
	e := entry{value: parseValue(strings.Fields(columns[1])), on: parseEngines(strings.Fields(columns[2]))}
	for name := range strings.FieldsSeq(columns[0]) {
		var family bool
		if e.name, family = strings.CutSuffix(name, "*"); family {
			t.prefixes = append(t.prefixes, e)
		} else {
			t.exact[name] = append(t.exact[name], e)
		}
	}
}

func parseEngines(terms []string) (on engine.Set) {
	if len(terms) == 0 {
		return engine.Supported()
	}
	for _, term := range terms {
		name := map[string]engine.Name{"es": engine.Elasticsearch, "os": engine.OpenSearch}[term[:2]]
		var major, minor, untilMajor, untilMinor int
		if _, err := fmt.Sscanf(term[2:], "%d.%d-%d.%d", &major, &minor, &untilMajor, &untilMinor); err == nil {
			on = on.Or(engine.Since(name, major, minor).And(engine.Before(name, untilMajor, untilMinor)))
		} else if _, err := fmt.Sscanf(term[2:], "<%d.%d", &major, &minor); err == nil {
			on = on.Or(engine.Before(name, major, minor))
		} else if _, err := fmt.Sscanf(term[2:], "%d.%d+", &major, &minor); name != "" && (err == nil || len(term) == 2) {
			on = on.Or(engine.Since(name, major, minor))
		} else {
			panic("schema: bad engines " + term)
		}
	}
	return on
}
