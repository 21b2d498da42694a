package commands

import (
	"context"

	"github.com/spf13/cobra"

	"esctl/internal/render"
	"esctl/internal/view"
)

func newMigrateAbort(a *app) *cobra.Command {
	var options migrationOptions
	var yes bool
	cmd := &cobra.Command{
		Use:   "abort PLAN",
		Short: "Give a migration up, and leave the source as it was found",
		Long: `Lift any write block that esctl left, and delete the target and the journal. It deletes only
what this migration made, and refuses once the target is serving.`,
		Example: "  esctl migrate abort plan.yaml --yes",
	}
	addYesFlag(cmd, &yes)
	options.addLeaseFlag(cmd)
	return migrationCommand(a, cmd, &options, func(ctx context.Context, m openedMigration) error {
		doomed, err := m.PreviewAbort(ctx)
		if err != nil {
			return err
		}
		if question := view.AbortQuestion(doomed); question != "" {
			if err := a.confirm(ctx, yes, question); err != nil {
				return err
			}
		}
		result, err := m.Abort(ctx)
		if err != nil {
			return err
		}
		return render.Print(a.stdout, options.format, result, view.Aborted)
	})
}
