package plan

import (
	"testing"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/rewrite"
	"esctl/internal/reshape"
)

func TestAFilterIsRewrittenOnlyOnce(t *testing.T) {
	p := &Plan{Shape: reshape.Spec{Edit: reshape.Edit{Rename: map[string]string{"shop": "seller"}}}}
	known, made := Filters{}, 0
	rewriter := func() *rewrite.Rewriter { made++; return p.Rewriter() }
	for _, value := range []string{"a", "b", "a", "b"} {
		got, err := known.rewrite(keyed("term", keyed("shop", jsontree.NewString(value))), rewriter)
		if err != nil || got.Get("term", "seller").Text() != value {
			t.Errorf("%s gives %s (%v)", value, got, err)
		}
	}
	if made != 2 {
		t.Errorf("2 filters were rewritten %d times", made)
	}
}
