package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"esctl/internal/stored"

	"pgregory.net/rapid"

	"esctl/internal/jsontree"
)

func TestASpooledPageGivesTheSameDocuments(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var hits []string
		for i, text := range rapid.SliceOfN(rapid.StringOf(rapid.RuneFrom([]rune(`"\{}[],/a`))), 1, 20).Draw(t, "texts") {
			comment := rapid.SampledFrom([]string{"", "/*" + text + " */", "//" + text + "\n"}).Draw(t, "comment")
			hits = append(hits, fmt.Sprintf(`{"_id":"%d","_source":{"a":[%s]%s},"sort":[%[1]d]}`, i, jsontree.NewString(text), comment))
		}
		head, rest := `{"_shards":{"total":1,"successful":1},"hits":{"total":{"value":7},"hits":[`, strings.Join(hits, ",")+"]}}"
		want, err := parseHits([]byte(head + rest))
		if err != nil {
			t.Fatal(err)
		}
		s, err := newSpool([]byte(head), strings.NewReader(rest))
		if err != nil {
			t.Fatal(err)
		}
		defer s.close()
		var got []stored.Doc
		for length, last := rapid.IntRange(0, 400).Draw(t, "length"), false; !last; {
			var part stored.Hits
			if part, last, err = s.next(length); err != nil || part.Total != 7 || len(part.Docs) == 0 {
				t.Fatalf("%+v: %v", part, err)
			}
			got = append(got, part.Docs...)
		}
		if !slices.Equal(got, want.Docs) {
			t.Fatalf("got %+v, want %+v", got, want.Docs)
		}
	})
}
