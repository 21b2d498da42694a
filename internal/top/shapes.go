package top

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"esctl/analyzers"
	"esctl/internal/activity"
	"esctl/internal/query"
	"esctl/internal/workload/latency"
)

const (
	mostShapes   = 100 // that are remembered from one interval to the next
	mostSearches = 20  // that are listed for one shape
	mostNames    = 10  // of one shape's indices, and of its callers
)

// shapes estimates from samples of the running searches how much of the cluster each shape uses.
type shapes struct {
	options Options
	groups  map[string]*group
	samples int       // in this interval
	sampled []float64 // in each of the last
}

type group struct {
	running, threads              int // summed over this interval's samples
	runningHistory, threadHistory []float64
	indices, callers              []string
	latest                        []activity.Search
	example                       activity.Search
	advice                        []analyzers.Finding // nil until the example is judged
}

func newShapes(options Options) *shapes {
	return &shapes{options: options, groups: map[string]*group{}}
}

// add takes one sample, which has the longest running search first.
func (s *shapes) add(searches []activity.Search) {
	s.samples++
	for _, g := range s.groups {
		g.latest = nil
	}
	for _, search := range searches {
		g := s.groups[search.Shape]
		if g == nil {
			g = &group{}
			s.groups[search.Shape] = g
		}
		g.running, g.threads = g.running+1, g.threads+search.Threads
		if search.Body != "" {
			g.indices = withName(g.indices, cmp.Or(search.Indices, "*"))
		}
		g.callers = withName(g.callers, search.Caller)
		if search.Nanos >= g.example.Nanos {
			if search.Body != g.example.Body {
				g.example.Body, g.advice = strings.Clone(search.Body), nil
			}
			g.example.Nanos, g.example.Indices = search.Nanos, strings.Clone(search.Indices)
		}
		if search.Body = ""; len(g.latest) < mostSearches {
			g.latest = append(g.latest, search)
		}
	}
}

// withName keeps the latest names, since some clients give each request its own.
func withName(names []string, name string) []string {
	if name == "" || slices.Contains(names, name) {
		return names
	}
	return append(slices.Clone(names[max(0, len(names)-mostNames+1):]), strings.Clone(name))
}

// closeInterval ranks the shapes by their share of the remembered readings.
func (s *shapes) closeInterval() (ranked []Shape, samples int, byThreads bool) {
	s.sampled = extended(s.sampled, float64(s.samples))
	var running, threads float64
	for _, g := range s.groups {
		g.runningHistory = extended(g.runningHistory, share(int64(g.running), int64(s.samples)))
		g.threadHistory = extended(g.threadHistory, share(int64(g.threads), int64(s.samples)))
		running, threads = running+sum(g.runningHistory), threads+sum(g.threadHistory)
		if g.running, g.threads = 0, 0; s.samples == 0 {
			g.latest = nil
		}
	}
	s.samples = 0
	maps.DeleteFunc(s.groups, func(_ string, g *group) bool { return sum(g.runningHistory) == 0 })

	// Behind a full queue, most of the searches in hand are victims. Threads, which only OpenSearch lists, tell them from the cause.
	byThreads = threads > 0
	for shape, g := range s.groups {
		row := Shape{ID: query.ShapeID(shape), Shape: shape, Share: sum(g.runningHistory) / running, History: g.runningHistory}
		if byThreads {
			row.Share = sum(g.threadHistory) / threads
		}
		ranked = append(ranked, row)
	}
	slices.SortFunc(ranked, func(a, b Shape) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(sum(b.History), sum(a.History)), strings.Compare(a.Shape, b.Shape))
	})
	for i := range ranked {
		if i < mostShapes {
			s.describe(&ranked[i])
		} else {
			delete(s.groups, ranked[i].Shape)
		}
	}
	return ranked[:min(len(ranked), mostShapes)], int(sum(s.sampled)), byThreads
}

func (s *shapes) describe(row *Shape) {
	g := s.groups[row.Shape]
	row.Running, row.Indices, row.Callers, row.Searches = row.History[len(row.History)-1], g.indices, g.callers, g.latest
	if row.Longest = latency.In(g.example.Running()); g.example.Body == "" {
		return
	}
	if g.advice == nil {
		// OpenSearch does not list a search's routing, so it may have had one.
		search := analyzers.Search{Body: g.example.Tree(), Target: g.example.Indices, Routed: true}
		advice, _ := s.options.Filter(analyzers.Apply(analyzers.SearchRules(), search, s.options.Preset))
		g.advice = append([]analyzers.Finding{}, advice...)
	}
	row.Example, row.Advice = jsontext.Value(g.example.Body), g.advice
}
