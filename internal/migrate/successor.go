package migrate

import (
	"context"
	"errors"
	"fmt"

	"esctl/internal/cluster"
	"esctl/internal/migrate/journal"
)

// successor is what has become of the target since the cut-over.
type successor struct {
	exists    bool // the target does
	succeeded bool // the alias leads to it, or on from it by a rollover or a later migration
	vacant    bool // nothing has the alias's name
}

func (m *Migration) readSuccessor(ctx context.Context) (s successor, err error) {
	target, err := m.To.Cluster.LookUp(ctx, m.Plan.Target.Index)
	if s.exists = m.target.owns(target); err != nil {
		return s, err
	}
	members, err := m.To.Cluster.RawIndices(ctx, m.Plan.Alias)
	if s.vacant = cluster.IsNotFound(err); s.vacant {
		return s, nil
	}
	s.vacant = m.Plan.Across() // the old indices have kept the name on theirs
	s.succeeded = s.exists && m.Plan.Target.Index == m.Plan.Alias
	for name, member := range members {
		_, aliased := member.Aliases[m.Plan.Alias] // and not an index that a writer made under that name
		if _, old := m.record().Sources[name]; aliased && (!old || m.Plan.Across()) && err == nil {
			err = member.ParseMapping()
			s.succeeded = s.succeeded || s.exists || name != m.Plan.Target.Index && signatureOf(member) != ""
		}
	}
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
	message := fmt.Sprintf("the target %s was deleted after the cut-over, and the writes since then with it; the old indices are as they were then\n"+
		"To serve those again, run esctl migrate abort", m.Plan.Target.Index)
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
			m.Plan.Alias, m.Plan.Target.Index)
	}
	return err
}
