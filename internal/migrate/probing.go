package migrate

import (
	"context"

	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/plan"
)

// probe stops a migration whose target cannot find the documents that it holds so far.
func (e *ends) probe(ctx context.Context) error {
	if e.m.Probe == nil {
		return nil
	}
	if err := e.Target.Refresh(ctx, e.Target.Names()...); err != nil {
		return err
	}
	found, err := e.m.Probe(ctx, plan.Scene{Plan: e.m.Plan, Stage: behaviour.Created, Sources: e.Source.Indices, Target: new(e.target())})
	if err != nil {
		return err
	}
	return found.Settle(e.m.Plan.Accept).Err(behaviour.Created)
}
