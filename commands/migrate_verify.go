package commands

import (
	"context"

	"github.com/spf13/cobra"

	"esctl/internal/migrate"
	"esctl/internal/render"
	"esctl/internal/view"
)

func newMigrateVerify(a *app) *cobra.Command {
	var options migrationOptions
	cmd := &cobra.Command{
		Use:   "verify PLAN",
		Short: "Compare the documents and the behaviour of the source and the target",
		Long: `Read both sides in full, and compare every document's id, routing, version and content. Until the
cut-over, also compare what decides behaviour: settings, mappings, aliases, templates, policies and roles.
Exit 1 on a difference that the plan has not asked for or accepted. It writes nothing to the cluster.

On a source that takes writes, run it beside "esctl migrate run --follow": it then waits for recent
writes to arrive instead of reporting them.`,
		Example: "  esctl migrate verify plan.yaml",
	}
	options.addLoadFlags(cmd)
	options.addFullSpeedFlag(cmd)
	addAcceptFlag(cmd, &options.accept)
	options.series = openedSeries.verify
	return migrationCommand(a, cmd, &options, func(ctx context.Context, m openedMigration) error {
		verification, err := m.Verify(ctx)
		if err != nil {
			return err
		}
		m.progress.Clear()
		return printVerification(a, options, verification)
	})
}

func printVerification(a *app, options migrationOptions, verification *migrate.Verification) error {
	if err := render.Print(a.stdout, options.format, verification, view.Verification(options.planPath)); err != nil || verification.Equal() {
		return err
	}
	return errFailed
}
