package lint

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"pgregory.net/rapid"

	"esctl/analyzers"
	"esctl/internal/config"
	"esctl/internal/engine"
)

// Each archive in testdata/repositories is a repository. Its comment lists the findings, as
// "severity rule file: the text that it points to", and then how many templates there are.
func TestRepositoriesAreReadAsTheyAre(t *testing.T) {
	archives, _ := filepath.Glob("testdata/repositories/*.txtar")
	for _, path := range archives {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Chdir(t.TempDir())
			if err := txtar.Write(archive, "."); err != nil {
				t.Fatal(err)
			}
			settings, err := config.Load("", analyzers.AllDocs())
			if err != nil {
				t.Fatal(err)
			}
			in, err := Read(t.Context(), []string{"."}, ReadOptions{Component: settings.Component, Vars: map[string]string{"given": "live"}})
			if err != nil {
				t.Fatal(err)
			}
			report, err := Run(t.Context(), in, options(engine.Supported()))
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, f := range Fold(report.Findings) {
				got = append(got, fmt.Sprintf("%s %s %s: %s", f.Severity, f.Rule, f.File, string([]rune(report.SourceLine(f))[f.Column-1:])))
			}
			got = append(got, fmt.Sprint(len(report.Templates), " templates"))
			if want := strings.Split(strings.TrimSpace(string(archive.Comment)), "\n"); !slices.EqualFunc(got, want, strings.HasPrefix) {
				t.Errorf("got\n%s\n\nwant\n%s\n%+v", strings.Join(got, "\n"), archive.Comment, report.Findings)
			}
		})
	}
	if len(archives) == 0 {
		t.Fatal("no repositories")
	}
}

// Whatever is cut out of a module, each finding must lie in its file.
func TestAnyTerraformGivesFindingsWithAPlace(t *testing.T) {
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"elasticstack", "opensearch-provider"}).Draw(t, "repository")
		archive, _ := txtar.ParseFile("testdata/repositories/" + name + ".txtar")
		cut := &archive.Files[rapid.IntRange(0, 2).Draw(t, "file")]
		parts := regexp.MustCompile(`\w+|\W`).FindAll(cut.Data, -1)
		at := rapid.IntRange(0, len(parts)-1).Draw(t, "at")
		parts[at] = []byte(rapid.SampledFrom([]string{"", "null", "[]", "{}", "1", "each", "count", "var", "local", "value", `""`}).Draw(t, "instead"))
		cut.Data = bytes.Join(parts, nil)
		root := filepath.Join(folder, name)
		if err := errors.Join(os.RemoveAll(root), txtar.Write(archive, root)); err != nil {
			t.Fatal(err)
		}
		in, _ := Read(t.Context(), []string{root}, ReadOptions{Vars: map[string]string{"given": "live"}})
		report, err := Run(t.Context(), in, options(engine.Supported()))
		for _, f := range report.Findings {
			if err != nil || f.Line < 1 || f.Column < 1 || f.Column > len(report.SourceLine(f))+1 && filepath.Ext(f.File) != ".tfvars" { // those have no excerpt
				t.Fatalf("%v: %+v is not in its file", err, f)
			}
		}
	})
}

func TestTerraformIsBounded(t *testing.T) {
	doubling := "locals {\n a0 = [1, 1]\n"
	for i := 1; i <= 40; i++ {
		doubling += fmt.Sprintf("a%d = [local.a%d, local.a%d]\n", i, i-1, i-1)
	}
	outside := filepath.Join(t.TempDir(), "secret.json")
	if err := os.WriteFile(outside, []byte(`{"hunter2": 1}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ body, want string }{
		{"jsonencode(local.a40)", "limit of 3,000,000"},
		{"jsonencode([for a in range(999) : [for b in range(999) : [for c in range(999) : 1 if false]]])", "limit of 3,000,000"},
		{strings.Repeat("(", 5000) + "1" + strings.Repeat(")", 5000), "limit of 1000 levels"},
		{strings.Repeat(`format("%[1]s%[1]s%[1]s%[1]s", `, 20) + `"a"` + strings.Repeat(")", 20), "limit of 3,000,000"},
		{`join(format("%900000s", ""), range(1000))`, "too long"},
		{`jsonencode(tonumber("1e9999999"))`, "limit of 3,000,000"},
		{`jsondecode("` + strings.Repeat("[", 2000) + strings.Repeat("]", 2000) + `")`, "limit of 1"},
		{strings.Repeat("1+", 60_000) + "1", "limit of 1000 levels"},
		{`file(".env")`, "may hold secrets"},
		{`file("terraform.tfstate")`, "may hold secrets"},
		{"local.loop", "refers to itself"},
		{fmt.Sprintf("file(%q)", outside), "outside the repository"},
		{`file("link.json")`, "outside the repository"},
		{`file(".git/config")`, "outside the repository"},
	} {
		folder := t.TempDir()
		text := doubling + "loop = local.loop\n}\n" + `resource "opensearch_component_template" "c" {` + "\nbody = " + c.body + "\n}\n"
		err := txtar.Write(&txtar.Archive{Files: []txtar.File{{Name: "main.tf", Data: []byte(text)}, {Name: ".git/config"}, {Name: ".env"}, {Name: "terraform.tfstate"}}}, folder)
		if err != nil || os.Symlink(outside, filepath.Join(folder, "link.json")) != nil {
			t.Fatal(err)
		}
		if _, err := Read(t.Context(), []string{filepath.Join(folder, "main.tf")}, ReadOptions{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60s: got %v, want %q", c.body, err, c.want)
		}
	}
}

func TestABrokenLineOfVariablesIsNotShown(t *testing.T) {
	t.Chdir(t.TempDir())
	err := txtar.Write(txtar.Parse([]byte(`-- main.tf --
resource "opensearch_index" "i" { name = "books" }
-- terraform.tfvars --
password = "hunter2" oops
`)), ".")
	if err != nil {
		t.Fatal(err)
	}
	report, _ := Run(t.Context(), mustRead(t, "."), options(engine.Supported()))
	if len(report.Findings) != 1 || report.SourceLine(report.Findings[0]) != "" {
		t.Errorf("got %+v, want one finding without an excerpt", report.Findings)
	}
}

// These findings have moved, become milder or been joined since such a baseline was written.
func TestAnEarlierBaselineStillHolds(t *testing.T) {
	t.Chdir(t.TempDir())
	err := txtar.Write(txtar.Parse([]byte(`-- a-b.json --
{"index_patterns": ["a-b-*"], "composed_of": ["ecs_x", "ecs_y", "ecs_z"]}
-- a.json --
{"index_patterns": ["a-*"]}
-- fields.json --
{"properties": {"f": {"type": "keywrod"}}}
-- main.tf --
resource "opensearch_index" "i" {
  name     = "books"
  mappings = file("fields.json")
}
-- baseline --
{"esctl_baseline": 1, "findings": [
  {"file": "a.json", "rule": "priority-overlap", "subject": "a", "severity": "error", "count": 1},
  {"file": "fields.json", "rule": "unknown-type", "subject": "fields/f", "severity": "error", "count": 1},
  {"file": "a-b.json", "rule": "missing-component", "subject": "a-b/ecs_x", "severity": "error", "count": 1},
  {"file": "a-b.json", "rule": "missing-component", "subject": "a-b/ecs_y", "severity": "error", "count": 1}]}
`)), ".")
	baseline, failed := LoadBaseline("baseline")
	if err != nil || failed != nil {
		t.Fatal(err, failed)
	}
	report, _ := Run(t.Context(), mustRead(t, "."), options(engine.Supported()))
	if fresh, known := baseline.Filter(report.Findings); known != 4 || len(fresh) != 1 || fresh[0].Subject != "a-b/ecs_z" {
		t.Errorf("%d known, and %+v", known, fresh)
	}
}
