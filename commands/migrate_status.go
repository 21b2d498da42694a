package commands

import (
	"context"

	"github.com/spf13/cobra"

	"esctl/internal/render"
	"esctl/internal/view"
)

func newMigrateStatus(a *app) *cobra.Command {
	var options migrationOptions
	cmd := &cobra.Command{
		Use:     "status PLAN",
		Short:   "Show a migration's phase, progress and lag",
		Example: "  watch esctl migrate status plan.yaml",
	}
	return migrationCommand(a, cmd, &options, func(ctx context.Context, m openedMigration) error {
		status, err := m.Status(ctx)
		if err != nil {
			return err
		}
		return render.Print(a.stdout, options.format, status, view.MigrationStatus(options.planPath))
	})
}
