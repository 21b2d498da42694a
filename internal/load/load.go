// Package load writes the documents of an export into an index, with their ids, routing and versions.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"esctl/internal/cluster"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/stored"
	"esctl/internal/words"
)

const (
	batchDocs    = 5000
	batchBytes   = 2 << 20
	saveInterval = time.Second
	maxRefusals  = 10_000 // past which there is no point in going on
)

// Job is one import.
type Job struct {
	Index      string
	Definition *Definition // of the index, if it is to be made
	// Translations are what it took to fit Definition to the cluster. One that stops keeps the index from being made.
	Translations behaviour.Differences
	Merge        bool   // the index may hold other documents
	StatePath    string // "" if the import is not to be resumed
	Workers      int
	Progress     func(docs int64)
}

// Refusal is a line whose document did not arrive.
type Refusal struct {
	Line   int64  `json:"line"`
	ID     string `json:"id,omitzero"`
	Reason string `json:"reason"`
}

// Result is what became of a file's documents.
type Result struct {
	Index    string    `json:"index"`
	Docs     int64     `json:"documents"` // in the file
	Written  int64     `json:"written"`   // by this run; the others were there already, or were refused
	Replaced int64     `json:"replaced"`  // earlier versions that a merge overwrote
	Held     int64     `json:"held"`      // by the index at the end
	Missing  int64     `json:"missing"`   // from the index, besides those refused
	Refused  []Refusal `json:"refused"`
	// Translations are those of the mapping and settings, if this run made the index.
	Translations behaviour.Differences `json:"translations,omitzero"`
}

// Complete reports whether every document arrived.
func (r Result) Complete() bool { return len(r.Refused) == 0 && r.Missing == 0 }

// Run writes the file's documents. After a failure, the same job carries on where it stopped.
func Run(ctx context.Context, client *cluster.Client, job Job, file io.Reader) (Result, error) {
	l := &loader{client: client, job: job, finished: map[int]batch{}, result: Result{Refused: []Refusal{}}}
	if err := l.prepare(ctx); err != nil {
		return Result{}, err
	}
	writers, writing := errgroup.WithContext(ctx)
	writers.SetLimit(job.Workers)
	readErr := l.read(file, func(b batch) error {
		if writing.Err() == nil {
			writers.Go(func() error { return l.write(writing, b) })
		}
		return context.Cause(writing)
	})
	if err := errors.Join(cmp.Or(writers.Wait(), readErr), l.state.save(job.StatePath)); err != nil {
		return Result{}, err
	}
	return l.finish(ctx)
}

type loader struct {
	client *cluster.Client
	job    Job
	index  stored.Index

	mu       sync.Mutex
	state    state
	saved    time.Time
	next     int           // the batch that the state waits for
	finished map[int]batch // those that overtook it
	result   Result
}

// batch is the lines of one request.
type batch struct {
	order   int
	lines   []line
	end     int64  // the last line that it accounts for
	digest  uint64 // of the documents up to there
	refused []Refusal
}

// read hands over the lines that the state does not account for. Those that were refused are tried
// again in the first batch, since the user may have mended the index.
func (l *loader) read(file io.Reader, send func(batch) error) error {
	earlier, digest := l.state, xxhash.New()
	retry := map[int64]bool{}
	for _, refusal := range earlier.Refused {
		retry[refusal.Line] = true
	}
	b, bytes, checked := batch{}, 0, earlier.Line == 0
	flush := func() error {
		b.digest, bytes = digest.Sum64(), 0
		full := b
		b = batch{order: b.order + 1, end: b.end}
		return send(full)
	}
	err := eachLine(file, func(number int64, text []byte) error {
		_, _ = digest.Write(text) // which cannot fail
		if l.result.Docs++; l.result.Docs == 1 {
			if _, err := parse(string(text)); err != nil {
				return fmt.Errorf("line %d is not a document as esctl export and elasticdump write them in NDJSON: %w", number, err)
			}
		}
		if b.end = number; checked || retry[number] {
			b.lines, bytes = append(b.lines, line{number, string(text)}), bytes+len(text)
		}
		if !checked && number >= earlier.Line {
			if checked = number == earlier.Line && digest.Sum64() == earlier.Digest; !checked {
				return l.changedError()
			}
		}
		if !checked || len(b.lines) < batchDocs && bytes < batchBytes {
			return nil
		}
		l.job.Progress(l.result.Docs)
		return flush()
	})
	switch {
	case err != nil:
		return err
	case l.result.Docs == 0:
		return errors.New("it is empty; if the export did match documents, it failed")
	case !checked:
		return l.changedError()
	}
	return flush()
}

func (l *loader) changedError() error {
	return fmt.Errorf("it is not the file whose import %s records; to load it into %s anyway, pass --merge", l.job.StatePath, l.index.Name)
}

// account moves the state past a batch, once all earlier ones are finished too.
func (l *loader) account(done batch, written, replaced int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.result.Written, l.result.Replaced = l.result.Written+written, l.result.Replaced+replaced
	done.lines = nil
	l.finished[done.order] = done
	for b, found := l.finished[l.next]; found; b, found = l.finished[l.next] {
		if b.order == 0 {
			l.state.Refused = nil
		}
		delete(l.finished, l.next)
		l.next, l.state.Line, l.state.Digest, l.state.Refused = l.next+1, b.end, b.digest, append(l.state.Refused, b.refused...)
	}
	if l.next > 0 && len(l.state.Refused) > maxRefusals {
		first := l.state.Refused[0]
		return fmt.Errorf("%s has refused over %s, first that of line %d: %s", l.index.Name, words.Count(maxRefusals, "document"), first.Line, first.Reason)
	}
	if time.Since(l.saved) < saveInterval {
		return nil
	}
	l.saved = time.Now()
	return l.state.save(l.job.StatePath)
}

// finish counts the index, as a check that does not depend on the replies to the writes.
func (l *loader) finish(ctx context.Context) (_ Result, err error) {
	r := l.result
	r.Index, r.Refused = l.index.Name, append(r.Refused, l.state.Refused...)
	slices.SortFunc(r.Refused, func(a, b Refusal) int { return cmp.Compare(a.Line, b.Line) })
	if err := l.client.Refresh(ctx, r.Index); err != nil {
		return r, err
	}
	if r.Held, err = l.client.CountDocs(ctx, r.Index); err != nil {
		return r, err
	}
	if r.Missing = max(0, r.Docs-int64(len(r.Refused))-r.Held); !r.Complete() {
		return r, nil
	}
	return r, l.setFinalPipeline(ctx)
}
