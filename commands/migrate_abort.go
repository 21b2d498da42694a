package commands

import (
	"context"

	"github.com/spf13/cobra"

	"esctl/internal/migrate"
	"esctl/internal/migrate/plan"
	"esctl/internal/render"
	"esctl/internal/view"
)

func newMigrateAbort(a *app) *cobra.Command {
	var options migrationOptions
	var yes bool
	cmd := &cobra.Command{
		Use:   "abort PLAN",
		Short: "Abandon a migration, and leave the source as it was",
		Long: `Lift any write block that esctl left, and delete the target and the journal. It deletes only
what this migration made, and refuses once an alias points to the target.`,
		Example: "  esctl migrate abort plan.yaml --yes",
	}
	addYesFlag(cmd, &yes)
	options.addLeaseFlag(cmd)
	var lost string
	cmd.Flags().StringVar(&lost, "lost-cluster", "", "let the source serve again although the target's cluster, which has this `uuid`, is gone for good")
	options.series = func(s openedSeries, ctx context.Context) error { return s.abort(ctx, yes) }
	migrationCommand(a, cmd, &options, func(ctx context.Context, m openedMigration) error {
		return runMigrateAbort(ctx, a, m, yes, options.format)
	})
	withTarget := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed("lost-cluster") {
			return withTarget(cmd, args)
		}
		m, err := abandon(cmd.Context(), a, args[0], lost, options.Options)
		if err != nil {
			return err
		}
		return runMigrateAbort(cmd.Context(), a, m, yes, options.format)
	}
	return cmd
}

func abandon(ctx context.Context, a *app, planPath, uuid string, options migrate.Options) (abortable, error) {
	p, err := plan.Load(planPath)
	if err != nil {
		return nil, err
	}
	env, err := a.migrationEnv(ctx, options)
	if err != nil {
		return nil, err
	}
	return migrate.Abandon(ctx, env, p, planPath, uuid)
}

type abortable interface {
	PreviewAbort(context.Context) (migrate.Removed, error)
	Abort(context.Context) (migrate.Removed, error)
}

func runMigrateAbort(ctx context.Context, a *app, m abortable, yes bool, format render.Format) error {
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
	return render.Print(a.stdout, format, result, view.Aborted)
}
