package replicate

import (
	"context"
	"iter"

	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/verify"
	"esctl/internal/scan"
	"esctl/internal/stored"
)

// Survey compares the target with all of the source that the replicator has dealt with.
func (r *Replicator) Survey(ctx context.Context, target verify.Extent) (verify.Survey, error) {
	return r.survey(ctx, r.BeginSurvey(), target)
}

// BeginSurvey returns all of the source that the replicator has dealt with, for a survey that is about to read it.
func (r *Replicator) BeginSurvey() (source verify.Extent) {
	r.tracker.each(func(shard stored.Shard, t *track) {
		t.surveyed, t.surveyedTerm = true, t.term
		source.Ranges = append(source.Ranges, scan.Range{Shard: shard, Span: stored.Span{To: t.done}})
	})
	return source
}

func (r *Replicator) survey(ctx context.Context, source, target verify.Extent) (verify.Survey, error) {
	r.tracker.each(func(_ stored.Shard, t *track) { t.surveyed, t.surveyedTerm = true, t.term })
	return r.Link.Survey(ctx, source, target, r.Folder.Scratch())
}

// Rebuild is the first half of reconciling: it surveys both sides, and fills a stale replicator's empty
// ledgers as it reads. It reads the source up to the positions, or with none all of it, so that what
// was never copied is left to the faster rounds. Mend is the other half.
func (r *Replicator) Rebuild(ctx context.Context, positions journal.Sources, target verify.Extent) (verify.Survey, error) {
	if _, err := r.begin(ctx, false); err != nil {
		return verify.Survey{}, err
	}
	source := verify.Extent{Ranges: r.tracker.remaining(), OnPage: func(page scan.Page) error {
		defer r.tracker.finish(page.Range)
		return r.tracker.record(page)
	}}
	for i, whole := range source.Ranges {
		if positions != nil {
			source.Ranges[i].To = min(whole.To, positions.At(whole.Shard).Copied)
		}
	}
	return r.survey(ctx, source, target)
}

// Mend makes the target hold what the source holds for ids, a batch and a round at a time, and returns
// how many they were.
func (r *Replicator) Mend(ctx context.Context, batches iter.Seq2[[]string, error]) (count int, err error) {
	for ids, err := range batches {
		if r.Doubt(ids...); err == nil {
			_, err = r.Round(ctx, false)
		}
		if count += len(ids); err != nil {
			return count, err
		}
	}
	return count, nil
}

// Rehearse finds the rejections that mending ids would, as far as that can be known without writing.
func (r *Replicator) Rehearse(ctx context.Context, batches iter.Seq2[[]string, error]) error {
	for ids, err := range batches {
		if err != nil {
			return err
		}
		err := r.LookUp(ctx, ids, func(pairs []verify.Pair) error {
			for _, p := range pairs {
				_, rejections := r.prescribe(p, r.Judge(p))
				delete(r.rejections, p.ID)
				r.reject(rejections...)
			}
			return r.checkRejections()
		})
		if err != nil {
			return err
		}
	}
	return nil
}
