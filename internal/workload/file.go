package workload

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"time"

	"esctl/internal/input"
	"esctl/internal/words"
)

// MaxLineBytes is the longest line that is read.
const MaxLineBytes = 16 << 20

const (
	largestChunk  = 256 << 10
	smallestChunk = 16 << 10
	mostAhead     = 8 // chunks of one file that are parsed at once
)

// logFile hands out one file's entries in order, while later chunks are parsed in the background.
type logFile struct {
	name    string
	order   int
	shift   time.Duration // added to its times
	batches chan *batch

	current *batch
	at      int
	before  int // lines in earlier batches
}

// batch is what a chunk of whole lines holds. Its line numbers count from the chunk's start.
type batch struct {
	parsed    chan struct{}
	entries   []entry
	problems  []Problem
	lines     int
	unrelated int
	err       error
}

var spareBatches = sync.Pool{New: func() any { return &batch{} }}

// openLog starts reading one of so many files. They share a budget of memory.
func openLog(ctx context.Context, source Source, files int) *logFile {
	ahead := min(runtime.GOMAXPROCS(0)+1, mostAhead) / files
	f := &logFile{name: source.Name, batches: make(chan *batch, ahead), current: &batch{}}
	send := func(b *batch) bool {
		select {
		case f.batches <- b:
			return true
		case <-ctx.Done():
			return false
		}
	}
	go func() {
		defer close(f.batches)
		if source.Log == nil {
			send(batchOf(source.Searches))
			return
		}
		err := readChunks(source.Log, max(largestChunk/files, smallestChunk), func(chunk string) bool {
			b := spareBatches.Get().(*batch)
			*b = batch{parsed: make(chan struct{}), entries: b.entries[:0]}
			go b.parse(chunk)
			return send(b)
		})
		if err != nil {
			send(&batch{err: input.Unreadable(source.Name, err)})
		}
	}()
	return f
}

func batchOf(searches []Search) *batch {
	b := &batch{parsed: make(chan struct{}), entries: make([]entry, len(searches))}
	for i, s := range searches {
		b.entries[i].Search = s
	}
	close(b.parsed)
	return b
}

// readChunks yields the text of file in pieces of about size bytes that end with a record.
func readChunks(file io.Reader, size int, yield func(string) bool) error {
	raw, err := input.Unpacked(bufio.NewReaderSize(file, size))
	if err != nil {
		return err
	}
	chunks := bufio.NewScanner(input.Text(raw))
	chunks.Buffer(make([]byte, 2*size), MaxLineBytes)
	chunks.Split((&chunkSplitter{size: size}).split)
	for chunks.Scan() {
		if !yield(chunks.Text()) {
			return nil
		}
	}
	switch err := chunks.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("a line is longer than the limit of %s", words.Bytes(MaxLineBytes))
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the gzip data is cut short")
	default:
		return err
	}
}

func (b *batch) parse(chunk string) {
	defer close(b.parsed)
	if strings.IndexByte(chunk, '\r') >= 0 {
		chunk = strings.ReplaceAll(strings.ReplaceAll(chunk, "\r\n", "\n"), "\r", "\n")
	}
	var parser lineParser
	for line := ""; chunk != ""; {
		line, chunk, _ = strings.Cut(chunk, "\n")
		b.lines++
		if line = trimLine(line); line == "" {
			continue
		}
		b.entries = append(b.entries, entry{})
		e := &b.entries[len(b.entries)-1]
		e.Line = b.lines
		err := parser.parse(line, e)
		if e.plain && (e.cut || e.phase == writePhase || errors.Is(err, errUnrelated)) {
			more := continuation(chunk)
			if e.cut && more != "" {
				err = parser.parse(line+"\n"+strings.TrimSpace(more), e)
			}
			chunk, b.lines = chunk[len(more):], b.lines+strings.Count(more, "\n")
		}
		if err == nil {
			continue
		}
		b.entries = b.entries[:len(b.entries)-1]
		if errors.Is(err, errUnrelated) {
			b.unrelated++
		} else {
			b.problems = append(b.problems, Problem{Place{Line: e.Line}, err.Error()})
		}
	}
}

// trimLine returns "" for a blank line or a comment. Joined files leave byte order marks, and
// rotation by truncating leaves NULs.
func trimLine(line string) string {
	line = strings.TrimSpace(strings.TrimPrefix(strings.TrimLeft(line, "\x00"), "\ufeff"))
	if strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//") {
		return ""
	}
	return line
}

func (f *logFile) head() *entry { return &f.current.entries[f.at] }

// advance moves to the next entry, and reports whether there is one.
func (f *logFile) advance(ctx context.Context, tally *Tally) (bool, error) {
	for f.at++; f.at >= len(f.current.entries); f.at = 0 {
		var next *batch
		select {
		case <-ctx.Done():
		case next = <-f.batches:
		}
		if next == nil {
			return false, context.Cause(ctx)
		}
		if next.err != nil {
			return false, next.err
		}
		<-next.parsed
		f.before += f.current.lines
		spareBatches.Put(f.current)
		f.current = next
		tally.Lines += int64(len(next.entries) + len(next.problems) + next.unrelated)
		tally.Unrelated += int64(next.unrelated)
		for _, problem := range next.problems {
			tally.countProblem(Problem{Place{f.name, f.before + problem.Line}, problem.Reason})
		}
	}
	e := f.head()
	e.Place = Place{f.name, f.before + e.Line}
	if f.shift != 0 {
		e.Time = e.Time.Add(f.shift)
	}
	return true, nil
}
