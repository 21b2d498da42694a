package replicate

import (
	"cmp"
	"path/filepath"
	"testing"

	"esctl/internal/migrate/journal"
	"esctl/internal/stored"
)

// A replica can still show a document that an audit of the primary has found gone.
func TestALaggingCopySettlesNothing(t *testing.T) {
	shard, doc := stored.Shard{Index: "a"}, stored.Doc{Index: "a", ID: "x", SeqNo: 3}
	var tracked tracker
	if err := tracked.add(shard, 1, filepath.Join(t.TempDir(), "ledger"), journal.Position{Copied: 10}); err != nil {
		t.Fatal(err)
	}
	defer tracked.close()
	tracked.vanished[doc.Revision()] = &sighting{shard: shard}
	for round := range 2 {
		tracked.tracks[shard].audited = 10
		known, err := tracked.known([]stored.Doc{doc})
		if err := cmp.Or(err, tracked.forget()); err != nil || known[doc.Revision()] || tracked.tracks[shard].audited != -1 {
			t.Fatalf("round %d: the id must stay in doubt and the shard be audited again (%v)", round, err)
		}
	}
	if err := tracked.forget(); err != nil || len(tracked.vanished) != 0 {
		t.Errorf("a version that no look-up returns is still remembered (%v)", err)
	}
}
