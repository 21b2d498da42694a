package commands

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"esctl/internal/migrate"
	"esctl/internal/render"
	"esctl/internal/view"
)

type migrateRollbackOptions struct {
	migrationOptions
	rollback   migrate.RollbackOptions
	hooks      swapHooks
	reads, yes bool
}

func newMigrateRollback(a *app) *cobra.Command {
	var options migrateRollbackOptions
	cmd := &cobra.Command{
		Use:   "rollback PLAN",
		Short: "Point the aliases back, and keep every write made since the cut-over",
		Long: `Carry the creates, updates and deletes made since the cut-over back to the old indices, in the old
shape, then point the aliases at them again. If a write cannot be copied back,
it names the document and moves no alias.

If only the read alias has moved, it takes that back.`,
		Example: `  esctl migrate rollback plan.yaml
  esctl migrate rollback plan.yaml --into products-39`,
	}
	addMaxBlockFlag(cmd, &options.rollback.MaxBlock)
	cmd.Flags().StringVar(&options.rollback.Into, "into", "", "the old `index` for documents created since (default the write index)")
	cmd.Flags().StringVar(&options.rollback.RestoreLosses, "restore-losses", "", "bring back the documents given up with --accept-losses; esctl prints the `token` for them")
	cmd.Flags().StringSliceVar(&options.rollback.RestoreDeleted, "restore-deleted", nil, "serve the documents of these deleted `targets` of a split as they were at the cut-over")
	cmd.Flags().BoolVar(&options.reads, "reads", false, "undo only cutover --reads, and refuse after the full cut-over")
	options.hooks.addFlags(cmd)
	addYesFlag(cmd, &options.yes)
	addAcceptFlag(cmd, &options.accept)
	options.addLoadFlags(cmd)
	options.addLeaseFlag(cmd)
	options.series = func(s openedSeries, ctx context.Context) error { return s.rollback(ctx, options) }
	return migrationCommand(a, cmd, &options.migrationOptions, func(ctx context.Context, m openedMigration) error {
		if options.reads || m.OnlyReadsMoved() {
			return runMigrateRollbackReads(ctx, a, options, m)
		}
		return runMigrateRollback(ctx, a, options, m)
	})
}

func runMigrateRollback(ctx context.Context, a *app, options migrateRollbackOptions, m openedMigration) error {
	preview, err := m.PreviewRollback()
	if err != nil {
		return err
	}
	if !preview.AlreadyDone {
		if m.Plan.Shape.Reshapes() {
			m.progress.Note("From the swap on, readers and writers must use the old shape again.")
		}
		if preview.RemovedAlias != "" {
			m.progress.Note("The read alias %s is removed, so searches of it will fail. Move its readers back to %s.", preview.RemovedAlias, m.Plan.Alias)
		}
		if err := a.confirm(ctx, options.yes, fmt.Sprintf("Point %s back at the old indices?", m.Plan.Alias)); err != nil {
			return err
		}
	}
	options.rollback.Hooks = options.hooks.in(a, "rollback", options.planPath, m)
	result, err := m.Rollback(ctx, options.rollback)
	if !hasMoved(err) {
		return err
	}
	m.progress.Clear()
	return cmp.Or(err, render.Print(a.stdout, options.format, result, view.Rollback(options.planPath)))
}
