package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"esctl/internal/jsontree"
	"esctl/internal/runbook"
	"esctl/internal/stored"
)

// Period makes a plan one that merges dated indices. Their names become aliases of the target, each of
// which shows the documents from its date to the next one's.
type Period struct {
	TimeField string   `yaml:"time_field,omitempty" json:"time_field,omitzero"` // without one, each name shows all
	Indices   []Member `yaml:"indices" json:"indices"`                          // oldest first
}

// Member is one of a period's indices.
type Member struct {
	Name string    `yaml:"name" json:"name"`
	From time.Time `yaml:"from" json:"from"`
}

// BackupName is that of a member's clone, which serves under the member's name after a rollback.
func BackupName(member string) string { return member + ".backup" }

// Names lists the members.
func (p *Period) Names() (names []string) {
	for _, member := range p.Indices {
		names = append(names, member.Name)
	}
	return names
}

// Holders names the index of each member that still has one, oldest first.
func (p *Period) Holders(aliases stored.Aliases) (indices []string) {
	for _, name := range p.Names() {
		if _, exists := aliases[name]; exists {
			indices = append(indices, name)
		} else if _, serves := aliases[BackupName(name)][name]; serves {
			indices = append(indices, BackupName(name))
		}
	}
	return indices
}

// Backups names the clone for each of the sources that must be deleted to free its name.
func (p *Period) Backups(sources []string) map[string]string {
	backups := map[string]string{}
	for _, name := range p.Names() {
		if slices.Contains(sources, name) {
			backups[name] = BackupName(name)
		}
	}
	return backups
}

func (p *Period) check() error {
	if len(p.Indices) == 0 {
		return errors.New("a period lists no indices")
	}
	for i, member := range p.Indices {
		if err := checkName("index", member.Name); err != nil {
			return err
		}
		if i > 0 && member.From.Before(p.Indices[i-1].From) {
			return fmt.Errorf("%s starts before %s, which is listed ahead of it", member.Name, p.Indices[i-1].Name)
		}
	}
	return nil
}

// part is a source's share of time. The parts of a period leave nothing out: the first has no
// beginning and also takes the documents without a date, and the last has no end.
type part struct {
	index       string
	from, until time.Time // zero for none
}

func (p *Period) parts(sources map[string]stored.Index) (parts []part) {
	for _, member := range p.Indices {
		for _, index := range []string{member.Name, BackupName(member.Name)} {
			if _, found := sources[index]; !found {
				continue
			}
			next := part{index: index}
			if len(parts) > 0 {
				next.from, parts[len(parts)-1].until = member.From, member.From
			}
			parts = append(parts, next)
		}
	}
	return parts
}

func (p part) holds(at time.Time) bool {
	return (p.from.IsZero() || !at.Before(p.from)) && (p.until.IsZero() || at.Before(p.until))
}

// filter selects the parts of some indices. It is nil if that is everything, or nothing can tell.
func (p *Period) filter(parts []part, links []stored.AliasLink) *jsontree.Node {
	var runs []part
	adjoins := false
	for _, next := range parts {
		wanted := slices.ContainsFunc(links, func(link stored.AliasLink) bool { return link.Index == next.index })
		if wanted && adjoins {
			runs[len(runs)-1].until = next.until
		} else if wanted {
			runs = append(runs, next)
		}
		adjoins = wanted
	}
	if p.TimeField == "" || len(links) == len(parts) {
		return nil
	}
	between := func(from, until time.Time) *jsontree.Node {
		const layout = "2006-01-02T15:04:05.000Z"
		bounds := runbook.Object("format", "strict_date_optional_time", "gte", from.UTC().Format(layout))
		if !until.IsZero() {
			bounds.Set("lt", jsontree.NewString(until.UTC().Format(layout)))
		}
		return runbook.Object("range", runbook.Object(p.TimeField, bounds))
	}
	var either []*jsontree.Node
	for _, run := range runs {
		if run.from.IsZero() {
			either = append(either, runbook.Object("bool", runbook.Object("must_not", between(run.until, time.Time{}))))
		} else {
			either = append(either, between(run.from, run.until))
		}
	}
	if len(either) == 1 {
		return either[0]
	}
	return runbook.Object("bool", runbook.Object("should", jsontree.NewArray(either...)))
}

// periodAliases gives the target the sources' names and aliases, each narrowed to the documents that it shows now.
func (p *Plan) periodAliases(sources map[string]stored.Index) (change stored.AliasChange, err error) {
	links, parts := linksByAlias(sources), p.Period.parts(sources)
	for _, name := range slices.Sorted(maps.Keys(links)) {
		change.Remove = append(change.Remove, links[name]...)
	}
	change.DeleteIndices = slices.Sorted(maps.Keys(p.Period.Backups(sortedNames(sources))))
	for _, name := range change.DeleteIndices {
		links[name] = []stored.AliasLink{{Index: name, Name: name}}
	}
	if links[p.Alias] == nil {
		change.Add = append(change.Add, stored.AliasLink{Index: p.Target.Index, Name: p.Alias})
	}
	for _, name := range slices.Sorted(maps.Keys(links)) {
		moved, err := p.moveAlias(links[name])
		if err != nil {
			return change, fmt.Errorf("the alias %s cannot move to %s: %w; make those agree, or remove it", name, p.Target.Index, err)
		}
		if narrowing := p.Period.filter(parts, links[name]); narrowing != nil && moved.Filter != nil {
			moved.Filter = runbook.Object("bool", runbook.Object("filter", jsontree.NewArray(moved.Filter, narrowing)))
		} else {
			moved.Filter = cmp.Or(moved.Filter, narrowing)
		}
		change.Add = append(change.Add, moved)
	}
	return change, nil
}

// Home tells which of the old indices shows a document by its date, so that a rollback leaves it under the same name.
// One whose date esctl cannot read goes to the first, as one without a date does.
func (p *Period) Home(old map[string]stored.Index) func(stored.Doc) string {
	parts := p.parts(old)
	return func(doc stored.Doc) string {
		at := p.dateOf(doc.Source)
		return parts[max(0, slices.IndexFunc(parts, func(part part) bool { return part.holds(at) }))].index
	}
}

func (p *Period) dateOf(source string) time.Time {
	var values []gjson.Result
	var search func(object gjson.Result, prefix string)
	search = func(object gjson.Result, prefix string) {
		for key, value := range object.ForEach {
			if path := prefix + key.Str; path == p.TimeField {
				values = append(values, value.Array()...)
			} else if value.IsObject() {
				search(value, path+".")
			}
		}
	}
	if search(gjson.Parse(source), ""); len(values) == 0 {
		return time.Time{}
	}
	text := values[0].String()
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", time.DateTime, "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return at
		}
	}
	const fewestMillis = 1e11 // 1973, or as seconds the year 5138
	switch number, err := strconv.ParseFloat(text, 64); {
	case err != nil:
		return time.Time{}
	case number < fewestMillis:
		return time.UnixMilli(int64(number * 1000))
	default:
		return time.UnixMilli(int64(number))
	}
}
