package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"esctl/internal/cluster"
	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/swap"
	"esctl/internal/parallel"
)

// Series carries out a plan that merges dated indices, one period after another. A reader by pattern sees
// each period once whichever phase it is in, so the periods need not move together.
type Series struct {
	Env
	Plan *plan.Series
	Path string // of the plan
	// GuardOf, if set, gives the guard of a period's block.
	GuardOf func(*plan.Plan) swap.Guard
}

// Outcomes are what a command has done with each period of a series.
type Outcomes[T any] struct {
	Pattern string       `json:"pattern"`
	Periods []Outcome[T] `json:"periods"`
	OfMoves bool         `json:"-"` // they are a later tenant plan's moves
}

// MarshalJSONTo gives the outcomes of moves their own name.
func (all Outcomes[T]) MarshalJSONTo(encoder *jsontext.Encoder) error {
	named := struct {
		Pattern string       `json:"pattern"`
		Periods []Outcome[T] `json:"periods,omitzero"`
		Moves   []Outcome[T] `json:"moves,omitzero"`
	}{Pattern: all.Pattern, Periods: all.Periods}
	if all.OfMoves {
		named.Periods, named.Moves = nil, all.Periods
	}
	return json.MarshalEncode(encoder, named)
}

// Outcome is what it has done with one.
type Outcome[T any] struct {
	Target  string        `json:"target"`
	Indices int           `json:"indices"`
	Phase   journal.Phase `json:"phase"` // afterwards
	Result  *T            `json:"result,omitzero"`
	Skipped string        `json:"skipped,omitzero"` // why the command does not apply
	Error   string        `json:"error,omitzero"`
}

// Done lists the results.
func (all Outcomes[T]) Done() (results []T) {
	for _, o := range all.Periods {
		if o.Result != nil {
			results = append(results, *o.Result)
		}
	}
	return results
}

// AllSkipped reports whether the command applies to no period.
func (all Outcomes[T]) AllSkipped() bool {
	return !slices.ContainsFunc(all.Periods, func(o Outcome[T]) bool { return o.Skipped == "" })
}

// Err joins the periods' errors.
func (all Outcomes[T]) Err() (err error) {
	for _, o := range all.Periods {
		if o.Error != "" {
			err = errors.Join(err, fmt.Errorf("%s: %s", o.Target, o.Error))
		}
	}
	return err
}

// skip is why a command does not apply to a period.
type skip string

func (s skip) Error() string { return string(s) }

const (
	errAllDeleted skip = "its indices have been deleted"
	errNotCutOver skip = "not cut over"
	errIsCutOver  skip = "cut over"
)

func (s *Series) open(ctx context.Context, p *plan.Plan) (*Migration, error) {
	env := s.Env
	if s.GuardOf != nil {
		env.Guard = s.GuardOf(p)
	}
	return Open(ctx, env, p, folder.Beside(s.Path).Path(p.Target.Index))
}

// each does work for every period. One that fails does not hold up the others, unless they would fail alike.
func each[T any](ctx context.Context, s *Series, work func(*Migration) (T, error)) (all Outcomes[T], halted error) {
	all.Pattern, all.OfMoves = s.Plan.Pattern, s.Plan.Moves != nil
	for _, p := range s.Plan.Steps() {
		m, err := s.open(ctx, p)
		if err != nil {
			return all, errors.Join(all.Err(), fmt.Errorf("%s: %w", p.Target.Index, orInterrupted(ctx, err)))
		}
		result, err := work(m)
		o := Outcome[T]{Target: p.Target.Index, Indices: strings.Count(p.Source, ",") + 1, Phase: m.record().Phase}
		if p.Period != nil {
			o.Indices = len(p.Period.Indices)
		}
		if reason, skipped := errors.AsType[skip](err); skipped {
			o.Skipped = string(reason)
		} else if err != nil {
			o.Error = err.Error()
		} else {
			o.Result = &result
		}
		if all.Periods = append(all.Periods, o); err != nil && (ctx.Err() != nil || haltsSeries(err)) {
			return all, all.Err()
		}
	}
	_ = os.Remove(folder.Beside(s.Path).Dir) // if the last period's folder has gone
	return all, nil
}

func haltsSeries(err error) bool {
	_, busy := errors.AsType[journal.BusyError](err)
	return busy || errors.Is(err, journal.ErrTakenOver) || cluster.IsTransient(err) || cluster.IsForbidden(err)
}

// outlastingRetention does work again if one of the period's indices was deleted under it. If none is left, it gives the period up.
func outlastingRetention[T any](ctx context.Context, m *Migration, work func() (T, error)) (result T, err error) {
	var before map[string]string
	for {
		if m.Plan.Period == nil || m.record().Phase.HasCutOver() && before == nil {
			return work()
		}
		indices, failed := m.From.Cluster.RawIndices(ctx, m.Plan.Source)
		now := map[string]string{}
		for name, index := range indices {
			now[name] = index.UUID()
		}
		switch {
		case cluster.IsNotFound(failed) && ctx.Err() == nil && parallel.Sleep(ctx, pollInterval) == nil: // deleted between its two requests
			continue
		case failed != nil || before != nil && maps.Equal(before, now):
			return result, cmp.Or(err, failed)
		}
		if failed := m.load(ctx); failed != nil || before != nil && m.record().Phase.HasCutOver() {
			return result, cmp.Or(err, failed)
		}
		if record := m.record(); len(now) == 0 && !record.Phase.HasCutOver() && record.Swap == nil {
			_, err := m.Abort(ctx)
			return result, cmp.Or(err, m.load(ctx), error(errAllDeleted))
		}
		if result, err = work(); err == nil {
			return result, nil
		}
		before = now
	}
}

// checkPeriodIsLeft skips a period whose indices have all been deleted.
func (m *Migration) checkPeriodIsLeft(ctx context.Context) error {
	if m.Plan.Period == nil {
		return nil
	}
	left, err := holders(ctx, m.From.Cluster, m.Plan)
	if err == nil && len(left) == 0 {
		return errAllDeleted
	}
	return err
}

// Begun reports whether any period has been run, and not aborted or cleaned up.
func (s *Series) Begun(ctx context.Context) (bool, error) {
	all, err := each(ctx, s, func(m *Migration) (bool, error) { return m.Begun(), nil })
	return slices.Contains(all.Done(), true), err
}

// Run copies every period.
func (s *Series) Run(ctx context.Context) (Outcomes[Copy], error) {
	var previous *Migration
	return each(ctx, s, func(m *Migration) (Copy, error) {
		// A period that has not begun has no journal to hold a pause, so it heeds that of the one before.
		for previous != nil && !m.Begun() {
			if pause, err := readPause(ctx, previous.journal); err != nil {
				return Copy{}, err
			} else if pause == nil {
				break
			}
			if err := parallel.Sleep(ctx, pollInterval); err != nil {
				return Copy{}, orInterrupted(ctx, err)
			}
		}
		previous = m
		return outlastingRetention(ctx, m, func() (Copy, error) { return m.Run(ctx, false) })
	})
}

// Status reads where every period stands.
func (s *Series) Status(ctx context.Context) (Outcomes[Status], error) {
	return each(ctx, s, func(m *Migration) (Status, error) {
		if m.record().Phase == journal.Planned {
			if err := m.checkPeriodIsLeft(ctx); err != nil {
				return Status{}, err
			}
		}
		return m.Status(ctx)
	})
}

// Verify compares every period that still has two sides.
func (s *Series) Verify(ctx context.Context) (Outcomes[*Verification], error) {
	return each(ctx, s, func(m *Migration) (*Verification, error) {
		if m.record().Phase == journal.CleanedUp {
			return nil, skip("cleaned up")
		}
		return m.Verify(ctx)
	})
}

// PreviewCutover says what Cutover would move.
func (s *Series) PreviewCutover(ctx context.Context) (Outcomes[Swap], error) {
	return each(ctx, s, func(m *Migration) (Swap, error) {
		if !m.record().Phase.HasCutOver() {
			if err := m.checkPeriodIsLeft(ctx); err != nil {
				return Swap{}, err
			}
		}
		return m.PreviewCutover(ctx)
	})
}

// Cutover cuts every period over, each under a block of its own.
func (s *Series) Cutover(ctx context.Context, options func(*plan.Plan) CutoverOptions) (Outcomes[Swap], error) {
	return each(ctx, s, func(m *Migration) (Swap, error) {
		return outlastingRetention(ctx, m, func() (Swap, error) { return m.Cutover(ctx, options(m.Plan)) })
	})
}

// Rollback rolls back every period that has been cut over.
func (s *Series) Rollback(ctx context.Context, options func(*plan.Plan) RollbackOptions) (Outcomes[Swap], error) {
	return each(ctx, s, func(m *Migration) (Swap, error) {
		if record := m.record(); !record.Phase.HasCutOver() && record.Phase != journal.RolledBack && record.Swap == nil {
			return Swap{}, errNotCutOver
		}
		return m.Rollback(ctx, options(m.Plan))
	})
}

// Cleanup cleans up after every period that has been cut over. A preview changes nothing.
func (s *Series) Cleanup(ctx context.Context, preview bool) (Outcomes[Removed], error) {
	return each(ctx, s, func(m *Migration) (Removed, error) {
		switch {
		case !m.record().Phase.HasCutOver():
			return Removed{}, errNotCutOver
		case preview:
			return m.PreviewCleanup(ctx)
		}
		result, err := m.Cleanup(ctx)
		return result, cmp.Or(err, m.load(ctx))
	})
}

// Abort gives up every period whose target is not serving. A preview changes nothing.
func (s *Series) Abort(ctx context.Context, preview bool) (Outcomes[Removed], error) {
	return each(ctx, s, func(m *Migration) (Removed, error) {
		result, err := m.PreviewAbort(ctx)
		switch {
		case err != nil && m.record().Phase.HasCutOver() && m.checkNotStranded(ctx) == nil:
			return result, errIsCutOver
		case err != nil || preview:
			return result, err
		}
		result, err = m.Abort(ctx)
		return result, cmp.Or(err, m.load(ctx))
	})
}

// SetPaused pauses or resumes every period that is under way.
func (s *Series) SetPaused(ctx context.Context, paused bool) (Outcomes[Paused], error) {
	return each(ctx, s, func(m *Migration) (Paused, error) {
		if !m.Begun() || !m.record().Phase.CanPause() {
			return Paused{}, skip("not under way")
		}
		return SetPaused(ctx, s.Env, KeyOf(m.Plan), paused)
	})
}
