package migrate

import (
	"context"

	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/plan"
)

// judge stops at a difference in behaviour that has not been accepted.
func (e *ends) judge(ctx context.Context, stage behaviour.Stage) error {
	scene := plan.Scene{Plan: e.m.Plan, Stage: stage, Sources: e.Source.Indices, Target: new(e.target()), Back: e.m.record().Phase.HasCutOver()}
	found, err := scene.Find(ctx, e.m.Finders)
	if err != nil {
		return err
	}
	return found.Settle(e.m.Plan.Accept).Err(stage)
}
