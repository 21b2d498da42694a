package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/parallel"
	"esctl/internal/stored"
)

// ErrUnplaced says that a clone exists, but will not start.
var ErrUnplaced = errors.New("the cluster cannot place the clone beside its source; look at its disk watermarks, allocation rules and total_shards_per_node")

// CloneIndex clones a write-blocked index, unless one has the new name. The caller can tell the clone
// from any other index by its aliases.
func (c *Client) CloneIndex(ctx context.Context, source, name string, settings stored.Settings, aliases ...stored.AliasLink) error {
	// The request waits for the shards even if they can never start, and so would the source's writers.
	waiting, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		if c.provesUnplaced(waiting, name) {
			stop(ErrUnplaced)
		}
	}()
	err := c.change(waiting, esapi.IndicesCloneRequest{
		Index: escape(source)[0], Target: escape(name)[0], WaitForActiveShards: "1",
		Body: jsonBody(object{"settings": settings, "aliases": byName(aliases)}),
	})
	switch {
	case err == nil || alreadyExists(err):
		return nil
	case errors.Is(context.Cause(waiting), ErrUnplaced):
		return ErrUnplaced
	}
	return err
}

// provesUnplaced watches a new index until ctx ends. One whose primaries only wait their turn is yellow.
// It turns red when the cluster refuses or fails to start one. An index that does not exist yet is red too, but has no shards.
func (c *Client) provesUnplaced(ctx context.Context, index string) bool {
	for parallel.Sleep(ctx, 250*time.Millisecond) == nil {
		if health, err := c.AwaitHealth(ctx, index, "", 0); err == nil && health.Status == "red" && health.Unassigned > 0 {
			return true
		}
	}
	return false
}

// ResizeIndex splits or shrinks a write-blocked index into as many shards as settings say, unless an index has the
// new name. It does not wait for them to start.
func (c *Client) ResizeIndex(ctx context.Context, source stored.Index, name string, settings stored.Settings) error {
	from, to, body := escape(source.Name)[0], escape(name)[0], jsonBody(object{"settings": settings})
	var request esapi.Request = esapi.IndicesSplitRequest{Index: from, Target: to, Body: body, WaitForActiveShards: "0"}
	if (stored.Index{Settings: settings}).Shards() < source.Shards() {
		request = esapi.IndicesShrinkRequest{Index: from, Target: to, Body: body, WaitForActiveShards: "0"}
	}
	if err := c.change(ctx, request); !alreadyExists(err) {
		return err
	}
	return nil
}
