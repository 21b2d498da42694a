package resize

import (
	"context"

	"esctl/internal/cluster"
	"esctl/internal/parallel"
)

// Merger is where a split index sheds the documents of its other shards.
type Merger interface {
	Merges(ctx context.Context, index string) (cluster.Merges, error)
	Refresh(ctx context.Context, indices ...string) error
	Flush(ctx context.Context, indices ...string) error
}

// AwaitMerges returns once an index that was just split is about as small as the engine will make it. Until then each
// shard has all the files of the one that it came from. Those are links, but a replica or a move would copy them in full.
func AwaitMerges(ctx context.Context, c Merger, index string, waiting func()) error {
	for idle := 0; idle < idleLooks; idle++ {
		if err := c.Refresh(ctx, index); err != nil {
			return err
		}
		merges, err := c.Merges(ctx, index)
		if err != nil {
			return err
		}
		if merges.Deleted <= merges.Live/2 { // no merge policy has to go below a third
			break
		}
		if merges.Running > 0 {
			idle = 0
			waiting()
		}
		if err := parallel.Sleep(ctx, lookInterval); err != nil {
			return err
		}
	}
	return c.Flush(ctx, index) // as what is copied is the last commit
}
