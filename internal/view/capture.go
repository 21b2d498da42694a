package view

import (
	"esctl/internal/capture"
	"esctl/internal/render"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// SavedCapture is the result of `esctl capture`.
type SavedCapture struct {
	File    string        `json:"file"`
	Cluster stored.Info   `json:"cluster"`
	Indices int           `json:"index_count"`
	Nodes   int           `json:"node_count"`
	Gaps    []capture.Gap `json:"not_captured"`
}

// Capture says what was saved, and what could not be.
func Capture(page *render.Page, saved SavedCapture) {
	tone := render.Good
	if len(saved.Gaps) > 0 {
		tone = render.Caution
	}
	page.Verdict(tone, "Saved %s and %s of %s (%s) to %s.",
		words.Count(saved.Indices, "index"), words.Count(saved.Nodes, "node"), saved.Cluster.Name, saved.Cluster.Engine, saved.File)
	for _, gap := range saved.Gaps {
		page.Bullets("Not captured: " + string(gap.Part) + ": " + gap.Reason)
	}
	page.Code(words.Command("esctl", "inspect", "--from", saved.File))
}
