// Package workload reads the searches in slow logs and query logs. The packages below it summarise,
// replay and simulate them.
package workload

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"esctl/internal/jsontree"
	"esctl/internal/words"
)

// Search is one search as a client sent it, however many lines it left in a log.
type Search struct {
	Place
	Time         time.Time // zero if the log has none
	User         string
	Target       string // a comma list; from a shard log, only the indices that logged it
	Body         string // a valid, compact JSON object
	Routing      string
	Preference   string
	RequestCache *bool

	Timed     bool
	Took      time.Duration // from a shard log, the slowest query phase plus the slowest fetch phase
	ShardTime time.Duration // summed over the shards that logged it
	Sampled   time.Duration // in a recording, how much of the cluster's search time it stands for

	Slow      bool // it comes from a slow log
	Partial   bool // only some of its shards logged it, so telling it from its repeats is an estimate
	Rewritten bool // the shard logged its own rewriting, without a range or with match_none
	Cut       bool // the log holds only the start of the body, which is closed there
	KNN       bool // the shard logged a k-NN search's results in place of its options

	bodyHash uint64
}

// NewSearch is a search that no log has.
func NewSearch(place Place, body *jsontree.Node) Search {
	text := body.String()
	return Search{Place: place, Body: text, bodyHash: hash(text)}
}

// Place is a line in a log.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Key is equal for searches that a cache would answer alike.
func (s *Search) Key() uint64 { return mix(mix(s.bodyHash, hash(s.Target)), hash(s.Routing)) }

// Weight is the search time that s accounts for.
func (s *Search) Weight() time.Duration { return cmp.Or(s.Sampled, s.Took) }

// Tree parses the body.
func (s *Search) Tree() *jsontree.Node {
	tree, err := jsontree.Parse([]byte(s.Body))
	if err != nil {
		panic(err) // the reader lets only valid bodies through
	}
	return tree
}

// Clone returns a copy to keep. The original's strings hold on to a large piece of the log.
func (s *Search) Clone() Search {
	clone := *s
	for _, text := range []*string{&clone.User, &clone.Target, &clone.Body, &clone.Routing, &clone.Preference} {
		*text = strings.Clone(*text)
	}
	return clone
}

// Tally says what became of the lines that were read.
type Tally struct {
	Lines      int64     `json:"lines"` // not counting blank ones and comments
	Searches   int64     `json:"searches"`
	ShardLines int64     `json:"shard_lines"`        // lines that speak for one shard and phase
	Slow       int64     `json:"slow_log_searches"`  // searches from slow logs, a biased sample
	Partial    int64     `json:"estimated_searches"` // searches that only some shards logged
	Rewritten  int64     `json:"rewritten_searches"`
	Cut        int64     `json:"cut_searches"`
	KNN        int64     `json:"knn_searches"`     // that shards logged already rewritten
	Sampled    int64     `json:"sampled_searches"` // from a recording, which weighs by time
	Writes     int64     `json:"slow_writes"`
	Duplicates int64     `json:"duplicate_lines"` // also in another file, as in a server's .log and .json
	Unrelated  int64     `json:"unrelated_lines"` // log lines about something else
	Unreadable int64     `json:"unreadable_lines"`
	Stopped    bool      `json:"stopped_early,omitzero"` // the rest was not needed
	Problems   []Problem `json:"unreadable"`             // the first few
	OtherFiles []string  `json:"other_files,omitzero"`   // found in a folder, and holding no search
}

// Problem is a line that could not be read.
type Problem struct {
	Place
	Reason string `json:"reason"`
}

func (p Problem) String() string { return fmt.Sprintf("%s: %s", p.Place, p.Reason) }

const maxProblems = 10

func (t *Tally) countSearch(s *Search) {
	t.Searches++
	if s.Slow {
		t.Slow++
	}
	if s.Partial {
		t.Partial++
	}
	if s.Rewritten {
		t.Rewritten++
	}
	if s.Cut {
		t.Cut++
	}
	if s.KNN {
		t.KNN++
	}
	if s.Sampled > 0 {
		t.Sampled++
	}
}

func (t *Tally) countProblem(problem Problem) {
	if t.Unreadable++; len(t.Problems) < maxProblems {
		t.Problems = append(t.Problems, problem)
	}
}

// Warning is one line about the unreadable lines, or "" if there were none.
func (t Tally) Warning() string {
	if t.Unreadable == 0 {
		return ""
	}
	return fmt.Sprintf("%s of %s could not be read, first %s", words.Number(t.Unreadable), words.Count(t.Lines, "line"), t.Problems[0])
}
