package render

import "testing"

func TestLabelsAreCutBetweenWords(t *testing.T) {
	for label, want := range map[string]string{
		"shop [0]": "shop [0]", "products-eu-west [12]": "products-eu…", "ConstantScoreQuery": "ConstantScore…", "pneumonoultramicroscopic": "pneumonoultra…",
	} {
		if got := (box{rect: rect{Width: 15 * letterWidth}, Label: label}).ShortLabel(); got != want {
			t.Errorf("%q is cut to %q, want %q", label, got, want)
		}
	}
}
