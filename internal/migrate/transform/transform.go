// Package transform converts a stream of documents, updates or bulk lines to a plan's shape, from the plan alone.
package transform

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"esctl/internal/migrate/plan"
	"esctl/internal/words"
)

// maxDocumentBytes is the engines' default limit on a whole request.
const maxDocumentBytes = 100 << 20

// Kind is what the input holds.
type Kind string

// The kinds. Under Auto, each object is taken for what it looks like, and a file that starts with an action for Bulk.
const (
	Auto      Kind = "auto"
	Documents Kind = "documents" // whole ones, or hits
	Partial   Kind = "partial"   // what an _update has as its doc
	Updates   Kind = "updates"   // bodies of _update
	Bulk      Kind = "bulk"
)

// Kinds lists them.
var Kinds = []Kind{Auto, Documents, Partial, Updates, Bulk}

// Options say how to read the input.
type Options struct {
	Kind  Kind
	Index string // the source index of the documents that name none; may be empty
}

// Tally counts what was converted.
type Tally struct {
	Objects, Changed int64
	Bare             int64 // changed documents that were taken for whole ones without being told so
	Elsewhere        int64 // bulk actions for other indices, which stay as they are
}

// Stream converts the JSON objects in r, and writes one line to w for each. They may follow one another
// or be in an array. One with a _source is a hit, of which only that part changes.
func Stream(ctx context.Context, p *plan.Plan, options Options, r io.Reader, w io.Writer) (tally Tally, err error) {
	index := options.Index
	if index != "" && !slices.Contains(p.Fields.Indices, index) {
		return tally, fmt.Errorf("%s is not a source index; the plan has %s", index, words.List(p.Fields.Indices, 3))
	}
	out := bufio.NewWriterSize(w, 64<<10)
	defer func() { err = errors.Join(err, out.Flush()) }()
	limited := &io.LimitedReader{R: flushing{r, out}}
	decoder := jsontext.NewDecoder(limited)
	s := stream{bulk: bulk{converters: newConverters(p, &tally)}, Options: options}
	var line []byte
	for ctx.Err() == nil {
		limited.N = maxDocumentBytes
		document, err := next(decoder)
		switch {
		case limited.N == 0:
			err = fmt.Errorf("it is larger than the limit of %s", words.Bytes(maxDocumentBytes))
		case errors.Is(err, io.EOF) && tally.Objects == 0:
			return tally, errors.New("standard input has no documents")
		case errors.Is(err, io.EOF) && s.pending != nil:
			err = fmt.Errorf("the input ends after the action %s, which needs a body", s.pending.kind)
		case errors.Is(err, io.EOF):
			return tally, nil
		case err == nil:
			line, err = s.appendObject(line[:0], document)
		}
		if err != nil {
			return tally, fmt.Errorf("%s %s: %w", s.unit(), words.Number(tally.Objects+1), err)
		}
		if tally.Objects++; string(line) != document {
			tally.Changed++
		}
		if _, err := out.Write(append(line, '\n')); err != nil {
			return tally, err
		}
	}
	return tally, context.Cause(ctx)
}

// flushing sends the answers so far before it waits for input, so that a test can talk to esctl line by line.
type flushing struct {
	reader io.Reader
	out    *bufio.Writer
}

func (f flushing) Read(p []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.reader.Read(p)
}

// next reads one document, compact but with its values spelled as they were.
func next(decoder *jsontext.Decoder) (string, error) {
	for kind := decoder.PeekKind(); kind == '[' && decoder.StackDepth() == 0 || kind == ']'; kind = decoder.PeekKind() {
		if _, err := decoder.ReadToken(); err != nil {
			return "", explain(err)
		}
	}
	value, err := decoder.ReadValue()
	if err != nil {
		return "", explain(err)
	}
	if value.Kind() != '{' {
		return "", fmt.Errorf("%.40s is not a JSON object", value)
	}
	value = value.Clone()
	err = value.Compact()
	return string(value), err
}

func explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the input ends in the middle of it")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("malformed JSON at byte %s: %w", words.Number(syntax.ByteOffset), syntax.Err)
	}
	return err
}

// stream tells what each object of the input is.
type stream struct {
	bulk
	Options
}

func (s *stream) unit() string {
	if s.Kind == Bulk {
		return "line"
	}
	return "document"
}

func (s *stream) appendObject(out []byte, object string) ([]byte, error) {
	if s.Kind == Auto && isBulkAction(object) {
		if s.tally.Objects > 0 {
			return nil, errors.New("this is a _bulk action, but the input did not start with one")
		}
		s.Kind = Bulk
	}
	switch {
	case s.Kind == Bulk:
		if s.reach == nil {
			s.reach = s.plan.Rewriter().Reach
		}
		return s.appendLine(out, object, s.Index)
	case s.Kind == Partial && s.isUpdate(object):
		return nil, errors.New("this is the whole body of an _update, not its doc; pass --as updates")
	case s.Kind == Partial:
		return s.appendUpdate(out, `{"doc":`+object+`}`, s.Index)
	case s.Kind == Updates, s.Kind == Auto && s.isUpdate(object):
		return s.appendUpdate(out, object, s.Index)
	}
	if source := gjson.Get(object, "_source"); source.Exists() { // no document can have a field of this name
		return s.appendHit(out, object, source)
	}
	line, err := s.appendDocument(out, object, s.Index)
	if err == nil && s.Kind == Auto && string(line[len(out):]) != object {
		s.tally.Bare++
	}
	return line, err
}

func (s *stream) appendHit(out []byte, hit string, source gjson.Result) ([]byte, error) {
	if !source.IsObject() {
		return nil, errors.New("its _source is not a JSON object")
	}
	index := s.Index
	if named := gjson.Get(hit, "_index").Str; named != "" && slices.Contains(s.plan.Fields.Indices, named) {
		index = named
	}
	out, err := s.appendDocument(append(out, hit[:source.Index]...), source.Raw, index)
	return append(out, hit[source.Index+len(source.Raw):]...), err
}
