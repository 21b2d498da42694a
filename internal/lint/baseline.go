package lint

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"esctl/analyzers"
	"esctl/internal/input"
	"esctl/internal/jsontree"
)

// baselineVersion is the newest format that is read.
const baselineVersion = 1

// Baseline holds the findings that a repository has accepted for now. They are known by file, rule
// and subject, not by line, so that editing around one does not bring it back.
type Baseline struct {
	folder string // that its files are relative to
	counts map[identity]int
}

type identity struct {
	File     string             `json:"file"`
	Rule     string             `json:"rule"`
	Subject  string             `json:"subject"`
	Severity analyzers.Severity `json:"severity"`
}

type baselineFile struct {
	Version  int             `json:"esctl_baseline"`
	Findings []baselineEntry `json:"findings"`
}

type baselineEntry struct {
	identity
	Count int `json:"count"`
}

func (b Baseline) identify(f analyzers.Finding, at analyzers.Place) identity {
	file := at.File
	if _, err := os.Stat(file); err == nil { // not standard input, nor a cluster's template
		file = input.Relative(b.folder, file)
	}
	return identity{file, f.Rule, at.Subject, f.Severity}
}

// LoadBaseline reads what SaveBaseline wrote.
func LoadBaseline(path string) (Baseline, error) {
	b := Baseline{filepath.Dir(path), map[identity]int{}}
	data, err := input.Read(path, strings.NewReader(""), maxFileBytes)
	if err != nil {
		return b, err
	}
	tree, err := jsontree.Parse(data)
	if err != nil {
		return b, fmt.Errorf("%s: %w", path, err)
	}
	switch version := baselineVersionOf(tree); {
	case version < 1:
		return b, fmt.Errorf("%s is not a baseline; esctl lint --write-baseline makes one", path)
	case version > baselineVersion:
		return b, fmt.Errorf("%s has version %d, but this esctl reads only up to %d; upgrade esctl", path, version, baselineVersion)
	}
	var saved baselineFile
	if err := json.Unmarshal(tree.AppendJSON(nil), &saved); err != nil {
		return b, fmt.Errorf("%s is damaged: %w", path, err)
	}
	for _, entry := range saved.Findings {
		b.counts[entry.identity] += entry.Count
	}
	return b, nil
}

func baselineVersionOf(tree *jsontree.Node) (version int) {
	_, _ = fmt.Sscan(tree.Get("esctl_baseline").Text(), &version) // anything else is no version
	return version
}

// Filter drops the findings that the baseline holds.
func (b Baseline) Filter(findings []analyzers.Finding) (fresh []analyzers.Finding, known int) {
	left := maps.Clone(b.counts)
	fresh = slices.DeleteFunc(slices.Clone(findings), func(f analyzers.Finding) bool {
		// A finding about two templates is known by either, and one that has become milder is not new.
		for _, at := range append([]analyzers.Place{f.Place()}, f.Related...) {
			for id := b.identify(f, at); id.Severity <= analyzers.Error; id.Severity++ {
				if left[id] > 0 {
					left[id]--
					return true
				}
			}
		}
		return false
	})
	return fresh, len(findings) - len(fresh)
}

// SaveBaseline writes findings to path, and returns them as a baseline. It replaces nothing but another baseline.
func SaveBaseline(path string, findings []analyzers.Finding) (Baseline, error) {
	b := Baseline{filepath.Dir(path), map[identity]int{}}
	if info, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) && (err != nil || info.Size() > 0) {
		if _, err := LoadBaseline(path); err != nil {
			return b, fmt.Errorf("will not replace %s, as it is not a baseline that this esctl can read", path)
		}
	}
	for _, finding := range findings {
		b.counts[b.identify(finding, finding.Place())]++
	}
	saved := baselineFile{Version: baselineVersion}
	for id, count := range b.counts {
		saved.Findings = append(saved.Findings, baselineEntry{id, count})
	}
	slices.SortFunc(saved.Findings, func(x, y baselineEntry) int {
		return cmp.Or(strings.Compare(x.File, y.File), strings.Compare(x.Subject, y.Subject), strings.Compare(x.Rule, y.Rule), cmp.Compare(x.Severity, y.Severity))
	})
	data, err := json.Marshal(saved, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return b, err
	}
	return b, input.SaveBytes(path, append(data, '\n'))
}
