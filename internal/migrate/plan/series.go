package plan

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"gopkg.in/yaml.v3"

	"esctl/internal/dated"
	"esctl/internal/input"
)

// Series merges dated indices into one for each period. Each period is a migration of its own, so that
// it has a short block of its own, and only its indices are ever cloned at once. Or it holds the moves of a later
// tenant plan, which are migrations of their own for the same reason.
type Series struct {
	Version int        `yaml:"version" json:"version"`
	Pattern string     `yaml:"pattern" json:"pattern"`
	MergeBy dated.Unit `yaml:"merge_by,omitempty" json:"merge_by,omitzero"`
	Accept  []string   `yaml:"accept,omitempty" json:"accept,omitzero"`
	Periods []*Plan    `yaml:"periods,omitempty" json:"periods,omitzero"`
	Moves   []*Plan    `yaml:"moves,omitempty" json:"moves,omitzero"`
}

// Steps are the migrations, in order.
func (s *Series) Steps() []*Plan { return slices.Concat(s.Periods, s.Moves) }

var seriesComments = map[string]string{
	"version": "An esctl migration plan. Edit it freely before the first `esctl migrate run`.\nAfter that only accept, and a period's replicas, time_field and from may change.",
	"pattern": "What was planned for. Only the indices that are listed below take part.",
	"moves":   "One migration for each new index that tenants move to.",
	"accept":  comments["accept"],
	"periods": "One migration for each new index. Each old name will show the documents whose time_field lies between its `from` and the next.",
}

// SeriesError is the error with which Load hands over a plan that is a series.
type SeriesError struct{ *Series }

func (SeriesError) Error() string {
	return "this plan is a series of migrations, and changes no document or search, so this command does not apply to it"
}

func decodeSeries(decoder *yaml.Decoder) error {
	s := new(Series)
	if err := decoder.Decode(s); err != nil {
		return notAPlan(err)
	}
	return cmp.Or(s.check(), error(SeriesError{s}))
}

// Save writes the series with a comment on each part.
func (s *Series) Save(path string) error {
	return input.Save(path, func(w io.Writer) error { return writeCommented(w, s, seriesComments) })
}

// Accepting has every period accept these differences, and those that the series lists.
func (s *Series) Accepting(names []string) {
	for _, p := range s.Steps() {
		p.Accepting(slices.Concat(s.Accept, names))
	}
}

func (s *Series) check() error {
	if len(s.Moves) > 0 {
		return s.checkMoves()
	}
	if len(s.Periods) == 0 {
		return errors.New("the plan has no periods")
	}
	seen := map[string]bool{}
	for i, p := range s.Periods {
		if p == nil || p.Period == nil {
			return fmt.Errorf("period %d lists no indices", i+1)
		}
		if err := p.check(); err != nil {
			return fmt.Errorf("period %d: %w", i+1, err)
		}
		for _, name := range append(p.Period.Names(), p.Target.Index) {
			if seen[name] {
				return fmt.Errorf("%s is listed twice", name)
			}
			seen[name] = true
		}
	}
	return nil
}

// checkPeriod refuses what cannot go with old names that become aliases.
func (p *Plan) checkPeriod() error {
	switch {
	case p.Period == nil:
		return nil
	case p.Across() || p.Selection != nil || len(p.Targets) > 0 || p.Adopt || p.Backup != "" || p.ReadAlias != "" || len(p.LeaveAliases)+len(p.Queries) > 0 || p.Shape.Reshapes():
		return errors.New("a period takes no target_cluster, selection, targets, adopt, backup, read_alias, leave_aliases, queries or shape: searches by pattern read it together with indices that stay as they are")
	}
	return p.Period.check()
}
