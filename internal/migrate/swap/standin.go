package swap

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/migrate/journal"
	"esctl/internal/stored"
)

// No call both hides an index and shows another, but a pattern also finds a hidden index through a visible
// alias. So a swap that readers by pattern must not notice hides both sides, and moves only aliases.
// An index that has no alias of its own name gets a stand-in for that time.

// dropStandIns is a step's setting that is none: the step removes the stand-ins of its indices.
const dropStandIns = "esctl.stand_ins"

// longestDrain is how long a search can keep esctl from tidying up.
const longestDrain = 30 * time.Second

// standIn matches every pattern that name does, since it both starts and ends with it.
func standIn(name string) string { return name + stored.HelperPrefix + name }

func isStandIn(alias string) bool {
	return len(alias) > len(stored.HelperPrefix) && alias == standIn(alias[:(len(alias)-len(stored.HelperPrefix))/2])
}

// Unveiling are the steps that let patterns find indices by their own names again.
func Unveiling(indices ...string) []journal.Step {
	return []journal.Step{{Indices: indices, Setting: stored.HiddenSetting}, {Indices: indices, Setting: dropStandIns}}
}

// Veil hides the leaving indices, so that readers reach them only through aliases. The end of the lease undoes that,
// unless the swap lands.
func (s *Swap) Veil(ctx context.Context, leaving ...string) error {
	return s.veil(ctx, leaving, slices.Sorted(maps.Keys(s.Backups)))
}

// VeilBehindStandIns is Veil for indices whose names do not become aliases, so that each needs a stand-in.
func (s *Swap) VeilBehindStandIns(ctx context.Context, leaving ...string) error {
	s.standingIn = leaving
	if err := s.veil(ctx, leaving, leaving); !errors.Is(err, errUndrained) {
		return err
	}
	return nil
}

// PassStandIns has the swap take the stand-ins from those, and give the arriving indices theirs until they are shown.
func (s *Swap) PassStandIns(arriving []string) {
	for _, name := range s.standingIn {
		s.Derived.Discard = append(s.Derived.Discard, stored.AliasLink{Index: name, Name: standIn(name)})
	}
	if s.standingIn != nil {
		s.Derived.Discard = append(s.Derived.Discard, s.standInFence(s.grant.anchor))
		s.Derived.Add = append(s.Derived.Add, s.standInFence(s.grant.journal.Index()))
	}
	for _, name := range arriving {
		s.Derived.Add = append(s.Derived.Add, stored.AliasLink{Index: name, Name: standIn(name)})
	}
	s.After = slices.Concat(Unveiling(arriving...), s.After)
}

var errUndrained = errors.New("cannot wait for the searches under way")

func (s *Swap) veil(ctx context.Context, leaving, standingIn []string) error {
	g := s.grant
	if err := g.Change(ctx, Unveiling(leaving...)); err != nil {
		return err
	}
	change := stored.AliasChange{Add: []stored.AliasLink{s.standInFence(g.anchor)}}
	for _, name := range standingIn {
		change.Add = append(change.Add, stored.AliasLink{Index: name, Name: standIn(name)})
	}
	if err := g.ChangeAliases(ctx, change); err != nil {
		return err
	}
	if err := g.PutSettings(ctx, stored.Settings{stored.HiddenSetting: stored.SettingValue("true")}, leaving...); err != nil {
		return err
	}
	// A secured cluster expands a pattern first and follows the aliases later. A search that is between
	// the two has the index's own name as well, and would see both sides.
	err := g.Drain(ctx, leaving...)
	if cluster.IsForbidden(err) {
		return fmt.Errorf("%w: %w", errUndrained, err)
	}
	return err
}

// standInFence is added to the target with the stand-ins, and moves to the journal when they move on. A late
// repeat of the first request then fails, where it would have put each stand-in on two indices.
func (s *Swap) standInFence(index string) stored.AliasLink {
	return stored.HelperLink(index, stored.HelperName(s.grant.journal.Record().Target, "veil."+s.grant.token), true)
}

// Drain waits for the searches that are reading indices, but not for ever.
func (g *Grant) Drain(ctx context.Context, indices ...string) error {
	waiting, cancel := context.WithTimeout(ctx, longestDrain)
	defer cancel()
	if err := g.cluster.AwaitSearches(waiting, indices...); waiting.Err() == nil {
		return err
	}
	return context.Cause(ctx)
}

// removeStandIns comes after the indices are visible again.
func (g *Grant) removeStandIns(ctx context.Context, indices []string) error {
	aliases, err := g.cluster.Aliases(ctx, indices...)
	var change stored.AliasChange
	for index, own := range aliases {
		for name := range own {
			if isStandIn(name) {
				change.Discard = append(change.Discard, stored.AliasLink{Index: index, Name: name})
			}
		}
	}
	if err != nil || len(change.Discard) == 0 {
		return err
	}
	_ = g.Drain(ctx, indices...) // a user who may only unblock cannot list searches, and must still get through
	return g.ChangeAliases(ctx, change)
}
