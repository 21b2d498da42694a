package migrate

import (
	"context"
	"maps"
	"slices"

	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/swap"
	"esctl/internal/migrate/verify"
	"esctl/internal/stored"
)

// Where a reader's pattern is likely to match both sides, the one that does not serve is hidden.

// unhidden is a cluster on which no index shows as hidden: that is the swap's business, and no difference in behaviour.
type unhidden struct{ Cluster }

func (c unhidden) RawIndices(ctx context.Context, target ...string) (map[string]stored.Index, error) {
	indices, err := c.Cluster.RawIndices(ctx, target...)
	for name, index := range indices {
		indices[name] = shown(index)
	}
	return indices, err
}

func (c unhidden) LookUp(ctx context.Context, name string) (*stored.Index, error) {
	index, err := c.Cluster.LookUp(ctx, name)
	if index != nil {
		index = new(shown(*index))
	}
	return index, err
}

func shown(index stored.Index) stored.Index {
	index.Settings = maps.Clone(index.Settings)
	delete(index.Settings, stored.HiddenSetting)
	return index
}

// veil readies the side that a split leaves. A plain index needs none, as the swap deletes it.
func (s *swapping) veil(ctx context.Context, leaving *verify.Side) error {
	if !s.Plan.Hide || !s.Plan.HidesSources() || s.swap.Backup != "" {
		return nil
	}
	return s.swap.VeilBehindStandIns(ctx, leaving.Names()...)
}

// shiftVeil has the swap show the side that begins to serve, and leave the other hidden.
func (s *swapping) shiftVeil(leaving *verify.Side) {
	switch back := s.swap.Next == journal.RolledBack; {
	case !s.Plan.Hide:
	case !s.Plan.HidesSources():
		step := journal.Step{Indices: s.Plan.TargetNames(), Setting: stored.HiddenSetting}
		if back {
			step.Value = "true"
		}
		s.swap.After = append(s.swap.After, step)
	case back:
		s.swap.PassStandIns(s.oldIndices())
		s.hidePoolAliases()
	default:
		if s.swap.Backup == "" {
			s.swap.Reopen = append(slices.Clip(s.swap.Reopen), swap.Unveiling(leaving.Names()...)[0])
		}
		s.swap.PassStandIns(s.Plan.TargetNames())
	}
}

// hidePoolAliases is for those that a rollback leaves on the targets, through which a pattern would still find them.
func (s *swapping) hidePoolAliases() {
	for _, part := range s.Plan.Targets {
		if part.Alias != "" {
			s.swap.Derived.Add = append(s.swap.Derived.Add, stored.AliasLink{Index: part.Index, Name: part.Alias, Alias: stored.Alias{IsHidden: new(true)}})
		}
	}
}
