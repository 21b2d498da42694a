package inspect

import (
	"path/filepath"
	"testing"

	"esctl/analyzers"
	"esctl/internal/capture"
	"esctl/internal/dev/corpus"
)

func TestHealthyBundlesStayQuiet(t *testing.T) {
	paths, _ := filepath.Glob(corpus.Path(t, "responses", "esdiag", "*.zip"))
	if len(paths) == 0 {
		t.Fatal("the corpus has no bundles")
	}
	preset, _ := analyzers.PresetNamed(analyzers.DefaultPreset)
	for _, path := range paths {
		state, err := capture.Load(path, nil)
		if err == nil {
			state, err = state.Select("", true)
		}
		if err != nil {
			t.Fatal(err)
		}
		report := Run(state, preset, func(all []analyzers.Finding) ([]analyzers.Finding, int) { return all, 0 })
		for _, f := range report.Findings {
			// Single nodes have no room for a replica, and 6.8 has the setting off by default.
			if f.Rule != "unplaceable-replicas" && (f.Rule != "adaptive-replica-selection" || state.Cluster.Engine.Major > 6) {
				t.Errorf("%s: %+v", path, f)
			}
		}
		if report.Status == "" || len(report.Checked) < 11 {
			t.Errorf("%s is %q by %v", path, report.Status, report.Checked)
		}
	}
}
