package commands

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"esctl/internal/cluster"
	"esctl/internal/migrate"
	"esctl/internal/migrate/guard"
	"esctl/internal/migrate/plan"
	"esctl/internal/render"
)

func newMigrate(a *app) *cobra.Command {
	cmd := group("migrate", "Move live indices to a new shape without losing a write",
		newMigratePlan(a), newMigrateRun(a), newMigrateStatus(a), newMigrateList(a), newMigratePause(a), newMigrateResume(a), newMigrateVerify(a),
		newMigrateCutover(a), newMigrateSweep(a), newMigrateRollback(a), newMigrateCleanup(a), newMigrateAbort(a), newMigrateUnblock(a), newMigrateGuard(a),
		newMigrateRewrite(a), newMigrateCompare(a), newMigrateTransform(a), newMigrateUpdateFields(a))
	a.addTargetFlags(cmd)
	cmd.Example = `  esctl migrate plan products --nest attrs --to catalogue --out plan.yaml
  esctl migrate run plan.yaml
  esctl migrate cutover plan.yaml`
	return cmd
}

// migrationOptions are shared by the commands that carry a plan out.
type migrationOptions struct {
	migrate.Options
	planPath string
	accept   []string
	format   render.Format
	// series, if set, is the command for a plan that merges dated indices.
	series func(openedSeries, context.Context) error
}

// openedMigration is what such a command works with.
type openedMigration struct {
	*migrate.Migration
	ends     cluster.Ends
	progress *render.Progress
}

// migrationCommand makes cmd take a plan, and hands run the opened migration.
func migrationCommand(a *app, cmd *cobra.Command, options *migrationOptions, run func(context.Context, openedMigration) error) *cobra.Command {
	addOutputFlag(cmd, &options.format)
	cmd.Args = arguments(1, 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		options.planPath = args[0]
		p, err := plan.Load(options.planPath)
		if series, is := errors.AsType[plan.SeriesError](err); is && options.series != nil {
			return a.onSeries(cmd, series.Series, *options)
		}
		if err != nil {
			return err
		}
		p.Accepting(options.accept)
		m := openedMigration{progress: render.NewProgress(a.stderr, a.now)}
		defer m.progress.Clear()
		if m.ends, err = a.connectEnds(cmd.Context(), p); err != nil {
			return err
		}
		options.Report, options.Guard = m.progress, guard.Starter(m.ends, migrate.KeyOf(p), options.Lease, "migrate", "guard")
		if m.Migration, err = migrate.Open(cmd.Context(), migrate.On(m.ends, options.Options), p, options.planPath); err != nil {
			return err
		}
		return run(cmd.Context(), m)
	}
	return cmd
}

// migrationEnv is for the commands that need no plan.
func (a *app) migrationEnv(ctx context.Context, options migrate.Options) (migrate.Env, error) {
	client, err := a.connect(ctx)
	if err != nil {
		return migrate.Env{}, err
	}
	options.Report, options.Reach = render.NewProgress(a.stderr, a.now), a.connectTarget
	return migrate.On(cluster.Alone(client), options), nil
}

// quickEnv is for a look at the source's cluster that nobody should wait long for.
func (a *app) quickEnv(client *cluster.Client) migrate.Env {
	return migrate.On(cluster.Alone(client), migrate.Options{Patience: time.Second, Report: render.NewProgress(a.stderr, a.now)})
}

// newMigrateGuard is how a cut-over or a rollback starts its guard.
func newMigrateGuard(a *app) *cobra.Command {
	return &cobra.Command{Use: "guard", Hidden: true, Args: arguments(0, 0), RunE: func(cmd *cobra.Command, _ []string) error {
		return guard.Serve(cmd.Context(), a.stdin, migrate.Options{Report: render.NewProgress(a.stderr, a.now)})
	}}
}

func (o *migrationOptions) addLoadFlags(cmd *cobra.Command) {
	o.Workers, o.Patience = migrate.DefaultWorkers, migrate.DefaultPatience
	addParsedFlag(cmd, &o.Workers, "workers", "`number` of shards to read, and batches to write, at once", between(1, mostWorkers))
	addParsedFlag(cmd, &o.MaxRate, "max-rate", "the most `documents` a second (default no limit)", between(0, 1_000_000_000))
	addParsedFlag(cmd, &o.Patience, "patience", "keep retrying for this `time` while the cluster is failing", durationUpTo(longestWait))
}

func (o *migrationOptions) addFullSpeedFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.FullSpeed, "full-speed", false, "do not slow down when the cluster's searches queue or take longer")
}

func (o *migrationOptions) addLeaseFlag(cmd *cobra.Command) {
	o.Lease = migrate.DefaultLease
	addParsedFlag(cmd, &o.Lease, "lease", "if this process dies, let another esctl take over after this `time`", durationUpTo(longestWait))
}

func addAcceptFlag(cmd *cobra.Command, names *[]string) {
	cmd.Flags().StringArrayVar(names, "accept", nil, "accept the difference in behaviour with this `name`; can be repeated")
}

func addMaxBlockFlag(cmd *cobra.Command, maxBlock *time.Duration) {
	*maxBlock = migrate.DefaultMaxBlock
	addParsedFlag(cmd, maxBlock, "max-block", "give up, and let writers back in, after blocking them for this `time`", durationUpTo(longestWait))
}
