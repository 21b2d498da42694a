package view

import (
	"fmt"
	"strings"
	"time"

	"esctl/internal/render"
	"esctl/internal/words"
	"esctl/internal/workload/simulate"
)

// Simulation recommends a cache, then draws the curves behind the choice.
func Simulation(page *render.Page, r simulate.Result) {
	switch best := r.Recommendation; {
	case best == nil:
		page.Verdict(render.Caution, "A cache would not help: only %s of the searches are repeats.", ratio(r.Ceiling))
	case best.TTLSeconds > 0:
		page.Verdict(render.Good, "An LRU cache of %s with a TTL of %s would answer %s of the searches.",
			words.Count(best.Size, "entry"), spellTTL(best.TTLSeconds), ratio(best.HitRatio))
	default:
		page.Verdict(render.Good, "An LRU cache of %s would answer %s of the searches.", words.Count(best.Size, "entry"), ratio(best.HitRatio))
	}
	page.Text("%s, %s of them distinct. A cache that starts empty and keeps everything answers %s.",
		words.Count(r.Requests, "search"), words.Number(r.Distinct), ratio(r.Ceiling))
	if r.Log.Sampled > 0 {
		page.Text("A recording is a biased sample: it misses most quick searches, and so most repeats. For true figures use a query log.")
	} else if r.Biased {
		page.Text("A slow log is a biased sample: it lacks the searches under its threshold, which include most repeats that " +
			"the cluster's own caches answered. For true figures use a query log, or a threshold of 0ms.")
	}
	sizeCurve(page, r)
	ttlCurve(page, r)
	warmingGain(page, r.Warming)
	stickinessGain(page, r.Stickiness)
	logNotes(page, r.Log)
}

// spellTTL gives "5m" for "5m0s".
func spellTTL(seconds float64) string {
	text := time.Duration(seconds * float64(time.Second)).String()
	return strings.Replace(strings.Replace(text, "m0s", "m", 1), "h0m", "h", 1)
}

func points(gain float64) string { return fmt.Sprintf("%+.1f points", 100*gain) }

func sizeCurve(page *render.Page, r simulate.Result) {
	page.Heading("Hit ratio by size")
	columns := []render.Column{render.Right("entries"), render.Right("LRU"), render.Right("FIFO"), render.Right("LIFO")}
	if r.TTLSeconds > 0 {
		columns = append(columns, render.Right("TTL"))
	}
	var rows [][]string
	var rival string
	for _, point := range r.Curve {
		row := []string{words.Number(point.Size), ratio(point.LRU), ratio(point.FIFO), ratio(point.LIFO)}
		if point.TTL != nil {
			row = append(row, ratio(*point.TTL))
		}
		bar := render.Bar(point.LRU, 36)
		if r.Recommendation != nil && point.Size == r.Recommendation.Size {
			bar += " < recommended"
		}
		if rival == "" && point.LIFO > point.LRU+0.1 && point.LIFO >= r.Ceiling/2 {
			rival = fmt.Sprintf("With room for only %s, LIFO does far better than LRU, as it does when searches come in a loop.", words.Count(point.Size, "entry"))
		}
		rows = append(rows, append(row, bar))
	}
	page.Table(append(columns, render.Left("LRU curve")), rows)
	if r.TTLSeconds > 0 {
		page.Note("TTL is LRU with entries that expire %s after they are stored.", spellTTL(r.TTLSeconds))
	}
	if rival != "" {
		page.Note("%s", rival)
	}
}

func ttlCurve(page *render.Page, r simulate.Result) {
	page.Heading("Hit ratio by TTL, with room for everything")
	if r.Untimed > 0 {
		page.Text(`Not simulated: there is no "time" on %s.`, words.Count(r.Untimed, "search"))
		return
	}
	var rows [][]string
	for _, expiry := range r.TTLs {
		rows = append(rows, []string{spellTTL(expiry.Seconds), ratio(expiry.HitRatio), render.Bar(expiry.HitRatio, 36)})
	}
	page.Table([]render.Column{render.Right("TTL"), render.Right("hits"), render.Left("curve")}, rows)
	page.Note("An answer can be as stale as the TTL; --ttl sets what you can accept. The log covers %s.", spellTTL(float64(int64(r.SpanSeconds))))
}

func warmingGain(page *render.Page, w *simulate.Warming) {
	if w == nil {
		return
	}
	page.Heading("Warming at start-up")
	rows := [][]string{{"nothing", ratio(w.Cold), ""}}
	for _, warmed := range w.Warmed {
		rows = append(rows, []string{"top " + words.Number(warmed.Top), ratio(warmed.HitRatio), points(warmed.HitRatio - w.Cold)})
	}
	page.Table([]render.Column{render.Left("warmed with"), render.Right("hits"), render.Right("gain")}, rows)
	page.Note("Measured over the %s after a restart halfway through the log, with %s. The top searches are taken from the first half.",
		words.Count(w.Requests, "search"), words.Count(w.Size, "entry"))
}

func stickinessGain(page *render.Page, s *simulate.Stickiness) {
	if s == nil {
		page.Heading("Sticking users to a cluster or replica")
		page.Text(`Not simulated: the log has no "user", or in a slow log no X-Opaque-Id.`)
		return
	}
	page.Heading("Sticking users to one of %d clusters or replicas", s.Copies)
	page.Table([]render.Column{render.Left("routing"), render.Right("hits"), render.Right("gain")}, [][]string{
		{"at random", ratio(s.Random), ""},
		{"by user (preference=USER)", ratio(s.Sticky), points(s.Sticky - s.Random)},
	})
	page.Note("Each cache has %s. When users stick to one, the busiest gets %s of the searches. %s of the searches name a user.", words.Count(s.Size, "entry"), ratio(s.Busiest), ratio(s.WithUser))
}
