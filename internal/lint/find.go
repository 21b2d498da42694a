package lint

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"esctl/internal/input"
)

// extensions are those of the files that are read from a folder.
var extensions = []string{
	".json", ".jsonc", ".json5", ".yaml", ".yml", ".console", ".http", ".es", ".txt", ".mapping",
	".j2", ".jinja", ".jinja2", ".ftl", ".tmpl", ".tpl", ".gotmpl", ".mustache", ".erb", ".template", ".tftpl", ".sls",
}

func hasExtension(path string, among ...string) bool {
	return slices.Contains(among, strings.ToLower(filepath.Ext(path)))
}

// nameOf is the name that a file gives its template: its own, without the extensions.
func nameOf(path string) string {
	if path == input.Stdin {
		return "stdin"
	}
	name := filepath.Base(path)
	for hasExtension(name, extensions...) && name != filepath.Ext(name) {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	return name
}

// hasNoExtension also holds for names such as .kibana and logs-1.0.
func hasNoExtension(path string) bool {
	extension := filepath.Ext(path)
	return extension == filepath.Base(path) || strings.Trim(extension, ".0123456789") == ""
}

func absolute(path string) string {
	path, _ = filepath.Abs(path) // without a working folder, nothing can be read anyway
	return path
}

// find lists the files at paths, each once.
func find(paths []string) ([]*file, error) {
	var files []*file
	seen := map[string]*file{}
	add := func(path, folder string) {
		key := absolute(path)
		if known := seen[key]; known == nil {
			seen[key] = &file{path: path, folder: folder}
			files = append(files, seen[key])
		} else if folder == "" {
			known.folder = ""
		}
	}
	for _, root := range paths {
		if info, err := os.Stat(root); root == input.Stdin || err == nil && !info.IsDir() {
			add(filepath.Clean(root), "")
			continue
		} else if err != nil {
			return nil, input.Unreadable(root, err)
		}
		// The separator makes the walk follow a root that is a link.
		start := root + string(filepath.Separator)
		err := filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir() && path != start && slices.Contains([]string{".git", "node_modules", ".terraform", ".venv"}, entry.Name()):
				return filepath.SkipDir
			case !entry.IsDir():
				add(path, root)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}
