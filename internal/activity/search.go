package activity

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"esctl/internal/jsontree"
	"esctl/internal/query"
)

// The shapes of searches whose text the cluster does not list.
const (
	ScrollPage   = "next page of a scroll"
	UnknownShape = "search of unknown text"
)

// Search is a search that is running, as the node that coordinates it lists it.
type Search struct {
	Task
	Indices    string `json:"indices"`       // a comma list, as the client named them; "" for all, or for a point in time
	Body       string `json:"body,omitzero"` // JSON with the engine's defaults filled in; "" if it is not listed
	Shape      string `json:"shape"`
	Routing    string `json:"routing,omitzero"` // only Elasticsearch lists it, and the preference
	Preference string `json:"preference,omitzero"`
	Scroll     bool   `json:"scroll,omitzero"`
	PartOf     string `json:"part_of,omitzero"` // the action that sent it, such as indices:data/write/reindex

	Shards int `json:"shards"` // how many are working on it or have it in their queue
	// OpenSearch measures these two over the search's unfinished tasks. On Elasticsearch they are 0.
	CPUNanos int64 `json:"cpu_nanos,omitzero"`
	Threads  int   `json:"threads,omitzero"`
}

// ShapeID is the id that workload summary gives the search's shape.
func (s Search) ShapeID() string { return query.ShapeID(s.Shape) }

// Tree parses the body. It is nil if the body is not listed.
func (s Search) Tree() *jsontree.Node {
	tree, _ := jsontree.Parse([]byte(s.Body))
	return tree
}

func isSearch(action string) bool {
	return action == "indices:data/read/search" || action == "indices:data/read/scroll"
}

// searchesOf picks out the searches, and adds to each what its shards are doing.
func searchesOf(all []listed) []Search {
	actions := make(map[string]string, len(all))
	for _, task := range all {
		actions[task.ID] = task.Action
	}
	var searches []Search
	places, shapes := map[string]int{}, map[string]string{}
	for _, task := range all {
		if !isSearch(task.Action) {
			continue
		}
		s := Search{Task: task.Task, PartOf: actions[task.parent], CPUNanos: task.cpu, Threads: task.threads}
		s.readDescription(task.description)
		s.findShape(shapes)
		places[s.ID] = len(searches)
		searches = append(searches, s)
	}
	for _, task := range all {
		if at, ok := places[task.parent]; ok && !isSearch(task.Action) {
			s := &searches[at]
			s.Shards, s.CPUNanos, s.Threads = s.Shards+1, s.CPUNanos+task.cpu, s.Threads+task.threads
		}
	}
	return searches
}

// readDescription reads "indices[a,b], search_type[...], scroll[1m], source[{...}], routing[r]". An
// asynchronous search has the same inside async_search{...}.
func (s *Search) readDescription(description string) {
	head, rest, listsSource := strings.Cut(description, ", source[")
	s.Indices = Bracketed(head, "indices[")
	s.Scroll = strings.HasSuffix(s.Action, "scroll") || strings.Contains(head, ", scroll[")
	switch {
	case !listsSource:
		return
	case strings.HasPrefix(rest, "]"):
		s.Body = "{}"
	case strings.HasPrefix(rest, "{"):
		s.Body = gjson.Get("["+rest, "0").Raw // the source has brackets of its own, so only its syntax tells its end
		rest = rest[len(s.Body):]
	}
	s.Routing, s.Preference = Bracketed(rest, ", routing["), Bracketed(rest, ", preference[")
}

// Bracketed is the text of a task's description between opening, which ends in "[", and the next "]".
func Bracketed(text, opening string) string {
	_, text, _ = strings.Cut(text, opening)
	inside, _, _ := strings.Cut(text, "]")
	return inside
}

// findShape also drops a body that cannot be read. known holds the shapes of the bodies so far.
func (s *Search) findShape(known map[string]string) {
	if _, ok := known[s.Body]; !ok && query.CheckSize(s.Body) == nil {
		if tree := s.Tree(); tree != nil {
			known[s.Body] = query.Shape(tree)
		}
	}
	if s.Shape = known[s.Body]; s.Shape == "" {
		s.Body = ""
	}
	if strings.HasSuffix(s.Action, "scroll") {
		s.Shape = ScrollPage
	}
	s.Shape = cmp.Or(s.Shape, UnknownShape)
}
