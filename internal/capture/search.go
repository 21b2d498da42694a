package capture

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"

	"esctl/internal/stored"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/words"
)

// search fills in what only a search can tell: how many documents an index with nested fields
// really has, and what its documents look like.
func (c *Capture) search(ctx context.Context, client *cluster.Client, options Options) error {
	c.Sampled = options.Sample > 0
	indices := slices.DeleteFunc(slices.Clone(c.Indices), func(i *Index) bool {
		return !i.Measured || i.LuceneDocs == 0 || i.Mapping == nil || i.Hidden && !options.All && options.Target == "" ||
			i.Mounted() // a search might fetch it from its snapshot
	})
	err := c.each(ctx, client, PartCounts, indices, func(ctx context.Context, index *Index) error {
		if index.Docs != nil {
			return nil
		}
		hits, err := searchIndex(ctx, client, index, 0)
		if err == nil {
			index.Docs = new(hits.Total.Value)
		}
		return err
	})
	if err == nil && options.FieldUse {
		err = c.measureFields(ctx, client, indices)
	}
	if err != nil || !c.Sampled {
		return err
	}
	return c.each(ctx, client, PartSamples, indices, func(ctx context.Context, index *Index) error {
		objects := index.Mapping.plainObjects()
		if len(objects) == 0 {
			return nil
		}
		hits, err := searchIndex(ctx, client, index, options.Sample)
		if err == nil {
			index.Sample = newSample(hits, objects)
		}
		return err
	})
}

// each calls try for every index, a few at a time. Failures become one gap. After a time-out the
// rest are not tried.
func (c *Capture) each(ctx context.Context, client *cluster.Client, part stored.Part, indices []*Index, try func(context.Context, *Index) error) error {
	var (
		mutex  sync.Mutex
		failed []string
		cause  error
	)
	calls, bounded := errgroup.WithContext(ctx)
	calls.SetLimit(parallelCalls)
	for _, index := range indices {
		calls.Go(func() error {
			err := try(bounded, index)
			if err != nil {
				mutex.Lock()
				defer mutex.Unlock()
				if failed = append(failed, index.Name); cause == nil {
					cause = err
				}
			}
			if cluster.IsTimeout(err) {
				return err
			}
			return nil
		})
	}
	_ = calls.Wait() // the gap reports it
	if cause != nil {
		slices.Sort(failed)
		c.Gaps = append(c.Gaps, Gap{part, fmt.Sprintf("cannot search %s: %s", words.List(failed, 3), gapReason(client, cause)), true})
	}
	return context.Cause(ctx)
}

type hits struct {
	Total struct {
		Value int64 `json:"value"`
	} `json:"total"`
	Hits []struct {
		Source rawDocument `json:"_source"`
	} `json:"hits"`
}

type rawDocument struct{ gjson.Result }

func (d *rawDocument) UnmarshalJSON(data []byte) error {
	d.Result = gjson.Parse(string(data))
	return nil
}

// searchIndex returns an index's first documents, or with a size of 0 counts them all.
func searchIndex(ctx context.Context, client *cluster.Client, index *Index, size int) (hits, error) {
	body := jsontree.NewObject().Set("size", jsontree.NewInt(int64(size))).Set("track_total_hits", jsontree.NewBool(size == 0))
	var reply struct {
		TimedOut bool                `json:"timed_out"`
		Shards   stored.ShardSummary `json:"_shards"`
		Hits     hits                `json:"hits"`
	}
	data, err := client.Search(ctx, stored.Search{Target: index.Name, Body: body})
	if err == nil {
		err = decode(bytes.NewReader(data), &reply)
	}
	if err == nil && (reply.TimedOut || reply.Shards.Successful < max(reply.Shards.Total, 1)) {
		err = fmt.Errorf("only %d of %d shards answered in full", reply.Shards.Successful, reply.Shards.Total)
	}
	return reply.Hits, err
}
