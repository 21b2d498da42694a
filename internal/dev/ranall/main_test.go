package main

import (
	"slices"
	"strings"
	"testing"
)

func TestOnlyTestsSkippedEverywhereAreListed(t *testing.T) {
	const everywhere = `
{"Action": "output", "Package": "p", "Test": "TestLive/stream", "Output": "    a_test.go:9: needs the module data-streams\n"}
{"Action": "output", "Package": "p", "Test": "TestLive/stream", "Output": "--- SKIP: TestLive/stream (0.00s)\n"}
{"Action": "skip", "Package": "p", "Test": "TestLive/stream"}
{"Action": "pass", "Package": "p", "Test": "TestLive"}
{"Action": "output", "Package": "p", "Test": "TestCorpus", "Output": "set ESCTL_CORPUS\n"}
{"Action": "skip", "Package": "p", "Test": "TestCorpus"}
{"Action": "skip", "Package": "untested"}`
	all := results{}
	for _, action := range []string{"pass", "skip"} {
		if err := all.read(strings.NewReader(everywhere + `{"Action": "` + action + `", "Package": "p", "Test": "TestVectors"}`)); err != nil {
			t.Fatal(err)
		}
	}
	stream := "p TestLive/stream: a_test.go:9: needs the module data-streams"
	if got := all.neverRan(false); !slices.Equal(got, []string{stream}) {
		t.Errorf("without a corpus: %q", got)
	}
	if got := all.neverRan(true); !slices.Equal(got, []string{"p TestCorpus: set ESCTL_CORPUS", stream}) {
		t.Errorf("with a corpus: %q", got)
	}
}
