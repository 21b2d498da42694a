package mapping

import (
	"testing"

	"esctl/internal/jsontree"
)

func TestSharedLeavesSayTheSameAndPartWhenCloned(t *testing.T) {
	const text = `{"properties":{"a":{"type":"long"},"b":{"type":"text"},"o":{"properties":{"c":{"type":"long"}}}}}`
	root, err := jsontree.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	if ShareLeaves(root).String() != text || Find(root, "a") != Find(root, "o.c") {
		t.Errorf("a and o.c must share a definition, and nothing else change: %s", root)
	}
	if clone := root.Clone(); Find(clone, "a") == Find(clone, "o.c") {
		t.Error("a clone shares them too")
	}
}
