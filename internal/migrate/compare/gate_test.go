package compare

import (
	"context"
	"fmt"
	"testing"

	"esctl/internal/searchfile"
)

func TestGate(t *testing.T) {
	for name, c := range map[string]struct {
		moving, damaged bool
		before, blocked Outcome // "" if the search is not reported then
	}{
		"still and equal":      {before: Same},
		"still and different":  {damaged: true, before: Different},
		"moving and equal":     {moving: true, blocked: Same},
		"moving and different": {moving: true, damaged: true, blocked: Different},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, 1, 5)
			if c.damaged {
				s.server.Must(t, "DELETE", "/"+s.Target+"/_doc/p0-0?refresh", "")
			}
			written, copied := 0, 0
			catchUp := func() {
				for ; copied < written; copied++ {
					s.server.Must(t, "PUT", fmt.Sprintf("/%s/_doc/w%d?refresh", s.Target, copied), "{}")
				}
			}
			gate := Gate{Comparer: s.Comparer, Searches: []searchfile.Search{{Body: parse(t, `{"size":0}`)}}}
			gate.CatchUp = func(context.Context) error {
				if catchUp(); c.moving { // a writer gets in right after every catch-up
					s.server.Must(t, "PUT", fmt.Sprintf("/%s-old-0/_doc/w%d?refresh", s.Source, written), "{}")
					written++
				}
				return nil
			}
			check := func(stage func(context.Context) (Report, error), want Outcome) {
				t.Helper()
				report, err := stage(t.Context())
				var got Outcome
				if len(report.Searches) > 0 {
					got = report.Searches[0].Outcome
				}
				if err != nil || got != want {
					t.Fatalf("got %q, %v; want %q", got, err, want)
				}
			}
			check(gate.BeforeBlock, c.before)
			catchUp()
			check(gate.WhileBlocked, c.blocked)
		})
	}
}
