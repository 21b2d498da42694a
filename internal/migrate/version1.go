package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/stored"
)

const (
	version1File = "state.json"
	carriedFile  = "carried.ndjson" // the ids that a rollback had written
)

// version1 is a migration's state as it was kept beside the plan, before there were journals. The first
// command that changes anything moves it into one. Its ledgers and doubts are not needed: reconciling
// finds the same.
type version1 struct {
	Version    int                          `json:"version"`
	Phase      journal.Phase                `json:"phase"`
	PlanDigest string                       `json:"plan_digest"`
	Owner      string                       `json:"owner"`
	Target     string                       `json:"target"`
	TargetUUID string                       `json:"target_uuid"`
	Sources    journal.Sources              `json:"sources"`
	Rejections map[string]journal.Rejection `json:"rejections"`
	Copied     int64                        `json:"copied"`
	Total      int64                        `json:"total"`
	Rewind     *struct {
		Index    string `json:"index"`
		Previous string `json:"previous"`
	} `json:"rewind"`
	Freeze    *freeze  `json:"freeze"`
	Reopened  bool     `json:"reopened"` // a rollback has lifted the old indices' block
	OldFences []string `json:"old_fences"`
	Cutover   *freeze  `json:"cutover"`

	carried []byte
}

// freeze is a swap of version 1. Its fence is an empty index that the swap deletes.
type freeze struct {
	Blocked map[string]string  `json:"blocked"` // the setting's earlier values
	Fence   string             `json:"fence"`
	Backup  string             `json:"backup"`
	Arrives string             `json:"arrives"` // an index that has the alias only after the swap
	Next    journal.Phase      `json:"next"`
	Removed []stored.AliasLink `json:"removed"`
	Added   []stored.AliasLink `json:"added"`
}

func readVersion1(f *folder.Folder) (*version1, error) {
	data, err := os.ReadFile(f.Path(version1File))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	v := new(version1)
	if err := json.Unmarshal(data, v); err != nil || v.Version != 1 || v.Sources == nil {
		return nil, fmt.Errorf("%s is damaged; restore it, or delete it and plan again with --adopt", f.Path(version1File))
	}
	for id, err := range folder.Read[string](f, carriedFile) {
		if err != nil {
			return nil, err
		}
		v.carried = appendChecksum(v.carried, id, anyVersion)
	}
	return v, nil
}

// fill makes the record that the state stands for.
func (v *version1) fill(r *journal.Record, p *plan.Plan) {
	rejections := slices.SortedFunc(maps.Values(v.Rejections), func(a, b journal.Rejection) int { return strings.Compare(a.ID, b.ID) })
	*r = journal.Record{
		Version: journal.Version, Phase: v.Phase, Source: p.Source, Alias: p.Alias, Target: v.Target, PlanDigest: v.PlanDigest,
		Signature: v.Owner, TargetUUID: v.TargetUUID, Sources: v.Sources, Copied: v.Copied, Total: v.Total, Losses: sumUp(rejections),
	}
	if v.Cutover != nil {
		r.Swap = v.Cutover.swap(r.Sources, rejectedIDs(rejections))
		r.Land()
	}
	if v.Phase == journal.RolledBack {
		rollback := freeze{Blocked: map[string]string{v.Target: ""}, Next: journal.RolledBack, Removed: v.Cutover.Added, Added: v.Cutover.Removed}
		r.Swap = rollback.swap(r.Sources, nil)
		r.Land()
	}
	r.Carried = v.carried
	if v.Rewind != nil {
		r.Undo = append(r.Undo, journal.Step{Indices: []string{v.Rewind.Index}, Setting: "index.gc_deletes", Value: v.Rewind.Previous})
	}
	if v.Reopened {
		for _, step := range r.LastSwap.Reopen {
			step.Value = "true"
			r.Undo = append(r.Undo, step)
		}
	}
	if v.Freeze != nil {
		r.Swap, r.Undo = v.Freeze.swap(r.Sources, rejectedIDs(rejections)), append(r.Undo, unblocking(v.Freeze.Blocked, "")...)
		if v.Freeze.Next == journal.CutOver {
			r.Undo = append(r.Undo, journal.Step{Indices: []string{v.Target}, Setting: finalPipelineSetting, Value: noPipeline})
		}
	}
}

func (f *freeze) swap(sources journal.Sources, lost []string) *journal.Swap {
	s := &journal.Swap{Next: f.Next, Backup: f.Backup, Removed: f.Removed, Added: f.Added, Reopen: unblocking(f.Blocked, f.Backup), Old: sources, Lost: lost}
	for _, plain := range sources {
		if f.Backup != "" {
			s.Old = journal.Sources{f.Backup: plain.Cloned("")}
		}
	}
	return s
}

// unblocking lifts the blocks, from the backup instead if there is one.
func unblocking(previous map[string]string, backup string) (steps []journal.Step) {
	for _, index := range slices.Sorted(maps.Keys(previous)) {
		steps = append(steps, journal.Step{Indices: []string{cmp.Or(backup, index)}, Setting: stored.WriteBlockSetting, Value: previous[index]})
	}
	return steps
}

// checkVersion1 refuses a copy of the state that has missed a swap, before it can become the truth.
func (m *Migration) checkVersion1(ctx context.Context) error {
	members, err := m.From.Cluster.Aliases(ctx, m.Plan.Alias)
	record := m.record()
	for index := range members {
		_, old := record.Sources[index]
		if cutOver := record.Phase.HasCutOver(); record.Swap == nil && (cutOver && old || !cutOver && index == record.Target) {
			return fmt.Errorf("%s is serving %s, so the state in %s is out of date; use the folder from which the aliases were last moved", index, m.Plan.Alias, m.folder.Dir)
		}
	}
	return err
}

// upgrade moves state of version 1 into a journal.
func (m *Migration) upgrade(ctx context.Context) error {
	if m.folder.InUse() {
		return errors.New("another esctl is working on this plan; wait for it, or stop it")
	}
	if m.old.Target != m.Plan.Target.Index {
		return fmt.Errorf("the plan was changed after the migration began; name %s as its target again", m.old.Target)
	}
	fences := m.old.OldFences
	if m.old.Freeze != nil {
		fences = append(fences, m.old.Freeze.Fence)
	}
	for _, fence := range fences { // after which the swap has landed or never will
		if err := m.From.Cluster.DeleteIndex(ctx, fence); err != nil {
			return err
		}
	}
	if m.old.Freeze != nil {
		if err := m.settleFreeze(ctx, m.old.Freeze); err != nil {
			return err
		}
	}
	if err := m.journal.Create(ctx); err != nil {
		return err
	}
	m.old = nil
	return errors.Join(m.folder.Delete(version1File), m.folder.Delete(carriedFile))
}

func (m *Migration) settleFreeze(ctx context.Context, f *freeze) error {
	mark := f.Fence + "-backup" // on a clone that no swap has made use of
	members, err := m.From.Cluster.Aliases(ctx, m.Plan.Alias, f.Fence, mark)
	if err != nil {
		return err
	}
	_, lags := members[f.Fence]
	_, landed := members[f.Arrives][m.Plan.Alias]
	_, unused := members[f.Backup][mark]
	_, plain := members[m.Plan.Alias]
	switch {
	case lags:
		return fmt.Errorf("a node has not yet seen that %s is deleted; run this command again", f.Fence)
	case landed && len(f.Added) > 0:
		m.journal.Note((*journal.Record).Land)
	case unused && plain:
		return m.From.Cluster.DeleteIndex(ctx, f.Backup)
	}
	return nil
}
