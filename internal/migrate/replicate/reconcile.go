package replicate

import (
	"context"
	"iter"
	"slices"

	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/verify"
	"esctl/internal/scan"
	"esctl/internal/stored"
)

// Survey compares the target with all of the source that the replicator has dealt with.
func (r *Replicator) Survey(ctx context.Context, target verify.Extent) (verify.Survey, error) {
	source, err := r.BeginSurvey(ctx)
	if err != nil {
		return verify.Survey{}, err
	}
	return r.Link.Survey(ctx, source, target, r.Folder.Scratch())
}

// BeginSurvey returns all of the source that the replicator has dealt with, for a survey that is about to read it.
func (r *Replicator) BeginSurvey(ctx context.Context) (source verify.Extent, err error) {
	return verify.Extent{Ranges: r.dealtWith()}, r.readTerms(ctx, &r.surveyedTerms)
}

func (r *Replicator) dealtWith() (ranges []scan.Range) {
	r.tracker.each(func(shard stored.Shard, t *track) {
		ranges = append(ranges, scan.Range{Shard: shard, Span: stored.Span{To: t.done}})
	})
	return ranges
}

func (r *Replicator) readTerms(ctx context.Context, terms *map[stored.Shard]int64) (err error) {
	var indices []string
	r.tracker.each(func(shard stored.Shard, _ *track) { indices = append(indices, shard.Index) })
	*terms, err = r.Source.PrimaryTerms(ctx, slices.Compact(indices)...)
	return err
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
	if err := r.readTerms(ctx, &r.surveyedTerms); err != nil {
		return verify.Survey{}, err
	}
	return r.Link.Survey(ctx, source, target, r.Folder.Scratch())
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
