package mapping

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"sort"
	"strings"
	"sync"

	"esctl/internal/jsontree"
	"esctl/internal/words"
)

const (
	maxNameBytes = 255    // of an index
	maxPatterns  = 20_000 // in a library; those that start with a star must all be compared
)

// Library is a set of templates that can refer to each other.
//
// It renumbers their lines so that no two templates share one. A position in a composed mapping
// therefore still tells which template it came from; Locate turns it back.
type Library struct {
	Templates []*Template
	// Pipelines holds the ingest pipelines that are known to exist.
	Pipelines map[string]bool
	// PipelinesUnnamed says that some of them are known only by the names of their files.
	PipelinesUnnamed bool
	// Unreadable holds the names of files that may have been components.
	Unreadable map[string]bool
	// FileOf gives the file that the user says a component is in, or "" for one that is installed
	// from elsewhere. It may be nil.
	FileOf func(component string) (file string, known bool)
	// ComponentsUnknown says that the components could not be listed at all.
	ComponentsUnknown bool
	// Complete says that these are all of a cluster's pipelines, and not only those in some files.
	Complete bool
	// Installed says that the templates are those of one cluster.
	Installed bool

	components, byFile map[string][]*Template
	byWords, byWord    map[string][]*Template // components that are named after their files

	findUsers sync.Once
	users     map[int32][]*Template // by a component's first line
	unclaimed []*Template

	claims    map[string][]claim // by the text before the first star
	patterned []*Template
	namesakes map[string]int // how many index templates have each name
	patterns  int
	nextLine  int32
}

// claim is one pattern of a template.
type claim struct {
	template *Template
	pattern  *jsontree.Node
}

func (c claim) head() string {
	head, _, _ := strings.Cut(c.pattern.Text(), "*")
	return head
}

// NewLibrary returns an empty library.
func NewLibrary() *Library {
	return &Library{
		Pipelines: map[string]bool{}, Unreadable: map[string]bool{},
		components: map[string][]*Template{}, byFile: map[string][]*Template{}, byWords: map[string][]*Template{}, byWord: map[string][]*Template{},
		claims: map[string][]claim{}, namesakes: map[string]int{}, nextLine: 1,
	}
}

// Add takes in a template whose positions are those in its file.
func (l *Library) Add(t *Template) error {
	first, last := t.lines()
	if last-first >= math.MaxInt32-l.nextLine {
		return errors.New("the templates have too many lines in all")
	}
	if l.patterns += len(t.Patterns()); l.patterns > maxPatterns {
		return fmt.Errorf("the templates have more than the limit of %s index patterns", words.Number(maxPatterns))
	}
	t.firstLine, t.shift = l.nextLine, l.nextLine-first
	t.Body.EachPosition(func(pos *jsontree.Position) { pos.Line += t.shift })
	l.nextLine += last - first + 1
	l.Templates = append(l.Templates, t)
	switch {
	case t.Kind == Component:
		l.addComponent(t)
	case (t.Kind == Composable || t.Kind == Legacy) && !t.Unused:
		l.patterned = append(l.patterned, t)
		l.namesakes[t.Name]++
		for _, pattern := range t.Patterns() {
			own := claim{t, pattern}
			l.claims[own.head()] = append(l.claims[own.head()], own)
		}
	}
	return nil
}

// claimsOn yields the patterns whose text before the first star starts name. No other can match it.
func (l *Library) claimsOn(name string) func(yield func(claim) bool) {
	return func(yield func(claim) bool) {
		for end := range min(len(name), maxNameBytes) + 1 {
			for _, c := range l.claims[name[:end]] {
				if !yield(c) {
					return
				}
			}
		}
	}
}

// Together reports whether two index templates surely go to one cluster. Those in different folders
// may not: a repository often keeps a copy for each engine or environment, and projects side by side.
func (l *Library) Together(a, b *Template) bool {
	if l.Installed || filepath.Dir(a.File) == filepath.Dir(b.File) {
		return true
	}
	between, err := filepath.Rel(filepath.Dir(a.File), filepath.Dir(b.File))
	if err != nil || strings.Count(filepath.ToSlash(between), "/") > 1 { // farther apart than siblings
		return false
	}
	return l.namesakes[a.Name] < 2 && l.namesakes[b.Name] < 2 && jsontree.NewArray(a.Patterns()...).String() != jsontree.NewArray(b.Patterns()...).String()
}

// Locate returns the template that pos lies in, and the position in its file. A node that was built
// in code lies in none.
func (l *Library) Locate(pos jsontree.Position) (*Template, jsontree.Position) {
	t, _, pos := l.Place(pos)
	return t, pos
}

// Place is Locate, and also names the file: the template's own, or one that it includes.
func (l *Library) Place(pos jsontree.Position) (t *Template, file string, inFile jsontree.Position) {
	after := sort.Search(len(l.Templates), func(i int) bool { return l.Templates[i].firstLine > pos.Line })
	if after == 0 {
		return nil, "", pos
	}
	t = l.Templates[after-1]
	pos.Line -= t.shift
	file, inFile = t.Includes.Place(t.File, pos)
	return t, file, inFile
}

// Origin is the template that pos lies in, or nil.
func (l *Library) Origin(pos jsontree.Position) *Template {
	t, _ := l.Locate(pos)
	return t
}
