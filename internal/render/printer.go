// Package render turns results into terminal text, Markdown, HTML, JSON and YAML. Whatever it prints
// for people is stripped of control characters first, so text from a cluster or a file stays text.
package render

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"
	"gopkg.in/yaml.v3"

	"esctl/internal/jsontree"
)

// Format is a value of -o.
type Format string

// The formats that every command offers.
const (
	Table    Format = "table"
	JSON     Format = "json"
	YAML     Format = "yaml"
	Markdown Format = "markdown"
)

// HTML is offered by the commands whose reports have charts.
const HTML Format = "html"

// pipedWidth is where text wraps when there is no terminal to ask.
const pipedWidth = 100

// Printer writes to one stream.
type Printer struct {
	Out      io.Writer
	Terminal bool
	Color    bool
	Width    int
}

// NewPrinter suits its output to out and the environment.
func NewPrinter(out io.Writer, getenv func(string) string) Printer {
	p := Printer{Out: out, Width: pipedWidth}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.Terminal = true
		p.Color = getenv("NO_COLOR") == "" && getenv("TERM") != "dumb"
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			p.Width = width
		}
	}
	if width, err := strconv.Atoi(getenv("COLUMNS")); err == nil && width > 0 {
		p.Width = width
	}
	return p
}

// Print writes result in a machine format, or the page that view makes of it for people.
func Print[Result any](p Printer, format Format, result Result, view func(*Page, Result)) error {
	switch format {
	case JSON:
		return p.JSON(result)
	case YAML:
		return p.YAML(result)
	}
	page := Page{draws: format == HTML}
	view(&page, result)
	switch format {
	case Markdown:
		return p.write(page.markdown())
	case HTML:
		return page.html(p.Out)
	}
	return p.Page(&page)
}

// Page writes page as terminal text.
func (p Printer) Page(page *Page) error { return p.write(page.terminal(p)) }

// Line writes one line of plain text.
func (p Printer) Line(format string, args ...any) {
	_ = p.write(Clean(fmt.Sprintf(format, args...)) + "\n") // there is nowhere left to report a failure
}

var encoding = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// JSON writes value as indented JSON.
func (p Printer) JSON(value any) error {
	data, err := json.Marshal(value, encoding, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	// JSON escapes only the ASCII controls; terminals obey others too.
	return p.write(escapeControls(string(data), "\n") + "\n")
}

// YAML writes value with the same keys as JSON.
func (p Printer) YAML(value any) error {
	data, err := json.Marshal(value, encoding)
	if err != nil {
		return err
	}
	tree, err := jsontree.Parse(data)
	if err != nil {
		return err
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(tree); err != nil {
		return err
	}
	if err := encoder.Close(); err != nil {
		return err
	}
	return p.write(escapeControls(text.String(), "\n"))
}

func (p Printer) write(text string) error {
	_, err := io.WriteString(p.Out, text)
	return err
}

// Clean spells out the characters in s that would move the cursor or change the terminal.
func Clean(s string) string { return escapeControls(s, "") }

func escapeControls(s, allowed string) string {
	unsafe := func(r rune) bool {
		return (unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)) && !strings.ContainsRune(allowed, r)
	}
	s = strings.ToValidUTF8(s, "\uFFFD")
	if !strings.ContainsFunc(s, unsafe) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		if unsafe(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
