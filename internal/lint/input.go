package lint

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"sync"

	"esctl/internal/stored"

	"esctl/internal/capture"
	"esctl/internal/input"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/parallel"
	"esctl/internal/words"
)

// Input is everything that was read.
type Input struct {
	library  *mapping.Library
	searches []*mapping.Template // their name is the index that they go to, if Named
	files    map[string]*file    // by the name that findings give them
	faulty   []*file
	skipped  []string
	flags    []string // that make migrate plan read the same
	// managed says that templates which the engine looks after are among them, and get no advice.
	managed bool
}

// ReadOptions say how files are read.
type ReadOptions struct {
	Stdin   io.Reader
	Vars    map[string]string
	Exclude func(path string) bool // files that need not be readable
	// Component gives the file that a component is in, or "" for one that is installed from elsewhere.
	Component func(name string) (path string, known bool)
	// Searches takes in search bodies even from a folder that has templates.
	Searches bool
}

// Read reads the files and folders at paths. It fails if there is nothing in them to check.
func Read(ctx context.Context, paths []string, options ReadOptions) (*Input, error) {
	files, err := find(paths)
	if err != nil {
		return nil, err
	}
	if err := inParallel(ctx, len(files), func(i int) { files[i].read(options.Stdin, options.Vars) }); err != nil {
		return nil, err
	}
	files = readModules(files, options.Vars)
	hasTemplates := map[string]bool{}
	for _, f := range files {
		if f.faults != nil && options.Exclude != nil && options.Exclude(f.path) {
			f.faults, f.folder = nil, f.path
		}
		hasTemplates[f.folder] = hasTemplates[f.folder] || f.faults != nil || slices.ContainsFunc(f.found, isTemplate)
	}
	in := &Input{library: mapping.NewLibrary(), files: map[string]*file{}, flags: readingFlags(paths, options.Vars)}
	for _, f := range files {
		withSearches := options.Searches || f.folder == "" && !slices.ContainsFunc(f.found, isTemplate) || !hasTemplates[f.folder]
		if err := in.add(f, withSearches); err != nil {
			return nil, err
		}
	}
	if options.Component != nil {
		in.library.FileOf = fileFinder(files, options.Component)
	}
	switch {
	case len(in.library.Templates)+len(in.searches) > 0:
		return in, nil
	case len(in.faulty) > 0:
		return in, in.faulty[0].failure()
	}
	var names []string
	for _, path := range paths {
		names = append(names, input.Name(path))
	}
	return nil, fmt.Errorf("found no template, mapping or search in %s (%s skipped)", words.List(names, 3), words.Count(len(in.skipped), "file"))
}

// fileFinder turns the paths that find gives into the names that the files were read under.
func fileFinder(files []*file, find func(name string) (path string, known bool)) func(string) (string, bool) {
	names := sync.OnceValue(func() map[string]string {
		names := map[string]string{}
		for _, f := range files {
			names[absolute(f.path)] = input.Name(f.path)
		}
		return names
	})
	return func(component string) (string, bool) {
		path, known := find(component)
		if path == "" {
			return "", known
		}
		name, read := names()[absolute(path)]
		return name, read
	}
}

func (f *file) failure() error {
	pos := f.original(f.faults[0].pos)
	return fmt.Errorf("%s:%d:%d: %w", input.Name(f.path), pos.Line, pos.Column, f.faults[0])
}

func isTemplate(t *mapping.Template) bool { return t.Kind != searchKind && t.Kind != pipelineKind }

func (in *Input) add(f *file, withSearches bool) error {
	used := f.faults != nil || f.included
	if f.faults != nil {
		in.faulty = append(in.faulty, f)
	}
	for _, fault := range f.faults {
		in.library.Unreadable[cmp.Or(fault.name, nameOf(f.path))] = true
	}
	for _, t := range f.found {
		switch {
		case t.Kind == pipelineKind:
			in.library.Pipelines[t.Name], in.library.PipelinesUnnamed = true, in.library.PipelinesUnnamed || !t.Named
		case t.Kind != searchKind:
			if err := in.library.Add(t); err != nil {
				return err
			}
			used = true
		case withSearches:
			in.searches, used = append(in.searches, t), true
		}
	}
	if used {
		in.files[input.Name(f.path)] = f
	} else {
		in.skipped = append(in.skipped, input.Name(f.path))
	}
	return nil
}

// FromCapture takes in a cluster's templates, each as a file named after its API. pipelines is nil
// if they are not known.
func FromCapture(state *capture.Capture, pipelines []string) (*Input, error) {
	in := &Input{library: mapping.NewLibrary(), files: map[string]*file{}, managed: true, flags: []string{"--mapping", "FILE"}}
	in.library.Complete, in.library.Installed = pipelines != nil, true
	for _, name := range pipelines {
		in.library.Pipelines[name] = true
	}
	for _, group := range []struct {
		kind   mapping.Kind
		part   stored.Part
		api    string
		bodies map[string]*jsontree.Node
	}{
		{mapping.Component, stored.PartComponentTemplates, "_component_template/", state.Templates.Component},
		{mapping.Composable, stored.PartIndexTemplates, "_index_template/", state.Templates.Index},
		{mapping.Legacy, stored.PartLegacyTemplates, "_template/", state.Templates.Legacy},
	} {
		if reason := state.Missing(group.part); reason != "" {
			f := &file{path: group.api + "*", source: []byte{}, faults: []*fault{{pos: jsontree.Position{Line: 1, Column: 1}, reason: reason, fix: "# Allow the API, or ignore this file in .esctl.yaml."}}}
			in.faulty, in.files[f.path] = append(in.faulty, f), f
			in.library.ComponentsUnknown = in.library.ComponentsUnknown || group.kind == mapping.Component
		}
		for _, name := range slices.Sorted(maps.Keys(group.bodies)) {
			f := &file{path: group.api + name, source: []byte(group.bodies[name].Indented())}
			doc, err := jsontree.Parse(f.source)
			if err == nil {
				err = f.add(doc, group.kind, name)
			}
			if err == nil {
				f.shelve()
				err = in.add(f, false)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", f.path, err)
			}
		}
	}
	switch {
	case len(in.library.Templates) > 0:
		return in, nil
	case len(in.faulty) > 0:
		return nil, fmt.Errorf("cannot read the templates: %w", in.faulty[0].faults[0])
	}
	return nil, fmt.Errorf("found no template in the cluster %s", state.Cluster.Name)
}

func inParallel(ctx context.Context, count int, do func(i int)) error {
	return parallel.For(ctx, count, runtime.GOMAXPROCS(0), func(_ context.Context, i int) error { do(i); return context.Cause(ctx) })
}
