// Package lint reads templates from files or a capture, composes them and runs the rules on them.
package lint

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"esctl/analyzers"
	"esctl/internal/engine"
	"esctl/internal/input"
	"esctl/internal/jsontree"
	"esctl/internal/lint/terraform"
	"esctl/internal/mapping"
	"esctl/internal/mapping/validate"
)

// Options say what templates are judged against.
type Options struct {
	Target  engine.Set
	Preset  analyzers.Preset
	Against *Input // the earlier versions, or nil
	All     bool   // advise on a cluster's own managed templates too
}

// Report is the outcome of a run.
type Report struct {
	Engine    string              `json:"engine"`
	Templates []Summary           `json:"templates"`
	Searches  int                 `json:"searches"`
	Skipped   []string            `json:"skipped"` // files that hold no template
	Findings  []analyzers.Finding `json:"findings"`
	Ignored   int                 `json:"ignored"`   // findings that .esctl.yaml dropped
	Baselined int                 `json:"baselined"` // findings that the baseline holds

	files map[string]*file
	shown *shownFile
}

// shownFile is the file whose lines were last asked for.
type shownFile struct {
	name  string
	lines [][]byte
}

// Summary is one template.
type Summary struct {
	Name       string       `json:"name"`
	Kind       mapping.Kind `json:"kind"`
	File       string       `json:"file"`
	Line       int          `json:"line"`
	Fields     int          `json:"fields"` // with its components, as the engine counts them
	FieldLimit int          `json:"field_limit"`
	// Partial says that it builds on something that was not read, so it has more fields than these.
	Partial bool `json:"partial,omitzero"`
}

// SourceLine is the line that a finding points to.
func (r Report) SourceLine(finding analyzers.Finding) string {
	f := r.files[finding.File]
	if f == nil {
		return ""
	}
	if r.shown.name != finding.File {
		*r.shown = shownFile{finding.File, f.writtenLines()}
	}
	if finding.Line < 1 || finding.Line > len(r.shown.lines) {
		return ""
	}
	return string(bytes.TrimRight(r.shown.lines[finding.Line-1], "\r"))
}

// Run checks everything that was read. Each template is composed only for as long as it is checked.
func Run(ctx context.Context, in *Input, options Options) (Report, error) {
	previous, err := pair(in, options.Against)
	if err != nil {
		return Report{}, err
	}
	library, templates := in.library, in.library.Templates
	report := Report{
		Engine: options.Target.String(), Templates: make([]Summary, len(templates)), Searches: len(in.searches),
		Skipped: append([]string{}, in.skipped...), files: in.files, shown: new(shownFile),
	}
	rules, rivals, neediest := analyzers.TemplateRules(), library.Rivals(), in.neediestUser(options.Target)
	findings := make([][]analyzers.Finding, len(templates))
	err = inParallel(ctx, len(templates), func(i int) {
		t := templates[i]
		c, users := library.Compose(t, options.Target), library.Users(t)
		subject := analyzers.Template{
			Composed: c, Problems: validate.Check(c), Rival: rivals[t], MostFields: neediest,
			// A component is judged where it is used, as a later layer may override it.
			RefusalsOnly: len(users) > 0 || in.managed && t.Managed() && !options.All,
		}
		for _, merge := range library.Merges(t, options.Target) {
			subject.Problems = append(subject.Problems, validate.Check(merge)...)
		}
		if old := previous[t]; old != nil && !slices.ContainsFunc(users, func(user *mapping.Template) bool { return previous[user] != nil }) {
			subject.Previous = options.Against.library.Compose(old, options.Target)
			subject.MappingFlags = func() []string { return in.mappingFlags(t) }
		}
		findings[i] = analyzers.Apply(rules, subject, options.Preset)
		at := in.locate(t.Body.Pos)
		report.Templates[i] = Summary{t.Name, t.Kind, at.File, at.Line, c.Cost.Fields, c.FieldLimit(), c.Partial}
	})
	report.Findings = slices.Concat(in.unreadable(), in.place(slices.Concat(findings...)), in.advise(options))
	slices.SortStableFunc(report.Findings, func(a, b analyzers.Finding) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), strings.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column,
			strings.Compare(a.Rule, b.Rule), strings.Compare(a.Subject, b.Subject))
	})
	return report, err
}

// neediestUser makes analyzers.Template.MostFields, which works out each answer once.
func (in *Input) neediestUser(target engine.Set) func(*mapping.Template) (int, bool) {
	var answers sync.Map
	return func(component *mapping.Template) (int, bool) {
		answer, _ := answers.LoadOrStore(component, sync.OnceValues(func() (most int, known bool) {
			for _, user := range in.library.Users(component) {
				c := in.library.Compose(user, target)
				if most, known = max(most, c.Cost.Fields), true; c.Partial {
					return most, false
				}
			}
			return most, known
		}))
		return answer.(func() (int, bool))()
	}
}

// locate turns a position in the library into a place in a file. Its subject is the template's name.
func (in *Input) locate(pos jsontree.Position) analyzers.Place {
	t, name, pos := in.library.Place(pos)
	if t == nil {
		return analyzers.Place{}
	}
	pos = in.files[name].original(pos)
	return analyzers.Place{Subject: t.Name, File: name, Line: int(pos.Line), Column: int(pos.Column)}
}

// inFile is locate for a finding's place. What lies in a file that Terraform reads is known by that
// file's name, as it is when the file is linted by itself.
func (in *Input) inFile(place analyzers.Place) analyzers.Place {
	at := in.locate(jsontree.Position{Line: int32(place.Line), Column: int32(place.Column)})
	if in.files[at.File].included && !terraform.IsFile(at.File) {
		place.Subject = nameOf(at.File) + strings.TrimPrefix(place.Subject, at.Subject)
	}
	at.Subject = place.Subject
	return at
}

// place gives findings their files. What is wrong in a component is found again in each template
// that uses it, and what is wrong in a resource in each of its instances; it is kept once.
func (in *Input) place(findings []analyzers.Finding) []analyzers.Finding {
	type key struct {
		rule, path, file, detail string
		line, column             int
	}
	slices.SortStableFunc(findings, func(a, b analyzers.Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	seen := map[key]bool{}
	var placed []analyzers.Finding
	for _, finding := range findings {
		at := in.inFile(finding.Place())
		_, path, _ := strings.Cut(at.Subject, "/")
		id := key{rule: finding.Rule, path: path, file: at.File, line: at.Line, column: at.Column}
		if finding.Rule == analyzers.NeedsReindex { // parameters that were removed have no place of their own
			id.detail = finding.Message
		}
		if !seen[id] {
			seen[id] = true
			finding.Subject, finding.File, finding.Line, finding.Column = at.Subject, at.File, at.Line, at.Column
			for i, related := range finding.Related {
				finding.Related[i] = in.inFile(related)
			}
			placed = append(placed, finding)
		}
	}
	return placed
}

func (in *Input) unreadable() (findings []analyzers.Finding) {
	for _, f := range in.faulty {
		for _, fault := range f.faults {
			pos := f.original(fault.pos)
			finding := analyzers.Finding{
				Rule: analyzers.UnreadableTemplate, Severity: analyzers.Error, Subject: nameOf(f.path),
				Message: cmp.Or(fault.resource, "The file") + " was not checked: " + fault.reason + ".", Fix: fault.fix,
				File: input.Name(f.path), Line: int(pos.Line), Column: int(pos.Column),
			}
			if fault.resource != "" {
				finding.Cause = filepath.Dir(f.path) + " " + fault.reason
			}
			findings = append(findings, finding)
		}
	}
	return findings
}

// pair finds each template's earlier version: the one of its name or, of two single templates, the other.
func pair(in, against *Input) (map[*mapping.Template]*mapping.Template, error) {
	if against == nil {
		return nil, nil
	}
	if len(against.faulty) > 0 {
		return nil, against.faulty[0].failure()
	}
	byName := map[string][]*mapping.Template{}
	for _, old := range against.library.Templates {
		byName[old.Name] = append(byName[old.Name], old)
	}
	pairs := map[*mapping.Template]*mapping.Template{}
	for _, t := range in.library.Templates {
		for _, old := range byName[t.Name] {
			if alike(t, old) && (pairs[t] == nil || sharedEnding(old.File, t.File) > sharedEnding(pairs[t].File, t.File)) {
				pairs[t] = old
			}
		}
	}
	if t, old := only(in.library.Templates), only(against.library.Templates); t != nil && old != nil && alike(t, old) {
		pairs[t] = old
	}
	if len(pairs) == 0 {
		return nil, errors.New("no template in --against has the name of one that is linted, so there is nothing to compare")
	}
	return pairs, nil
}

func alike(a, b *mapping.Template) bool {
	return (a.Kind == mapping.Component) == (b.Kind == mapping.Component)
}

// only returns the one template that is not merely a component of it, or nil.
func only(templates []*mapping.Template) *mapping.Template {
	if len(templates) > 1 {
		templates = slices.DeleteFunc(slices.Clone(templates), func(t *mapping.Template) bool { return t.Kind == mapping.Component })
	}
	if len(templates) != 1 {
		return nil
	}
	return templates[0]
}

func sharedEnding(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[len(a)-1-length] == b[len(b)-1-length] {
		length++
	}
	return length
}
