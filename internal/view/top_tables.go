package view

import (
	"fmt"
	"slices"
	"strings"

	"esctl/internal/render"
	"esctl/internal/top"
	"esctl/internal/words"
)

// WideTop is the width from which top shows all its columns.
const WideTop = 130

// topTables lays out the tables of top's report and screen.
type topTables struct {
	top.Report
	wide bool
}

// topColumn is a column and how to fill it.
type topColumn[Row any] struct {
	render.Column
	onlyWide bool
	cell     func(Row) string
}

func topTable[Row any](page *render.Page, wide bool, rows []Row, all []topColumn[Row]) {
	var columns []render.Column
	cells := make([][]string, len(rows))
	for _, column := range all {
		if column.onlyWide && !wide {
			continue
		}
		columns = append(columns, column.Column)
		for i, row := range rows {
			cells[i] = append(cells[i], column.cell(row))
		}
	}
	page.Table(columns, cells)
}

// counted says in a column's title how many rows there was no room for.
func counted(title string, shown, all int) render.Column {
	if shown < all {
		title = fmt.Sprintf("%s (%d of %s)", title, shown, words.Number(all))
	}
	return render.Left(title)
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// figure spells a rate or a mean in at most five cells.
func figure(value float64) string {
	switch {
	case value == 0:
		return "0"
	case value < 9.95:
		return fmt.Sprintf("%.1f", value)
	case value < 99_999:
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.0fk", value/1000)
}

// nodeRow is a node, or only the name of one that did not answer.
type nodeRow struct {
	top.Node
	silent bool
}

func nodeRows(r top.Report) (rows []nodeRow) {
	for _, name := range r.Silent {
		// One that sent its statistics but not its tasks has figures to show.
		if !slices.ContainsFunc(r.Nodes, func(n top.Node) bool { return n.Name == name }) {
			rows = append(rows, nodeRow{top.Node{Name: name}, true})
		}
	}
	for _, node := range r.Nodes {
		rows = append(rows, nodeRow{Node: node})
	}
	return rows
}

func (t topTables) nodes(page *render.Page, most int) {
	rows := nodeRows(t.Report)
	measure := func(title string, onlyWide bool, cell func(top.Node) string) topColumn[nodeRow] {
		return topColumn[nodeRow]{render.Right(title), onlyWide, func(n nodeRow) string {
			if n.silent {
				return "-"
			}
			return cell(n.Node)
		}}
	}
	rate := func(title string, onlyWide bool, cell func(top.Node) string) topColumn[nodeRow] {
		return measure(title, onlyWide, func(n top.Node) string {
			if n.Work == nil {
				return "-"
			}
			return cell(n)
		})
	}
	shown := min(most, len(rows))
	topTable(page, t.wide, rows[:shown], []topColumn[nodeRow]{
		{counted("node", shown, len(rows)), false, func(n nodeRow) string { return n.Name }},
		measure("cpu", false, func(n top.Node) string { return percent(n.CPU) }),
		{render.Right("history"), false, func(n nodeRow) string {
			if n.silent {
				return "no answer"
			}
			return render.Spark(n.History, 1, top.HistoryLength)
		}},
		measure("heap", false, func(n top.Node) string { return percent(n.Heap) }),
		rate("gc", true, func(n top.Node) string { return percent(n.GC) }),
		measure("disk", true, func(n top.Node) string { return percent(n.Disk) }),
		rate("query/s", false, func(n top.Node) string { return figure(n.Queries) }),
		rate("ms/query", true, func(n top.Node) string { return figure(float64(n.QueryMillis)) }),
		rate("write/s", false, func(n top.Node) string { return figure(n.Writes) }),
		rate("ms/write", true, func(n top.Node) string { return figure(float64(n.WriteMillis)) }),
		measure("queued", false, func(n top.Node) string { return words.Number(n.Queued) }),
		rate("rejected", false, func(n top.Node) string { return words.Number(n.Rejected) }),
	})
}

func (t topTables) indices(page *render.Page, most int) {
	var highest float64
	for _, index := range t.Indices {
		highest = max(highest, slices.Max(index.History))
	}
	shown := min(most, len(t.Indices))
	topTable(page, t.wide, t.Indices[:shown], []topColumn[top.Index]{
		{counted("index", shown, len(t.Indices)), false, func(i top.Index) string { return i.Name }},
		{render.Right("busy"), false, func(i top.Index) string { return fmt.Sprintf("%.2f", i.Busy) }},
		{render.Right("history"), false, func(i top.Index) string { return render.Spark(i.History, highest, top.HistoryLength) }},
		{render.Right("query/s"), false, func(i top.Index) string { return figure(i.Queries) }},
		{render.Right("ms/query"), false, func(i top.Index) string { return figure(float64(i.QueryMillis)) }},
		{render.Right("write/s"), false, func(i top.Index) string { return figure(i.Writes) }},
		{render.Right("ms/write"), true, func(i top.Index) string { return figure(float64(i.WriteMillis)) }},
		{render.Right("refresh/s"), true, func(i top.Index) string { return figure(i.Refreshes) }},
		{render.Right("merges"), true, func(i top.Index) string { return words.Number(i.Merges) }},
	})
}

// shapes lists some of them from first on. If selected is an id, each row has room for a mark.
func (t topTables) shapes(page *render.Page, first, most int, selected string) {
	var highest float64
	for _, shape := range t.Shapes {
		highest = max(highest, slices.Max(shape.History))
	}
	rows := t.Shapes[first:min(first+most, len(t.Shapes))]
	topTable(page, t.wide, rows, []topColumn[top.Shape]{
		{render.Right("share"), false, func(s top.Shape) string {
			return mark(selected != "", s.ID == selected) + fmt.Sprintf("%4s", percent(s.Share))
		}},
		{render.Right("running"), false, func(s top.Shape) string { return figure(s.Running) }},
		{render.Right("history"), false, func(s top.Shape) string { return render.Spark(s.History, highest, top.HistoryLength) }},
		{render.Right("longest"), false, func(s top.Shape) string {
			if len(s.Searches) == 0 {
				return "-"
			}
			return words.Duration(s.Searches[0].Running())
		}},
		{render.Right("id"), true, func(s top.Shape) string { return s.ID }},
		{render.Left("on"), true, func(s top.Shape) string { return fmt.Sprintf("%.30s", strings.Join(s.Indices, " ")) }},
		{render.Left("sent by"), true, func(s top.Shape) string { return fmt.Sprintf("%.20s", strings.Join(s.Callers, " ")) }},
		{counted("search shape", len(rows), len(t.Shapes)), false, func(s top.Shape) string { return fmt.Sprintf("%.400s", s.Shape) }},
	})
}

func mark(hasRoom, marked bool) string {
	switch {
	case marked:
		return "> "
	case hasRoom:
		return "  "
	}
	return ""
}
