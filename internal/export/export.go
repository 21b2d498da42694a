// Package export writes every match of a search as NDJSON or CSV.
package export

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"

	"esctl/internal/stored"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/scan"
)

// Format is how documents are written.
type Format string

// The formats.
const (
	NDJSON Format = "ndjson"
	CSV    Format = "csv"
)

// Compression is how the output is packed.
type Compression string

// The compressions.
const (
	None Compression = "none"
	Gzip Compression = "gzip"
	Zstd Compression = "zstd"
)

const (
	pageDocs   = 10_000   // the most in a page: the engines' default result window
	chunkBytes = 64 << 10 // how much is encoded before it is written
)

// Incomplete is the last line of an export that failed.
const Incomplete = `"THIS EXPORT IS INCOMPLETE`

// Job is one export.
type Job struct {
	Target      string
	Hidden      bool           // wildcards match hidden indices too
	Search      *jsontree.Node // from Narrow
	Fields      []string       // none means all
	Format      Format
	Compression Compression
	Workers     int
	Progress    func(done, total int64)
	Note        func(sentence string) // optional
}

func (job Job) scope() cluster.Scope { return cluster.Scope{Target: job.Target, Hidden: job.Hidden} }

// encoder spells documents. It is safe for concurrent use.
type encoder interface {
	header() []byte
	append(out []byte, doc stored.Doc) ([]byte, error)
	// broken is an ending that no parser accepts.
	broken() string
}

// Run writes the matches to out and returns their number. If it fails, what it has written does not parse.
func Run(ctx context.Context, client *cluster.Client, job Job, out io.Writer) (int64, error) {
	shards, err := client.SearchedShards(ctx, job.Target, job.Hidden)
	w := &writer{progress: job.Progress}
	if err == nil {
		err = w.export(ctx, client, job, shards, out)
	}
	if cluster.IsForbidden(err) && !w.started { // the user may still search the target by its own name
		if shards, err = client.WholeTarget(ctx, job.scope()); err == nil {
			err = w.export(ctx, client, job, shards, out)
		}
	}
	if err == nil && job.Note != nil {
		if sentence := cmp.Or(partialView(ctx, client, job.scope(), shards), w.doubt); sentence != "" {
			job.Note(sentence)
		}
	}
	return w.done, err
}

func (w *writer) export(ctx context.Context, client *cluster.Client, job Job, shards []cluster.SearchedShard, out io.Writer) (err error) {
	if len(shards) == 0 {
		return fmt.Errorf("no open index matches %q", job.Target)
	}
	if w.format, err = newEncoder(ctx, client, job); err != nil {
		return err
	}
	if w.out, w.finish, err = compress(out, job.Compression); err != nil {
		return err
	}
	if w.doubt, err = recount(ctx, client, job, shards); err != nil {
		return err
	}
	reader := scan.Reader{Client: client, Workers: job.Workers, MaxDocs: pageDocs}
	if err = reader.Snapshot(ctx, job.Target, shards, job.Search, w.page); err == nil {
		if err = w.write(nil); err == nil { // the header, if nothing matched
			return w.finish()
		}
	}
	if w.started {
		_, _ = io.WriteString(w.out, w.format.broken()) // the first error says more
	}
	return err
}

func newEncoder(ctx context.Context, client *cluster.Client, job Job) (encoder, error) {
	if job.Format == NDJSON && len(job.Fields) == 0 {
		return newLines(nil, nil), nil
	}
	known, err := readFields(ctx, client, job.scope())
	if err != nil {
		return nil, err
	}
	fields, err := known.choose(job.Fields)
	switch {
	case err != nil:
		return nil, err
	case job.Format == NDJSON:
		return newLines(fields, known.namesakes(fields)), nil
	case len(fields) > 0:
		return newTable(fields, known.plain, false)
	}
	return newTable(known.all(), known.plain, true)
}

// compress returns a writer, and what completes its stream. Without that, unpacking it fails.
func compress(out io.Writer, compression Compression) (w io.Writer, finish func() error, err error) {
	var packer io.WriteCloser
	switch compression {
	case Gzip:
		packer = gzip.NewWriter(out)
	case Zstd:
		packer, err = zstd.NewWriter(out, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
	default:
		return out, func() error { return nil }, nil
	}
	return packer, func() error { return packer.Close() }, err
}

// writer encodes pages concurrently, and writes whole documents from one at a time.
type writer struct {
	format   encoder
	out      io.Writer
	finish   func() error
	progress func(done, total int64)
	doubt    string // why the export may be short

	mutex   sync.Mutex
	started bool
	done    int64
}

func (w *writer) page(page scan.Matches) (err error) {
	buffer, unwritten := make([]byte, 0, 2*chunkBytes), int64(0)
	for i, doc := range page.Docs {
		if doc.Source == "" {
			return fmt.Errorf("%s keeps no _source, so its documents cannot be exported", doc.Index)
		}
		if buffer, err = w.format.append(buffer, doc); err != nil {
			return err
		}
		if unwritten++; len(buffer) >= chunkBytes || i == len(page.Docs)-1 {
			if err := w.chunk(buffer, unwritten, page.Total); err != nil {
				return err
			}
			buffer, unwritten = buffer[:0], 0
		}
	}
	return nil
}

func (w *writer) chunk(data []byte, docs, total int64) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.done += docs
	w.progress(w.done, total)
	return w.write(data)
}

func (w *writer) write(data []byte) error {
	if !w.started {
		w.started, data = true, append(w.format.header(), data...)
	}
	_, err := w.out.Write(data)
	return err
}
