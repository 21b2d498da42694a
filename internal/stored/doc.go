// Package stored describes what a cluster stores, as plain values, so that pure packages need no HTTP client.
package stored

import (
	"errors"
	"strings"
)

// Doc is a stored document. Its strings share the memory of the page that it came in, so a caller
// that keeps one for long should clone it.
type Doc struct {
	Index       string
	ID          string
	Routing     string
	Version     int64
	SeqNo       int64
	PrimaryTerm int64
	Sort        string // the JSON that search_after takes
	Source      string // as it was written, except that comments are blanked; "" if not asked for
}

// Revision names one write of a document.
type Revision struct {
	Index, ID string
	SeqNo     int64
}

// Revision names the write that made the document. It shares the document's memory.
func (d Doc) Revision() Revision { return Revision{d.Index, d.ID, d.SeqNo} }

// Clone returns a revision that is fit to keep.
func (r Revision) Clone() Revision {
	return Revision{strings.Clone(r.Index), strings.Clone(r.ID), r.SeqNo}
}

// Hits is one reply to a search that reads documents.
type Hits struct {
	Docs  []Doc
	Total int64  // if the search tracked it
	Raw   string // the whole reply
}

// ErrPageTooLarge asks the caller to read fewer documents at once.
var ErrPageTooLarge = errors.New("the page of documents is too large")
