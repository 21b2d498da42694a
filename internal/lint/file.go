package lint

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"esctl/internal/input"
	"esctl/internal/jsontree"
	"esctl/internal/lint/terraform"
	"esctl/internal/mapping"
	"esctl/internal/searchfile"
	"esctl/internal/words"
)

// The most that one file may hold. The largest templates in use are under a tenth of each.
const (
	maxFileBytes    = 16 << 20
	maxYAMLBytes    = 4 << 20
	maxPlaceholders = 100_000
	maxValues       = 1_000_000
	maxPathBytes    = 256 << 20 // the full names of all values together
)

// file is one input, and what was found in it.
type file struct {
	path   string
	folder string // the argument that it was found under; "" if it was named itself
	source []byte // kept only if it cannot be read again
	filling

	found    []*mapping.Template
	faults   []*fault
	included bool // in a Terraform module

	values, pathBytes int
	lines             []string // of text, while it is parsed
}

// fault is why a file, or one resource in it, cannot be read.
type fault struct {
	pos            jsontree.Position
	resource, name string // the resource's address and the name of its template
	reason, fix    string
}

func (f *fault) Error() string { return f.reason }

const correctIt = "# Correct the file, or ignore it in .esctl.yaml."

// read fills found or faults. A file in a folder that does not look like a template gets neither.
func (f *file) read(stdin io.Reader, vars map[string]string) {
	info, err := os.Stat(f.path)
	regular := err == nil && info.Mode().IsRegular() && f.path != input.Stdin
	switch {
	case f.folder != "" && err == nil && !regular:
		return
	case terraform.IsFile(f.path):
		f.readTerraform()
		return
	case f.folder != "" && hasExtension(nameOf(f.path), ".md", ".html", ".sh"): // the template of a page or script
		return
	case f.folder != "" && !hasExtension(f.path, extensions...) && (!hasNoExtension(f.path) || !f.startsLikeTemplate()):
		return
	}
	if f.source, err = f.content(stdin); err == nil {
		err = f.parse(vars)
	}
	if f.folder == "" && f.source != nil && (err != nil || len(f.found) == 0) {
		err = f.parseSearches(err)
	}
	if err == nil && len(f.found) == 0 && hasExtension(strings.TrimSuffix(f.path, ".json"), ".tf") && terraform.Mentions(f.source) {
		err = errors.New("it is in Terraform's JSON syntax, which esctl does not read")
	}
	if err == nil && f.folder == "" && len(f.found) == 0 {
		err = errors.New("it holds no template, mapping or search")
	}
	if err != nil {
		if f.found = nil; f.folder == "" || f.looksLikeTemplate() {
			f.faults = []*fault{f.explain(err)}
		}
	}
	f.shelve()
	if regular {
		f.source = nil
	}
}

func (f *file) content(stdin io.Reader) ([]byte, error) {
	text, err := input.Read(f.path, stdin, maxFileBytes)
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n")) // its lines end in CR alone
	}
	return text, err
}

// shelve lets go of all that is not needed until a template is checked.
func (f *file) shelve() {
	for _, t := range f.found {
		if t.Kind != searchKind {
			t.Shelve()
		}
	}
	if f.text, f.unfilled, f.lines = nil, nil, nil; len(f.found)+len(f.faults) == 0 {
		f.edits = nil
	}
}

// readTerraform gives a file the fault that stands unless readModules finds its module's templates.
func (f *file) readTerraform() {
	reason := "its module has no template resource of the elasticstack or opensearch provider"
	if f.folder != "" {
		if !terraform.HintsAtTemplate(f.head()) {
			return
		}
		reason = "it seems to hold a template, but " + reason
	}
	f.faults = []*fault{{pos: jsontree.Position{Line: 1, Column: 1}, reason: reason, fix: terraform.LintItAlone}}
}

// explain blames a placeholder for a syntax error where one stands in the way.
func (f *file) explain(err error) *fault {
	if known, ok := errors.AsType[*fault](err); ok {
		return known
	}
	result := &fault{pos: jsontree.Position{Line: 1, Column: 1}, reason: strings.TrimPrefix(err.Error(), input.Name(f.path)+" "), fix: correctIt}
	if strings.HasPrefix(result.reason, "is ") {
		result.reason = "it " + result.reason
	}
	if syntax, ok := errors.AsType[*jsontree.SyntaxError](err); ok {
		result.pos, result.reason = syntax.Pos, fmt.Sprintf("malformed %s: %s", syntax.Format, syntax.Reason)
		if slices.ContainsFunc(f.unfilled, func(p placeholder) bool { return p.pos.Line == syntax.Pos.Line || syntax.Format == "YAML" }) {
			return unfilledFault(f.unfilled)
		}
	}
	return result
}

func (f *file) parse(vars map[string]string) (err error) {
	if f.filling, err = fill(f.source, vars); err != nil {
		return err
	}
	if bytes.Count(f.text, []byte(",")) > maxValues {
		return tooManyValues()
	}
	if inner, ok := unquoted(f.text); ok {
		f.text = inner
	}
	requests := searchfile.SplitRequests(f.text)
	start := bytes.TrimSpace(requests[0].Body)
	looksLikeJSON := len(start) == 0 || bytes.IndexByte([]byte("{[/<"), start[0]) >= 0
	switch {
	case hasExtension(f.path, ".yaml", ".yml", ".sls"):
		err = f.parseYAML()
	case requests[0].Method != "" || looksLikeJSON || hasExtension(f.path, ".json", ".jsonc"):
		err = f.parseRequests(requests)
	case f.folder == "" || !hasExtension(f.path, ".txt"):
		err = f.parseYAML()
	}
	if err != nil || len(f.unfilled) == 0 {
		return err
	}
	var unfilled []placeholder
	for _, t := range f.found {
		if t.Kind != searchKind && t.Kind != pipelineKind && !t.Saved && !t.Managed() {
			unfilled = append(unfilled, placeholdersIn(t.Body)...)
		}
	}
	if len(unfilled) > 0 {
		return unfilledFault(unfilled)
	}
	return nil
}

func (f *file) parseRequests(requests []searchfile.Request) error {
	for _, r := range requests {
		kind, name := targetOf(r)
		if r.Method != "" && (kind == "" || len(bytes.TrimSpace(r.Body)) == 0) {
			continue
		}
		doc, err := jsontree.Parse(r.Body)
		if syntax, ok := errors.AsType[*jsontree.SyntaxError](err); ok {
			if syntax.Pos.Line += r.Line; r.Method != "" && (kind == searchKind || strings.HasSuffix(syntax.Reason, "is empty")) {
				continue // a search is no reason to leave the templates beside it unchecked
			}
		}
		if err != nil {
			return err
		}
		doc.EachPosition(func(pos *jsontree.Position) { pos.Line += r.Line })
		if err := f.add(doc, kind, name); err != nil {
			return err
		}
	}
	return nil
}

func (f *file) parseYAML() error {
	if len(f.text) > maxYAMLBytes {
		return fmt.Errorf("it is larger than the limit of %s for YAML", words.Bytes(maxYAMLBytes))
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(f.text)); ; {
		var source yaml.Node
		if err := decoder.Decode(&source); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			syntax := &jsontree.SyntaxError{Format: "YAML", Pos: jsontree.Position{Line: 1, Column: 1}, Reason: strings.TrimPrefix(err.Error(), "yaml: ")}
			if read, _ := fmt.Sscanf(syntax.Reason, "line %d:", &syntax.Pos.Line); read == 1 {
				_, syntax.Reason, _ = strings.Cut(syntax.Reason, ": ")
			}
			return syntax
		}
		doc, err := jsontree.FromYAML(&source)
		if err == nil {
			err = f.add(doc, "", "")
		}
		if err != nil {
			return err
		}
	}
}

// add takes in a document of a known kind, or of whatever kind it looks like.
func (f *file) add(doc *jsontree.Node, kind mapping.Kind, name string) error {
	if err := f.measure(doc, 0, 0); err != nil {
		return err
	}
	found := []*mapping.Template{{Name: name, Named: true, Kind: kind, Body: doc}}
	if kind == "" {
		var err error
		if found, err = f.recognize(doc); err != nil {
			return err
		}
	} else if !doc.Is(jsontree.Object) {
		return &jsontree.SyntaxError{Format: "JSON", Pos: doc.Pos, Reason: "a request's body must be an object"}
	}
	for _, t := range found {
		if t.File = input.Name(f.path); t.Kind == settingsKind {
			t.Kind, t.Body = mapping.Index, &jsontree.Node{Kind: jsontree.Object, Pos: t.Body.Pos, Members: []jsontree.Member{{Key: "settings", Pos: t.Body.Pos, Value: t.Body}}}
			t.Fragment, t.Embedded = true, has(t.Body.Get("settings"), "aliases") // no API takes those beside settings
		}
	}
	f.found = append(f.found, found...)
	return nil
}

func (f *file) recognize(doc *jsontree.Node) ([]*mapping.Template, error) {
	if doc.Get("apiVersion") == nil {
		if found := (recognizer{name: nameOf(f.path), sure: f.folder == ""}).recognize(doc); len(found) > 0 {
			return found, nil
		}
	}
	return f.within(doc, nameOf(f.path))
}

func tooManyValues() error {
	return fmt.Errorf("it has more than the limit of %s values", words.Number(maxValues))
}

// measure refuses a document that would be costly once its aliases and dotted names are spelled out.
func (f *file) measure(node *jsontree.Node, depth, pathBytes int) error {
	f.values++
	f.pathBytes += pathBytes + len(node.Literal)
	switch {
	case f.values > maxValues:
		return tooManyValues()
	case depth > jsontree.MaxDepth:
		return fmt.Errorf("with its dotted names, it is nested deeper than the limit of %d levels", jsontree.MaxDepth)
	case f.pathBytes > maxPathBytes:
		return fmt.Errorf("once expanded, its names and values are over the limit of %s", words.Bytes(maxPathBytes))
	}
	for _, item := range node.Items {
		if err := f.measure(item, depth+1, pathBytes); err != nil {
			return err
		}
	}
	for _, m := range node.Members {
		levels := strings.Count(m.Key, ".")
		f.values += levels
		f.pathBytes += levels * (pathBytes + len(m.Key))
		if err := f.measure(m.Value, depth+1+levels, pathBytes+len(m.Key)); err != nil {
			return err
		}
	}
	return nil
}

// writtenLines returns the file as it was written.
func (f *file) writtenLines() [][]byte {
	text := f.source
	if text == nil {
		text, _ = f.content(strings.NewReader("")) // without it, a finding only lacks its excerpt
	}
	return bytes.Split(text, []byte("\n"))
}
