package cluster

import "testing"

func TestARestrictionOnAPatternThatIsNotUnderstoodIsNotRuledOut(t *testing.T) {
	filtered := grant{Names: []string{"/shop-<named>/"}, Privileges: []string{"read"}, Queries: []string{"{}"}}
	if got := (grants{filtered}).restriction("shop-1").Kind; got != Undetermined {
		t.Errorf("got %q", got)
	}
	whole := grant{Names: []string{"shop*"}, Privileges: []string{"indices:data/read/*"}}
	if got := (grants{filtered, whole}).restriction("shop-1").Kind; got != "" {
		t.Errorf("with a role that reads everything, got %q", got)
	}
}
