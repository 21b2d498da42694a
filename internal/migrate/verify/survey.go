package verify

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"esctl/internal/migrate/verify/diff"
	"esctl/internal/scan"
)

// Extent is what a survey covers of one side. Its ranges begin at 0.
type Extent struct {
	Ranges []scan.Range
	OnPage func(scan.Page) error // if set, both sides are read in full
}

// Survey is the result of reading both sides. The ids that differ include those that changed while
// they were read. It must be closed.
type Survey struct {
	*diff.Diff
	Docs     int64 // of the source
	Recalled int64 // of the target's documents, those that were not read again
	// Fresh says that every document of both sides was read.
	Fresh bool
}

// Survey digests the documents of both sides, and sorts the digests below workDir. It reads only those that it does not remember.
func (l *Link) Survey(ctx context.Context, source, target Extent, workDir string) (Survey, error) {
	if l.IsReversed() { // a change has an inverse only for some documents
		return l.forward.Survey(ctx, target, source, workDir)
	}
	for _, side := range []*Side{l.Source, l.Target} {
		if err := side.CheckSeen(ctx); err != nil {
			return Survey{}, err
		}
	}
	sourceDocs, targetDocs, err := l.Counts(ctx)
	if err != nil {
		return Survey{}, err
	}
	digests, err := diff.New(workDir, max(sourceDocs, targetDocs))
	if err != nil {
		return Survey{}, err
	}

	survey := Survey{Diff: digests}
	if err := l.fill(ctx, &survey, [2]Extent{source, target}, (sourceDocs+targetDocs)/2); err != nil {
		return Survey{}, errors.Join(err, digests.Close())
	}
	return survey, nil
}

func (l *Link) fill(ctx context.Context, survey *Survey, extents [2]Extent, total int64) error {
	recalled, err := l.recall(ctx, extents, survey.Diff)
	if err != nil {
		return err
	}
	var docs [2]atomic.Int64
	group, reading := errgroup.WithContext(ctx)
	for _, side := range bothSides {
		docs[side].Store(recalled[side])
		group.Go(func() error {
			return l.readUnknown(reading, side, extents[side].Ranges, func(page scan.Page, digests *PageDigests) error {
				if extents[side].OnPage != nil {
					if err := extents[side].OnPage(page); err != nil {
						return err
					}
				}
				docs[side].Add(int64(len(page.Docs)))
				l.Pace.Advance("verifying", (docs[0].Load()+docs[1].Load())/2, total)
				return digests.addTo(survey.Diff)
			})
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	survey.Docs, survey.Recalled = docs[diff.Source].Load(), recalled[diff.Target]
	survey.Fresh = recalled == [2]int64{}
	return l.Digests.Confirm(ctx)
}

var bothSides = []diff.Side{diff.Source, diff.Target}

func (l *Link) side(side diff.Side) *Side {
	if side == diff.Source {
		return l.Source
	}
	return l.Target
}
