package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/migrate/access"
	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/pool"
	"esctl/internal/migrate/swap"
	"esctl/internal/migrate/verify"
	"esctl/internal/parallel"
	"esctl/internal/words"
)

// queueTime is how long a cut-over waits for writes that found the alias before the swap.
const queueTime = 500 * time.Millisecond

// Stragglers are the writes for a tenant that reached its pool after the swap. The report lists the first few.
type Stragglers struct {
	pool.Report
	File string `json:"file,omitzero"` // that lists all
}

// Error lets a rollback or a clean-up end with those that are open.
func (s *Stragglers) Error() string {
	message := "the pool has taken writes for the tenant since the cut-over that esctl cannot carry over"
	for _, d := range s.Open {
		message += fmt.Sprintf("\n  %q: %s", d.ID, d.Reason)
	}
	if s.Unnamed > 0 {
		message += fmt.Sprintf("\n  up to %s may have been deleted from the pool, and esctl cannot tell which", words.Count(s.Unnamed, "document"))
	}
	if s.Cleaning {
		message += "; if the clean-up was killed or lost an answer, they are probably its own deletes"
	}
	return message + "\nStop any writer that names the pool, and resolve these with esctl migrate sweep"
}

func (s *Stragglers) unlessSettled() error {
	if s.Settled() {
		return nil
	}
	return s
}

func firstOf(report pool.Report) *Stragglers {
	report.Open, report.Suspects = report.Open[:min(len(report.Open), shownDocs)], report.Suspects[:min(len(report.Suspects), shownDocs)]
	return &Stragglers{Report: report}
}

// sweep is for the holder of the lease.
func (m *Migration) sweep(ctx context.Context, p *pool.Pool, choice pool.Choice) (*Stragglers, error) {
	report, err := p.Sweep(ctx, choice)
	if err != nil {
		return nil, err
	}
	result, all := firstOf(report), report.Open
	for _, id := range report.Suspects {
		all = append(all, verify.Difference{ID: id, Reason: "it may have been deleted from the pool"})
	}
	if len(all) == 0 {
		return result, m.folder.Delete(folder.StragglersFile)
	}
	result.File = m.folder.Path(folder.StragglersFile)
	return result, folder.Save(m.folder, folder.StragglersFile, all...)
}

// sweepClean refuses to go on while a straggler is open.
func (m *Migration) sweepClean(ctx context.Context, p *pool.Pool) error {
	swept, err := m.sweep(ctx, p, pool.Choice{})
	if err != nil {
		return err
	}
	if swept.Carried > 0 {
		m.Pace.Note("Carried over %s that reached the pool after the swap.", words.Count(swept.Carried, "write"))
	}
	return swept.unlessSettled()
}

// hasRemains reports whether a pool still holds the old copies of documents that the target serves.
func (m *Migration) hasRemains() bool { return m.record().Remains != nil }

// hasBothSides is hasRemains, unless a clean-up has begun or a later migration has deleted either side.
func (m *Migration) hasBothSides(ctx context.Context) (bool, error) {
	if !m.hasRemains() || m.record().Phase != journal.CutOver {
		return false, nil
	}
	names := append(m.oldIndices(), m.Plan.Target.Index)
	existing, err := m.From.Cluster.Aliases(ctx, names...)
	return !slices.ContainsFunc(names, func(name string) bool { _, exists := existing[name]; return !exists }), err
}

// readPool is openPool, and reads the ends first.
func (m *Migration) readPool(ctx context.Context, g *swap.Grant) (*pool.Pool, error) {
	e := m.newEnds()
	if err := cmp.Or(m.checkPlan(), e.reload(ctx)); err != nil {
		return nil, err
	}
	return m.openPool(ctx, g, e)
}

var errNothingToSweep = errors.New("there is nothing to sweep: sweep applies only after a tenant's cut-over from its pool, and until the clean-up has ended")

// Sweep gives the target the writes for its tenant that have reached the pool since the swap, and lists those that it cannot.
func (m *Migration) Sweep(ctx context.Context, choice pool.Choice) (result *Stragglers, err error) {
	if !m.hasRemains() {
		return nil, errNothingToSweep
	}
	if err := m.permit(ctx, access.Rollback); err != nil {
		return nil, err
	}
	err = m.hold(ctx, "sweep", func(ctx context.Context, g *swap.Grant) error {
		if !m.hasRemains() {
			return errNothingToSweep
		}
		p, err := m.readPool(ctx, g)
		if err == nil {
			result, err = m.sweep(ctx, p, choice)
		}
		return err
	})
	return result, err
}

// hasLeftPool reports whether this cut-over has moved the alias, and let the pool's writers back in.
func (c *cutover) hasLeftPool() bool {
	return c.swap != nil && c.swap.Landed() && c.hasRemains() && !c.record().Unsettled()
}

// sweepQueued follows the swap, before any hook can free the pool. So only here are deletes carried unasked.
func (c *cutover) sweepQueued(ctx context.Context) *Stragglers {
	if parallel.Sleep(ctx, queueTime-time.Since(c.swap.BlockedAt.Add(c.blocked))) != nil {
		return nil //nolint:nilerr // the next step meets the interrupt too
	}
	swept, err := c.Sweep(ctx, pool.Choice{Deletes: true})
	if err != nil { // the hook must run all the same, and sweepLast says what is wrong
		_ = c.journal.Reload(ctx) // as another esctl may have moved the migration on
	}
	return swept
}

// sweepLast ends a cut-over from a pool, unless the earlier sweep was its last step.
func (m *Migration) sweepLast(ctx context.Context, earlier *Stragglers, hooks Hooks) (*Stragglers, error) {
	if earlier != nil && hooks.AfterSwap == nil {
		return earlier, nil
	}
	if both, err := m.hasBothSides(ctx); err != nil || !both {
		return nil, err
	}
	swept, err := m.Sweep(ctx, pool.Choice{})
	if err != nil {
		return nil, fmt.Errorf("the aliases have moved, and stay so, but late writes to the pool have not been looked for; run esctl migrate sweep: %w", err)
	}
	if earlier != nil {
		swept.Carried += earlier.Carried
	}
	return swept, nil
}

// lookForStragglers gives nil if there is nothing to tell. It changes nothing.
func (m *Migration) lookForStragglers(ctx context.Context) (*Stragglers, error) {
	if both, err := m.hasBothSides(ctx); err != nil || !both || summarize(m.record()).Running {
		return nil, err
	}
	p, err := m.readPool(ctx, nil)
	var report pool.Report
	if err == nil {
		report, err = p.Look(ctx)
	}
	if cluster.IsForbidden(err) {
		m.Pace.Note("This user may not refresh or search both sides, so late writes to the pool were not looked for.")
		return nil, nil
	} else if err != nil || report.Settled() {
		return nil, err
	}
	return firstOf(report), nil
}

// Sweep sweeps for every move that has left a pool.
func (s *Series) Sweep(ctx context.Context, choice pool.Choice) (Outcomes[*Stragglers], error) {
	return each(ctx, s, func(m *Migration) (*Stragglers, error) {
		if !m.hasRemains() {
			return nil, skip("no pool has its old copies")
		}
		return m.Sweep(ctx, choice)
	})
}
