package commands

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"esctl/internal/migrate"
	"esctl/internal/render"
	"esctl/internal/view"
)

type migrateStatusOptions struct {
	migrationOptions
	sample time.Duration
}

func newMigrateStatus(a *app) *cobra.Command {
	options := migrateStatusOptions{sample: migrate.DefaultSample}
	cmd := &cobra.Command{
		Use:   "status PLAN",
		Short: "Show a migration's phase, progress and lag",
		Long: `Show a migration's phase, progress and lag, and how many searches a second others send to the source.
It exits 1 if readers use the read alias while no "run --follow" updates the target, if a writer
has left out the ordinary fields that --keep-flat added, or if a pool has late writes for a tenant that left it.`,
		Example: `  watch esctl migrate status plan.yaml
  esctl migrate status plan.yaml --sample 5m`,
	}
	addParsedFlag(cmd, &options.sample, "sample", "count the source's searches for this `time`; 0 skips the count", func(text string) (time.Duration, error) {
		if d, err := time.ParseDuration(text); err == nil && d == 0 {
			return 0, nil
		}
		return durationUpTo(longestWait)(text)
	})
	options.series = openedSeries.status
	return migrationCommand(a, cmd, &options.migrationOptions, func(ctx context.Context, m openedMigration) error {
		return runMigrateStatus(ctx, a, options, m)
	})
}

func runMigrateStatus(ctx context.Context, a *app, options migrateStatusOptions, m openedMigration) error {
	status, err := m.StatusWithSearches(ctx, options.sample)
	if err != nil {
		return err
	}
	if err := render.Print(a.stdout, options.format, status, view.MigrationStatus(options.planPath)); err != nil || !status.Troubled() {
		return err
	}
	return errFailed
}
