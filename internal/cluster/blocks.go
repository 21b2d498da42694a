package cluster

import (
	"context"
	"errors"
	"slices"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

// writeBlockID is the number by which the cluster state lists that block.
const writeBlockID = "8"

func aliasesOf(handles []stored.Handle) (aliases []string) {
	for _, handle := range handles {
		aliases = append(aliases, handle.Alias)
	}
	return aliases
}

// BlockWrites blocks writes to indices that are not blocked yet, and returns once no write is in
// flight on any of them.
func (c *Client) BlockWrites(ctx context.Context, indices ...stored.Handle) error {
	once := c.WithRetry(Retry{})
	tried := false
	return c.Persist(ctx, func() error {
		// The server skips an index that is blocked, and so would promise nothing about a try whose
		// answer was lost.
		if tried {
			if err := once.UnblockWrites(ctx, nil, indices...); err != nil {
				return err
			}
		}
		tried = true
		drained, err := once.addWriteBlock(ctx, indices)
		for _, handle := range indices {
			if err == nil && !slices.Contains(drained, handle.Index) {
				return transient("the cluster did not confirm the write block on %s", handle.Index)
			}
		}
		return err
	})
}

func (c *Client) addWriteBlock(ctx context.Context, indices []stored.Handle) (drained []string, err error) {
	type blocked struct {
		acknowledgement
		Indices []struct {
			Name    string `json:"name"`
			Blocked bool   `json:"blocked"`
		} `json:"indices"`
	}
	err = inBatches(aliasesOf(indices), func(escaped []string) error {
		reply, err := call[blocked](ctx, c, esapi.IndicesAddBlockRequest{Index: escaped, Block: "write"})
		for _, index := range reply.Indices {
			if index.Blocked {
				drained = append(drained, index.Name)
			}
		}
		return err
	})
	return drained, err
}

// UnblockWrites lifts the write block from those indices that have it, and checks that it is gone.
// The setting is left at value: nil or false.
func (c *Client) UnblockWrites(ctx context.Context, value *jsontree.Node, indices ...stored.Handle) error {
	const attempts = 4
	for attempt := 0; ; attempt++ {
		blocked, err := c.writeBlocked(ctx, indices)
		switch {
		case err != nil || len(blocked) == 0:
			return err
		case attempt == attempts:
			return errors.New("the write block on " + blocked[0].Index + " keeps coming back")
		case attempt > 0:
			// A block that is still being added does not answer to the setting until it is complete.
			if _, err := c.addWriteBlock(ctx, blocked); err != nil {
				return err
			}
		}
		lift := stored.Settings{stored.WriteBlockSetting: value}
		if err = c.PutSettings(ctx, lift, aliasesOf(blocked)...); err != nil && !IsTransient(err) {
			err = nil
			for _, handle := range blocked { // one that refuses must not keep the others blocked
				if failed := c.PutSettings(ctx, lift, handle.Alias); !IsNotFound(failed) {
					err = errors.Join(err, failed)
				}
			}
		}
		if err != nil {
			return err
		}
	}
}

func (c *Client) writeBlocked(ctx context.Context, indices []stored.Handle) ([]stored.Handle, error) {
	type state struct {
		Blocks struct {
			Indices map[string]map[string]struct{} `json:"indices"`
		} `json:"blocks"`
	}
	reply, err := call[state](ctx, c, esapi.ClusterStateRequest{Metric: []string{"blocks"}})
	return slices.DeleteFunc(slices.Clone(indices), func(handle stored.Handle) bool {
		_, blocked := reply.Blocks.Indices[handle.Index][writeBlockID]
		return !blocked
	}), err
}
