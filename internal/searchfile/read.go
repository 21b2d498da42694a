package searchfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"esctl/internal/input"
	"esctl/internal/jsontree"
	"esctl/internal/query"
	"esctl/internal/words"
	"esctl/internal/workload"
)

const (
	// MaxBytes is the largest file that is not a log. Logs are streamed, and have no limit.
	MaxBytes = 16 << 20
	// glance is how much of a file is enough to recognise most logs.
	glance = 32 << 10
)

// opened is a file whose start has been read.
type opened struct {
	io.ReadCloser // what follows head
	name          string
	head          []byte
	text          []byte // head, decoded
	isLog         bool
}

// open reads as much of the file as isLog needs to be sure, or else all that may be parsed.
func (f File) open(stdin io.Reader, isLog func(text []byte) bool) (*opened, error) {
	file, err := input.Open(f.Path, stdin)
	if err != nil {
		return nil, input.Unreadable(f.Path, err)
	}
	o := &opened{ReadCloser: file, name: input.Name(f.Path)}
	for _, size := range []int{glance, MaxBytes + 1} {
		more, err := io.ReadAll(io.LimitReader(file, int64(size-len(o.head))))
		if err != nil {
			file.Close()
			return nil, input.Unreadable(f.Path, err)
		}
		o.head = append(o.head, more...)
		o.text, _ = io.ReadAll(input.Text(bytes.NewReader(o.head))) // decoding replaces what it cannot read
		o.isLog = isLog(o.text)
		// It takes three whole lines to tell a log from an _msearch body.
		if len(o.head) < size || o.isLog && len(firstLines(o.text, 4)) == 4 {
			break
		}
	}
	return o, nil
}

// IsLog reports whether text is the start of a log.
func IsLog(text []byte) bool {
	if input.IsGzip(text) {
		return true
	}
	text = withNewlines(text)
	return !isConsole(text) && !isMulti(text) && workload.IsLog(text)
}

func withNewlines(text []byte) []byte {
	if bytes.Contains(text, []byte("\n")) {
		return text
	}
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
}

func (o *opened) log() workload.Source {
	return workload.Source{Name: o.name, Log: io.MultiReader(bytes.NewReader(o.head), o)}
}

func (o *opened) parse() ([]Search, error) {
	switch {
	case len(o.head) > MaxBytes:
		return nil, fmt.Errorf("%s is larger than the limit of %s", o.name, words.Bytes(MaxBytes))
	case bytes.IndexByte(o.text, 0) >= 0:
		return nil, fmt.Errorf("%s is not text, or is UTF-16 without a byte order mark; save it as UTF-8", o.name)
	}
	return Parse(o.name, o.text)
}

// Read hands the file's searches to visit, which may keep them. The warning counts what a log does
// not hold whole, and so was left out.
func (f File) Read(ctx context.Context, stdin io.Reader, visit func(Search) error) (warning string, err error) {
	file, err := f.open(stdin, IsLog)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if file.isLog {
		return f.readLog(ctx, file, visit)
	}
	if f.inFolder && len(file.head) == 0 { // a server creates each of its logs when it starts
		return "", nil
	}
	searches, err := file.parse()
	for i := 0; i < len(searches) && err == nil; i++ {
		err = visit(searches[i])
	}
	return "", err
}

func (f File) readLog(ctx context.Context, file *opened, visit func(Search) error) (warning string, err error) {
	var lost []string
	tally, err := workload.Read(ctx, []workload.Source{file.log()}, workload.Visitor{Search: func(s *workload.Search) error {
		if !s.Cut && !s.KNN {
			return visit(FromLog(new(s.Clone())))
		}
		if lost == nil {
			lost = []string{fmt.Sprintf("%s: %s", s.Place, s.Unsendable())}
		}
		return nil
	}})
	if f.inFolder && errors.Is(err, workload.ErrNoSearches) && tally.Unreadable == 0 {
		return "", nil // one of a server's other logs
	}
	if lost != nil {
		lost[0] = fmt.Sprintf("%s had to be left out, first %s", words.Count(tally.Cut+tally.KNN, "search"), lost[0])
	}
	if unreadable := tally.Warning(); unreadable != "" {
		lost = append(lost, unreadable)
	}
	return strings.Join(lost, "; "), err
}

// Parse reads the searches in text, which is anything but a log. There is at least one.
func Parse(name string, text []byte) ([]Search, error) {
	switch text = withNewlines(text); {
	case isConsole(text):
		return parseConsole(name, text)
	case isMulti(text):
		return parseMulti(name, text, 0, jsontree.NewObject())
	}
	body, err := parseObject(text, 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return []Search{{Kind: Single, File: name, Body: body}}, nil
}

// parseObject reads text that has so many lines before it in its file.
func parseObject(text []byte, before int32) (*jsontree.Node, error) {
	if err := query.CheckSize(string(text)); err != nil {
		return nil, err
	}
	node, err := jsontree.Parse(text)
	if syntax, ok := errors.AsType[*jsontree.SyntaxError](err); ok {
		syntax.Pos.Line += before
	}
	if err != nil {
		return nil, err
	}
	if !node.Is(jsontree.Object) {
		return nil, fmt.Errorf("it holds %s, but a search is an object", node.Kind)
	}
	node.EachPosition(func(pos *jsontree.Position) { pos.Line += before })
	return node, nil
}
