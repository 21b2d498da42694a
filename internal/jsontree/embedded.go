package jsontree

import (
	"errors"
	"strings"
)

// Embedded is JSON that another language holds as a string, such as a heredoc or a block of YAML.
type Embedded struct {
	Text    string   // the string's value
	Written string   // how the file spells it: indented, escaped or with placeholders
	Start   Position // of Written
}

// Parse reads the JSON. Its positions, and those of a SyntaxError, are in the file.
func (e Embedded) Parse() (*Node, error) {
	node, err := Parse([]byte(e.Text))
	move := e.mover()
	if syntax, ok := errors.AsType[*SyntaxError](err); ok {
		move(&syntax.Pos)
	} else if err == nil {
		node.EachPosition(move)
	}
	return node, err
}

func (e Embedded) mover() func(*Position) {
	text, written := strings.Split(e.Text, "\n"), strings.Split(e.Written, "\n")
	lines := pairLines(text, written)
	columns := make([]func(int) int, len(text))
	return func(pos *Position) {
		at := min(int(pos.Line), len(text)) - 1
		if columns[at] == nil {
			columns[at] = pairColumns(text[at], written[lines[at]])
		}
		pos.Line, pos.Column = e.Start.Line+int32(lines[at]), int32(columns[at](int(pos.Column)-1))+1
		if lines[at] == 0 {
			pos.Column += e.Start.Column - 1
		}
	}
}

// pairLines gives each line of text the written line that it came from. Where a condition or loop
// has changed their number, that is the nearest line that reads the same.
func pairLines(text, written []string) []int {
	const farthest = 200
	lines, last := make([]int, len(text)), -1
	for i, line := range text {
		next := min(last+1, len(written)-1)
		for distance := 0; len(text) != len(written) && distance < farthest; distance++ {
			same := func(at int) bool {
				return at >= 0 && at < len(written) && strings.TrimSpace(written[at]) == strings.TrimSpace(line)
			}
			if same(next + distance) {
				next += distance
				break
			} else if same(next - distance) {
				next -= distance
				break
			}
		}
		lines[i], last = next, next
	}
	return lines
}

// pairColumns matches two lines from both ends. What lies between came from a placeholder.
func pairColumns(textLine, writtenLine string) func(int) int {
	trim := func(line string) (runes []rune, indent int) {
		return []rune(strings.TrimSpace(line)), len(line) - len(strings.TrimLeft(line, " \t"))
	}
	text, textIndent := trim(textLine)
	written, indent := trim(writtenLine)
	head, tail, shorter := 0, 0, min(len(text), len(written))
	for head < shorter && text[head] == written[head] {
		head++
	}
	for head+tail < shorter && text[len(text)-1-tail] == written[len(written)-1-tail] {
		tail++
	}
	return func(column int) int {
		if column -= textIndent; column >= len(text)-tail && column >= head {
			return indent + column + len(written) - len(text)
		}
		return indent + max(min(column, head), 0)
	}
}
