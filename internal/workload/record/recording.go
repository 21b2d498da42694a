package record

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"esctl/internal/activity"
	"esctl/internal/workload/latency"
)

const (
	// maxBytes bounds the searches that are held until the end, when Query Insights has had its say.
	maxBytes = 256 << 20
	// searchBytes is about what one takes, apart from its body.
	searchBytes = 600
)

// Recording is the searches that were seen. Each weighs the time that the samples which saw it stand
// for, so the weights of a shape add up to an estimate of its time, however short its searches are.
type Recording struct {
	Elapsed       time.Duration
	Samples       int
	Failed        int            // samples that the cluster did not give
	SampleError   error          // of the last of those
	Silent        map[string]int // by node id, the samples that it was missing from
	Textless      time.Duration  // the weight of what has no text to record, such as the later pages of a scroll
	Timed         int            // searches whose exact time Query Insights gave
	InsightsError error
	Full          bool // it stopped early, as no more searches fit

	concerns filter
	searches []*seen
	byTask   map[string]*seen
	finished map[string]bool // the records of Query Insights so far
	bodies   map[string]string
	bytes    int
}

type seen struct {
	activity.Search
	weight time.Duration
	exact  bool
}

func newRecording(concerns filter) *Recording {
	return &Recording{
		Silent: map[string]int{}, concerns: concerns, byTask: map[string]*seen{}, finished: map[string]bool{}, bodies: map[string]string{},
	}
}

func (r *Recording) addSample(tasks activity.Tasks, weight time.Duration) {
	r.Samples++
	for _, failure := range tasks.Failures {
		r.Silent[failure.NodeID]++
	}
	for _, search := range tasks.Searches {
		switch known := r.byTask[search.ID]; {
		case !r.concerns(search):
		case search.Body == "":
			r.Textless += weight
		case known == nil:
			r.keep(search).weight = weight
		case !known.exact:
			known.weight += weight
		}
	}
}

// keep copies the search's strings, which would hold on to the whole reply.
func (r *Recording) keep(search activity.Search) *seen {
	s := &seen{Search: search}
	s.NodeID, s.Node, s.Action, s.PartOf = "", "", "", ""
	for _, text := range []*string{&s.Indices, &s.Caller, &s.Routing, &s.Preference, &s.Shape} {
		*text = strings.Clone(*text)
	}
	if _, known := r.bodies[s.Body]; !known {
		body := strings.Clone(s.Body)
		r.bodies[body], r.bytes = body, r.bytes+len(body)
	}
	s.Body, r.bytes = r.bodies[s.Body], r.bytes+searchBytes
	r.searches, r.byTask[s.ID], r.Full = append(r.searches, s), s, r.bytes > maxBytes
	return s
}

func keyOf(f activity.Finished) string {
	return fmt.Sprint(f.NodeID, f.ID, f.Started.UnixMilli(), f.Nanos, f.Indices, len(f.Body))
}

// ignore is for a search that had finished before the recording began.
func (r *Recording) ignore(f activity.Finished) { r.finished[keyOf(f)] = true }

// addFinished puts a search's exact time in the place of its estimate, so that it does not count twice.
func (r *Recording) addFinished(f activity.Finished) {
	if r.finished[keyOf(f)] || f.Body == "" || !r.concerns(f.Search) {
		return
	}
	r.ignore(f)
	s := r.sampledAs(f)
	if s == nil {
		s = r.keep(f.Search)
	}
	s.Nanos, s.weight, s.exact = f.Nanos, max(min(f.Running(), r.Elapsed), time.Microsecond), true
	r.Timed++
}

func (r *Recording) sampledAs(f activity.Finished) *seen {
	if f.ID != "" {
		return r.byTask[f.ID]
	}
	for _, s := range r.searches {
		if !s.exact && s.Shape == f.Shape && s.Indices == f.Indices && s.Started.Sub(f.Started).Abs() < 50*time.Millisecond {
			return s
		}
	}
	return nil
}

// Searches counts those that were seen.
func (r *Recording) Searches() int { return len(r.searches) }

// Weight is the search time that they stand for.
func (r *Recording) Weight() (sum time.Duration) {
	for _, s := range r.searches {
		sum += s.weight
	}
	return sum
}

// line is one of a query log.
type line struct {
	Time       time.Time      `json:"time"`
	User       string         `json:"user,omitzero"`
	Index      string         `json:"index,omitzero"`
	Routing    string         `json:"routing,omitzero"`
	Preference string         `json:"preference,omitzero"`
	Sampled    latency.Millis `json:"sampled_ms"`
	Took       latency.Millis `json:"took_ms,omitzero"`
	Body       jsontext.Value `json:"body"`
}

// Write writes the searches as a query log, in the order they started.
func (r *Recording) Write(w io.Writer) error {
	slices.SortStableFunc(r.searches, func(a, b *seen) int { return a.Started.Compare(b.Started) })
	enc := jsontext.NewEncoder(w, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for _, s := range r.searches {
		l := line{
			Time: s.Started, User: s.Caller, Index: s.Indices, Routing: s.Routing, Preference: s.Preference,
			Sampled: latency.In(s.weight.Round(time.Microsecond)), Body: jsontext.Value(s.Body),
		}
		if !gjson.Get(s.Body, "pit").Exists() {
			l.Index = cmp.Or(l.Index, "_all")
		}
		if s.exact {
			l.Took = latency.In(s.Running())
		}
		if err := json.MarshalEncode(enc, l); err != nil {
			return err
		}
	}
	return nil
}
