package migrate

import (
	"errors"
	"fmt"

	"esctl/internal/cluster"
	"esctl/internal/words"
)

// roomFactor allows for entries taking more room than fields, and for merges.
const roomFactor = 2

// checkRoom counts how many of the target's shards the disks can take, since a shard cannot span two.
func checkRoom(disks []cluster.DiskUse, sourceBytes int64, shards, replicas int) error {
	perShard := max(roomFactor*sourceBytes/int64(shards), 1)
	var nodes, fit int
	var room int64
	for _, disk := range disks {
		if disk.Total > 0 {
			free := disk.Room()
			nodes, room, fit = nodes+1, room+free, fit+int(min(free/perShard, int64(shards)))
		}
	}
	if nodes == 0 {
		return errors.New("cannot check the disks: the cluster reports none")
	}
	if copies := shards * min(1+replicas, nodes); fit < copies {
		return fmt.Errorf("too little disk: the target may need %s for each of %s, and the nodes that may hold it have %s below the high watermark; "+
			"free some, or plan more shards or fewer replicas", words.Bytes(perShard), words.Count(copies, "shard copy"), words.Bytes(room))
	}
	return nil
}
