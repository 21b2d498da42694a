package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"esctl/analyzers"
	"esctl/internal/render"
	"esctl/internal/stored"
	"esctl/internal/top"
	"esctl/internal/words"
)

// How much of each list the report shows.
const (
	topIndices  = 20
	topShapes   = 10
	topExamples = 3
)

// Top is one report on what the cluster is doing. wide adds the columns that need WideTop cells.
func Top(wide bool) func(*render.Page, top.Report) {
	return func(page *render.Page, r top.Report) {
		t := topTables{Report: r, wide: wide || page.Draws()}
		t.report(page)
		for _, shape := range r.Shapes[:min(len(r.Shapes), topExamples)] {
			page.Heading("Shape %s", shape.ID)
			shapeFacts(page, shape)
			if len(shape.Searches) > 0 && shape.Searches[0].Cancellable {
				page.Note("This cancels the one that has run the longest, %s:", words.Duration(shape.Searches[0].Running()))
				page.Code(shape.Searches[0].CancelRequest())
			}
			shapeAdvice(page, shape)
			if len(shape.Example) > longestExample {
				page.Note("-o json has an example, of %s.", words.Bytes(int64(len(shape.Example))))
			} else if len(shape.Example) > 0 {
				page.Note("An example, as the cluster reports it:")
				page.Code(string(shape.Example))
			}
		}
	}
}

func (t topTables) report(page *render.Page) {
	topVerdict(page, t.Report)
	topStatus(page, t.Report)
	for _, f := range t.Findings {
		finding(page, f)
	}
	for _, missed := range t.NotChecked {
		page.Label(render.Caution, "not checked", "%s: %s", missed.Part, missed.Reason)
	}
	t.nodes(page, len(nodeRows(t.Report)))
	t.indices(page, topIndices)
	t.shapes(page, 0, topShapes, "")
	if len(t.Shapes) > 0 {
		of := "running and queued searches"
		if t.ByThreads {
			of = "busy search threads"
		}
		page.Note("SHARE is the shape's share of %s, over %s.", of, words.Count(t.Samples, "sample"))
	}
}

func topVerdict(page *render.Page, r top.Report) {
	tone, found := tally(r.Findings)
	var news []string
	if len(r.Silent) > 0 {
		tone, news = render.Bad, []string{words.List(r.Silent, 2) + " did not answer"}
	}
	if r.Status == "red" {
		news = append(news, "a primary shard is missing, and esctl inspect says why")
	}
	if len(r.Findings) > 0 {
		news = append(news, found)
	}
	var missed []string
	for _, gap := range r.NotChecked {
		missed = append(missed, string(gap.Part))
	}
	if len(missed) > 0 && len(r.Silent) == 0 {
		tone, news = max(tone, render.Caution), append(news, "could not read all of "+words.List(missed, 2))
	}
	tone = max(tone, map[string]render.Tone{"yellow": render.Caution, "red": render.Bad}[r.Status])
	name := cmp.Or(r.Cluster.Name, "The cluster")
	if r.Status != "" {
		name += " is " + r.Status
	}
	page.Verdict(tone, "%s: %s.", name, cmp.Or(strings.Join(news, "; "), "no findings in its nodes, queues and tasks"))
}

func topStatus(page *render.Page, r top.Report) {
	var running float64
	for _, shape := range r.Shapes {
		running += shape.Running
	}
	facts := []string{r.Cluster.Engine.String()}
	if len(r.Nodes) > 0 {
		facts = append(facts, words.Count(len(nodeRows(r)), "node"))
	}
	if !slices.ContainsFunc(r.NotChecked, func(gap analyzers.Unchecked) bool { return gap.Part == stored.PartTasks }) {
		facts = append(facts, figure(running)+" searches at a time")
	}
	page.Note("%s. Measured over %.1f s, at %s UTC.", strings.Join(facts, ", "), r.IntervalSeconds, r.Taken.Format(time.TimeOnly))
}

func shapeFacts(page *render.Page, s top.Shape) {
	page.Text("%.400s", s.Shape)
	facts := fmt.Sprintf("Its share is %s. One was seen running for %s.", percent(s.Share), spellMillis(s.Longest))
	if len(s.Indices) > 0 {
		facts += " It searches " + words.List(s.Indices, 3) + "."
	}
	if len(s.Callers) > 0 {
		facts += " It is sent by " + words.List(s.Callers, 3) + "."
	}
	page.Text("%.600s", facts)
}

func shapeAdvice(page *render.Page, s top.Shape) {
	for _, f := range s.Advice {
		finding(page, f)
	}
}
