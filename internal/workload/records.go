package workload

import (
	"bytes"
	"strings"

	"github.com/tidwall/gjson"
)

// A record of a text log starts with its time, and goes on over more lines if its search was written
// that way, or if it has a stack trace.
const recordStart = "[2"

// chunkSplitter is a bufio.SplitFunc for pieces of at least size bytes that end with a record.
type chunkSplitter struct {
	size     int
	searched int // of the pending data, how much is known to hold no place to cut
}

func (s *chunkSplitter) split(data []byte, atEOF bool) (int, []byte, error) {
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	if len(data) < s.size {
		return 0, nil, nil
	}
	from := max(s.searched-len(recordStart), 0)
	end := -1
	switch boundary := []byte("\n" + recordStart); {
	case bytes.Contains(data[from:], boundary): // far quicker than not finding it from the end
		end = bytes.LastIndex(data[from:], boundary)
	case !bytes.HasPrefix(data, []byte(recordStart)) || len(data) > MaxLineBytes/2:
		end = bytes.LastIndexByte(data[from:], '\n')
	}
	if end < 0 {
		s.searched = len(data)
		return 0, nil, nil
	}
	end, s.searched = from+end+1, 0
	return end, data[:end], nil
}

// continuation is the lines at the start of text that belong to the record before them.
func continuation(text string) string {
	length := 0
	for line := range strings.Lines(text) {
		if startsRecord(line) {
			break
		}
		length += len(line)
	}
	return text[:length]
}

// startsRecord tells a record from a piece of a search, which need not be indented. It also knows a
// record behind the words that a container runtime puts before it.
func startsRecord(line string) bool {
	switch {
	case strings.HasPrefix(line, `{"`):
		return gjson.Valid(line) || strings.Contains(line, "slowlog")
	case line[0] <= ' ' || line[0] == '"':
		return false
	}
	return strings.HasPrefix(line, recordStart) && strings.IndexByte(line, '-') == len("[2006") || strings.Contains(line, "][")
}
