package export

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"esctl/internal/stored"

	"github.com/tidwall/gjson"

	"esctl/internal/jsontree"
	"esctl/internal/words"
)

// maxColumns is the most that a spreadsheet opens.
const maxColumns = 16_384

// table writes CSV, with a column for each field.
type table struct {
	columns   []string
	positions map[string]int
	above     map[string]bool // paths with a column below them
	plain     map[string]bool // columns that hold no object, even if other fields' names start with theirs
	complete  bool            // every value must find a column
}

func newTable(columns []string, plain map[string]bool, complete bool) (*table, error) {
	if !slices.Contains(columns, idColumn) {
		columns = append([]string{idColumn}, columns...)
	}
	if len(columns) > maxColumns {
		return nil, fmt.Errorf("%s are more than the %s that a spreadsheet opens; choose some with --fields",
			words.Count(len(columns), "column"), words.Number(maxColumns))
	}
	t := &table{columns: columns, positions: map[string]int{}, above: map[string]bool{}, plain: plain, complete: complete}
	for i, column := range columns {
		t.positions[column] = i
		for at, c := range column {
			if c == '.' {
				t.above[column[:at]] = true
			}
		}
	}
	return t, nil
}

func (t *table) header() (out []byte) {
	for _, column := range t.columns {
		out = append(appendText(out, column), ',')
	}
	return append(out[:len(out)-1], '\r', '\n')
}

func (*table) broken() string { return Incomplete + "\r\n" }

// cell is one value of a column.
type cell struct {
	column int
	value  gjson.Result
}

// row gathers one document's cells.
type row struct {
	*table
	cells    []cell
	unmapped []byte // JSON members
	stray    string // the first of them
}

func (t *table) append(out []byte, doc stored.Doc) ([]byte, error) {
	r := row{table: t, cells: make([]cell, 0, 24)}
	r.addText(idColumn, doc.ID)
	r.addText(indexColumn, doc.Index)
	r.addText(routingColumn, doc.Routing)
	r.members(gjson.Parse(doc.Source), "", false)
	if len(r.unmapped) > 0 {
		if _, kept := t.positions[unmappedColumn]; !kept {
			return nil, fmt.Errorf("document %q of %s has the field %q, which was not mapped when the export began; run it again, or pass --fields", doc.ID, doc.Index, r.stray)
		}
		r.addText(unmappedColumn, "{"+string(r.unmapped[1:])+"}")
	}
	slices.SortStableFunc(r.cells, func(a, b cell) int { return cmp.Compare(a.column, b.column) })
	for column, cells := 0, r.cells; column < len(t.columns); column++ {
		count := 0
		for count < len(cells) && cells[count].column == column {
			count++
		}
		out, cells = append(appendCell(out, cells[:count]), ','), cells[count:]
	}
	return append(out[:len(out)-1], '\r', '\n'), nil
}

func (r *row) addText(column, text string) {
	if at, wanted := r.positions[column]; wanted {
		r.cells = append(r.cells, cell{at, gjson.Result{Type: gjson.String, Str: text}})
	}
}

// members finds the cells in an object. covered is set if a column holds the whole object already.
func (r *row) members(object gjson.Result, prefix string, covered bool) {
	object.ForEach(func(key, value gjson.Result) bool {
		path := prefix + key.Str
		at, isColumn := r.positions[path]
		if isColumn = isColumn && (!r.plain[path] || !value.IsObject()); isColumn {
			r.cells = append(r.cells, cell{at, value})
		} else if outer, found := r.columnAbove(path, len(prefix)); found {
			// A dotted key spells part of an object that is one column.
			member := jsontree.AppendString([]byte("{"), path[len(r.columns[outer])+1:])
			r.cells, isColumn = append(r.cells, cell{outer, gjson.Parse(string(member) + ":" + value.Raw + "}")}), true
		}
		if r.above[path] || r.complete && !covered && !isColumn {
			r.below(value, path, covered || isColumn)
		}
		return true
	})
}

func (r *row) columnAbove(path string, from int) (column int, found bool) {
	for at := from; at < len(path) && !found; at++ {
		if path[at] == '.' {
			column, found = r.positions[path[:at]]
			found = found && !r.plain[path[:at]]
		}
	}
	return column, found
}

func (r *row) below(value gjson.Result, path string, covered bool) {
	switch {
	case value.IsObject():
		r.members(value, path+".", covered)
	case value.IsArray() && (r.above[path] || !strings.ContainsFunc(value.Raw, isValueRune)):
		for _, item := range value.Array() {
			r.below(item, path, covered)
		}
	case r.complete && !covered && value.Type != gjson.Null:
		r.stray = cmp.Or(r.stray, path)
		r.unmapped = append(append(jsontree.AppendString(append(r.unmapped, ','), path), ':'), value.Raw...)
	}
}

// isValueRune is false for all of an array that holds only nulls and empty arrays or objects, which map no field.
func isValueRune(r rune) bool { return !strings.ContainsRune("[]{}, \t\r\nnul", r) }

// appendCell writes a scalar as its text, and anything else, or several values, as JSON.
func appendCell(out []byte, cells []cell) []byte {
	if len(cells) == 0 {
		return out
	}
	switch value := cells[0].value; {
	case len(cells) > 1:
		values := make([]string, len(cells))
		for i, c := range cells {
			values[i] = c.value.Raw
		}
		return appendText(out, gjson.Get("["+strings.Join(values, ",")+"]", "@ugly").Raw)
	case value.Type == gjson.String:
		return appendText(out, value.Str)
	case value.Type == gjson.JSON:
		return appendText(out, value.Get("@ugly").Raw)
	case value.Type == gjson.Null:
		return out
	}
	return append(out, cells[0].value.Raw...)
}

// appendText writes a cell that a spreadsheet shows as it is, and never runs as a formula.
func appendText(out []byte, text string) []byte {
	if isFormula(text) {
		text = "'" + text
	}
	if !strings.ContainsAny(text, ",;\"\t\r\n") {
		return append(out, text...)
	}
	return append(append(append(out, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}

func isFormula(text string) bool {
	if text != "" && (text[0] == '\t' || text[0] == '\r') {
		return true
	}
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) }))
	return strings.ContainsRune("=+-@＝＋－＠", first)
}
