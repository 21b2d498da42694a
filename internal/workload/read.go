package workload

import (
	"container/heap"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"esctl/internal/words"
)

// ErrEnough ends Read early, without an error, when visit returns it.
var ErrEnough = errors.New("enough searches were read")

// ErrNoSearches is wrapped by the error for logs that hold nothing to visit.
var ErrNoSearches = errors.New("no searches")

// Source is a log, or the searches of a file in another format.
type Source struct {
	Name     string
	Log      io.Reader // may be gzipped
	Searches []Search  // if Log is nil
	Optional bool      // it was found in a folder, so it may be some other file
}

// Visitor takes what logs hold. The values are reused: Clone one to keep it or any of its strings.
type Visitor struct {
	Search func(*Search) error
	Write  func(Write) // if it is nil, the lines of indexing slow logs are unrelated
}

// Read streams the searches in sources to visit, in about the order of their times. Lines that cannot
// be read are tallied; sources without any search are an error.
func Read(ctx context.Context, sources []Source, visit Visitor) (Tally, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	tally := Tally{Problems: []Problem{}}
	emit := func(s *Search) error {
		tally.countSearch(s)
		return visit.Search(s)
	}
	err := read(ctx, sources, &tally, Visitor{emit, visit.Write})
	switch {
	case errors.Is(err, ErrEnough):
		tally.Stopped = true
		return tally, nil
	case err == nil && tally.Searches+tally.Writes == 0:
		return tally, noSearches(sources, tally)
	}
	return tally, err
}

func read(ctx context.Context, sources []Source, tally *Tally, visit Visitor) error {
	files, err := openAll(ctx, sources, tally)
	if err != nil {
		return err
	}
	alignClocks(files)
	heap.Init(&files)
	joiner, twins := newJoiner(visit.Search), twinFilter{}
	for len(files) > 0 {
		file := files[0]
		e := file.head()
		switch {
		case !e.Slow:
			err = visit.Search(&e.Search)
		case e.phase == writePhase && visit.Write == nil:
			tally.Unrelated++
		case len(sources) > 1 && twins.seenElsewhere(e, file):
			tally.Duplicates++
		case e.phase == writePhase:
			tally.Writes++
			visit.Write(e.write())
		default:
			if e.phase != wholeRequest {
				tally.ShardLines++
			}
			err = joiner.add(e)
		}
		if err != nil {
			return err
		}
		more, err := file.advance(ctx, tally)
		switch {
		case err != nil:
			return err
		case !more:
			heap.Pop(&files)
		case len(files) > 1:
			heap.Fix(&files, 0)
		}
	}
	return joiner.flush()
}

// openAll returns the files that hold a search, each at its first one.
func openAll(ctx context.Context, sources []Source, tally *Tally) (byTime, error) {
	var files byTime
	for i, source := range sources {
		file, before := openLog(ctx, source, len(sources)), *tally
		file.order = i
		switch more, err := file.advance(ctx, tally); {
		case err != nil:
			return nil, err
		case more:
			files = append(files, file)
		case source.Optional:
			*tally = before
			tally.OtherFiles = append(tally.OtherFiles, source.Name)
		}
	}
	return files, nil
}

func noSearches(sources []Source, tally Tally) error {
	names := make([]string, len(sources))
	for i, source := range sources {
		names[i] = source.Name
	}
	cause := "there are no lines"
	switch {
	case tally.Unreadable > 0:
		cause = tally.Warning()
	case tally.Unrelated > 0:
		cause = "it is some other log; give a search slow log, or one JSON search per line"
	case len(tally.OtherFiles) > 0:
		cause = "they are empty, or hold other things"
	}
	return fmt.Errorf("%w in %s: %s", ErrNoSearches, words.List(names, 3), cause)
}

// IsLog tells the start of a log from the start of a file that holds one search body.
func IsLog(start []byte) bool {
	var parser lineParser
	bodies := 0
	for line := range strings.Lines(string(start)) {
		// An indented line belongs to a body that is spread over several.
		if line[0] == ' ' || line[0] == '\t' {
			continue
		}
		var e entry
		if line = trimLine(line); line == "" {
			continue
		}
		if err := parser.parse(line, &e); errors.Is(err, errUnrelated) {
			return true
		} else if err != nil {
			continue
		}
		if bodies++; bodies > 1 || e.Slow || e.wrapped {
			return true
		}
	}
	return false
}

// byTime is a heap of files by the time of their next line: the shards of one search log on many nodes.
type byTime []*logFile

func (h byTime) Len() int      { return len(h) }
func (h byTime) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *byTime) Push(x any)   { *h = append(*h, x.(*logFile)) }

func (h byTime) Less(i, j int) bool {
	a, b := h[i].head(), h[j].head()
	if order := a.Time.Compare(b.Time); order != 0 {
		return order < 0
	}
	if a.cut != b.cut { // of twins, the first is kept
		return b.cut
	}
	return h[i].order < h[j].order
}

func (h *byTime) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// alignClocks finds the time zone of a plain log, which names none, from its JSON twin.
func alignClocks(files []*logFile) {
	zoned := map[uint64]time.Time{}
	for _, file := range files {
		if e := file.head(); e.Slow && !e.plain {
			zoned[e.event()] = e.Time
		}
	}
	for _, file := range files {
		e := file.head()
		if twin, ok := zoned[e.event()]; ok && e.plain && twin.Sub(e.Time)%(15*time.Minute) == 0 {
			file.shift, e.Time = twin.Sub(e.Time), twin
		}
	}
}

// twinFilter spots events that are in two files. Servers write each slow log twice, as text and as JSON.
type twinFilter struct {
	recent, older map[uint64]*logFile
	since         time.Time
}

func (f *twinFilter) seenElsewhere(e *entry, file *logFile) bool {
	if f.recent == nil || e.Time.Sub(f.since) > time.Second && len(f.recent) > 1000 || len(f.recent) > 100_000 {
		f.recent, f.older, f.since = map[uint64]*logFile{}, f.recent, e.Time
	}
	event := mix(e.event(), uint64(e.Time.UnixNano()))
	first := f.recent[event]
	if first == nil {
		first = f.older[event]
	}
	if first == nil {
		f.recent[event] = file
	}
	return first != nil && first != file
}
