package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"esctl/internal/migrate/journal"
	"esctl/internal/parallel"
	"esctl/internal/words"
)

// pollInterval is between two looks at the journal by a process that waits for another.
const pollInterval = 200 * time.Millisecond

// Paused is the result of SetPaused.
type Paused struct {
	Status
	Changed bool `json:"changed"`
}

// FindTarget names the one migration that has name as its target, its alias or a source.
func FindTarget(ctx context.Context, env Env, name string) (journal.Key, error) {
	records, err := journal.List(ctx, env.From.Cluster)
	if err == nil && len(records) == 0 {
		err = env.checkJournalsShow(ctx, "")
	}
	elsewhere := keptElsewhere(records, name)
	records = slices.DeleteFunc(records, func(r journal.Record) bool { return !involves(r, name) || !r.Phase.CanPause() })
	if slices.ContainsFunc(records, func(r journal.Record) bool { return r.Target == name }) {
		records = slices.DeleteFunc(records, func(r journal.Record) bool { return r.Target != name })
	}
	var targets []string
	for _, r := range records {
		targets = append(targets, r.Key().String())
	}
	switch {
	case len(records) == 1:
		return records[0].Key(), nil
	case len(records) > 1:
		return journal.Key{}, fmt.Errorf("%s is being migrated to %s; name one of those, or its plan", name, words.List(targets, 5))
	}
	return journal.Key{}, cmp.Or(err, elsewhere, fmt.Errorf("%s is not a plan file, and no migration that involves it has a cut-over still to come; see esctl migrate list", name))
}

// SetPaused pauses or resumes a migration. It needs no lease. After pausing, it gives the
// process at work the time of a lease to come to a stop.
func SetPaused(ctx context.Context, env Env, target journal.Key, paused bool) (Paused, error) {
	j, err := journal.Open(ctx, env.From.Cluster, target)
	if err != nil {
		return Paused{}, err
	}
	var wanted *journal.Pause
	switch phase := j.Record().Phase; {
	case !j.Exists():
		if err := env.checkJournalsShow(ctx, ""); err != nil {
			return Paused{}, err
		}
		return Paused{}, fmt.Errorf("no migration to %s is under way; see esctl migrate list", target)
	case paused && !phase.CanPause():
		return Paused{}, fmt.Errorf("there is nothing to pause: the migration to %s is in the phase %s, and only run and cutover can be paused", target, phase)
	case paused:
		wanted = &journal.Pause{By: processName(), Since: time.Now().UTC()}
	}
	pause, changed, err := j.Switch().Set(ctx, wanted)
	for deadline := time.Now().Add(env.Lease); err == nil; {
		s, failed := env.overview(ctx, j)
		if s.Paused = pause; failed != nil || !paused || !s.Running || s.Waiting || s.Swapping || time.Now().After(deadline) {
			return Paused{s, changed}, failed
		}
		if err = parallel.Sleep(ctx, pollInterval); err == nil {
			err = j.Reload(ctx)
		}
	}
	return Paused{}, err
}

// readPause returns nil unless the migration is paused, in a phase where that means something.
func readPause(ctx context.Context, j *journal.Journal) (*journal.Pause, error) {
	if !j.Exists() || !j.Record().Phase.CanPause() {
		return nil, nil
	}
	return j.Switch().Read(ctx)
}

// checkNotPaused keeps a cut-over from starting.
func (m *Migration) checkNotPaused(ctx context.Context) error {
	pause, err := readPause(ctx, m.journal)
	if pause != nil {
		return fmt.Errorf("the migration is paused, by %s; first run: esctl migrate resume %s", pause.By, m.Plan.Target.Index)
	}
	return err
}

// heedingPause runs work, which waits while the migration is paused. The holder of the lease says there once it does.
func (m *Migration) heedingPause(ctx context.Context, holder bool, work func(context.Context) error) error {
	h := heeder{Migration: m, pause: m.journal.Switch(), holder: holder}
	if err := h.look(ctx); err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	var looker sync.WaitGroup
	var blind error
	looker.Go(func() {
		for parallel.Sleep(ctx, min(time.Second, m.Lease/4)) == nil {
			// Work that goes on fails by itself if the cluster stays away, but work that waits would wait for ever.
			if err := h.look(ctx); err != nil && h.paused && ctx.Err() == nil {
				blind = err
				stop(err)
			}
		}
	})
	err := m.Pace.AwaitResume(ctx)
	if err == nil {
		err = work(ctx)
	}
	stop(nil)
	looker.Wait()
	m.Pace.SetPaused(false)
	return cmp.Or(blind, err)
}

type heeder struct {
	*Migration
	pause                   journal.Switch
	holder, paused, waiting bool
}

func (h *heeder) look(ctx context.Context) error {
	pause, err := h.pause.Read(ctx)
	if err != nil {
		return err
	}
	paused, still := h.Pace.SetPaused(pause != nil)
	if paused && !h.paused {
		h.Pace.Note("Paused by %s. To carry on: esctl migrate resume %s", pause.By, h.Plan.Target.Index)
	} else if h.paused && !paused {
		h.Pace.Note("Resumed.")
	}
	if h.paused = paused; h.holder && still != h.waiting {
		h.waiting = still
		return h.journal.UpdateLease(ctx, func(lease *journal.Lease) { lease.Waiting = still })
	}
	return nil
}
