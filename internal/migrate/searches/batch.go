// Package searches rewrites the searches that a migration must keep working, together with the index they are sent to.
package searches

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"esctl/internal/input"
	"esctl/internal/migrate/rewrite"
	"esctl/internal/searchfile"
	"esctl/internal/words"
)

// Batch rewrites files, and gathers their notes and errors. A log says the same things over and over, so
// each is kept once, with a count.
type Batch struct {
	rewriter        *rewrite.Rewriter
	stdin           io.Reader
	notes, problems messages
}

// NewBatch starts an empty batch.
func NewBatch(r *rewrite.Rewriter, stdin io.Reader) *Batch { return &Batch{rewriter: r, stdin: stdin} }

// Rewrite hands a file's rewritten searches to emit, and returns their number. A log is streamed without
// the searches that are refused. An _msearch file is all or nothing, since its answers are told apart by position.
func (b *Batch) Rewrite(ctx context.Context, file searchfile.File, emit func(Rewritten) error) (emitted int) {
	var held []Rewritten
	whole := true
	send := func(s Rewritten) error {
		for _, note := range s.Notes {
			b.notes.add(s.Name(), fmt.Sprintf("%s changes: %s: %s", note.Effect, note.Path, note.Message))
		}
		emitted++
		return emit(s)
	}
	warning, err := file.Read(ctx, b.stdin, func(s searchfile.Search) error {
		rewritten, err := Rewrite(s, b.rewriter)
		if refused, ok := errors.AsType[*Refused](err); ok {
			for _, refusal := range refused.Refusals {
				text := refusal.Path + ": " + refusal.Reason
				if s.Kind == searchfile.Log {
					b.problems.add(refused.place(refusal), text)
				} else { // each of these needs its own fix
					b.problems.add("", refused.place(refusal)+": "+text)
				}
			}
			whole = false
			return nil
		}
		if s.Kind == searchfile.Log {
			return send(rewritten)
		}
		held = append(held, rewritten)
		return nil
	})
	for i := 0; i < len(held) && whole && err == nil; i++ {
		err = send(held[i])
	}
	if warning != "" && err == nil {
		b.problems.add("", warning)
	}
	if err != nil {
		b.problems.add("", err.Error())
	}
	return emitted
}

// Notes are the lines that say what clients will notice.
func (b *Batch) Notes() []string { return b.notes.lines("note") }

// Err lists what could not be read or rewritten, or is nil.
func (b *Batch) Err() error {
	if lines := b.problems.lines("error"); len(lines) > 0 {
		return errors.New(strings.Join(lines, "\n"))
	}
	return nil
}

const maxMessages = 200

type message struct {
	place, text string
	repeats     int
}

type messages struct {
	kept   []*message
	byText map[string]*message
	beyond int
}

func (m *messages) add(place, text string) {
	switch known := m.byText[text]; {
	case known != nil:
		known.repeats++
	case len(m.kept) == maxMessages:
		m.beyond++
	default:
		if m.byText == nil {
			m.byText = map[string]*message{}
		}
		m.byText[text] = &message{place: place, text: text}
		m.kept = append(m.kept, m.byText[text])
	}
}

func (m *messages) lines(noun string) (lines []string) {
	for _, kept := range m.kept {
		line := kept.text
		if kept.repeats > 0 {
			line = fmt.Sprintf("%s (and in %s)", kept.text, words.Count(kept.repeats, "more search"))
		}
		lines = append(lines, strings.TrimPrefix(kept.place+": "+line, ": "))
	}
	if m.beyond > 0 {
		lines = append(lines, "and "+words.Count(m.beyond, "more "+noun))
	}
	return lines
}

// Destinations names the file under folder that each file's rewrite is saved as. It refuses to let one
// replace an original or another rewrite.
func Destinations(files []searchfile.File, folder string) (paths []string, err error) {
	var originals []os.FileInfo
	for _, file := range files {
		if file.Path == input.Stdin {
			return nil, errors.New("standard input has no name to save its rewrite under; leave out --out")
		}
		if info, err := os.Stat(file.Path); err == nil {
			originals = append(originals, info)
		}
	}
	from := map[string]string{}
	for _, file := range files {
		path := filepath.Join(folder, strings.TrimSuffix(file.Name, ".gz"))
		if other := from[path]; other != "" {
			return nil, fmt.Errorf("%s and %s would both be saved as %s; rewrite them separately", other, file.Path, path)
		}
		if existing, err := os.Stat(path); err == nil && slices.ContainsFunc(originals, func(info os.FileInfo) bool { return os.SameFile(info, existing) }) {
			return nil, fmt.Errorf("the rewrite would replace the original %s; choose another folder", path)
		}
		from[path], paths = file.Path, append(paths, path)
	}
	return paths, nil
}
