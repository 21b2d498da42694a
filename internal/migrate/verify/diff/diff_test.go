package diff

import (
	"slices"
	"testing"

	"esctl/internal/stored"
)

func TestEveryKindOfDifferenceIsFound(t *testing.T) {
	d, err := New(t.TempDir(), 5*docsPerFile)
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	sides := map[Side][]stored.Doc{
		Source: {{ID: "same", Source: "1"}, {ID: "content", Source: "1"}, {ID: "version", Version: 1}, {ID: "routing", Routing: "a"},
			{ID: "missing"}, {ID: "twice"}, {ID: "twice"}, {ID: "boundary", Routing: "a", Source: "b"},
			{ID: "misplaced", Index: "a"}, {ID: "in two targets", Index: "a"}, {ID: "in two targets", Index: "b", Source: "2"}},
		Target: {{ID: "extra"}, {ID: "routing"}, {ID: "version", Version: 2}, {ID: "content", Source: "2"}, {ID: "same", Source: "1"},
			{ID: "twice"}, {ID: "boundary", Routing: "ab"},
			{ID: "misplaced", Index: "b"}, {ID: "in two targets", Index: "a"}, {ID: "in two targets", Index: "b", Source: "2"}},
	}
	for side, docs := range sides {
		for _, doc := range docs {
			if err := d.Add(side, []byte(doc.ID), Of(doc.Index, doc, []byte(doc.Source))); err != nil {
				t.Fatal(err)
			}
		}
	}
	var got []string
	for ids, err := range d.Differing(3) {
		if err != nil || len(ids) > 3 {
			t.Fatalf("a batch of %v (%v)", ids, err)
		}
		got = append(got, ids...)
	}
	slices.Sort(got)
	if want := []string{"boundary", "content", "extra", "misplaced", "missing", "routing", "twice", "version"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
