package render

import (
	"io"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"
	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"
)

const (
	indent         = "  "
	columnGap      = "  "
	narrowestCell  = 8
	narrowestProse = 20
)

var toneColors = map[Tone]lipgloss.Color{Good: "2", Caution: "3", Bad: "1"}

func (p *Page) terminal(printer Printer) string {
	styles := lipgloss.NewRenderer(io.Discard)
	styles.SetColorProfile(termenv.Ascii)
	if printer.Color {
		styles.SetColorProfile(termenv.ANSI)
	}
	plain := styles.NewStyle().TabWidth(lipgloss.NoTabConversion)

	var out strings.Builder
	for i, b := range p.blocks {
		if i > 0 && needsGap(p.blocks[i-1], b) {
			out.WriteByte('\n')
		}
		margin := ""
		if b.indented {
			margin = indent
		}
		write := func(style lipgloss.Style, first, rest, text string) {
			for line := range strings.SplitSeq(text, "\n") {
				out.WriteString(strings.TrimRight(first+style.Render(strings.TrimRight(line, " ")), " ") + "\n")
				first = rest
			}
		}
		width := printer.Width - len(margin)
		toned := plain.Bold(true).Foreground(toneColors[b.tone])
		switch b.kind {
		case verdictBlock, headingBlock:
			write(toned, "", "", wrap(b.text, width))
		case labelBlock:
			write(plain.Bold(true), toned.Render(b.label)+" ", indent, wrap(b.text, width-len(b.label)-1))
		case textBlock:
			write(plain, margin, margin, wrap(b.text, width))
		case noteBlock:
			write(plain.Faint(true), margin, margin, wrap(b.text, width))
		case bulletBlock:
			write(plain, margin+"- ", margin+indent, wrap(b.text, width-len(indent)))
		case codeBlock:
			write(plain.Foreground(lipgloss.Color("6")), margin+indent, margin+indent, b.text)
		case tableBlock:
			header, rows, _ := strings.Cut(layOutTable(b, width), "\n")
			write(plain.Faint(true), "", "", header)
			write(plain, "", "", rows)
		}
	}
	return out.String()
}

func needsGap(before, b block) bool {
	switch {
	case b.kind <= labelBlock:
		return true
	case before.kind == headingBlock:
		return false
	case b.kind == tableBlock:
		return true
	}
	return before.kind == tableBlock && b.kind != noteBlock
}

// wrap breaks lines only at spaces, so that names with hyphens stay whole.
func wrap(text string, width int) string {
	width = max(width, narrowestProse)
	var out strings.Builder
	used := 0
	for i, word := range strings.Split(text, " ") {
		size := ansi.StringWidth(word)
		if i > 0 && used+1+size > width {
			out.WriteByte('\n')
			used = 0
		} else if i > 0 {
			out.WriteByte(' ')
			used++
		}
		out.WriteString(word)
		used += size
	}
	return out.String()
}

func layOutTable(b block, width int) string {
	header := make([]string, len(b.columns))
	alignment := make(tw.Alignment, len(b.columns))
	for i, column := range b.columns {
		header[i], alignment[i] = strings.ToUpper(column.Title), tw.AlignLeft
		if column.numeric {
			alignment[i] = tw.AlignRight
		}
	}
	rows := append([][]string{header}, b.rows...)
	widths := fitColumns(b.columns, rows, width)

	var out strings.Builder
	table := tablewriter.NewTable(&out,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders:  tw.BorderNone,
			Settings: tw.Settings{Separators: tw.SeparatorsNone, Lines: tw.LinesNone},
		})),
		tablewriter.WithAlignment(alignment),
		tablewriter.WithPadding(tw.Padding{Right: columnGap, Overwrite: true}),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithTrimSpace(tw.Off),
	)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = ansi.Truncate(cell, widths[i], "…")
		}
		_ = table.Append(cells) // strings into a strings.Builder cannot fail
	}
	_ = table.Render()
	return strings.TrimRight(out.String(), "\n")
}

// fitColumns narrows the widest text columns until the table fits.
func fitColumns(columns []Column, rows [][]string, width int) []int {
	widths := make([]int, len(columns))
	total := len(columnGap) * (len(columns) - 1)
	for i := range columns {
		for _, row := range rows {
			widths[i] = max(widths[i], min(ansi.StringWidth(row[i]), max(width, narrowestProse)))
		}
		total += widths[i]
	}
	for ; total > width; total-- {
		widest := -1
		for i, column := range columns {
			if !column.numeric && widths[i] > narrowestCell && (widest < 0 || widths[i] > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			break
		}
		widths[widest]--
	}
	return widths
}
