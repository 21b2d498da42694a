// Package swap makes every change to users' indices: writes, settings, the write block and the move
// of the aliases. It records how to undo a change before it makes it, and makes it in such a way that
// it cannot take effect once another process has taken over.
package swap

import (
	"context"
	"maps"
	"slices"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/journal"
	"esctl/internal/stored"
)

// Cluster is what is changed. The contract on retries is that of journal.Cluster.
type Cluster interface {
	journal.Cluster
	RawIndices(ctx context.Context, target ...string) (map[string]stored.Index, error)
	ChangeAliases(ctx context.Context, change stored.AliasChange) error
	PutSettings(ctx context.Context, settings stored.Settings, indices ...string) error
	PutMapping(ctx context.Context, index string, fields *jsontree.Node) error
	SetISMPolicy(ctx context.Context, policy string, indices ...string) error
	Bulk(ctx context.Context, to stored.Handle, writes []stored.Write) ([]stored.Outcome, error)
	BlockWrites(ctx context.Context, indices ...stored.Handle) error
	UnblockWrites(ctx context.Context, value *jsontree.Node, indices ...stored.Handle) error
	CloneIndex(ctx context.Context, source, name string, settings stored.Settings, aliases ...stored.AliasLink) error
	CountDocs(ctx context.Context, indices ...string) (int64, error)
	AwaitSearches(ctx context.Context, indices ...string) error
}

// Grant is permission to change indices, in a form that the cluster itself enforces.
//
// A request for an index goes through a handle: an alias that only this grant uses. A change of aliases
// also restates the fence: an exclusive alias. Revoking the grant removes the handles and moves the fence
// to the journal. From then on the first kind of request finds no index, and the second conflicts.
//
// Each cluster enforces a grant by itself. On the target's, if that is another, the annex stands in for the journal.
type Grant struct {
	// Waiting, if set, hears of the migration that a swap waits for.
	Waiting func(target string)

	cluster Cluster
	remote  bool // that is not the journal's
	journal *journal.Journal
	token   string // in the names of its aliases
	anchor  string // the index that has the fence; "" until the grant is first used
	handles map[string]stored.Handle

	source, target *Grant // this grant on each end's cluster
	swap           *Swap  // on the source's
}

// A lease has three grants, so that a late request of one stage cannot take effect in the next.
const (
	recovering = "a" // from the last holder
	working    = "b"
	concluding = "c"
)

// fencePrefix comes before the token in a fence's name.
const fencePrefix = "fence."

func newGrant(c Cluster, j *journal.Journal, stage string) *Grant {
	g := &Grant{cluster: c, journal: j, token: j.Token() + stage, handles: map[string]stored.Handle{}}
	g.source, g.target = g, g
	return g
}

// Open gives the grant handles on indices. It comes before any other use of them, and is not safe beside one.
func (g *Grant) Open(ctx context.Context, indices ...string) error {
	return g.open(ctx, stored.AliasChange{}, indices)
}

// open is Open, and makes another change in the same call.
func (g *Grant) open(ctx context.Context, change stored.AliasChange, indices []string) error {
	added := map[string]stored.Handle{}
	for _, index := range indices {
		if g.anchor == "" {
			g.anchor = index
		}
		if g.handles[index].Alias == "" && added[index].Alias == "" {
			added[index] = g.handle(index)
			change.Add = append(change.Add, stored.HelperLink(index, added[index].Alias, false))
		}
	}
	if len(change.Add)+len(change.Discard) == 0 {
		return nil
	}
	err := g.ChangeAliases(ctx, change)
	if err == nil {
		maps.Copy(g.handles, added)
	}
	return err
}

func (g *Grant) handle(index string) stored.Handle {
	return stored.Handle{Index: index, Alias: stored.HelperName(index, "lease."+g.token)}
}

func (g *Grant) handlesOf(indices []string) (handles []stored.Handle) {
	for _, index := range indices {
		handles = append(handles, g.handle(index))
	}
	return handles
}

// discards removes the handles on indices.
func (g *Grant) discards(indices ...string) (links []stored.AliasLink) {
	for _, handle := range g.handlesOf(indices) {
		links = append(links, stored.AliasLink{Index: handle.Index, Name: handle.Alias})
	}
	return links
}

// Seal takes the handles off indices, so that no write that was given up on can still reach them.
func (g *Grant) Seal(ctx context.Context, indices ...string) error {
	for _, index := range indices {
		delete(g.handles, index)
	}
	return g.ChangeAliases(ctx, stored.AliasChange{Discard: g.discards(indices...)})
}

// ChangeAliases applies change, unless the grant has been revoked or the journal deleted.
func (g *Grant) ChangeAliases(ctx context.Context, change stored.AliasChange) error {
	change.Add = append(slices.Clip(confined(change.Add, g.journal.Record())), g.link())
	if g.anchor != "" && !slices.Contains(change.DeleteIndices, g.anchor) {
		change.Add = append(change.Add, stored.HelperLink(g.anchor, g.fenceName(g.token), true))
	}
	return g.cluster.ChangeAliases(ctx, change)
}

// ChangeAliasesBeforeSwap is ChangeAliases for a change that must not land after this grant's swap either.
// It requires a handle, and the swap takes those away.
func (g *Grant) ChangeAliasesBeforeSwap(ctx context.Context, change stored.AliasChange) error {
	handle := stored.HelperLink(g.anchor, g.handle(g.anchor).Alias, false)
	change.Remove, change.Add = append(slices.Clip(change.Remove), handle), append(slices.Clip(change.Add), handle)
	return g.ChangeAliases(ctx, change)
}

// DeleteIndices deletes indices. An error that none is found may come from a try whose answer was lost.
func (g *Grant) DeleteIndices(ctx context.Context, indices ...string) error {
	if len(indices) == 0 {
		return nil
	}
	err := g.ChangeAliases(ctx, stored.AliasChange{DeleteIndices: indices})
	if cluster.IsNotFound(err) {
		left, failed := g.existing(ctx, indices)
		if failed != nil || len(left) == 0 {
			return failed
		}
	}
	return err
}

// existing picks out the names that are indices.
func (g *Grant) existing(ctx context.Context, names []string) ([]string, error) {
	found, err := g.cluster.Aliases(ctx, names...)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { _, exists := found[name]; return !exists }), err
}

// Bulk writes documents.
func (g *Grant) Bulk(ctx context.Context, index string, writes []stored.Write) ([]stored.Outcome, error) {
	return g.cluster.Bulk(ctx, g.handle(index), writes)
}

// PutMapping adds fields.
func (g *Grant) PutMapping(ctx context.Context, index string, fields *jsontree.Node) error {
	return g.cluster.PutMapping(ctx, g.handle(index).Alias, fields)
}

// PutSettings changes settings for good.
func (g *Grant) PutSettings(ctx context.Context, settings stored.Settings, indices ...string) error {
	return g.cluster.PutSettings(ctx, settings, g.aliasesOf(indices)...)
}

func (g *Grant) aliasesOf(indices []string) (aliases []string) {
	for _, handle := range g.handlesOf(indices) {
		aliases = append(aliases, handle.Alias)
	}
	return aliases
}
