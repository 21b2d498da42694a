package tenants

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"esctl/internal/sizing"
	"esctl/internal/words"
)

// A header is looked for within this many rows and bytes, below any title.
const (
	headerRows  = 50
	headerBytes = 1 << 20
)

const maxLineBytes = 64 << 10

// table is how a CSV file is laid out.
type table struct {
	columns
	separator rune
	width     int // cells in a row
	skip      int // records above the first tenant
}

func readCSV(data []byte, c *collector) error {
	if !bytes.Contains(bytes.TrimSpace(data), []byte("\n")) {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n")) // Excel's "CSV (Macintosh)"
	}
	for line := range bytes.Lines(data) {
		if len(line) > maxLineBytes {
			return fmt.Errorf("it has a line that is longer than the limit of %s", words.Bytes(maxLineBytes))
		}
	}
	layout, err := findTable(data[:min(len(data), headerBytes)], c.hints)
	if err != nil {
		return err
	}
	if c.place = "line"; layout.separator == ';' { // what spreadsheets write where the comma is the decimal mark
		c.usualMark = sizing.UnknownMark
	}
	c.expect(min(bytes.Count(data, []byte("\n"))+1, len(data)/4))

	reader := newReader(data, layout.separator)
	reader.ReuseRecord = true
	for read := 0; ; read++ {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && read >= layout.skip {
			return err
		}
		if cells = trimCells(cells); read < layout.skip || isFiller(cells) {
			continue
		}
		line, _ := reader.FieldPos(0)
		if len(cells) > layout.width {
			return c.fault(line, fmt.Errorf("%d cells where %d are expected; quote a value that holds a %q", len(cells), layout.width, layout.separator))
		}
		r := row{at: line, id: cell(cells, layout.id), labelledTotal: slices.ContainsFunc(cells, isTotalLabel), size: cell(cells, layout.size), docs: cell(cells, layout.docs), unit: layout.unit}
		if err := c.add(r); err != nil {
			return err
		}
	}
}

func newReader(data []byte, separator rune) *csv.Reader {
	reader := csv.NewReader(bytes.NewReader(data))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

// findTable tries each separator, and takes the one under which the most rows have a size. A separator
// can also stand inside a value, and so make that one row look like a header.
func findTable(head []byte, hints Hints) (table, error) {
	best, failure, most := table{}, errNoHeader, -1
	for _, find := range []func([][]string, Hints) (table, error){underHeader, withoutHeader} {
		for _, separator := range "\t;|," {
			records := firstRecords(head, separator)
			found, err := find(records, hints)
			if errors.Is(err, errNoHeader) {
				continue
			}
			sized := 0
			for _, cells := range records[found.skip:] {
				sized += boolScore(len(cells) <= found.width && isSize(cell(cells, found.size)))
			}
			if found.separator = separator; sized > most {
				best, failure, most = found, err, sized
			}
		}
		if most > 0 || most == 0 && failure != nil {
			break
		}
	}
	return best, failure
}

// underHeader looks for a header with known names.
func underHeader(records [][]string, hints Hints) (table, error) {
	for i, cells := range records {
		// A title may hold the same words as a header, so the last that looks like one counts.
		below := records[i+1 : min(i+3, len(records))]
		if isHeader(cells, hints) && !slices.ContainsFunc(below, func(r []string) bool { return !slices.Equal(r, cells) && isHeader(r, hints) }) {
			found, err := findColumns(cells, hints)
			return table{columns: found, width: len(cells), skip: i + 1}, err
		}
	}
	return table{}, errNoHeader
}

// withoutHeader looks for two columns of ids and sizes.
func withoutHeader(records [][]string, hints Hints) (table, error) {
	first := slices.IndexFunc(records, func(r []string) bool { return len(r) > 1 && slices.ContainsFunc(r[1:], isSize) })
	if first < 0 || len(records[first]) != 2 || hints.IDColumn+hints.SizeColumn+hints.DocsColumn != "" {
		return table{}, errNoHeader
	}
	var above []string
	if first > 0 {
		above = wordsOf(cell(records[first-1], 1))
	}
	if docsScore(above) > 0 {
		return table{}, errors.New("it gives documents but no sizes; add a size column, or measure the index with --by")
	}
	// A header is one row, with no number in it. Others are tenants, whose bad sizes must be reported.
	for first > 0 && len(records[first-1]) == 2 && (strings.ContainsAny(records[first-1][1], "0123456789") || first > 1 && len(records[first-2]) == 2) {
		first--
	}
	return table{columns: columns{id: 0, size: 1, docs: -1, unit: unitIn(above)}, width: 2, skip: first}, nil
}

func firstRecords(head []byte, separator rune) [][]string {
	var records [][]string
	for reader := newReader(head, separator); len(records) < headerRows; {
		cells, err := reader.Read() // a malformed row is reported once the separator is known
		if errors.Is(err, io.EOF) {
			break
		}
		records = append(records, trimCells(cells))
	}
	return records
}

func isHeader(cells []string, hints Hints) bool {
	_, err := findColumns(cells, hints)
	return !errors.Is(err, errNoHeader) && !slices.ContainsFunc(cells, startsWithDigit)
}

func startsWithDigit(text string) bool { return text != "" && text[0] >= '0' && text[0] <= '9' }

func isSize(text string) bool {
	_, err := sizing.ParseBytes(text, 1, sizing.Point)
	_, errInKB := sizing.ParseBytes(text, 1<<10, sizing.Point)
	return err == nil || errInKB == nil
}

// trimCells trims each cell, and drops the empty ones at the end.
func trimCells(cells []string) []string {
	used := 0
	for i := range cells {
		if cells[i] = strings.TrimSpace(cells[i]); cells[i] != "" {
			used = i + 1
		}
	}
	return cells[:used]
}

// isFiller recognises an empty row, a comment, and the rule and row count that SQL shells print.
func isFiller(cells []string) bool {
	if len(cells) != 1 {
		return len(cells) == 0 || strings.HasPrefix(cells[0], "# ")
	}
	return cells[0][0] == '#' || strings.Trim(cells[0], "-+=") == "" || cells[0][0] == '(' && strings.Contains(cells[0], " row")
}

func cell(cells []string, at int) string {
	if at < 0 || at >= len(cells) {
		return ""
	}
	return cells[at]
}
