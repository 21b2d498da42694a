//go:build unix

package faults

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"esctl/internal/dev/testserver"
)

const mayBeDeleted = `a document with its id may have been deleted from the pool`

// settle gives up, or applies, what the sweep lists. The next sweep must then list nothing.
func (o *operator) settle(flag, listed string) {
	o.t.Helper()
	o.must("sweep", flag, o.start("sweep", "-o", "json").expect(1, listed).json().Get("token").Str)
	o.must("sweep")
}

// backdate makes the swap seem older than the pool's tombstones.
func (l *lodging) backdate(o *operator) {
	l.t.Helper()
	for _, index := range o.history.createdIndices() {
		if status, _, _ := l.server.Try("HEAD", "/"+index+"/_doc/record", ""); status == 200 {
			l.server.Must(l.t, "POST", "/"+index+"/_update/record", fmt.Sprintf(`{"doc": {"remains": {"accounted": %q}}}`, time.Now().Add(-2*time.Hour).Format(time.RFC3339)))
			return
		}
	}
	l.t.Fatal("there is no journal")
}

func TestADocumentThatComesAndGoesInThePoolIsReported(t *testing.T) {
	t.Parallel()
	l := stockPool(t, testserver.Shared(t))
	o, alias := l.operator("acme"), l.alias("acme")
	comeAndGo := func(tenant, id string) {
		l.write("PUT", l.pool, tenant, id, 1)
		l.write("DELETE", l.pool, tenant, id, 0)
	}
	o.must("run")
	comeAndGo("acme", "early") // which leaves a tombstone that the target never hears of
	o.must("cutover")

	l.write("PUT", alias, "acme", "twin", 2)
	comeAndGo("acme", "twin")
	o.start("cleanup").expect(2, `"twin": `+mayBeDeleted)
	o.settle("--keep-pool", `"twin"`)
	l.audit()

	// The neighbours' writes leave gaps too, and so prove nothing about a tombstone that may be older than the swap.
	l.write("PUT", alias, "acme", "early", 3)
	comeAndGo("bolt", "brief")
	l.write("DELETE", l.pool, "bolt", "bolt0", 0)
	l.write("PUT", l.pool, "cask", "cask0", 4)
	o.must("sweep")

	// Once those would have expired, any tombstone counts. A neighbour's document with the id is none.
	l.write("DELETE", alias, "acme", "early", 0)
	l.backdate(o)
	l.write("PUT", alias, "acme", "shared", 5)
	l.server.Must(t, "PUT", "/"+l.pool+"/_doc/shared?routing=acme", lodgerDoc("dune", 6))
	o.must("sweep")
	comeAndGo("acme", "late")
	l.write("PUT", alias, "acme", "late", 7)
	o.settle("--keep-target", `"open": \[ \{ "id": "late", "reason": "[^"]+" \} \]`)
	o.must("cleanup")
	l.audit()
	l.expectInPool("dune", 1)
}

func TestADeleteAfterAKilledRollbackIsReported(t *testing.T) {
	l, o := movedOut(t)
	alias := l.alias("acme")
	killRollback := func(afterItsWrite bool) {
		p := o.holdAt(trigger{request: `-pool\.esctl\.lease.*/_bulk$`, acted: afterItsWrite}, "rollback", shortLease...)
		p.signal(syscall.SIGKILL)
		p.release(dropBefore)
		p.expect(killed, ``)
	}
	l.write("PUT", alias, "acme", "fresh", 1)

	// A write that never landed is not taken for a delete, whatever the neighbours do.
	killRollback(false)
	l.write("DELETE", l.pool, "bolt", "bolt0", 0)
	o.must("sweep")

	killRollback(true)
	l.write("DELETE", l.pool, "acme", "fresh", 0)
	o.elsewhere().start("rollback").expect(2, `"fresh": `+mayBeDeleted)
	o.settle("--keep-pool", `"fresh"`)

	// Nor is a writer's delete taken for the one that the rollback was about to send.
	l.write("DELETE", alias, "acme", "acme0", 0)
	killRollback(false)
	l.write("PUT", alias, "acme", "acme0", 2)
	l.write("DELETE", l.pool, "acme", "acme0", 0)
	o.settle("--keep-pool", `"acme0"`)
	o.must("rollback")
	l.rolledBack = true
	l.audit()
}

func TestADeleteOfADocumentThatTheTargetHasMadeAnewIsReported(t *testing.T) {
	l, o := movedOut(t)
	alias := l.alias("acme")
	l.server.Must(t, "PUT", "/"+o.target+"/_settings", `{"gc_deletes": "-1"}`)
	l.write("DELETE", alias, "acme", "acme0", 0)
	if l.write("PUT", alias, "acme", "acme0", 1); l.told["acme"]["acme0"].version != 1 {
		t.Fatalf("the target has remembered the delete: %v", l.told["acme"]["acme0"])
	}
	l.audit()                                  // which refreshes the target
	l.write("PUT", l.pool, "bolt", "bolt0", 2) // so that no tombstone can name it
	l.server.Must(t, "DELETE", "/"+l.pool+"/_doc/acme0?routing=acme", "")
	o.settle("--keep-target", `"unnamed_deletes": 1, "suspects": \[ "acme0" \]`)
	l.audit()
}
