//go:build unix

package faults

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// history is what a test has done to a migration. It decides which failures are explained.
type history struct {
	mu       sync.Mutex
	tally    map[string]int
	created  map[string]bool      // indices that esctl made
	lateIDs  map[string]bool      // written by a request that was overtaken
	far      bool                 // the last swap has landed on the target's own server
	lastLate time.Time            // when the last such request was delivered
	twice    map[string]time.Time // until when a move last held each id twice; zero while it does
}

func newHistory() *history {
	return &history{tally: map[string]int{}, created: map[string]bool{}, lateIDs: map[string]bool{}, twice: map[string]time.Time{}}
}

func (h *history) count(event string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.tally[event]++
}

const faultEvent = "fault: "

func (h *history) countFault(f fault) {
	if f != pass && f != forbid {
		h.count(faultEvent + string(f))
	}
}

func (h *history) events() map[string]int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return maps.Clone(h.tally)
}

var createsIndex = regexp.MustCompile(`^PUT /[^/_][^/]*$`)

func (h *history) noteServed(r request, status int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if status == http.StatusOK && createsIndex.MatchString(r.String()) {
		h.created[r.path[1:]] = true
	}
	if status == http.StatusOK && r.isSwap() {
		h.far = r.far
	}
}

func (h *history) servesFar() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.far
}

func (h *history) createdIndices() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Sorted(maps.Keys(h.created))
}

func (h *history) noteLate(r request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, id := range r.ids() {
		h.lateIDs[id], h.lastLate = true, time.Now()
	}
}

// noteMove records that the sources hold an id twice, until ended is called.
func (h *history) noteMove(id string) (ended func()) {
	until := func(end time.Time) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.twice[id] = end
	}
	until(time.Time{})
	return func() { until(time.Now()) }
}

// cause is a reason for which esctl is right to stop.
type cause string

const (
	unexplained cause = ""
	caughtMove  cause = "a move held an id twice"
	lateWrite   cause = "a late write changed a document"
	lateCount   cause = "a late write changed a count"
)

// excuse is a failure that a mishap may cause in one process.
type excuse struct {
	cause
	message string // a pattern
}

var (
	heldTwice    = regexp.MustCompile(`the sources hold (\d+) ids? twice`)
	countsDiffer = regexp.MustCompile(`holds [\d,]+ documents but \S+( \(\+\d+ more\))? holds [\d,]+`)
)

// explain finds the cause of a failure among the test's own doings. The process must have blamed
// exactly the documents that those touched.
func (h *history) explain(p *process) cause {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, excuse := range p.excuses {
		if p.exitCode() == 2 && regexp.MustCompile(excuse.message).MatchString(p.output()) {
			return excuse.cause
		}
	}
	switch twice := heldTwice.FindStringSubmatch(p.output()); {
	case p.exitCode() == 2 && twice != nil:
		named := 0
		for id, until := range h.twice {
			if (until.IsZero() || until.After(p.started)) && strings.Contains(p.output(), strconv.Quote(id)) {
				named++
			}
		}
		if strconv.Itoa(named) == twice[1] {
			return caughtMove
		}
	case p.exitCode() == 2 && countsDiffer.MatchString(p.output()) && h.lastLate.After(p.started):
		return lateCount
	case p.exitCode() == 1:
		ids := p.json().Get("differences.#.id").Array()
		if len(ids) > 0 && !slices.ContainsFunc(ids, func(id gjson.Result) bool { return !h.lateIDs[id.Str] }) {
			for _, id := range ids {
				delete(h.lateIDs, id.Str) // one late write explains one difference
			}
			return lateWrite
		}
	}
	return unexplained
}
