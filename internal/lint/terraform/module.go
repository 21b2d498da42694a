package terraform

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"esctl/internal/input"
	"esctl/internal/jsontree"
)

// maxFileBytes is the most that a module's file, or one that it reads, may have.
const maxFileBytes = 4 << 20

// module is the Terraform files of one folder.
type module struct {
	folder    string
	sources   map[string][]byte
	variables map[string]*hclsyntax.Block
	locals    map[string]hclsyntax.Expression
	resources []*hclsyntax.Block
	calls     map[*hclsyntax.Block]*module // of modules in other folders of the repository
	// hasTemplates says that it, or a module that it calls, has a resource that is read.
	hasTemplates bool
}

func (r *reader) load(folder string) *module {
	key, _ := filepath.Abs(folder) // without a working folder, nothing can be read anyway
	if m := r.modules[key]; m != nil {
		return m
	}
	m := &module{
		folder: folder, sources: map[string][]byte{}, variables: map[string]*hclsyntax.Block{},
		locals: map[string]hclsyntax.Expression{}, calls: map[*hclsyntax.Block]*module{},
	}
	r.modules[key] = m
	entries, _ := os.ReadDir(folder) // a module that is called, but absent, holds nothing
	var paths []string
	var faults []*Fault
	var relevant bool
	for _, entry := range entries {
		if path := filepath.Join(folder, entry.Name()); IsFile(path) {
			text, err := r.readFile(path)
			if err != nil {
				faults = append(faults, &Fault{File: path, Pos: jsontree.Position{Line: 1, Column: 1}, Reason: err.Error()})
				m.hasTemplates = true // nobody can tell
			}
			paths, m.sources[path] = append(paths, path), text
			relevant = relevant || containsAny(text, "search_", `"./`, `"../`)
		}
	}
	for _, path := range paths {
		if !relevant {
			break
		}
		if body, fault := r.parse(path, m.sources[path]); fault != nil {
			faults, m.hasTemplates = append(faults, fault), m.hasTemplates || Mentions(m.sources[path])
		} else {
			r.declare(m, body)
		}
	}
	if !m.hasTemplates {
		*m = module{folder: folder}
		return m
	}
	for _, fault := range faults {
		r.fail(fault)
	}
	return m
}

func (r *reader) declare(m *module, body *hclsyntax.Body) {
	for _, block := range body.Blocks {
		switch {
		case block.Type == "variable" && len(block.Labels) == 1:
			m.variables[block.Labels[0]] = block
		case block.Type == "locals":
			for name, attribute := range block.Body.Attributes {
				m.locals[name] = attribute.Expr
			}
		case block.Type == "resource" && len(block.Labels) == 2:
			_, known := resources[block.Labels[0]]
			m.resources, m.hasTemplates = append(m.resources, block), m.hasTemplates || known
		case block.Type == "module" && len(block.Labels) == 1 && block.Body.Attributes["source"] != nil:
			source, _ := block.Body.Attributes["source"].Expr.Value(nil)
			if path := textOf(source); strings.HasPrefix(path, "./") || strings.HasPrefix(path, "../") {
				if folder := filepath.Join(m.folder, path); r.allows(folder) {
					callee := r.load(folder)
					m.calls[block], m.hasTemplates = callee, m.hasTemplates || callee.hasTemplates
					r.called[callee] = r.called[callee] || callee != m && !callee.reaches(m, 0)
				}
			}
		}
	}
}

func (m *module) reaches(other *module, depth int) bool {
	for _, callee := range m.calls {
		if callee == other || depth < 2 && callee.reaches(other, depth+1) {
			return true
		}
	}
	return false
}

func (r *reader) parse(path string, text []byte) (*hclsyntax.Body, *Fault) {
	if fault := tooDeep(path, text, hclsyntax.LexConfig); fault != nil {
		return nil, fault
	}
	file, diagnostics := hclsyntax.ParseConfig(text, path, hcl.InitialPos)
	if diagnostics.HasErrors() {
		fault := faultOf(diagnostics, hcl.Range{Filename: path, Start: hcl.InitialPos})
		fault.Reason = "malformed HCL: " + fault.Reason
		return nil, fault
	}
	body := file.Body.(*hclsyntax.Body)
	r.meter(body)
	return body, nil
}

// readFile reads a file, unless it lies outside the repository. The modules may come from a pull
// request that nobody has reviewed, and what is read can end up in a finding.
func (r *reader) readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case !r.allows(path):
		return nil, &Fault{Reason: path + " is outside the repository, so it is not read"}
	case err != nil:
		return nil, input.Unreadable(path, err)
	case !info.Mode().IsRegular():
		return nil, &Fault{Reason: path + " is not a file"}
	}
	text, err := input.Read(path, strings.NewReader(""), maxFileBytes)
	r.lines[path] = int32(bytes.Count(text, []byte("\n")) + 2) // a heredoc's end can lie past the last
	return text, err
}

func resolve(path string) string {
	path, _ = filepath.Abs(path) // without a working folder, nothing can be read anyway
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// mayHoldSecrets holds for state, variables, and what is hidden as seen from the module, such as .env and .aws/.
func (m *module) mayHoldSecrets(path string) bool {
	way, _ := filepath.Rel(resolve(m.folder), resolve(path)) // both are absolute
	return slices.ContainsFunc(strings.Split(filepath.ToSlash(way), "/"), func(name string) bool {
		return name != "." && name != ".." && strings.HasPrefix(name, ".") || containsAny([]byte(name), ".tfstate", ".tfvars")
	})
}

func (r *reader) allows(path string) bool {
	inside, err := filepath.Rel(resolve(r.boundary), resolve(path))
	return err == nil && filepath.IsLocal(inside) && !slices.Contains(strings.Split(filepath.ToSlash(inside), "/"), ".git")
}

// spellsOut reports whether a resource holds a template's text, or names its file.
func (m *module) spellsOut(block *hclsyntax.Block) bool {
	return containsAny(m.text(block), "properties", `"index_patterns"`, `file("`, `number_of_shards"`)
}

func (m *module) text(block *hclsyntax.Block) []byte {
	return block.Range().SliceBytes(m.sources[block.Range().Filename])
}
