//go:build unix

package faults

import (
	"fmt"
	"strings"
	"testing"

	"esctl/internal/dev/testserver"
)

func TestAChangeOfBehaviourJustBeforeTheBlockIsCarriedOrStops(t *testing.T) {
	o := quiet(t, layout{sources: 1})
	lastChange := func(verb, index, settings string) *process {
		p := o.holdAt(beforeBlock, verb)
		o.server.Must(t, "PUT", "/"+index+"/_settings", settings)
		p.release(pass)
		return p
	}
	expectField := func(index, want string) {
		t.Helper()
		if got := o.server.Must(t, "GET", "/"+index+"/_settings", "").Get("*.settings.index.query.default_field").Str; got != want {
			t.Fatalf("the default field of %s is %q, not %q", index, got, want)
		}
	}
	lastChange("cutover", o.target, `{"query.default_field": "other"}`).expect(2, `(?s)setting:index.query.default_field.*Writes are not blocked`)
	o.expectServing(oldSide)
	o.server.Must(t, "PUT", "/"+o.target+"/_settings", `{"query.default_field": null}`)

	lastChange("cutover", o.indices[0], `{"query.default_field": "title"}`).expect(0, ``)
	expectField(o.target, "title")
	lastChange("rollback", o.target, `{"query.default_field": "other"}`).expect(0, ``)
	expectField(o.indices[0], "other")
}

func TestAKillWhileTheTargetIsClonedLeavesNoMould(t *testing.T) {
	t.Parallel()
	s := openShop(t, testserver.Shared(t), layout{sources: 1})
	s.server.Must(t, "PUT", "/_index_template/"+s.alias, fmt.Sprintf(`{"index_patterns": [%q], "template": {"aliases": {%q: {}}}}`, s.target, s.alias))
	o := newOperator(s)
	for _, next := range []string{"abort", "run"} {
		o.holdAt(trigger{request: `/_clone/`, acted: true}, "run").kill()
		o.expectServing(oldSide)
		o.must(next)
		moulds := 0
		for _, index := range o.history.createdIndices() {
			if !strings.Contains(index, ".mould.") {
				continue
			}
			moulds++
			if status, _, _ := o.server.Try("GET", "/"+index, ""); status != 404 {
				t.Errorf("%s leaves %s", next, index)
			}
		}
		if moulds == 0 {
			t.Error("no mould was made")
		}
	}
}
