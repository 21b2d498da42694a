package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"esctl/internal/cluster"
	"esctl/internal/migrate/journal"
)

// successor is what has become of the target since the cut-over.
type successor struct {
	exists    bool     // one of the targets does
	succeeded bool     // the alias leads to each, or on from it by a rollover or a later migration
	deleted   []string // of the targets
	vacant    bool     // nothing has the alias's name
}

func (m *Migration) readSuccessor(ctx context.Context) (s successor, err error) {
	targets, owned := m.Plan.TargetNames(), map[string]bool{}
	for _, name := range targets {
		target, err := m.To.Cluster.LookUp(ctx, name)
		if err != nil {
			return s, err
		}
		if m.target.owns(target) {
			s.exists, owned[name] = true, true
		} else {
			s.deleted = append(s.deleted, name)
		}
	}
	members, err := m.To.Cluster.RawIndices(ctx, m.Plan.Alias)
	if s.vacant = cluster.IsNotFound(err); s.vacant {
		return s, nil
	}
	s.vacant = m.Plan.Across() // the old indices have kept the name on theirs
	s.succeeded = s.exists && m.Plan.Target.Index == m.Plan.Alias
	serving := 0
	for name, member := range members {
		_, aliased := member.Aliases[m.Plan.Alias] // and not an index that a writer made under that name
		if _, old := m.record().Sources[name]; aliased && (!old || m.Plan.Across()) && err == nil {
			err = member.ParseMapping()
			if len(owned) == len(targets) || owned[name] || !slices.Contains(targets, name) && signatureOf(member) != "" {
				serving++
			}
		}
	}
	s.succeeded = s.succeeded || serving >= len(targets)
	return s, err
}

// stranded says that the target was deleted while it served, so only the blocked old indices are left.
func (s successor) stranded() bool { return !s.exists && !s.succeeded }

// checkNotStranded is for a migration that has been cut over and not cleaned up.
func (m *Migration) checkNotStranded(ctx context.Context) error {
	if m.record().Phase != journal.CutOver {
		return nil
	}
	s, err := m.readSuccessor(ctx)
	if err != nil || !s.stranded() {
		return err
	}
	message := fmt.Sprintf("the target %s was deleted after the cut-over, so the writes made since are lost; the old indices are as they were at the cut-over\n"+
		"To serve those again, run esctl migrate abort", m.Plan.TargetLabel())
	if !s.vacant {
		message += fmt.Sprintf(". First free the name %s, which a writer may have given to a new index", m.Plan.Alias)
	}
	return errors.New(message)
}

// checkSucceeded refuses to give up the old indices unless their documents are served from elsewhere.
func (m *Migration) checkSucceeded(ctx context.Context) error {
	s, err := m.readSuccessor(ctx)
	if err == nil && !s.succeeded {
		return fmt.Errorf("%s no longer leads to %s, so the old indices may be the last copy and are not deleted; see esctl migrate status",
			m.Plan.Alias, m.Plan.TargetLabel())
	}
	return err
}
