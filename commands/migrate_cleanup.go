package commands

import (
	"context"

	"github.com/spf13/cobra"

	"esctl/internal/render"
	"esctl/internal/view"
)

func newMigrateCleanup(a *app) *cobra.Command {
	var options migrationOptions
	var yes bool
	cmd := &cobra.Command{
		Use:   "cleanup PLAN",
		Short: "Delete the old indices once you no longer need to go back",
		Long: `End a migration that has been cut over: delete the old indices or the backup, and the journal.
It refuses if an old index has an alias, takes writes, or has been written to since the cut-over.

From a pool it removes only the old copies that it has verified in the new index.`,
		Example: "  esctl migrate cleanup plan.yaml",
	}
	addYesFlag(cmd, &yes)
	options.addLeaseFlag(cmd)
	options.series = func(s openedSeries, ctx context.Context) error { return s.cleanup(ctx, yes) }
	return migrationCommand(a, cmd, &options, func(ctx context.Context, m openedMigration) error {
		doomed, err := m.PreviewCleanup(ctx)
		if err != nil {
			return err
		}
		if m.Plan.Across() && len(doomed.Deleted) > 0 {
			m.progress.Note("From then on, a reader of the source's cluster fails, and a writer that has not been moved makes a new index there.")
		}
		if err := a.confirm(ctx, yes || !m.Begun(), view.CleanupQuestion(doomed)); err != nil {
			return err
		}
		result, err := m.Cleanup(ctx)
		if err != nil {
			return err
		}
		return render.Print(a.stdout, options.format, result, view.CleanedUp)
	})
}
