package commands

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"esctl/internal/migrate"
	"esctl/internal/render"
	"esctl/internal/view"
)

func newMigrateRollback(a *app) *cobra.Command {
	var options migrationOptions
	var rollback migrate.RollbackOptions
	var yes bool
	cmd := &cobra.Command{
		Use:   "rollback PLAN",
		Short: "Point the aliases back, and keep every write made since the cut-over",
		Long: `Carry the creates, updates and deletes made since the cut-over back to the old indices, in the old
shape, then point the aliases at them again. If a write cannot be placed, it names it and moves nothing.`,
		Example: `  esctl migrate rollback plan.yaml
  esctl migrate rollback plan.yaml --into products-39`,
	}
	addMaxBlockFlag(cmd, &rollback.MaxBlock)
	cmd.Flags().StringVar(&rollback.Into, "into", "", "the old `index` for documents created since (default the write index)")
	cmd.Flags().StringVar(&rollback.RestoreLosses, "restore-losses", "", "serve again the accepted losses that this `token` stands for")
	addYesFlag(cmd, &yes)
	addAcceptFlag(cmd, &options.accept)
	options.addLoadFlags(cmd)
	options.addLeaseFlag(cmd)
	return migrationCommand(a, cmd, &options, func(ctx context.Context, m openedMigration) error {
		preview, err := m.PreviewRollback()
		if err != nil {
			return err
		}
		if !preview.AlreadyDone {
			if m.Plan.Shape.Reshapes() {
				m.progress.Note("From the swap on, readers and writers must use the old shape again.")
			}
			if err := a.confirm(ctx, yes, fmt.Sprintf("Point %s back at the old indices?", m.Plan.Alias)); err != nil {
				return err
			}
		}
		result, err := m.Rollback(ctx, rollback)
		if err != nil {
			return err
		}
		m.progress.Clear()
		return render.Print(a.stdout, options.format, result, view.Rollback(options.planPath))
	})
}
