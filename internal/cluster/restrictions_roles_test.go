package cluster

import "testing"

func TestARolesPatternsMatchAsInElasticsearch(t *testing.T) {
	for _, c := range []struct {
		pattern, index     string
		covers, understood bool
	}{
		{"shop*", "shop", true, true},
		{"shop-?", "shop-1", true, true},
		{"shop-?", "shop-12", false, true},
		{"shop.1", "shop-1", false, true},
		{`shop\*`, "shop-1", false, true},
		{"/shop-[0-9]+/", "shop-12", true, true},
		{"/shop|hr/", "shop-12", false, true},
		{"/[^.].*/", "shop", true, true},
		{"/~(([.]|ilm-history-).*)/", "shop", true, true},
		{"/~(([.]|ilm-history-).*)/", ".esctl.probe", false, true},
		{"/~(a)|(b)/", "shop", false, false},
		{"/shop-<1-20>/", "shop-12", false, false},
		{"/@&~(hr.*)/", "shop", false, false},
	} {
		if covers, understood := (grant{Names: []string{c.pattern}}).covers(c.index); covers != c.covers || understood != c.understood {
			t.Errorf("%s on %s: covers %t, understood %t", c.pattern, c.index, covers, understood)
		}
	}
}

func TestARestrictionOnAPatternThatIsNotUnderstoodIsNotRuledOut(t *testing.T) {
	filtered := grant{Names: []string{"/shop-<1-20>/"}, Privileges: []string{"read"}, Queries: []string{"{}"}}
	if got := (grants{filtered}).restriction("shop-1").Kind; got != Undetermined {
		t.Errorf("got %q", got)
	}
	whole := grant{Names: []string{"shop*"}, Privileges: []string{"indices:data/read/*"}}
	if got := (grants{filtered, whole}).restriction("shop-1").Kind; got != "" {
		t.Errorf("with a role that reads everything, got %q", got)
	}
}
