package resize

import (
	"context"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/parallel"
	"esctl/internal/stored"
)

// Cluster is where a clone is gathered and resized. Each call outlasts passing failures by itself.
type Cluster interface {
	Catalog
	Merger
	AwaitHealth(ctx context.Context, index, status string, wait time.Duration) (cluster.IndexHealth, error)
	PutSettings(ctx context.Context, settings stored.Settings, indices ...string) error
	ResizeIndex(ctx context.Context, source stored.Index, name string, settings stored.Settings) error
}

const (
	lookInterval = time.Second
	// idleLooks are how often the whole cluster may be seen to move no shard before one that waits counts as stuck.
	idleLooks = 5
)

// AwaitStarted returns once every shard of an index without replicas has started, or with an Obstacle if one never will.
func AwaitStarted(ctx context.Context, c Cluster, index string) error {
	return await(ctx, c, Because("the cluster does not start every shard of %s; look at its disk watermarks and allocation rules", index), func() (bool, error) {
		health, err := c.AwaitHealth(ctx, index, "green", lookInterval)
		return health.Status == "green", err
	})
}

// Gather moves every shard of the clone to one node, as a shrink requires.
func Gather(ctx context.Context, c Cluster, clone stored.Index, node string) error {
	if err := c.PutSettings(ctx, stored.Settings{pinSetting: jsontree.NewString(node)}, clone.Name); err != nil {
		return err
	}
	return await(ctx, c, Because("the cluster does not move every shard of %s to one node; look at its disk watermarks and allocation rules", clone.Name), func() (bool, error) {
		if err := AwaitStarted(ctx, c, clone.Name); err != nil {
			return false, err
		}
		primaries, err := c.SizedCheckpoints(ctx, clone.AllShards())
		for _, primary := range primaries {
			if primary.Node != node {
				return false, parallel.Sleep(ctx, lookInterval)
			}
		}
		return err == nil, err
	})
}

// await repeats look, which takes a while unless it succeeds. Shards wait their turn behind those of any
// other index, so only a cluster that moves none is stuck.
func await(ctx context.Context, c Cluster, stuck error, look func() (done bool, err error)) error {
	for idle := 0; ; idle++ {
		if done, err := look(); done || err != nil {
			return err
		}
		health, err := c.AwaitHealth(ctx, "", "", 0)
		switch {
		case err != nil:
			return err
		case health.Initializing+health.Relocating > 0:
			idle = 0
		case idle == idleLooks:
			return stuck
		}
	}
}
