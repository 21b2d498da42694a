// Package terraform reads the templates in Terraform modules. It evaluates what the files themselves
// decide: variables, locals, functions, for_each and calls of local modules. It runs no provider.
package terraform

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// Pipeline is the kind of an ingest pipeline, of which only the name is read.
const Pipeline mapping.Kind = "pipeline"

// Options say how modules are evaluated.
type Options struct {
	Vars map[string]string // values for the variables of the modules that no other calls
	// Boundary gives the folder outside of which a module may read no file.
	Boundary func(module string) string
}

// Result is what some modules hold.
type Result struct {
	Templates []*mapping.Template
	Faults    []*Fault
	// Used holds the files that templates were made from, or that belong to a module with templates.
	Used map[string]bool
}

// Fault is why a resource or a file cannot be evaluated.
type Fault struct {
	File     string
	Pos      jsontree.Position
	Resource string // its address, or ""
	Name     string // of the template, if that much is known
	Kind     mapping.Kind
	Reason   string
	Fix      string
}

// LintItAlone is the fix for a template in a place that is not read.
const LintItAlone = "# Lint the template in a file of its own, or ignore this one in .esctl.yaml."

func (f *Fault) Error() string { return f.Reason }

func faultAt(where hcl.Range, format string, args ...any) *Fault {
	return &Fault{File: where.Filename, Pos: position(where.Start), Reason: fmt.Sprintf(format, args...)}
}

func faultOf(diagnostics hcl.Diagnostics, fallback hcl.Range) *Fault {
	first := diagnostics[0]
	if first.Subject != nil {
		fallback = *first.Subject
	}
	return faultAt(fallback, "%s: %s", strings.ToLower(first.Summary[:1])+first.Summary[1:], strings.TrimRight(strings.Join(strings.Fields(first.Detail), " "), "."))
}

func position(pos hcl.Pos) jsontree.Position {
	return jsontree.Position{Line: int32(pos.Line), Column: int32(pos.Column)}
}

// IsFile reports whether path is Terraform's or OpenTofu's.
func IsFile(path string) bool { return filepath.Ext(path) == ".tf" || filepath.Ext(path) == ".tofu" }

// Mentions reports whether a text names a resource that holds a template.
func Mentions(text []byte) bool {
	for name, resource := range resources {
		if resource.kind != Pipeline && bytes.Contains(text, []byte(`"`+name+`"`)) {
			return true
		}
	}
	return false
}

// HintsAtTemplate reports whether a text seems to hold a template, or to send one.
func HintsAtTemplate(text []byte) bool {
	text = bytes.ReplaceAll(text, []byte("_template/*"), nil) // as in an access policy
	return containsAny(text, "_index_template/", "_component_template/", "dynamic_templates", "OpensearchIndexTemplate", "OpensearchComponentTemplate", "composableIndexTemplates")
}

func containsAny(text []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

// reader is one run over some modules.
type reader struct {
	Options
	Result
	modules  map[string]*module // by folder
	called   map[*module]bool
	seen     map[string]bool  // templates and faults, which a module that is called twice gives twice
	lines    map[string]int32 // of each file that was read
	budget   int              // see spend
	boundary string
}

// Read evaluates the modules in some folders. One that another calls is evaluated with that call's arguments.
func Read(folders []string, options Options) Result {
	r := &reader{Options: options, Result: Result{Used: map[string]bool{}}, modules: map[string]*module{}, called: map[*module]bool{}, seen: map[string]bool{}, lines: map[string]int32{}}
	var roots []*module
	for _, folder := range folders {
		r.boundary = options.Boundary(folder)
		if m := r.load(folder); !slices.Contains(roots, m) {
			roots = append(roots, m)
		}
	}
	for _, m := range roots {
		if !r.called[m] && m.hasTemplates {
			r.boundary, r.budget = options.Boundary(m.folder), maxWork
			r.evaluate(r.rootScope(m), 0)
		}
	}
	return r.Result
}

// maxCallDepth ends modules that call each other.
const maxCallDepth = 8

func (r *reader) evaluate(s *scope, depth int) {
	for path := range s.sources {
		r.Used[path] = true
	}
	for _, block := range s.resources {
		if resource, known := resources[block.Labels[0]]; known {
			r.resource(s, block, resource)
		} else if HintsAtTemplate(s.text(block)) {
			fault := faultAt(block.TypeRange, "it seems to hold a template, but esctl does not read this type of resource")
			fault.Resource, fault.Fix = strings.Join(block.Labels, "."), LintItAlone
			r.fail(fault)
		}
	}
	for _, block := range slices.SortedFunc(maps.Keys(s.calls), func(a, b *hclsyntax.Block) int { return strings.Compare(a.Labels[0], b.Labels[0]) }) {
		callee := s.calls[block]
		if !callee.hasTemplates {
			continue
		}
		for _, caller := range s.instances(block.Body) {
			switch {
			case depth == maxCallDepth:
				r.fail(faultAt(block.TypeRange, "its calls of modules are nested deeper than the limit of %d levels", maxCallDepth))
			case !r.spend(1000):
				r.fail(faultAt(block.TypeRange, tooMuchWork))
			default:
				r.evaluate(caller.call(block, callee), depth+1)
			}
		}
	}
}

func (r *reader) resource(s *scope, block *hclsyntax.Block, resource resource) {
	for _, instance := range s.instances(block.Body) {
		b := builder{scope: instance, file: block.Range().Filename, included: map[string]int32{}}
		t := b.template(block, resource)
		switch {
		case b.fault == nil:
			for _, include := range t.Includes {
				r.Used[include.File] = true
			}
			if r.first(block.Range(), t.Name, t.Body) {
				r.Templates = append(r.Templates, t)
			}
		case resource.kind == Pipeline:
		case instance.unused && !s.spellsOut(block): // it only passes on what it is given, and is given nothing
		default:
			b.fault.Resource, b.fault.Name, b.fault.Kind = strings.Join(block.Labels, "."), t.Name, t.Kind
			r.fail(b.fault)
		}
	}
}

func (r *reader) fail(fault *Fault) {
	if r.first(fault.File, fault.Pos, fault.Resource, fault.Reason) {
		r.Faults = append(r.Faults, fault)
	}
}

func (r *reader) first(parts ...any) bool {
	key := fmt.Sprint(parts...)
	seen := r.seen[key]
	r.seen[key] = true
	return !seen
}
