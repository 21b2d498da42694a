package lint

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"esctl/internal/lint/terraform"
)

// readModules evaluates the Terraform modules that any of files belongs to, and gives each file its
// templates and faults. It returns files with those added that the modules brought in.
func readModules(files []*file, vars map[string]string) []*file {
	var folders []string
	arguments, byPath := map[string]string{}, map[string]*file{}
	for _, f := range files {
		byPath[absolute(f.path)] = f
		if folder := filepath.Dir(f.path); terraform.IsFile(f.path) && arguments[folder] == "" {
			folders, arguments[folder] = append(folders, folder), cmp.Or(f.folder, folder)
		}
	}
	if len(folders) == 0 {
		return files
	}
	result := terraform.Read(folders, terraform.Options{Vars: vars, Boundary: func(module string) string { return repositoryOf(cmp.Or(arguments[module], module)) }})
	given := len(files)
	fileAt := func(path string) *file {
		if byPath[absolute(path)] == nil {
			byPath[absolute(path)] = &file{path: path, folder: filepath.Dir(path)}
			files = append(files, byPath[absolute(path)])
		}
		return byPath[absolute(path)]
	}
	for path := range result.Used { // it is checked as Terraform uses it, and not by itself as well
		f := fileAt(path)
		f.found, f.faults, f.filling, f.included = nil, nil, filling{}, true
	}
	for _, t := range result.Templates {
		f := fileAt(t.File)
		t.File = f.path
		for i, include := range t.Includes {
			t.Includes[i].File = fileAt(include.File).path
		}
		if err := new(file).measure(t.Body, 0, 0); err != nil {
			f.faults = append(f.faults, &fault{pos: t.Body.Pos, resource: t.Name, reason: err.Error(), fix: correctIt})
			continue
		}
		t.Shelve()
		f.found = append(f.found, t)
	}
	for _, failed := range result.Faults {
		f := fileAt(failed.File)
		if hasExtension(strings.TrimSuffix(f.path, ".json"), ".tfvars") {
			f.source = []byte{} // no excerpt, as the line may hold a password
		}
		f.faults = append(f.faults, &fault{pos: failed.Pos, resource: failed.Resource, name: failed.Name, reason: failed.Reason, fix: cmp.Or(failed.Fix, correctIt)})
	}
	slices.SortFunc(files[given:], func(a, b *file) int { return cmp.Compare(a.path, b.path) })
	return files
}

// repositoryOf is the Git repository around a folder or, outside of one, the folder above it.
func repositoryOf(folder string) string {
	for dir := absolute(folder); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return filepath.Dir(absolute(folder))
}
