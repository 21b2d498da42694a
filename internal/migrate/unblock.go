package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/swap"
)

// Unblocked is the result of Unblock.
type Unblocked struct {
	Target  string        `json:"target"`
	Phase   journal.Phase `json:"phase"`
	Indices []string      `json:"unblocked"`
	Pool    bool          `json:"pool,omitzero"` // the old indices stay open for other tenants
	// Followed says that the tenants' aliases which trailed a swap have been moved.
	Followed bool `json:"moved_aliases,omitzero"`
	// Trailing says that some still lead to blocked indices, as an earlier release made the swap. It takes the plan to move them.
	Trailing bool `json:"trailing,omitzero"`
}

// Unblock undoes what a dead process left half done, and above all lifts its write block. It needs no
// plan: name is a migration's target, or an alias or index that it has blocked.
func Unblock(ctx context.Context, env Env, name string) (Unblocked, error) {
	records, err := journal.List(ctx, env.From.Cluster)
	if err == nil && len(records) == 0 {
		err = env.checkJournalsShow(ctx, "")
	}
	elsewhere := keptElsewhere(records, name)
	records = slices.DeleteFunc(records, func(r journal.Record) bool { return r.Phase == journal.Incoming })
	at := slices.IndexFunc(records, func(r journal.Record) bool {
		return r.Swap != nil && (r.Alias == name || slices.Contains(r.TargetNames(), name)) || slices.Contains(r.Blocked(), name)
	})
	if at < 0 {
		at = slices.IndexFunc(records, func(r journal.Record) bool { return involves(r, name) })
	}
	switch {
	case at >= 0:
		return Recover(ctx, env, records[at].Key(), "")
	case elsewhere != nil:
		err = elsewhere
	case err == nil:
		err = fmt.Errorf("no migration involves %s, so esctl has not blocked it; see esctl migrate list", name)
	}
	return Unblocked{}, err
}

func involves(r journal.Record, name string) bool {
	_, source := r.Sources[name]
	return r.Target == name || r.Alias == name || source
}

// Recover is Unblock by key. With a token it is a guard's: it takes that lease at once, and no other.
func Recover(ctx context.Context, env Env, key journal.Key, token string) (Unblocked, error) {
	j, err := journal.Open(ctx, env.From.Cluster, key)
	record := j.Record()
	result := Unblocked{Target: key.Target, Phase: record.Phase, Pool: record.Where != nil, Trailing: record.Trailing()}
	unfinished := record.Swap != nil || len(record.Undo) > 0 || record.Trailing()
	if err == nil && !unfinished && record.Remains != nil { // a pool's claim outlasts both, and holds up its other tenants
		unfinished, err = swap.HasClaims(ctx, env.From.Cluster, j)
	}
	if err != nil || !unfinished || token != "" && record.Lease != nil && record.Lease.Token != token {
		return result, err
	}
	lease := env.newLease("unblock")
	lease.Brief = true
	displaces := func(holder journal.Lease) bool { return holder.Token == token || folder.Abandoned(holder.Folder) }
	var follow func(context.Context, *swap.Grant) error
	if record.Trailing() || record.Swap != nil && record.Swap.Trailing {
		follow = func(ctx context.Context, g *swap.Grant) (err error) {
			result.Followed, err = moveTrailingUnplanned(ctx, env, j, g)
			return err
		}
	}
	err = swap.Hold(ctx, env.clusters(key), j, lease, displaces, follow)
	if away, is := errors.AsType[swap.TargetError](err); is && len(j.Record().Blocked()) == 0 && !j.Record().InDoubt() {
		env.Pace.Note("The next command on this plan will finish cleaning up %v", away)
		err = nil
	}
	result.Trailing = j.Record().Trailing()
	if result.Phase = j.Record().Phase; result.Phase == record.Phase {
		result.Indices = record.Blocked()
	}
	return result, err
}
