package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"esctl/commands"
)

func TestReferencesAreCurrent(t *testing.T) {
	for name, want := range references() {
		saved, err := os.ReadFile(filepath.Join("../../../docs", name))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(strings.Split(string(saved), "\n"), strings.Split(want, "\n")); diff != "" {
			t.Errorf("docs/%s is stale; run `go generate ./...` and commit it (-saved +code):\n%.2000s", name, diff)
		}
	}
}

func TestManPagesKeepTheHelpAsItIsWritten(t *testing.T) {
	pages, err := manPages(commands.Tree())
	if err != nil {
		t.Fatal(err)
	}
	for name, wanted := range map[string][]string{
		"esctl.1":                 {typesetting, "esctl-migrate(1)"},
		"esctl-migrate-cutover.1": {".TP\n\\fB-y\\fP, \\fB--yes\\fP\ndo not ask first\n", "(default 10s)"},
		"esctl-migrate-plan.1":    {"attr_*"},
		"esctl-migrate-rewrite.1": {"An _msearch file"},
		"esctl-cache-warm.1":      {`"index": "products", "body": {...}}`},
	} {
		for _, want := range wanted {
			if !strings.Contains(pages[name], want) {
				t.Errorf("%q is missing from %s:\n%s", want, name, pages[name])
			}
		}
	}
}
