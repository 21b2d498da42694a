package searchfile

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"esctl/internal/input"
	"esctl/internal/words"
)

// File is a file of searches.
type File struct {
	Path string
	Name string // relative to the folder that was named, or else the base name

	inFolder bool
}

var extensions = []string{".json", ".jsonc", ".ndjson", ".jsonl", ".msearch", ".console", ".http", ".log", ".gz"}

// Find lists the files that paths name. A folder gives its files of searches at any depth, but no hidden ones.
func Find(paths []string) (files []File, anyFolder bool, err error) {
	for _, root := range paths {
		if info, err := os.Stat(root); root == input.Stdin || err != nil || !info.IsDir() {
			files = append(files, File{Path: root, Name: filepath.Base(root)})
			continue
		}
		found, err := findIn(root)
		if err != nil {
			return nil, false, err
		}
		files, anyFolder = append(files, found...), true
	}
	return files, anyFolder, nil
}

func findIn(folder string) (files []File, err error) {
	err = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.HasPrefix(filepath.Base(name), ".")
		switch {
		case err != nil:
			return fmt.Errorf("cannot read the folder %s: %w", folder, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && entry.Type()&^fs.ModeSymlink == 0 && mayHoldSearches(name):
			files = append(files, File{filepath.Join(folder, name), name, true})
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("the folder %s has no searches; esctl reads files that end in %s", folder, words.List(extensions, len(extensions)))
	}
	return files, err
}

// mayHoldSearches goes by the extension, before any number or date that rotation has put after it.
func mayHoldSearches(name string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(strings.TrimRight(name, "0123456789.-_"))))
}
