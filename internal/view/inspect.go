package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"esctl/analyzers"
	"esctl/internal/capture"
	"esctl/internal/inspect"
	"esctl/internal/render"
	"esctl/internal/words"
)

// What the report shows unless all of it is asked for.
const (
	leadingFindings = 5
	leadingRows     = 8
)

// Inspect leads with the findings that matter most, and cuts the tables short unless full.
func Inspect(full bool) func(*render.Page, inspect.Report) {
	return func(page *render.Page, r inspect.Report) {
		v := inspection{page: page, Report: r, full: full || page.Draws()}
		v.verdict()
		v.findings()
		v.notChecked()
		if page.Draws() {
			page.ShardMap("Shards by node and size", shardTiles(r.State))
			page.TreeMap("Fields by index and object", fieldTiles(r.State))
		}
		v.groups("Aliases", r.Aliases)
		v.groups("Data streams", r.DataStreams)
		v.indices()
		v.fieldCosts()
		if r.Target == "" {
			v.nodes()
		}
	}
}

type inspection struct {
	inspect.Report
	page *render.Page
	full bool
}

func (v inspection) verdict() {
	tone, found := tally(v.Findings)
	if len(v.NotChecked) > 0 {
		tone, found = max(tone, render.Caution), found+", but some checks could not be made"
	}
	subject := cmp.Or(v.Target, v.Cluster.Name, "The cluster")
	if v.Status != "" {
		subject, tone = subject+" is "+v.Status, max(tone, statusTones[v.Status])
	}
	v.page.Verdict(tone, "%s: %s.", subject, found)

	shards := 0
	for _, index := range v.Indices {
		shards += index.Primaries
	}
	scope := fmt.Sprintf("%s, %s with %s", v.Cluster.Engine, words.Count(len(v.Indices), "index"), words.Count(shards, "primary shard"))
	if len(v.Nodes) > 0 {
		scope += ", " + words.Count(len(v.Nodes), "node")
	}
	if !v.Taken.IsZero() && v.page.Draws() {
		scope += ", on " + v.Taken.Format("2 January 2006 at 15:04 MST")
	}
	notes := []string{scope + "."}
	hidden := len(slices.DeleteFunc(slices.Clone(v.State.Others), func(i *capture.Index) bool { return i.Forbidden }))
	if hidden > 0 && v.Target == "" {
		notes = append(notes, "--all adds "+words.Count(hidden, "hidden index")+".")
	}
	if v.Target != "" {
		notes = append(notes, "Nodes are checked when no target is named.")
	}
	if v.Ignored > 0 {
		notes = append(notes, "The configuration hides "+words.Count(v.Ignored, "finding")+".")
	}
	v.page.Note("%s", strings.Join(notes, " "))
	if !slices.ContainsFunc(v.Findings, func(f analyzers.Finding) bool { return f.Severity > analyzers.Info }) {
		v.lookedAt()
	}
}

var statusTones = map[string]render.Tone{"yellow": render.Caution, "red": render.Bad}

// lookedAt says how far a clean report can be trusted.
func (v inspection) lookedAt() {
	var parts []string
	for _, part := range v.Checked {
		parts = append(parts, strings.ReplaceAll(string(part), "-", " "))
	}
	when := "This is a single reading, and counters cover each node's whole uptime. For current rates, add --interval 10s."
	if v.IntervalSeconds > 0 {
		when = fmt.Sprintf("Rates cover %.3g s.", v.IntervalSeconds)
	}
	v.page.Text("Looked at: %s. %s", words.List(parts, len(parts)), when)
}

func (v inspection) findings() {
	var rest [][]string
	for i, f := range v.Findings {
		if v.full || i < leadingFindings || f.Severity == analyzers.Error || len(f.Symptoms) > 0 {
			finding(v.page, v.shortened(f))
		} else {
			rest = append(rest, []string{f.Severity.String(), f.Rule, f.Subject})
		}
	}
	if len(rest) > 0 {
		v.page.Heading("%s, which --full explains", words.Count(len(rest), "more finding"))
		v.page.Table([]render.Column{render.Left("severity"), render.Left("rule"), render.Left("subject")}, rest)
	}
}

// shortened leaves long requests, such as a whole template, to --full. It never cuts one in the middle.
func (v inspection) shortened(f analyzers.Finding) analyzers.Finding {
	const mostLines = 40
	steps := strings.Split(f.Fix, "\n\n")
	for i, step := range steps {
		if lines := strings.Split(step, "\n"); len(lines) > mostLines && !v.full {
			request := max(slices.IndexFunc(lines, func(line string) bool { return !strings.HasPrefix(line, "#") }), 0)
			steps[i] = strings.Join(append(lines[:request:request], fmt.Sprintf("# %s, in %d lines, which --full prints.", lines[request], len(lines)-request)), "\n")
		}
	}
	f.Fix = strings.Join(steps, "\n\n")
	return f
}

func (v inspection) notChecked() {
	for _, gap := range v.NotChecked {
		label := "not checked"
		if gap.Partial {
			label = "partly checked"
		}
		v.page.Label(render.Caution, label, "%s", gap.Part)
		v.page.Text("Cause: %s", gap.Reason)
		v.page.Note("Needed by %s.", words.List(gap.Rules, len(gap.Rules)))
	}
}

func (v inspection) table(title string, columns []render.Column, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	v.page.Heading("%s", title)
	if v.full || len(rows) <= leadingRows+1 {
		v.page.Table(columns, rows)
		return
	}
	v.page.Table(columns, rows[:leadingRows])
	v.page.Note("and %s more, which --full lists", words.Number(len(rows)-leadingRows))
}

// spellKnown spells a number, or a question mark if it could not be read.
func spellKnown[N any](n *N, spell func(N) string) string {
	if n == nil {
		return "?"
	}
	return spell(*n)
}

func (v inspection) groups(title string, groups []inspect.Group) {
	var rows [][]string
	for _, g := range slices.SortedStableFunc(slices.Values(groups), func(a, b inspect.Group) int { return cmp.Compare(b.Shards, a.Shards) }) {
		if g.Filtered {
			g.Name += " (filtered)"
		}
		rows = append(rows, []string{g.Name, words.Number(len(g.Indices)), words.Number(g.Shards), spellKnown(g.PrimaryBytes, words.Bytes), spellKnown(g.Docs, words.Number)})
	}
	v.table(title, []render.Column{render.Left("name"), render.Right("indices"), render.Right("shards a search"), render.Right("size"), render.Right("documents")}, rows)
}

func (v inspection) indices() {
	size := func(i inspect.Index) int64 { return *cmp.Or(i.PrimaryBytes, new(int64)) }
	var rows [][]string
	for _, i := range slices.SortedStableFunc(slices.Values(v.Indices), func(a, b inspect.Index) int { return cmp.Compare(size(b), size(a)) }) {
		if i.Closed {
			i.Name += " (closed)"
		}
		rows = append(rows, append([]string{
			i.Name, words.Number(i.Primaries), words.Number(i.Replicas), spellKnown(i.PrimaryBytes, words.Bytes), spellKnown(i.Docs, words.Number),
			spellKnown(i.Fields, words.Number) + "/" + spellKnown(i.FieldLimit, words.Number),
		}, v.rateCells(i.Rates)...))
	}
	v.table("Indices, largest first", v.withRates(
		render.Left("name"), render.Right("shards"), render.Right("replicas"), render.Right("size"), render.Right("documents"), render.Right("fields"),
	), rows)
}

func (v inspection) nodes() {
	hasCPU := slices.ContainsFunc(v.Nodes, func(n inspect.Node) bool { return n.CPUPercent != nil })
	var rows [][]string
	for _, n := range slices.SortedStableFunc(slices.Values(v.Nodes), func(a, b inspect.Node) int { return cmp.Compare(b.StoreBytes, a.StoreBytes) }) {
		row := []string{
			n.Name, spellKnown(n.Shards, words.Number), words.Bytes(n.StoreBytes), usedShare(n.DiskBytes-n.DiskFreeBytes, n.DiskBytes),
			words.Bytes(n.HeapBytes), usedShare(n.HeapUsedBytes, n.HeapBytes), words.Bytes(n.RAMBytes),
		}
		if hasCPU {
			row = append(row, spellKnown(n.CPUPercent, func(percent int) string { return fmt.Sprint(percent, "%") }))
		}
		rows = append(rows, append(row, v.rateCells(n.Rates)...))
	}
	columns := []render.Column{
		render.Left("name"), render.Right("shards"), render.Right("size"), render.Right("disk used"), render.Right("heap"),
		render.Right("heap used"), render.Right("ram"),
	}
	if hasCPU {
		columns = append(columns, render.Right("cpu"))
	}
	v.table("Nodes, fullest first", v.withRates(columns...), rows)
}

func usedShare(used, all int64) string {
	if all <= 0 {
		return "?"
	}
	return fmt.Sprintf("%.0f%%", 100*float64(used)/float64(all))
}

func (v inspection) fieldCosts() {
	type cost struct {
		index string
		capture.FieldCost
	}
	var costs []cost
	for _, index := range v.Indices {
		for _, field := range index.FieldCosts {
			costs = append(costs, cost{index.Name, field})
		}
	}
	slices.SortStableFunc(costs, func(a, b cost) int { return cmp.Compare(b.Bytes, a.Bytes) })
	var rows [][]string
	for _, c := range costs {
		rows = append(rows, []string{c.index, c.Path, words.Bytes(c.Bytes), words.Number(c.Uses)})
	}
	v.table("Fields, largest first", []render.Column{render.Left("index"), render.Left("field"), render.Right("size"), render.Right("uses")}, rows)
}

func (v inspection) withRates(columns ...render.Column) []render.Column {
	if v.IntervalSeconds == 0 {
		return columns
	}
	return append(columns, render.Right("queries/s"), render.Right("writes/s"))
}

func (v inspection) rateCells(rates *inspect.Rates) []string {
	switch {
	case v.IntervalSeconds == 0:
		return nil
	case rates == nil:
		return []string{"?", "?"}
	}
	return []string{fmt.Sprintf("%.1f", rates.Queries), fmt.Sprintf("%.1f", rates.Writes)}
}
