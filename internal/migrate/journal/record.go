package journal

import (
	"maps"
	"slices"
	"time"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/stored"
)

// Version is the format of the records that this release writes. Version 1 was a file beside the plan.
const Version = 2

// Record is all that must be known to see, continue or undo a migration. Copies of a record share
// its maps and slices, so those are replaced and never changed.
type Record struct {
	Version    int    `json:"version"`
	Phase      Phase  `json:"phase"`
	Source     string `json:"source"`
	Alias      string `json:"alias"`
	Target     string `json:"target"`
	PlanDigest string `json:"plan_digest"`
	// Signature is written into the target's _meta, and proves that this migration made it.
	Signature  string `json:"signature"`
	TargetUUID string `json:"target_uuid,omitzero"`
	Adopted    bool   `json:"adopted,omitzero"`    // the target was there before
	MadeAlias  bool   `json:"made_alias,omitzero"` // the alias was not
	Resize     Resize `json:"resize,omitzero"`

	// TargetCluster is set if the target is on another cluster, and SourceCluster in the annex there.
	TargetCluster stored.Identity `json:"target_cluster,omitzero"`
	SourceCluster stored.Identity `json:"source_cluster,omitzero"`
	// Left are the aliases that a rollback has left on a target on another cluster, where they refuse writes.
	Left []string `json:"left,omitzero"`
	// Others are the targets after the first, with their UUIDs once all are made.
	Others map[string]string `json:"other_targets,omitzero"`
	// Latches counts the indices that may have been made to keep new aliases from taking writes.
	Latches int `json:"latches,omitzero"`

	// Origin stands in for that of a plan that has none.
	Origin behaviour.Origin `json:"origin,omitzero"`
	// Uneven names the parameters that were changed in the source while the copy was behind.
	Uneven []string `json:"uneven,omitzero"`

	// Where selects the documents that move, if the sources are pools that stay open for the rest.
	Where   *jsontree.Node `json:"where,omitzero"`
	Store   []string       `json:"store,omitzero"`   // the aliases of those that show all tenants
	Remains *Remains       `json:"remains,omitzero"` // while the target serves them

	Sources Sources `json:"sources"`
	Copied  int64   `json:"copied"`
	Total   int64   `json:"total"`
	Losses  Losses  `json:"losses"`
	// Cache names the one local cache that has seen every write to the target.
	Cache string `json:"cache,omitzero"`
	// Carried has a checksum of each write that a rollback has lately made to the old indices.
	Carried []byte `json:"carried,omitzero"`
	// Readers is recorded before the read alias moves. Whether it has, the target's aliases say.
	Readers *Readers `json:"readers,omitzero"`

	Lease *Lease `json:"lease,omitzero"`
	// Released is the token of the last lease that was given up. It tells two holders apart that leave the same record.
	Released string `json:"released,omitzero"`
	// Unrevoked are the tokens of leases whose requests could still take effect.
	Unrevoked []string `json:"unrevoked,omitzero"`
	// Undo puts back what has been changed for the moment. A step is recorded before the change is made.
	Undo     []Step `json:"undo,omitzero"`
	Swap     *Swap  `json:"swap,omitzero"` // under way
	LastSwap *Swap  `json:"last_swap,omitzero"`
}

// TargetNames lists the targets, the lead first.
func (r Record) TargetNames() []string {
	return append([]string{r.Target}, slices.Sorted(maps.Keys(r.Others))...)
}

// UUIDOf is that of a target, or "" if it is not known yet.
func (r Record) UUIDOf(target string) string {
	if target == r.Target {
		return r.TargetUUID
	}
	return r.Others[target]
}

// SetTargets records the targets' UUIDs, by name.
func (r *Record) SetTargets(uuids map[string]string) {
	r.TargetUUID, r.Others = uuids[r.Target], nil
	if len(uuids) > 1 {
		r.Others = maps.Clone(uuids)
		delete(r.Others, r.Target)
	}
}

// Readers is a read alias, and where it goes when it leaves the target.
type Readers struct {
	Alias string `json:"alias"`
	// Back is its definition on the old indices. Without one, it is removed.
	Back *stored.Alias `json:"back,omitzero"`
}

// BackOn lists the alias's places on the old indices.
func (r Readers) BackOn(indices []string) (links []stored.AliasLink) {
	for i := 0; r.Back != nil && i < len(indices); i++ {
		links = append(links, stored.AliasLink{Index: indices[i], Name: r.Alias, Alias: *r.Back})
	}
	return links
}

// Sources are the indices that are copied, by name.
type Sources map[string]Source

// Source is one of them.
type Source struct {
	UUID   string     `json:"uuid"`
	Shards []Position `json:"shards"`
}

// Cloned describes the source's clone, which keeps the sequence numbers but starts a history of its own.
func (s Source) Cloned(uuid string) Source {
	clone := Source{UUID: uuid}
	for _, position := range s.Shards {
		clone.Shards = append(clone.Shards, Position{Copied: position.Copied})
	}
	return clone
}

// Position is the progress on one shard.
type Position struct {
	// Copied is the sequence number below which every live document is in the target, or in doubt.
	Copied  int64  `json:"copied"`
	History string `json:"history"`
}

// At is a shard's position, which is zero if nothing is known of it.
func (s Sources) At(shard stored.Shard) Position {
	if shards := s[shard.Index].Shards; shard.Number < len(shards) {
		return shards[shard.Number]
	}
	return Position{}
}

// Sum counts the operations below the positions.
func (s Sources) Sum() (operations int64) {
	for _, source := range s {
		for _, position := range source.Shards {
			operations += position.Copied
		}
	}
	return operations
}

// Positions describes indices, and asks at for each shard's position.
func Positions(indices map[string]stored.Index, at func(stored.Shard) Position) Sources {
	sources := Sources{}
	for name, index := range indices {
		source := Source{UUID: index.UUID()}
		for _, shard := range index.AllShards() {
			source.Shards = append(source.Shards, at(shard))
		}
		sources[name] = source
	}
	return sources
}

// Rejection is a document that cannot be copied.
type Rejection struct {
	Index  string `json:"index"`
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// Losses sum up the rejections.
type Losses struct {
	Rejected      int         `json:"rejected"`
	FirstRejected []Rejection `json:"first_rejected,omitzero"`
	// Token names exactly this set of ids, so that accepting it accepts no other.
	Token string `json:"losses_token,omitzero"`
}

// Lease is one process's turn at the migration.
type Lease struct {
	Token   string `json:"token"`
	Command string `json:"command"`
	Process string `json:"process"` // for people: its id and host
	// Folder is the host and path of the folder that the process has locked.
	Folder      string    `json:"folder,omitzero"`
	Following   bool      `json:"following,omitzero"`
	Waiting     bool      `json:"waiting,omitzero"`     // it has heeded a pause, and has no costly request under way
	Reconciling bool      `json:"reconciling,omitzero"` // it copies no new write until it has read both sides
	Brief       bool      `json:"brief,omitzero"`       // it is worth waiting for
	Seconds     float64   `json:"seconds"`              // how long it lasts unless renewed
	Renewed     time.Time `json:"renewed"`
}

func (l Lease) duration() time.Duration { return time.Duration(l.Seconds * float64(time.Second)) }

// Fresh reports whether the lease has been renewed in time, as far as the two machines' clocks agree.
func (l *Lease) Fresh() bool { return l != nil && time.Since(l.Renewed) < l.duration() }

// Step gives a setting of some indices a value. "" unsets it.
type Step struct {
	Indices []string `json:"indices"`
	Setting string   `json:"setting"`
	Value   string   `json:"value"`
	Remote  bool     `json:"remote,omitzero"` // the indices are on another cluster than the journal
}

// Unblocks reports whether the step lifts a write block.
func (s Step) Unblocks() bool { return s.Setting == stored.WriteBlockSetting && s.Value != "true" }

// Swap is one move of the aliases: a cut-over or a rollback.
type Swap struct {
	ID     string `json:"id"`
	Next   Phase  `json:"next"`            // Copied if only the read alias moves, and Preflight if only the block is needed
	Backup string `json:"backup,omitzero"` // the clone that it makes
	// Backups are the clones that it makes of a period's indices, by the name that each of those gives up.
	Backups map[string]string `json:"backups,omitzero"`

	// The rest is filled in just before the aliases move.
	Sent bool `json:"sent,omitzero"`
	// Removed stay where they are if that is another cluster.
	Removed []stored.AliasLink `json:"removed,omitzero"`
	Added   []stored.AliasLink `json:"added,omitzero"`
	// Others are the indices that share the alias and are no part of the migration.
	Others []string `json:"others,omitzero"`
	// Reopen makes the indices that the aliases leave usable again.
	Reopen []Step `json:"reopen,omitzero"`
	// After is what is left to do once they have moved.
	After []Step `json:"after,omitzero"`
	// Old are the old indices under their names from then on, at the ends of their histories.
	Old Sources `json:"old,omitzero"`
	// Lost are the ids whose loss was accepted, and TargetWrites is the length of the target's history.
	Lost         []string `json:"lost,omitzero"`
	TargetWrites int64    `json:"target_writes,omitzero"`
	// Trailing says that some tenants' aliases are still to follow.
	Trailing bool `json:"trailing,omitzero"`
	// Remains passes to the record if the aliases leave a pool.
	Remains *Remains `json:"remains,omitzero"`
	// Readers is the read alias, if it moves too.
	Readers *Readers  `json:"readers,omitzero"`
	Hook    HookState `json:"hook,omitzero"`
}

// HookState says whether the user's command that follows a swap has succeeded. It is empty if none was given.
type HookState string

// The states.
const (
	HookDue  HookState = "due"
	HookDone HookState = "done"
)

// Land records that the swap under way has moved the aliases.
func (r *Record) Land() {
	swap := r.Swap
	existed := slices.ContainsFunc(swap.Removed, func(link stored.AliasLink) bool { return link.Name == r.Alias })
	_, plain := r.Sources[r.Alias]
	r.MadeAlias = r.MadeAlias || swap.Next == CutOver && !existed && !plain && swap.Backup == ""
	r.Left = nil
	for i := 0; r.Across() && swap.Next == RolledBack && i < len(swap.Removed); i++ {
		r.Left = append(r.Left, swap.Removed[i].Name)
	}
	r.Phase, r.Sources, r.Undo, r.LastSwap = swap.Next, swap.Old, swap.After, swap
	r.Swap, r.Cache, r.Carried, r.Readers, r.Latches = nil, "", nil, swap.Readers, 0
	r.Remains = swap.Remains
}

// Blocked lists the indices that a swap may have blocked for the moment. A pool is blocked until just after it.
func (r Record) Blocked() (indices []string) {
	for _, step := range r.Undo {
		if step.Unblocks() && (r.Swap != nil || r.Remains != nil) {
			indices = append(indices, step.Indices...)
		}
	}
	return indices
}

// Trailing reports whether the last swap has left aliases on the blocked side.
func (r Record) Trailing() bool { return r.LastSwap != nil && r.LastSwap.Trailing }

// Unsettled reports whether anything is left to undo or to finish.
func (r Record) Unsettled() bool {
	return len(r.Unrevoked)+len(r.Undo) > 0 || r.Swap != nil || r.Trailing()
}
