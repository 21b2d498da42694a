// Package searchfile is the one reader of searches: bodies, console text, _msearch bodies, logs, and
// folders of them. File.Read gives each search as a tree, Stream gives any number cheaply as text,
// and One is for a command that takes a single search.
package searchfile

import (
	"fmt"

	"esctl/internal/jsontree"
	"esctl/internal/workload"
)

// Kind is the format of a file.
type Kind int

// The formats.
const (
	Single Kind = iota // one search body, with or without a request line
	Multi              // an _msearch body, or console text with several searches
	Log                // a slow log or query log
)

// Search is one search from a file.
type Search struct {
	Kind Kind
	File string
	Line int            // 0 if the search is the whole file
	Body *jsontree.Node // its positions are those in the file, except in a log

	// How it is sent, as far as the file says.
	Target       string
	Routing      string
	Preference   string
	RequestCache *bool

	Header *jsontree.Node   // for Multi: the _msearch header that says the same
	Logged *workload.Search // for Log: the line it came from
}

// Name says where the search is.
func (s Search) Name() string {
	if s.Line == 0 {
		return s.File
	}
	return fmt.Sprintf("%s:%d", s.File, s.Line)
}

// FromLog parses a logged search, and keeps it.
func FromLog(s *workload.Search) Search {
	return Search{
		Kind: Log, File: s.File, Line: s.Line, Body: s.Tree(), Logged: s,
		Target: s.Target, Routing: s.Routing, Preference: s.Preference, RequestCache: s.RequestCache,
	}
}

// asLogged is the search as a query log would have it.
func (s Search) asLogged() workload.Search {
	logged := workload.NewSearch(workload.Place{File: s.File, Line: max(s.Line, 1)}, s.Body)
	logged.Target, logged.Routing, logged.Preference, logged.RequestCache = s.Target, s.Routing, s.Preference, s.RequestCache
	return logged
}
