package searchfile

import (
	"bytes"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"esctl/internal/jsontree"
)

// isConsole reports whether text starts with a request line, after any comments.
func isConsole(text []byte) bool {
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("/*")) {
		_, text, _ = bytes.Cut(text, []byte("*/"))
	}
	first := firstLines(text, 1)
	if len(first) == 0 {
		return false
	}
	_, ok := parseRequestLine(first[0], 1)
	return ok
}

// parseConsole reads the searches among the requests, and passes over those that are something else.
func parseConsole(name string, text []byte) (searches []Search, err error) {
	requests, anyMulti := SplitRequests(text), false
	for _, r := range requests {
		var found []Search
		switch segments := r.Segments(); segments[len(segments)-1] {
		case "_search", "_async_search":
			found, err = r.search(name)
		case "_msearch":
			found, err = r.searches(name)
			anyMulti = true
		case "template":
			if slices.Contains(segments, "_search") || slices.Contains(segments, "_msearch") {
				err = fmt.Errorf("%s:%d: this is a search template; save the search that POST _render/template makes of it", name, r.Line)
			}
		}
		if err != nil {
			return nil, err
		}
		searches = append(searches, found...)
	}
	switch {
	case len(searches) == 0:
		return nil, fmt.Errorf("%s holds no search: its first request is %s %s", name, requests[0].Method, requests[0].Path)
	case len(searches) == 1 && !anyMulti:
		searches[0].Kind, searches[0].Line, searches[0].Header = Single, 0, nil
	}
	return searches, nil
}

func (r Request) search(name string) (_ []Search, err error) {
	body := jsontree.NewObject()
	if len(bytes.TrimSpace(jsontree.Standardize(r.Body))) > 0 {
		if body, err = parseObject(r.Body, r.Line); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	header, err := r.header(body)
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %w", name, max(r.Line, 1), err)
	}
	return []Search{sentWith(header, name, max(body.Pos.Line, r.Line), body)}, nil
}

func (r Request) searches(name string) ([]Search, error) {
	defaults, err := r.header(jsontree.NewObject())
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %w", name, max(r.Line, 1), err)
	}
	return parseMulti(name, r.Body, r.Line, defaults)
}

// Parameters that a body can hold under the same name, and those that do not change what a search finds.
var (
	bodyParameters = strings.Fields(`size from track_total_hits track_scores terminate_after timeout explain version seq_no_primary_term`)
	idleParameters = strings.Fields(`pretty human error_trace format filter_path typed_keys rest_total_hits_as_int batched_reduce_size
		max_concurrent_searches max_concurrent_shard_requests pre_filter_shard_size wait_for_completion_timeout keep_on_completion keep_alive`)
)

// header is the request line as an _msearch header. Parameters that belong in a body are moved to body.
func (r Request) header(body *jsontree.Node) (*jsontree.Node, error) {
	header := jsontree.NewObject()
	if segments := r.Segments(); len(segments) > 1 {
		header.Set("index", jsontree.NewString(segments[0]))
	}
	parameters, err := url.ParseQuery(r.parameters)
	if err != nil {
		return nil, fmt.Errorf("cannot read the parameters in the request line: %w", err)
	}
	for _, key := range slices.Sorted(maps.Keys(parameters)) {
		switch value := parameters.Get(key); {
		case slices.Contains(headerKeys, key) && key != "search_pipeline": // a pipeline can change the search
			header.Set(key, jsontree.NewString(value))
		case slices.Contains(bodyParameters, key):
			body.Set(key, typed(value))
		case !slices.Contains(idleParameters, key):
			return nil, fmt.Errorf("esctl does not read the parameter %q in a request line; move it into the body, or remove it", key)
		}
	}
	return header, nil
}

// typed is a parameter's value as a body would have it. A parameter without a value is true.
func typed(value string) *jsontree.Node {
	if number, err := strconv.ParseInt(value, 10, 64); err == nil {
		return jsontree.NewInt(number)
	}
	if value == "" || value == "true" || value == "false" {
		return jsontree.NewBool(value != "false")
	}
	return jsontree.NewString(value)
}
