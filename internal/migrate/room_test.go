package migrate

import (
	"strings"
	"testing"

	"esctl/internal/cluster"
)

func TestRoomIsCountedInWholeShards(t *testing.T) {
	const gb = 1 << 30
	disks := []cluster.DiskUse{{Total: 100 * gb, Free: 40 * gb}, {Total: 100 * gb, Free: 40 * gb}, {}}
	for _, c := range []struct {
		source           int64
		shards, replicas int
		fits             bool
	}{{14 * gb, 1, 1, true}, {16 * gb, 1, 0, false}, {16 * gb, 2, 0, true}, {16 * gb, 2, 1, false}, {0, 1, 5, true}} {
		err := checkRoom(disks, c.source, c.shards, c.replicas)
		if (err == nil) != c.fits || err != nil && !strings.Contains(err.Error(), "too little disk") {
			t.Errorf("%+v: %v", c, err)
		}
	}
	if checkRoom(nil, 1, 1, 0) == nil {
		t.Error("no disks should not pass for enough")
	}
}
