package searchfile

import (
	"bytes"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"esctl/internal/jsontree"
)

// requestLine captures the method, the path, the parameters, and the start of a body on the same line.
var requestLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?i:(GET|PUT|POST|DELETE|HEAD|PATCH))[ \t]+(?:https?://[^/\s]+)?([^\s?]*)\??(\S*)[ \t]*(?:HTTP/\S+|#.*|//.*|(\{.*))?\s*$`)
})

var headerLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z-]+: `) })

// Request is one request of console text, as Kibana's and OpenSearch's consoles take it.
type Request struct {
	Method, Path string
	Line         int32 // the one before the body
	Body         []byte

	parameters string
}

// Segments are the parts of the path, unescaped. There is at least one.
func (r Request) Segments() []string {
	segments := strings.Split(strings.Trim(r.Path, "/"), "/")
	for i, segment := range segments {
		if plain, err := url.PathUnescape(segment); err == nil {
			segments[i] = plain
		}
	}
	return segments
}

// SplitRequests also turns the console's # comments and """ strings into JSON, line for line. A text
// without request lines is a single request with no method.
func SplitRequests(text []byte) []Request {
	requests := []Request{{}}
	var number int32
	for line := range bytes.Lines(jsontree.QuoteRawStrings(text)) {
		number++
		if request, ok := parseRequestLine(line, number); ok {
			requests = append(requests, request)
			continue
		}
		last := &requests[len(requests)-1]
		if bytes.HasPrefix(bytes.TrimLeft(line, " \t"), []byte("#")) || last.Method != "" && headerLine().Match(line) {
			line = []byte("\n")
		}
		last.Body = append(last.Body, line...)
	}
	if len(requests) > 1 {
		return requests[1:]
	}
	return requests
}

func parseRequestLine(line []byte, number int32) (Request, bool) {
	if trimmed := bytes.TrimLeft(line, " \t"); len(trimmed) == 0 || strings.IndexByte("GPDHgpdh", trimmed[0]) < 0 {
		return Request{}, false
	}
	parts := requestLine().FindSubmatch(line)
	if parts == nil {
		return Request{}, false
	}
	r := Request{Method: strings.ToUpper(string(parts[1])), Path: string(parts[2]), parameters: string(parts[3]), Line: number}
	if len(parts[4]) > 0 {
		column := bytes.LastIndex(line, parts[4])
		r.Line, r.Body = number-1, append(bytes.Repeat([]byte(" "), column), line[column:]...)
	}
	return r, true
}
