// Package config reads .esctl.yaml, which tunes the rules for one repository. The file arrives with
// code that nobody has reviewed yet, so it can only tune findings and advice: it has no way to name
// a URL, a credential, a command or another file to read.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"esctl/analyzers"
	"esctl/internal/engine"
	"esctl/internal/input"
	"esctl/internal/words"
)

const (
	// FileName is the file that Load looks for.
	FileName = ".esctl.yaml"
	// Version is the newest format that is read.
	Version = 1

	maxBytes = 1 << 20
)

// Config is one .esctl.yaml. The zero value changes nothing.
type Config struct {
	Path   string     // "" if there is no file
	Engine engine.Set // for lint; empty if not set

	preset     string
	thresholds []func(*analyzers.Preset)
	severities map[string]analyzers.Severity // zero turns a rule off
	ignores    []ignore
	components []component
}

// component says which file holds the components of some names. A star in name stands for the same text in file.
type component struct{ name, file string }

// installed stands in place of a file for components that reach the cluster from elsewhere.
const installed = "installed"

// ignore drops the findings that match all of its patterns that are set.
type ignore struct{ rule, subject, file string }

// Load reads path. Without one it reads the nearest .esctl.yaml, from the working folder up to the
// root of the repository, if there is one. The file may name only the given rules.
func Load(path string, rules []analyzers.Doc) (Config, error) {
	if path == input.Stdin {
		return Config{}, errors.New("the configuration must be a file, not standard input")
	}
	if path = cmp.Or(path, nearest()); path == "" {
		return Config{}, nil
	}
	data, err := input.Read(path, nil, maxBytes)
	if err != nil {
		return Config{}, err
	}
	c, err := parse(data, rules)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	c.Path = path
	return c, nil
}

// nearest never looks above a repository, nor above the working folder outside of one: a file in a
// shared folder such as /tmp must not silence anybody's findings.
func nearest() string {
	exists := func(path string) bool { _, err := os.Lstat(path); return err == nil }
	if exists(FileName) {
		return FileName
	}
	dir, err := os.Getwd()
	found := ""
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if path := filepath.Join(dir, FileName); found == "" && exists(path) {
			found = path
		}
		if exists(filepath.Join(dir, ".git")) {
			return found
		}
	}
	return ""
}

// Preset returns the named preset, or the file's if name is "", with the file's thresholds laid over it.
func (c Config) Preset(name string) (analyzers.Preset, error) {
	preset, err := analyzers.PresetNamed(cmp.Or(name, c.preset, analyzers.DefaultPreset))
	if err != nil {
		return preset, err
	}
	for _, set := range c.thresholds {
		set(&preset)
	}
	if shards := preset.Shards; shards.MinBytes > shards.TargetBytes || shards.TargetBytes > shards.MaxBytes {
		return preset, fmt.Errorf("%s: min_shard_size, target_shard_size and max_shard_size must be in ascending order, but are %s, %s and %s",
			c.Path, words.Bytes(shards.MinBytes), words.Bytes(shards.TargetBytes), words.Bytes(shards.MaxBytes))
	}
	return preset, nil
}

// Filter gives findings the file's severities and drops those it ignores. The most severe come first.
func (c Config) Filter(findings []analyzers.Finding) (kept []analyzers.Finding, ignored int) {
	kept = []analyzers.Finding{}
	for _, finding := range findings {
		if severity, set := c.severities[finding.Rule]; set {
			finding.Severity = severity
		}
		if finding.Severity != 0 && !c.ignored(finding) {
			kept = append(kept, finding)
		}
	}
	slices.SortStableFunc(kept, func(a, b analyzers.Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	return kept, len(findings) - len(kept)
}

// Excludes reports whether everything in a file is ignored, so that it need not even be readable.
func (c Config) Excludes(file string) bool { return c.ignored(analyzers.Finding{File: file}) }

func (c Config) ignored(f analyzers.Finding) bool {
	return slices.ContainsFunc(c.ignores, func(i ignore) bool {
		return (i.rule == "" || i.rule == f.Rule) && slices.ContainsFunc(append([]analyzers.Place{f.Place()}, f.Related...), func(at analyzers.Place) bool {
			return (i.subject == "" || at.Subject != "" && matches(i.subject, at.Subject)) &&
				(i.file == "" || at.File != "" && matches(i.file, input.Relative(filepath.Dir(c.Path), at.File)))
		})
	})
}

// Component gives the path of the file that holds a component, or "" if it is installed from elsewhere.
// The first entry that fits counts. The path only picks among the files that are linted anyway.
func (c Config) Component(name string) (path string, known bool) {
	for _, entry := range c.components {
		head, tail, starred := strings.Cut(entry.name, "*")
		rest, starts := strings.CutPrefix(name, head)
		middle, ends := strings.CutSuffix(rest, tail)
		switch {
		case !starts || !ends || !starred && middle != "":
		case entry.file == installed:
			return "", true
		default:
			return filepath.Join(filepath.Dir(c.Path), strings.Replace(entry.file, "*", middle, 1)), true
		}
	}
	return "", false
}

// matches lets the name of a folder or template stand for everything in it.
func matches(pattern, name string) bool {
	pattern = strings.TrimSuffix(strings.TrimPrefix(pattern, "./"), "/")
	return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
}
