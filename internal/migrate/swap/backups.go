package swap

import (
	"context"
	"maps"
	"slices"
	"strings"

	"esctl/internal/migrate/journal"
	"esctl/internal/parallel"
	"esctl/internal/stored"
)

// clonesAtOnce keeps the block short, as the cluster starts the shards of several in one step.
const clonesAtOnce = 16

// MakeBackups clones the indices that the swap deletes. From here on the swap's steps and its record name
// the clones instead. unmanaged gives the settings that keep lifecycle policies away from one.
func (s *Swap) MakeBackups(ctx context.Context, unmanaged func(stored.Index) stored.Settings) error {
	c, names := s.grant.cluster, slices.Sorted(maps.Keys(s.Backups))
	uuids := make([]string, len(names))
	err := parallel.For(ctx, len(names), clonesAtOnce, func(ctx context.Context, i int) error {
		docs, err := c.CountDocs(ctx, names[i])
		if source := s.leaving[names[i]]; err == nil {
			uuids[i], err = s.clone(ctx, source, s.Backups[names[i]], docs, unmanaged(source))
		}
		return err
	})
	for i, name := range names {
		s.Old[s.Backups[name]] = s.Old[name].Cloned(uuids[i])
		delete(s.Old, name)
	}
	s.Reopen = slices.Clone(s.Reopen)
	for i, step := range s.Reopen {
		s.Reopen[i].Indices = nil
		for _, name := range step.Indices {
			s.Reopen[i].Indices = append(s.Reopen[i].Indices, s.successorOf(name))
		}
	}
	for i, step := range s.After { // a clone is made without what these take away
		s.After[i].Indices = slices.DeleteFunc(slices.Clone(step.Indices), func(name string) bool { return s.Backups[name] != "" })
	}
	return err
}

func (s *Swap) successorOf(index string) string {
	if backup := s.Backups[index]; backup != "" {
		return backup
	}
	return index
}

// Divert leads readers to the clones, and waits for those that are still reading the indices: a search that loses an
// index in mid-flight answers without its documents. It returns change as it has to be from there.
func (s *Swap) Divert(ctx context.Context, change stored.AliasChange) (stored.AliasChange, error) {
	if len(s.Backups) == 0 {
		return change, nil
	}
	detour := stored.AliasChange{
		Discard: []stored.AliasLink{s.standInFence(s.grant.journal.Record().Target)}, Add: []stored.AliasLink{s.standInFence(s.grant.journal.Index())},
	}
	move := func(link stored.AliasLink) stored.AliasLink {
		detour.Remove = append(detour.Remove, link)
		link.Index = s.Backups[link.Index]
		detour.Add = append(detour.Add, link)
		return link
	}
	for i, link := range change.Remove {
		if s.Backups[link.Index] != "" {
			change.Remove[i] = move(link)
		}
	}
	for _, link := range change.Add {
		if backup := s.Backups[link.Name]; backup != "" {
			change.Discard = append(change.Discard, s.markOf(backup), move(stored.AliasLink{Index: link.Name, Name: standIn(link.Name)}))
			link.Name = standIn(link.Name) // for a search that has just expanded its pattern
			change.Add = append(change.Add, link)
		}
	}
	if err := s.send(ctx, detour); err != nil {
		return change, err
	}
	return change, s.grant.cluster.AwaitSearches(ctx, slices.Concat(slices.Collect(maps.Keys(s.Backups)), slices.Collect(maps.Values(s.Backups)))...)
}

// unusedClones reads the aliases of the clones that no swap has made use of, by the index that each was made of.
func (g *Grant) unusedClones(ctx context.Context, backups map[string]string) (map[string]map[string]stored.Alias, error) {
	aliases, err := g.cluster.Aliases(ctx, slices.Collect(maps.Values(backups))...)
	unused := map[string]map[string]stored.Alias{}
	for source, backup := range backups {
		for name := range aliases[backup] {
			if strings.HasPrefix(name, g.backupMarks(backup)) {
				unused[source] = aliases[backup]
			}
		}
	}
	return unused, err
}

// undivert leads readers back from the clones. It comes before the block is lifted, so that they miss no write.
func (g *Grant) undivert(ctx context.Context, swap *journal.Swap) error {
	if swap == nil || len(swap.Backups) == 0 {
		return nil
	}
	unused, err := g.unusedClones(ctx, swap.Backups)
	if err != nil || len(unused) == 0 {
		return err
	}
	existing, err := g.existing(ctx, slices.AppendSeq([]string{g.journal.Record().Target}, maps.Keys(unused)))
	if err != nil {
		return err
	}
	var change stored.AliasChange
	for source, aliases := range unused {
		for name, alias := range aliases {
			if stored.IsHelper(name) && !isStandIn(name) {
				continue
			}
			if change.Discard = append(change.Discard, stored.AliasLink{Index: swap.Backups[source], Name: name}); slices.Contains(existing, source) {
				change.Add = append(change.Add, stored.AliasLink{Index: source, Name: name, Alias: alias})
			}
		}
	}
	return g.open(ctx, change, existing)
}

// DropClones deletes the clones that no swap has made use of, once no search reads them.
func (g *Grant) DropClones(ctx context.Context, backups map[string]string) error {
	unused, err := g.unusedClones(ctx, backups)
	if err != nil || len(unused) == 0 {
		return err
	}
	var clones []string
	for source := range unused {
		clones = append(clones, backups[source])
	}
	_ = g.Drain(ctx, slices.AppendSeq(slices.Clone(clones), maps.Keys(unused))...) // as in removeStandIns
	return g.DeleteIndices(ctx, clones...)
}
