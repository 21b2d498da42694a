//go:build unix

package faults

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// request is one that esctl sent.
type request struct {
	method, path, uri, body string
	user, password          string
	across, far             bool // the migration has two servers, and this is for the target's
}

// helperMark is in the name of every index and alias that esctl makes for its own use.
const helperMark = ".esctl."

// String is what triggers match: "METHOD /path", and for a change of aliases what it is for.
func (r request) String() string {
	line := r.method + " " + r.path
	switch {
	case r.isSwap() || !r.across && r.names("add.alias"):
		return line + " to swap"
	case r.names("remove_index.index"):
		return line + " to delete"
	}
	return line
}

// names reports whether this is a change of aliases with a name of the user's at that path of an action.
func (r request) names(path string) bool {
	return r.path == "/_aliases" && slices.ContainsFunc(gjson.Get(r.body, "actions.#."+path).Array(), func(name gjson.Result) bool {
		return !strings.Contains(name.Str, helperMark)
	})
}

func (r request) isSwap() bool {
	return r.path == "/_aliases" && strings.Contains(r.body, helperMark+"swapped.")
}

func (r request) isBulk() bool { return strings.HasSuffix(r.path, "/_bulk") }

var bulkAction = regexp.MustCompile(`(?m)^\{"(index|create|delete)":.*$`)

// ids are those of the documents that a bulk request writes.
func (r request) ids() (ids []string) {
	for _, action := range bulkAction.FindAllString(r.body, -1) {
		ids = append(ids, gjson.Get(action, "*._id").Str)
	}
	return ids
}

// fault is what the proxy does to one request.
type fault string

const (
	pass        fault = ""
	dropBefore  fault = "drop before the server acts"
	dropAfter   fault = "drop after the server acts"
	arriveLate  fault = "drop, then deliver late"
	reject      fault = "429"
	rejectItems fault = "429 for items"
	tooLarge    fault = "413"
	badGateway  fault = "502"
	partial     fault = "partial results"
	timedOut    fault = "timed-out results"
	expired     fault = "expired search context"
	forbid      fault = "401"
)

type reply struct {
	status int
	body   string
}

// accepted reports whether the server did what was asked, or for a bulk request any of it.
func (r reply) accepted() bool {
	items := gjson.Get(r.body, "items.#.*.status")
	return r.status == http.StatusOK && (!items.Exists() || items.Get("#(<300)").Exists())
}

const queueFull = `"status":429,"error":{"type":"rejected_execution_exception","reason":"queue is full"}`

// cannedReplies are the faults that answer in the server's place.
var cannedReplies = map[fault]reply{
	reject:     {http.StatusTooManyRequests, "{" + queueFull + "}"},
	tooLarge:   {http.StatusRequestEntityTooLarge, ""},
	forbid:     {http.StatusUnauthorized, ""},
	badGateway: {http.StatusBadGateway, "<html>Bad Gateway</html>"},
	partial:    {http.StatusOK, `{"timed_out":false,"_shards":{"total":2,"successful":1,"failed":0},"hits":{"total":{"value":0},"hits":[]}}`},
	timedOut:   {http.StatusOK, `{"timed_out":true,"_shards":{"total":1,"successful":1,"failed":0},"hits":{"total":{"value":0},"hits":[]}}`},
	expired: {http.StatusNotFound, `{"error":{"type":"search_phase_execution_exception","reason":"all shards failed",` +
		`"root_cause":[{"type":"search_context_missing_exception","reason":"No search context found for id [1]"}]},"status":404}`},
}

// rejectSomeItems lets the first half of a bulk request through, and rejects the rest item by item.
func rejectSomeItems(r request, forward func(request) reply) reply {
	starts := bulkAction.FindAllStringIndex(r.body, -1)
	var items []string
	if half := len(starts) / 2; half > 0 {
		r.body = r.body[:starts[half][0]]
		answer := forward(r)
		if answer.status != http.StatusOK {
			return answer
		}
		for _, item := range gjson.Get(answer.body, "items").Array() {
			items = append(items, item.Raw)
		}
	}
	for len(items) < len(starts) {
		items = append(items, `{"index":{`+queueFull+`}}`)
	}
	return reply{http.StatusOK, fmt.Sprintf(`{"errors":true,"items":[%s]}`, strings.Join(items, ","))}
}

// possibleFaults says what kind of request this is, what can happen to it, and how much more often
// than others it deserves a fault.
func possibleFaults(r request) (kind string, faults []fault, weight float64) {
	faults = []fault{dropBefore, dropAfter, reject, badGateway}
	switch {
	case r.isBulk() && len(r.ids()) > 1:
		return "bulk", append(faults, rejectItems, arriveLate, tooLarge), 3
	case r.isBulk():
		return "bulk", append(faults, rejectItems, arriveLate), 3
	case strings.HasSuffix(r.path, "/_search"):
		return "search", append(faults, partial, timedOut, expired), 1
	case strings.Contains(r.path, "/_block/"):
		return "block", append(faults, arriveLate), 6
	case r.isSwap() || r.names("add.alias"):
		return "swap", append(faults, arriveLate), 6
	case r.path == "/_aliases" || r.method == "PUT" && strings.Count(r.path, "/") > 1: // settings, mappings and the journal
		return "change", append(faults, arriveLate), 2
	}
	return "other", faults, 1
}

// weather chooses each request's fault.
type weather func(request) fault

func calm(request) fault { return pass }

// serially lets weather with a memory serve concurrent requests.
func serially(choose weather) weather {
	var mu sync.Mutex
	return func(r request) fault {
		mu.Lock()
		defer mu.Unlock()
		return choose(r)
	}
}

// stormy gives random faults to about one request in 30. A long calm is cut short, so that even a
// short migration meets one.
func stormy(seed uint64) weather {
	const share, longestCalm = 0.025, 50
	random, calmFor := rand.New(rand.NewPCG(seed, 7)), 0
	return serially(func(r request) fault {
		_, faults, weight := possibleFaults(r)
		if calmFor++; calmFor < longestCalm && random.Float64() >= share*weight {
			return pass
		}
		calmFor = 0
		return faults[random.IntN(len(faults))]
	})
}
