package commands

import (
	"context"

	"github.com/spf13/cobra"

	"esctl/internal/render"
	"esctl/internal/view"
)

func newMigrateUpdateFields(a *app) *cobra.Command {
	var options migrationOptions
	return migrationCommand(a, &cobra.Command{
		Use:   "update-fields PLAN",
		Short: "Add the source's new attributes to a plan",
		Long: `Record in PLAN the attributes and slots that the source has gained since planning, so that rewrite
and transform know them. It can be run at any time before the cut-over, and changes nothing on the cluster.
It rewrites the file, which removes any comments that you added.`,
		Example: `  esctl migrate update-fields plan.yaml`,
	}, &options, func(ctx context.Context, m openedMigration) error {
		changed, err := m.Plan.UpdateFields(ctx, m.ends.From)
		if err != nil {
			return err
		}
		if err := m.Plan.Save(options.planPath); err != nil {
			return err
		}
		return render.Print(a.stdout, options.format, view.UpdatedFields{Attributes: changed}, view.FieldsUpdate)
	})
}
