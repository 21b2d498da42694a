package mapping

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping/schema"
)

// Sources is what a template builds on.
type Sources struct {
	Layers  []*Template      // in the order that they apply
	Missing []*jsontree.Node // names in composed_of that nothing answers to
	Unread  []string         // those, and the components that exist but were not read
	Guessed []Guess
}

// Guess is a name in composed_of that only resembles the name of a file.
type Guess struct {
	Name      *jsontree.Node
	Component *Template
}

// Components finds the components that a template names, without composing them.
func (l *Library) Components(t *Template, target engine.Set) (s Sources) {
	optional := map[string]bool{}
	for _, name := range t.Body.Get("ignore_missing_component_templates").List() {
		optional[name.Text()] = true
	}
	var habits []string
	guesses := map[string][]Guess{} // by the words in which name and file differ
	for _, node := range t.Body.Get("composed_of").List() {
		name := node.Text()
		component, installed := l.stated(name, t)
		var differing string
		switch {
		case component != nil:
		case optional[name]:
			continue
		case t.Embedded, strings.HasSuffix(name, "@package"), // Fleet installs those
			installed || l.ComponentsUnknown || l.Unreadable[name] || schema.Named("built_in_components").On(name).Meets(target):
			s.Unread = append(s.Unread, name)
			continue
		default:
			if component, differing = l.resembling(name, t); component == nil {
				s.Missing, s.Unread = append(s.Missing, node), append(s.Unread, name)
				continue
			}
		}
		if differing != "" {
			if guesses[differing] = append(guesses[differing], Guess{node, component}); len(guesses[differing]) == 1 {
				habits = append(habits, differing)
			}
		}
		s.Layers = append(slices.DeleteFunc(s.Layers, func(layer *Template) bool { return layer == component }), component)
	}
	for _, habit := range habits {
		if alike := guesses[habit]; len(alike) == 1 { // words that are added to several names are a convention
			s.Guessed = append(s.Guessed, alike[0])
		}
	}
	return s
}

// ComponentNames lists the components.
func (l *Library) ComponentNames() []string { return slices.Collect(maps.Keys(l.components)) }

// Users lists the templates that are composed of a component.
func (l *Library) Users(component *Template) []*Template {
	l.findUsers.Do(func() {
		l.users = map[int32][]*Template{}
		for _, t := range l.Templates {
			// Every engine's built-in names count as absent here, which can only add users.
			for _, layer := range l.Components(t, engine.Set{}).Layers {
				l.users[layer.firstLine] = append(l.users[layer.firstLine], t)
			}
		}
		for _, t := range l.Templates {
			if t.Kind == Component && !t.Named && l.users[t.firstLine] == nil {
				l.unclaimed = append(l.unclaimed, t)
			}
		}
	})
	return l.users[component.firstLine]
}

// Unclaimed lists the components that no template uses, and whose names on the server are not known.
func (l *Library) Unclaimed() []*Template {
	l.Users(&Template{})
	return l.unclaimed
}

func (l *Library) addComponent(t *Template) {
	l.components[t.Name] = append(l.components[t.Name], t)
	l.byFile[t.File] = append(l.byFile[t.File], t)
	if !t.Named {
		parts := fileWords(t)
		l.byWords[strings.Join(parts, "")] = append(l.byWords[strings.Join(parts, "")], t)
		for _, word := range slices.Compact(slices.Sorted(slices.Values(parts))) {
			l.byWord[word] = append(l.byWord[word], t)
		}
	}
}

// stated finds the component that the user's word, or its own name, makes certain.
func (l *Library) stated(name string, user *Template) (component *Template, installed bool) {
	if l.FileOf != nil {
		file, known := l.FileOf(name)
		if component = nearest(l.byFile[file], user); component != nil {
			return component, false
		}
		installed = known && file == ""
	}
	return nearest(l.components[name], user), installed
}

// resembling finds the file that is uploaded under a name: base-template.json as base, or base.json as
// ecs_8.11_base. differing is the words that only one of the two has, apart from those that say nothing.
func (l *Library) resembling(name string, user *Template) (found *Template, differing string) {
	wanted := telling(nameWords(name))
	if found = nearest(l.byWords[strings.Join(wanted, "")], user); found != nil || len(wanted) == 0 {
		return found, ""
	}
	// The last word is the subject, unless it only says which part of a template this is.
	subject := wanted[len(wanted)-1]
	candidates := l.byWord[subject]
	if len(wanted) > 1 && (subject == "mapping" || subject == "setting") {
		candidates = slices.Concat(candidates, l.byWord[wanted[len(wanted)-2]])
	}
	const mostCompared = 1000
	extras := map[*Template][]string{}
	var best []*Template
	for _, candidate := range candidates[:min(len(candidates), mostCompared)] {
		extra, fits := extraWords(wanted, fileWords(candidate))
		if !fits {
			extra, fits = extraWords(fileWords(candidate), wanted)
		}
		if extras[candidate] = extra; fits && (best == nil || len(extra) < len(extras[best[0]])) {
			best = []*Template{candidate}
		} else if fits && len(extra) == len(extras[best[0]]) {
			best = append(best, candidate)
		}
	}
	found = nearest(best, user)
	return found, strings.Join(extras[found], " ")
}

// UploadedAs reports whether a file's name, less words such as "pipeline", is all within another name.
func UploadedAs(file, name string) bool {
	parts := slices.DeleteFunc(telling(nameWords(file)), func(word string) bool { return word == "pipeline" || word == "ingest" })
	_, fits := extraWords(telling(nameWords(name)), parts)
	return fits && len(parts) > 0
}

// fileWords leaves out a version at the end of a file's name, as in http-1.0.0.
func fileWords(t *Template) []string {
	stem := strings.TrimRight(t.Name, "0123456789.")
	if strings.Contains(t.Name[len(stem):], ".") {
		return telling(nameWords(stem))
	}
	return telling(nameWords(t.Name))
}

// nameWords splits at punctuation, and at the humps of camel case.
func nameWords(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsLower(previous) && unicode.IsUpper(r) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// telling drops the words that any component's name could have.
func telling(words []string) (kept []string) {
	for _, word := range words {
		switch word {
		case "component", "components", "template", "templates", "body", "tmpl", "tpl", "ct":
		case "mappings", "settings":
			kept = append(kept, strings.TrimSuffix(word, "s"))
		default:
			kept = append(kept, word)
		}
	}
	return kept
}

// extraWords returns what is left of long once short's words are taken out of it, in order.
func extraWords(long, short []string) (extra []string, fits bool) {
	for _, word := range slices.Backward(long) {
		if len(short) > 0 && short[len(short)-1] == word {
			short = short[:len(short)-1]
		} else {
			extra = append(extra, word)
		}
	}
	return extra, len(short) == 0
}

// nearest picks the candidate that lies closest to user in the tree of files; of equals, the last.
func nearest(candidates []*Template, user *Template) (best *Template) {
	most := -1
	folders := strings.Split(filepath.ToSlash(user.File), "/")
	for _, candidate := range candidates {
		shared := 0
		for folder := range strings.SplitSeq(filepath.ToSlash(candidate.File), "/") {
			if shared == len(folders) || folders[shared] != folder {
				break
			}
			shared++
		}
		if shared >= most {
			best, most = candidate, shared
		}
	}
	return best
}
