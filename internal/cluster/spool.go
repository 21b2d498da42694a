package cluster

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"esctl/internal/stored"
)

// spool holds on disk a page that is too long for memory and cannot be asked for again, and gives
// its hits back a few at a time.
type spool struct {
	file   *os.File
	reader *bufio.Reader
	head   []byte // the reply up to its first hit
}

// newSpool saves a reply, of which start has been read already.
func newSpool(start []byte, rest io.Reader) (*spool, error) {
	const opening = `"hits":[`
	at := bytes.Index(start, []byte(opening)) + len(opening)
	if at < len(opening) {
		return nil, malformed(errors.New("a page of documents cannot be read"))
	}
	file, err := os.CreateTemp("", "esctl-page-")
	if err != nil {
		return nil, fmt.Errorf("cannot set a long page aside: %w", err)
	}
	_ = os.Remove(file.Name()) // so that a kill leaves nothing behind; Windows waits for close
	s := &spool{file: file, reader: bufio.NewReader(file), head: slices.Clone(start[:at])}
	if _, err = io.Copy(file, io.MultiReader(bytes.NewReader(start[at:]), rest)); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		s.close()
		return nil, fmt.Errorf("cannot set a long page aside: %w", err)
	}
	return s, nil
}

// next returns hits of about that many bytes, and whether they are the last.
func (s *spool) next(length int) (hits stored.Hits, last bool, err error) {
	page := slices.Clone(s.head)
	for depth := 0; depth >= 0; {
		c, err := s.reader.ReadByte()
		if err == nil && c == ',' && depth == 0 && len(page) >= length {
			hits, err = parseHits(append(page, "]}}"...))
			return hits, false, err
		}
		switch page = append(page, c); c {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case '"':
			page, err = s.appendString(page)
		case '/':
			page, err = s.appendComment(page)
		}
		if err != nil {
			return stored.Hits{}, true, malformed(err)
		}
	}
	hits, err = parseHits(append(page, "}}"...))
	return hits, true, err
}

func (s *spool) appendString(page []byte) ([]byte, error) {
	for escaped := false; ; {
		c, err := s.reader.ReadByte()
		if page = append(page, c); err != nil || c == '"' && !escaped {
			return page, err
		}
		escaped = c == '\\' && !escaped
	}
}

// appendComment passes over a comment in a document, which may hold quotes and brackets.
func (s *spool) appendComment(page []byte) ([]byte, error) {
	kind, err := s.reader.ReadByte()
	end := []byte("\n")
	if page = append(page, kind); kind == '*' {
		end = []byte("*/")
	}
	for start := len(page); err == nil && !bytes.HasSuffix(page[start:], end); {
		var c byte
		c, err = s.reader.ReadByte()
		page = append(page, c)
	}
	return page, err
}

func (s *spool) close() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
}
