package ledger

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func FuzzOpen(f *testing.F) {
	f.Add([]byte("L\x00\x01aD\x01\x02bbL\x90\x4e\x01cL\x02\x04lateL\x91\x4e\x05to"))
	path := filepath.Join(f.TempDir(), "ledger")
	f.Fuzz(func(t *testing.T, data []byte) {
		must(0, os.WriteFile(path, data, 0o600))
		l := must(Open(path, 16))
		defer l.Close()
		if kept := must(os.ReadFile(path)); !bytes.HasPrefix(data, kept) || int64(len(kept)) != l.size || len(l.buckets) > 16 {
			t.Fatalf("opening left %q in %d buckets", kept, len(l.buckets))
		}

		// Whatever it held, it takes more, and against an empty shard every live entry is gone.
		must(0, l.Add(docs([]int64{min(l.next, 1<<53)})))
		gone := must(l.Audit(shard{}.census, l.next, len(data)+2)).Gone
		if int64(len(gone)) != l.Live() {
			t.Fatalf("%d entries are live, but the audit found %v", l.Live(), gone)
		}
		must(0, l.Drop(gone))
		reopened := must(Open(path, 16))
		defer reopened.Close()
		if l.Live() != 0 || reopened.Live() != 0 {
			t.Fatalf("%d entries outlived being dropped, and %d in the file", l.Live(), reopened.Live())
		}
	})
}
