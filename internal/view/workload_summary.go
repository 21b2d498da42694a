package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"esctl/internal/render"
	"esctl/internal/words"
	"esctl/internal/workload"
	"esctl/internal/workload/latency"
	"esctl/internal/workload/summary"
)

const (
	longestExample = 1500
	mostFieldRows  = 30
)

// WorkloadSummary ranks the shapes, then explains each.
func WorkloadSummary(page *render.Page, r summary.Report) {
	if r.Searches == 0 {
		writesVerdict(page, r)
		slowWrites(page, r)
		logNotes(page, r.Log)
		return
	}
	tone, found := tally(r.Findings)
	if r.Log.Unreadable > 0 {
		tone, found = max(tone, render.Caution), found+"; "+words.Count(r.Log.Unreadable, "unreadable line")
	}
	whole := "the time"
	if r.Total == 0 {
		whole = "the searches"
	} else if r.Log.Sampled > 0 {
		whole = "the sampled time"
	}
	shapes := words.Count(r.DistinctShapes, "shape")
	if r.Approximate {
		shapes = "over " + shapes
	}
	page.Verdict(tone, "%s%s in %s; the first takes %s of %s; %s.", estimate(r.Log.Partial > 0), words.Count(r.Searches, "search"),
		shapes, ratio(r.Shapes[0].Share), whole, found)
	if !r.From.IsZero() {
		page.Text("From %s to %s.", r.From.Format(time.DateTime), r.To.Format(time.DateTime))
	}
	if r.Latency != nil {
		page.Text("%s in all: %s.", spellMillis(r.Total), spellPercentiles(*r.Latency))
	}
	if r.Log.Sampled > 0 {
		page.Text("These are samples of running searches. They show where the time goes, not how many searches there are.")
	}
	shapeTable(page, r)
	slowWrites(page, r)
	for i, shape := range r.Shapes {
		shapeDetails(page, i+1, shape)
	}
	if r.Fields != nil {
		usedFields(page, r.Fields)
	}
	logNotes(page, r.Log)
}

func estimate(estimated bool) string {
	if estimated {
		return "~"
	}
	return ""
}

func spellPercentiles(p latency.Percentiles) string {
	return fmt.Sprintf("p50 %s, p95 %s, p99 %s, max %s", spellMillis(p.P50), spellMillis(p.P95), spellMillis(p.P99), spellMillis(p.Max))
}

func shapeTable(page *render.Page, r summary.Report) {
	var rows [][]string
	for i, s := range r.Shapes {
		total, p50, p95 := "-", "-", "-"
		if s.Percentiles != nil {
			p50, p95 = spellMillis(s.P50), spellMillis(s.P95)
		}
		if s.Percentiles != nil || s.Total > 0 {
			total = spellMillis(s.Total)
		}
		rows = append(rows, []string{words.Number(i + 1), ratio(s.Share), total, estimate(s.Estimated) + words.Number(s.Count), p50, p95, s.Shape})
	}
	page.Table([]render.Column{
		render.Right("#"), render.Right("share"), render.Right("total"), render.Right("count"), render.Right("p50"), render.Right("p95"), render.Left("shape"),
	}, rows)
	if r.OtherSearches > 0 {
		page.Note("Other shapes hold %s; --top shows more.", words.Count(r.OtherSearches, "search"))
	}
	if r.Approximate {
		page.Note("There were too many shapes to hold, so the figures of rare ones are too low.")
	}
}

func shapeDetails(page *render.Page, rank int, s summary.Shape) {
	page.Heading("%d. Shape %s", rank, s.ID)
	page.Text("%.600s", s.Shape)
	facts := estimate(s.Estimated) + words.Count(s.Count, "search")
	if s.MoreIndices {
		facts += " of over " + words.Count(len(s.Indices), "index")
	} else if len(s.Indices) > 0 {
		facts += " of " + words.List(s.Indices, 3)
	}
	which := "First"
	if s.Percentiles != nil {
		facts, which = facts+": "+spellPercentiles(*s.Percentiles), "Slowest"
	} else if s.Total > 0 {
		which = "Seen running the longest"
	}
	if s.ShardTime > 0 {
		facts += "; " + spellMillis(s.ShardTime) + " on shards"
	}
	page.Text("%s.", facts)
	if s.Rewritten {
		which += ", as a shard rewrote it"
	}
	if s.Cut {
		which += ", as far as the log holds it"
	}
	if len(s.Example) > longestExample {
		page.Note("%s, at %s; -o json has its %s.", which, s.ExampleAt, words.Bytes(int64(len(s.Example))))
	} else {
		page.Note("%s, at %s:", which, s.ExampleAt)
		page.Code(string(s.Example))
	}
	for _, f := range s.Findings {
		f.Subject = strings.TrimPrefix(f.Subject, "shape "+s.ID+", ")
		finding(page, f)
	}
}

func writesVerdict(page *render.Page, r summary.Report) {
	tone, unreadable := render.Neutral, ""
	if r.Log.Unreadable > 0 {
		tone, unreadable = render.Caution, "; "+words.Count(r.Log.Unreadable, "unreadable line")
	}
	page.Verdict(tone, "%s and no searches; %s has %s of the time%s.", words.Count(r.Log.Writes, "slow write"), r.Writes[0].Index, ratio(r.Writes[0].Share), unreadable)
	page.Text("From %s to %s.", r.From.Format(time.DateTime), r.To.Format(time.DateTime))
}

func slowWrites(page *render.Page, r summary.Report) {
	if len(r.Writes) == 0 {
		return
	}
	page.Heading("Slow writes, by index")
	var rows [][]string
	for _, w := range r.Writes {
		rows = append(rows, []string{ratio(w.Share), spellMillis(w.Total), words.Number(w.Count), spellMillis(w.P50), spellMillis(w.Max), w.Index, w.SlowestID})
	}
	page.Table([]render.Column{
		render.Right("share"), render.Right("total"), render.Right("count"), render.Right("p50"), render.Right("max"), render.Left("index"), render.Left("slowest id"),
	}, rows)
	page.Note("A write's time is that of one document on one shard copy, without queues or ingest pipelines.")
}

// SlowLogSwitch says how to get a log where there is none.
func SlowLogSwitch(page *render.Page, s workload.SlowLogSwitch) {
	page.Verdict(render.Caution, "There is no log to summarise. There are two ways to get one.")
	page.Heading("Sample the running searches")
	page.Text("This changes nothing, and works on managed clusters:")
	page.Code("esctl workload record --for 1m --out searches.ndjson\nesctl workload summary searches.ndjson")
	page.Heading("Turn on the slow logs")
	page.Text("Each data node then writes them to its log folder, without the documents' content:")
	page.Code(s.On)
	page.Text("To turn them off again, reset the same settings. If they had values before, put those back instead.")
	page.Code(s.Off)
}

func usedFields(page *render.Page, fields *summary.Fields) {
	page.Heading("The searches need %s of the %s mapped", words.Count(fields.Kept, "field"), words.Number(fields.Mapped))
	var rows [][]string
	for _, f := range fields.Used[:min(len(fields.Used), mostFieldRows)] {
		rows = append(rows, []string{
			f.Name, cmp.Or(f.Type, "not mapped"), words.Number(f.Filtered), words.Number(f.Searched), words.Number(f.Sorted), words.Number(f.Aggregated),
		})
	}
	page.Table([]render.Column{
		render.Left("field"), render.Left("type"), render.Right("filtered"), render.Right("searched"), render.Right("sorted"), render.Right("aggregated"),
	}, rows)
	if more := len(fields.Used) - len(rows); more > 0 {
		page.Note("-o json lists %s more.", words.Number(more))
	}
	if fields.Keep == "" {
		return
	}
	page.Text("For a slim index, add the fields that your hits must return, and give esctl migrate plan:")
	page.Code(words.Command("--keep", fields.Keep))
	if fields.Opaque > 0 {
		page.Note("Scripts, query strings or text that was cut off, in %s, may need fields that are not listed.", words.Count(fields.Opaque, "search"))
	}
}

// logNotes says what became of the log's lines, and how far its figures can be trusted.
func logNotes(page *render.Page, log workload.Tally) {
	page.Heading("The log")
	notes := []string{fmt.Sprintf("%s gave %s.", words.Count(log.Lines, "line"), words.Count(log.Searches, "search"))}
	if log.Stopped {
		notes[0] = fmt.Sprintf("It was read only as far as was needed, %s.", words.Count(log.Searches, "search"))
	}
	add := func(count int64, format, noun string) {
		if count > 0 {
			notes = append(notes, fmt.Sprintf(format, words.Count(count, noun)))
		}
	}
	add(log.Slow, "A slow log (%s) holds only what passed its threshold, so it is a biased sample of the traffic.", "search")
	add(log.ShardLines, "Lines of single shards (%s) were joined by text and time. A search's time is then an estimate: "+
		"its slowest query plus its slowest fetch, without queues or the coordinating node.", "line")
	add(log.Partial, "Only some shards logged %s, so counts marked ~ are estimates.", "search")
	add(log.Rewritten, "Shards rewrote %s before logging, with match_none or without a range's bounds.", "search")
	add(log.KNN, "Shards logged %s by k-NN without k, candidates or filter, and without the time of finding the neighbours. Those cannot be sent again.", "search")
	add(log.Cut, "The log holds only the start of %s. Those count, but cannot be sent again.", "search")
	add(log.Sampled, "A recording (%s) sees a search more often the longer it runs, and misses most quick ones. "+
		"Its shares of time are estimates, and its counts are not those of the traffic.", "search")
	add(log.Writes, "Indexing slow logs gave %s.", "write")
	add(log.Duplicates, "Counted once: %s found in two files.", "line")
	add(log.Unrelated, "Skipped: %s about other things.", "line")
	add(log.Unreadable, "Could not be read: %s.", "line")
	if others := log.OtherFiles; len(others) > 0 {
		notes = append(notes, fmt.Sprintf("Skipped: %s without searches (%s).", words.Count(len(others), "file"), words.List(others, 5)))
	}
	page.Bullets(notes...)
	var problems []string
	for _, problem := range log.Problems {
		problems = append(problems, render.Clean(problem.String()))
	}
	if len(problems) > 0 {
		page.Code(strings.Join(problems, "\n"))
	}
}
