package stored

import (
	"cmp"
	"strings"

	"esctl/internal/jsontree"
)

// Search is a search whose body is the user's.
type Search struct {
	Target       string
	Body         *jsontree.Node
	Routing      string
	Preference   string
	Type         string // search_type
	RequestCache *bool  // nil leaves it to the index
	Own          bool   // it is esctl's, and not to be counted among the application's
}

// ShardSummary is the _shards object of a reply.
type ShardSummary struct {
	Total      int            `json:"total"`
	Successful int            `json:"successful"`
	Skipped    int            `json:"skipped"`
	Failed     int            `json:"failed"`
	Failures   []ShardFailure `json:"failures"`
}

// ShardFailure is one shard's error.
type ShardFailure struct {
	Index  string `json:"index"`
	Shard  int    `json:"shard"`
	Node   string `json:"node"`
	Reason Cause  `json:"reason"`
}

// Cause is an error as the engines report it.
type Cause struct {
	Type      string  `json:"type"`
	Reason    string  `json:"reason"`
	Index     string  `json:"index"`
	CausedBy  *Cause  `json:"caused_by"`
	RootCause []Cause `json:"root_cause"`
}

// String joins the reasons from the outermost to the deepest, each said once.
func (c Cause) String() string {
	text := cmp.Or(c.Reason, c.Type)
	next := c.CausedBy
	if next == nil && len(c.RootCause) > 0 {
		next = &c.RootCause[0]
	}
	if next != nil {
		if deeper := next.String(); !strings.Contains(text, deeper) {
			return strings.TrimPrefix(text+": "+deeper, deeper+": ")
		}
	}
	return text
}
