package migrate

import (
	"cmp"
	"context"
	"sync"
	"time"

	"esctl/internal/migrate/pace"
	"esctl/internal/migrate/verify"
)

// meanwhile repeats round for as long as work takes, so that the target does not fall behind. A round that fails
// ends the work. The end of the work cuts no round short.
func meanwhile(ctx context.Context, round, work func(context.Context) error) error {
	working, stop := context.WithCancel(ctx)
	defer stop()
	done := make(chan error, 1)
	go func() { done <- work(working) }()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(followInterval):
		}
		if err := round(pace.Promptly(ctx)); err != nil {
			stop()
			return cmp.Or(err, <-done)
		}
	}
}

func (f *forward) hasReaders() bool { return readAliasOn(f.m.record(), f.ends.target()) != "" }

func (f *forward) keepUp(ctx context.Context) error {
	_, err := f.Round(ctx, false)
	return err
}

// surveyInStep is Survey, during which readers on the target go on seeing new writes. What the rounds
// change meanwhile shows as differences, like the source's own changes, and is looked at again.
func (f *forward) surveyInStep(ctx context.Context, target verify.Extent) (survey verify.Survey, err error) {
	if !f.hasReaders() {
		defer f.ends.keepDigests(ctx)()
		return f.Survey(ctx, target)
	}
	own := f.m.newEnds() // as rounds reload the replicator's
	if err := own.reload(ctx); err != nil {
		return survey, err
	}
	defer own.keepDigests(ctx)()
	source, err := f.BeginSurvey(ctx)
	if err != nil {
		return survey, err
	}
	err = meanwhile(ctx, f.keepUp, func(ctx context.Context) (err error) {
		survey, err = own.Survey(ctx, source, target, f.Folder.Scratch())
		return err
	})
	f.Source.Unsure, f.Target.Unsure = own.Source.Unsure, own.Target.Unsure
	if err != nil && survey.Diff != nil {
		survey.Close()
	}
	return survey, err
}

// checkInStep likewise runs a check.
func (f *forward) checkInStep(ctx context.Context, check Check) error {
	if !f.hasReaders() {
		return check.BeforeBlock(ctx, f.catchUpAndRefresh)
	}
	var replicator sync.Mutex
	alone := func(step func(context.Context) error) func(context.Context) error {
		return func(ctx context.Context) error {
			replicator.Lock()
			defer replicator.Unlock()
			return step(ctx)
		}
	}
	return meanwhile(ctx, alone(f.keepUp), func(ctx context.Context) error { return check.BeforeBlock(ctx, alone(f.catchUpAndRefresh)) })
}
