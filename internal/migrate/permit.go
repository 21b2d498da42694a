package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"esctl/internal/migrate/access"
)

// permit establishes that this user can see a command through, and undo it.
func (m *Migration) permit(ctx context.Context, command access.Command) error {
	p, record := m.Plan, m.record()
	names := access.Names{Sources: m.oldIndices(), Target: p.Target.Index, Others: p.TargetNames()[1:], Alias: p.Alias}
	if !record.Phase.HasCutOver() {
		names.Source = p.Source
	}
	if !slices.Contains(names.Sources, p.Backup) {
		names.Backup = p.Backup
	}
	if slices.Contains([]access.Command{access.Run, access.Cutover, access.Rollback}, command) {
		names.Aliases = m.movingAliases(ctx)
	}
	check := m.permitEach
	if p.Period != nil {
		check = m.permitPeriod
	}
	err := check(ctx, command, names)
	if err != nil && len(record.Blocked()) > 0 {
		return fmt.Errorf("%w\nWrites may be blocked. Lifting the block needs fewer rights, so try: esctl migrate unblock %s", err, p.Target.Index)
	}
	return err
}

func (m *Migration) permitEach(ctx context.Context, command access.Command, names access.Names) (err error) {
	for _, names.Only = range m.liveEnds() {
		end, where := m.From, "source's"
		if names.Only == access.TargetEnd {
			end, where = m.To, "target's"
		}
		refusal := end.Permit(ctx, access.For(command, names))
		if refusal != nil && names.Only != access.BothEnds {
			refusal = fmt.Errorf("on the %s cluster, %w", where, refusal)
		}
		err = errors.Join(err, refusal)
	}
	return err
}

// movingAliases are those that the serving side has now, which may be more than when the plan was made.
func (m *Migration) movingAliases(ctx context.Context) (moving []string) {
	end, serving := m.From, m.Plan.Source
	if m.record().Phase.HasCutOver() {
		end, serving = m.To, m.Plan.Target.Index
	}
	// Only their definitions show the aliases that the user has no right to. If those are forbidden, the check says so.
	indices, _ := end.Cluster.RawIndices(ctx, serving)
	for _, index := range m.Plan.WithOwnAliases(indices) {
		for name := range index.Aliases {
			if name = m.Plan.Directory().StandIn(name); !slices.Contains(m.Plan.LeaveAliases, name) && !slices.Contains(moving, name) {
				moving = append(moving, name)
			}
		}
	}
	moving = append(moving, m.Plan.StoreAliases()...)
	if d := m.Plan.Directory(); d != nil {
		moving = append(moving, d.StandIn(d.AliasPattern()))
	}
	for _, part := range m.Plan.Targets {
		if part.Alias != "" {
			moving = append(moving, part.Alias)
		}
	}
	if name := m.Plan.ReadAlias; name != "" && !slices.Contains(moving, name) {
		moving = append(moving, name)
	}
	return moving
}

// checkJournalsShow comes before any claim that a migration has not begun. A cluster may answer
// that there is no journal, or no record in the journal named empty, when the user is only not allowed to see it.
func (e Env) checkJournalsShow(ctx context.Context, empty string) error {
	needs := access.For(access.Status, access.Names{})
	if empty != "" {
		needs = append(needs, access.Need{Name: empty, Whole: true})
	}
	return e.From.Permit(ctx, needs)
}
