package compare

import (
	"regexp"
	"slices"

	"esctl/internal/jsontree"
)

// betweenMarks finds where one mark ends and the next begins. Elasticsearch marks a phrase as a whole,
// unless the search has a nested query; then it marks each word.
var betweenMarks = regexp.MustCompile(`</\w+>([^\pL\pN<]*)<\w+[^<>]*>`)

// highlights lists a hit's fragments without their fields, whose names may have changed.
func (h hit) highlights() (fragments []string) {
	for _, list := range h.node.Get("highlight").All() {
		for _, fragment := range list.List() {
			fragments = append(fragments, betweenMarks.ReplaceAllString(fragment.Text(), "$1"))
		}
	}
	slices.Sort(fragments)
	return fragments
}

// compareHighlights looks at the hits that are on both pages.
func (t *trial) compareHighlights(before, after []hit) {
	twins := byID(after)
	for _, h := range before {
		if twin, onBoth := twins[h.id]; onBoth && !slices.Equal(h.highlights(), twin.highlights()) {
			t.differ("hits: %s has the highlights %.120s on the source but %.120s on the target", h.id, spellHighlights(h), spellHighlights(twin))
			return
		}
	}
}

func spellHighlights(h hit) string {
	if h.node.Get("highlight") == nil {
		return jsontree.NewObject().String()
	}
	return h.node.Get("highlight").String()
}
