package translate

import (
	"maps"
	"slices"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
)

const defaultSimilarity = "index.similarity.default.type"

// scoring keeps the scores that OpenSearch 3 has changed.
func (t *translator) scoring() {
	switch legacy := !t.Lacks("similarity", "LegacyBM25"); {
	case legacy && t.crosses(engine.Since(engine.OpenSearch, 3, 0)):
		if t.Settings[defaultSimilarity] == nil {
			t.Settings[defaultSimilarity] = text("BM25")
		}
		if t.renameSimilarity("BM25", "LegacyBM25") {
			t.note(Same, "setting:"+defaultSimilarity, "BM25 is LegacyBM25, which scores as before. OpenSearch 3's own BM25 gives under half as much.")
		}
		t.keepKeywordScores()
	case !legacy:
		if t.From.Since(engine.OpenSearch, 3, 0) && (t.Settings[defaultSimilarity] == nil || t.renameSimilarity("BM25", "BM25")) {
			t.note(Loss, "setting:"+defaultSimilarity, "%s has only the older BM25, whose scores are 2.2 times OpenSearch 3's by default. "+
				"It also scores a keyword by how rare it is.", t.To).
				Way = "Check any search that has a min_score, or adds other scores to the text's."
		}
		if t.renameSimilarity("LegacyBM25", "BM25") {
			t.noteOnce(Same, "setting:"+defaultSimilarity, "", "LegacyBM25 is called BM25.")
		}
	}
}

func (t *translator) keepKeywordScores() {
	eachLeaf(t.Mappings, func(definition *jsontree.Node, _ bool) {
		if definition.Get("type").Text() == "keyword" && definition.Get("use_similarity") == nil {
			definition.Set("use_similarity", jsontree.NewBool(true))
			t.noteOnce(Same, "keyword-scores", "", "Keyword fields have use_similarity: true, or every match would score 1. "+
				"One that is mapped after the cut-over needs it too.")
		}
	})
}

// renameSimilarity reports whether the settings or any field have the old name.
func (t *translator) renameSimilarity(old, name string) (found bool) {
	for _, setting := range slices.Collect(maps.Keys(t.Settings)) {
		if strings.HasPrefix(setting, "index.similarity.") && strings.HasSuffix(setting, ".type") && t.Settings.Text(setting) == old {
			t.Settings[setting], found = text(name), true
		}
	}
	eachLeaf(t.Mappings, func(definition *jsontree.Node, _ bool) {
		if definition.Get("similarity").Text() == old {
			definition.Set("similarity", text(name))
			found = true
		}
	})
	return found
}
