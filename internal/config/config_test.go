package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"esctl/analyzers"
	"esctl/internal/sizing"
)

var rules = []analyzers.Doc{{Name: "oversharding"}, {Name: "fielddata"}}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestTheNearestFileInTheRepositoryTunesFindings(t *testing.T) {
	root := t.TempDir()
	write(t, root+"/.git/HEAD", "")
	write(t, root+"/old/a.json", "")
	write(t, root+"/"+FileName, `version: 1
preset: logs
thresholds: {near_field_limit: 90%, max_shard_size: 60gb}
severities: {fielddata: error}
ignore:
  - {rule: oversharding, subject: "tmp-*", reason: they live for a day}
  - file: old/
`)
	t.Chdir(root + "/old")
	c, err := Load("", rules)
	if err != nil {
		t.Fatal(err)
	}
	preset, err := c.Preset("")
	if err != nil || preset.Name != "logs" || preset.NearFieldLimit != 0.9 || preset.Shards.MaxBytes != 60*sizing.GB {
		t.Errorf("got %+v, %v", preset, err)
	}
	kept, ignored := c.Filter([]analyzers.Finding{
		{Rule: "oversharding", Severity: analyzers.Warning, Subject: "tmp-1"},
		{Rule: "oversharding", Severity: analyzers.Warning, Subject: "products"},
		{Rule: "fielddata", Severity: analyzers.Warning, File: "a.json"},
		{Rule: "fielddata", Severity: analyzers.Warning, File: "../b.json"},
	})
	if ignored != 2 || kept[0].File != "../b.json" || kept[0].Severity != analyzers.Error || kept[1].Subject != "products" {
		t.Errorf("kept %+v", kept)
	}
	if !c.Excludes("a.json") || c.Excludes("../b.json") {
		t.Error("only old/ should be excluded")
	}
}

func TestAFileAboveAPlainFolderIsNotRead(t *testing.T) {
	root := t.TempDir()
	write(t, root+"/"+FileName, "version: 1")
	write(t, root+"/work/a.json", "")
	t.Chdir(root + "/work")
	if c, err := Load("", rules); err != nil || c.Path != "" {
		t.Errorf("got %q, %v", c.Path, err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"preset: logs":                                   `needs the line "version: 1"`,
		"version: 2\nnovelty: 1":                         "upgrade esctl",
		"version: 1\nurl: http://example.com":            `line 2: unknown key "url"`,
		"version: 1\npreset: logs\npreset: search":       `line 3: "preset" is set twice`,
		"version: 1\nseverities:\n  feilddata: off":      `line 3: unknown rule "feilddata"; did you mean "fielddata"?`,
		"version: 1\nseverities: {fielddata: loud}":      "unknown severity",
		"version: 1\nthresholds: {near_field_limit: 80}": "a share",
		"version: 1\nignore: [{reason: why not}]":        "needs a rule, a subject or a file",
		"version: 1\nignore: [fielddata]":                "but found a string",
	} {
		if _, err := parse([]byte(text), rules); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestComponentsNameTheirFiles(t *testing.T) {
	c, err := parse([]byte("version: 1\ncomponents: {base: a/b.json, team_*_v1: teams/*.json, '*@custom': installed}"), nil)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"base": "a/b.json", "team_red_v1": "teams/red.json", "logs@custom": "", "basement": "?", "team_v1": "?"} {
		if path, known := c.Component(name); known != (want != "?") || known && filepath.ToSlash(path) != want {
			t.Errorf("%s: got %q, %v; want %q", name, path, known, want)
		}
	}
	for _, entry := range []string{"{a: }", "{a: '*.json'}", "{'*a*': b}", "[a]"} {
		if _, err := parse([]byte("version: 1\ncomponents: "+entry), nil); err == nil {
			t.Errorf("%s was accepted", entry)
		}
	}
}
