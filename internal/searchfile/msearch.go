package searchfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"esctl/internal/jsontree"
)

// lines yields the lines of text that are neither blank nor comments, with their numbers.
func lines(text []byte) iter.Seq2[int32, []byte] {
	return func(yield func(int32, []byte) bool) {
		var number int32
		for line := range bytes.Lines(text) {
			number++
			trimmed := bytes.TrimSpace(line)
			if len(trimmed) > 0 && trimmed[0] != '#' && !bytes.HasPrefix(trimmed, []byte("//")) && !yield(number, bytes.TrimRight(line, "\r\n")) {
				return
			}
		}
	}
}

func firstLines(text []byte, most int) (first [][]byte) {
	for _, line := range lines(text) {
		if first = append(first, line); len(first) == most {
			break
		}
	}
	return first
}

// headerKeys say how a search is sent. An _msearch header and a request line share them.
var headerKeys = strings.Fields(`index indices type routing preference search_type request_cache allow_no_indices expand_wildcards
	ignore_unavailable ignore_throttled allow_partial_search_results ccs_minimize_roundtrips cancel_after_time_interval
	phase_took search_pipeline project_routing`)

func isHeader(node *jsontree.Node) bool {
	return node.Is(jsontree.Object) && !slices.ContainsFunc(node.Members, func(m jsontree.Member) bool { return !slices.Contains(headerKeys, m.Key) })
}

// isMulti reports whether text starts with a header and goes on. An empty header is also an empty
// search, so then the third line decides between an _msearch body and a log.
func isMulti(text []byte) bool {
	first := firstLines(text, 3)
	for i := 0; i < len(first); i += 2 {
		header, _ := parseObject(first[i], 0) // nil is no header
		if !isHeader(header) || header.Len() > 0 {
			return isHeader(header)
		}
	}
	return len(first) > 1
}

// parseMulti reads an _msearch body that has so many lines before it. defaults is what its request line says.
func parseMulti(name string, text []byte, before int32, defaults *jsontree.Node) (searches []Search, err error) {
	var header *jsontree.Node
	for number, line := range lines(text) {
		number += before
		node, err := parseObject(line, number-1)
		if _, ok := errors.AsType[*jsontree.SyntaxError](err); ok {
			return nil, fmt.Errorf("%s: %w; in an _msearch body each header and each search is one line", name, err)
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s:%d: %w", name, number, err)
		case header != nil:
			searches, header = append(searches, sentWith(header, name, number, node)), nil
		case !isHeader(node):
			return nil, fmt.Errorf("%s:%d: this is not a header, but in an _msearch body every search follows one; use {}", name, number)
		default:
			header = withDefaults(node, defaults)
		}
	}
	if header != nil {
		return nil, fmt.Errorf("%s:%d: this header has no search after it", name, header.Pos.Line)
	}
	return searches, nil
}

func withDefaults(header, defaults *jsontree.Node) *jsontree.Node {
	for key, value := range defaults.All() {
		if header.Get(key) == nil && (key != "index" || header.Get("indices") == nil) {
			header.Set(key, value)
		}
	}
	return header
}

// sentWith is a search that is sent as header says.
func sentWith(header *jsontree.Node, name string, line int32, body *jsontree.Node) Search {
	var targets []string
	for _, index := range cmp.Or(header.Get("index"), header.Get("indices")).List() {
		targets = append(targets, index.Text())
	}
	s := Search{
		Kind: Multi, File: name, Line: int(line), Header: header, Body: body,
		Target: strings.Join(targets, ","), Routing: header.Get("routing").Text(), Preference: header.Get("preference").Text(),
	}
	if cached := header.Get("request_cache"); cached != nil {
		s.RequestCache = new(cached.Text() != "false")
	}
	return s
}
