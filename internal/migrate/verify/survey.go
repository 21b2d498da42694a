package verify

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"esctl/internal/migrate/verify/diff"
	"esctl/internal/scan"
	"esctl/internal/stored"
)

// Extent is what a survey reads of one side.
type Extent struct {
	Ranges []scan.Range
	OnPage func(scan.Page) error // optional
}

// Survey is the result of reading both sides. The ids that differ include those that changed while
// they were read. It must be closed.
type Survey struct {
	*diff.Diff
	Docs int64 // read from the source
}

// Survey reads the documents of both sides, and keeps their digests below workDir.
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

	var read [2]atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	survey := func(side *Side, extent Extent, count *atomic.Int64, add func([]stored.Doc) error) error {
		return side.Read(ctx, extent.Ranges, true, func(page scan.Page) error {
			if extent.OnPage != nil {
				if err := extent.OnPage(page); err != nil {
					return err
				}
			}
			count.Add(int64(len(page.Docs)))
			l.Pace.Advance("verifying", (read[0].Load()+read[1].Load())/2, (sourceDocs+targetDocs)/2)
			return errors.Join(add(page.Docs), l.Pace.Admit(ctx, (len(page.Docs)+1)/2)) // each document is read twice
		})
	}
	group.Go(func() error {
		return survey(l.Source, source, &read[diff.Source], func(docs []stored.Doc) error { return l.addWanted(digests, docs) })
	})
	group.Go(func() error {
		return survey(l.Target, target, &read[diff.Target], func(docs []stored.Doc) error { return addHeld(digests, docs) })
	})
	if err := group.Wait(); err != nil {
		return Survey{}, errors.Join(err, digests.Close())
	}
	return Survey{digests, read[diff.Source].Load()}, nil
}

// addWanted gives a document that cannot be changed a copy that no index holds, so that it differs.
func (l *Link) addWanted(digests *diff.Diff, docs []stored.Doc) error {
	var body []byte
	for _, doc := range docs {
		places, unfit := l.Change.Route(doc, nil)
		for i := 0; i < len(places) && unfit == nil; i++ {
			if body, unfit = l.Change.Append(body[:0], doc, places[i].Index); unfit == nil {
				if err := digests.Add(diff.Source, places[i].Index, places[i].Holding(doc), body); err != nil {
					return err
				}
			}
		}
		if unfit != nil {
			if err := digests.Add(diff.Source, "", doc, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func addHeld(digests *diff.Diff, docs []stored.Doc) error {
	var body []byte
	for _, doc := range docs {
		body = append(body[:0], doc.Source...)
		if err := digests.Add(diff.Target, doc.Index, doc, body); err != nil {
			return err
		}
	}
	return nil
}
