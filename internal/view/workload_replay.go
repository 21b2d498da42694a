package view

import (
	"fmt"
	"strings"

	"esctl/internal/render"
	"esctl/internal/words"
	"esctl/internal/workload/latency"
	"esctl/internal/workload/replay"
)

// Replay says whether the budgets held, then shows the latency.
func Replay(page *render.Page, r replay.Result) {
	replayVerdict(page, r)
	load := fmt.Sprintf("%d at a time", r.Concurrency)
	if r.Rate > 0 {
		load = fmt.Sprintf("%g a second", r.Rate)
	}
	page.Text("Sent %s, %s, in %s: %s succeeded (%.1f a second), %s rejected, %s timed out, %s failed otherwise.",
		words.Count(r.Sent, "search"), load, spellMillis(latency.Millis(1000*r.ElapsedSeconds)), words.Number(r.Succeeded), r.Throughput,
		words.Number(r.Rejected), words.Number(r.TimedOut), words.Number(r.Errors))
	if r.Unsent > 0 {
		page.Text("%s could not be sent, as %d were already in flight. Raise --concurrency or lower --rate.", words.Count(r.Unsent, "search"), r.Concurrency)
	}
	if len(r.Histogram) > 0 {
		latencyTable(page, r)
		latencyHistogram(page, r.Histogram)
	}
	if len(r.Failures) > 0 {
		page.Heading("Failures")
		for _, failure := range r.Failures {
			page.Bullets(words.Number(failure.Count) + " × " + failure.Message)
		}
	}
	logNotes(page, r.Log)
	if r.Skipped > 0 {
		page.Bullets(fmt.Sprintf("Not sent: %s that a shard rewrote or the log cut short, or of a scroll or a point in time.", words.Count(r.Skipped, "search")))
	}
}

func replayVerdict(page *render.Page, r replay.Result) {
	var checks []string
	for _, check := range r.Budgets {
		relation := "over"
		if check.Met {
			relation = "within"
		}
		switch {
		case check.Met != r.Passed:
		case check.Measure == replay.Errors:
			checks = append(checks, fmt.Sprintf("%.3g%% of the searches failed, %s %g%%", check.Actual, relation, check.Limit))
		default:
			checks = append(checks, fmt.Sprintf("%s is %s, %s %s", check.Measure, spellMillis(check.Actual), relation, spellMillis(check.Limit)))
		}
	}
	switch {
	case r.Interrupted:
		page.Verdict(render.Caution, "Interrupted after %s.", words.Count(r.Sent, "search"))
	case r.Succeeded == 0:
		page.Verdict(render.Bad, "No search succeeded.")
	case !r.Passed:
		page.Verdict(render.Bad, "Budget missed: %s.", strings.Join(checks, "; "))
	case len(checks) > 0:
		page.Verdict(render.Good, "Budget met: %s.", strings.Join(checks, "; "))
	default:
		page.Verdict(render.Good, "Every search succeeded: %s.", spellPercentiles(r.Latency))
	}
}

func latencyTable(page *render.Page, r replay.Result) {
	row := func(name string, p latency.Percentiles) []string {
		return []string{name, spellMillis(p.Mean), spellMillis(p.P50), spellMillis(p.P90), spellMillis(p.P95), spellMillis(p.P99), spellMillis(p.Max)}
	}
	page.Table([]render.Column{
		render.Left("time"), render.Right("mean"), render.Right("p50"), render.Right("p90"), render.Right("p95"), render.Right("p99"), render.Right("max"),
	}, [][]string{row("latency, since due", r.Latency), row("service, since sent", r.Service), row("server's took", r.Server)})
	if r.Backfilled > 0 {
		page.Note("Latency has %s added for the searches that slow replies held back. --rate measures them instead.", words.Count(r.Backfilled, "sample"))
	}
}

func latencyHistogram(page *render.Page, bands []latency.Band) {
	var total, most, sum int64
	for _, band := range bands {
		total, most = total+band.Count, max(most, band.Count)
	}
	var rows [][]string
	for _, band := range bands {
		sum += band.Count
		rows = append(rows, []string{
			spellMillis(band.UpTo), words.Number(band.Count), ratio(float64(sum) / float64(total)), render.Bar(float64(band.Count)/float64(most), 40),
		})
	}
	page.Table([]render.Column{render.Right("up to"), render.Right("count"), render.Right("so far"), render.Left("latency")}, rows)
}
