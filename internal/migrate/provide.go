package migrate

import (
	"context"
	"slices"

	"esctl/internal/migrate/behaviour"
)

// provide gives the cluster of the side that is to serve the pipelines and scripts that it lacks, before any setting
// names them. It asks the clusters only if the indices name others than last time.
func (e *ends) provide(ctx context.Context, intent *behaviour.Intent) error {
	scene := e.scene(intent, behaviour.Created)
	uses := scene.Uses()
	if slices.Equal(uses, e.provided) {
		return nil
	}
	luggage, err := e.m.Luggage(ctx, scene)
	if err != nil {
		return err
	}
	brought, err := luggage.Bring(ctx)
	for _, ref := range brought {
		e.Pace.Note("Copied %s.", ref)
	}
	if err == nil {
		e.provided, e.outside = uses, slices.Concat(e.outside, luggage.Differences) // no survey follows under the block
	}
	return err
}
