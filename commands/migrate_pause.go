package commands

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"esctl/internal/migrate"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/render"
	"esctl/internal/view"
)

type migratePauseOptions struct {
	name   string // a plan's path, or a name in the cluster
	paused bool
	format render.Format
}

func newMigratePause(a *app) *cobra.Command {
	return pauseCommand(a, true, &cobra.Command{
		Use:   "pause PLAN|NAME",
		Short: "Pause a migration, on whichever machine it runs",
		Long: `Make run and cutover stop reading and writing documents, until esctl migrate resume. They keep their
place and do not exit. A cut-over that has begun its last steps finishes them, so writers never wait for a pause.

Instead of a plan, NAME is the migration's target, its alias or a source.`,
		Example: `  esctl migrate pause plan.yaml
  esctl migrate pause products`,
	})
}

func newMigrateResume(a *app) *cobra.Command {
	return pauseCommand(a, false, &cobra.Command{
		Use:     "resume PLAN|NAME",
		Short:   "Resume a paused migration",
		Example: "  esctl migrate resume products",
	})
}

func pauseCommand(a *app, paused bool, cmd *cobra.Command) *cobra.Command {
	options := migratePauseOptions{paused: paused}
	addOutputFlag(cmd, &options.format)
	cmd.Args = arguments(1, 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options.name = args[0]
		return runMigratePause(cmd.Context(), a, options)
	}
	return cmd
}

func runMigratePause(ctx context.Context, a *app, options migratePauseOptions) error {
	env, err := a.migrationEnv(ctx, migrate.Options{})
	if err != nil {
		return err
	}
	env.Reach = nil // a pause must not wait for a cluster that it may be meant to relieve
	target, err := targetOf(ctx, env, options.name)
	if series, is := errors.AsType[plan.SeriesError](err); is {
		return a.pauseSeries(ctx, &migrate.Series{Env: env, Plan: series.Series, Path: options.name}, options)
	}
	if err != nil {
		return err
	}
	result, err := migrate.SetPaused(ctx, env, target, options.paused)
	if err != nil {
		return err
	}
	return render.Print(a.stdout, options.format, result, view.Paused)
}

func targetOf(ctx context.Context, env migrate.Env, name string) (journal.Key, error) {
	if file, err := os.Stat(name); err != nil || file.IsDir() {
		return migrate.FindTarget(ctx, env, name)
	}
	p, err := plan.Load(name)
	if err != nil {
		return journal.Key{}, err
	}
	if p.Across() { // the source's cluster is enough
		return migrate.KeyOf(p), p.CheckSourceCluster(env.From.Info)
	}
	_, err = migrate.Open(ctx, env, p, name) // which refuses another cluster's plan
	return migrate.KeyOf(p), err
}
