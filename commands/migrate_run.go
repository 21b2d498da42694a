package commands

import (
	"context"

	"github.com/spf13/cobra"

	"esctl/internal/render"
	"esctl/internal/view"
)

// runMemory keeps the process under 200 MB, whatever the number of documents.
const runMemory = 150 << 20

func newMigrateRun(a *app) *cobra.Command {
	var options migrationOptions
	var follow bool
	cmd := &cobra.Command{
		Use:   "run PLAN",
		Short: "Copy the source, and catch up with its writes",
		Long: `Check the cluster, create the target and copy the source, then catch up with the creates, updates
and deletes made meanwhile. The copy slows down when the cluster's searches queue or take longer.

If the plan reuses the segments, the run blocks writes for a moment to clone the source, and splits or
shrinks the clone. Past --max-block, or if the cluster cannot do that, it says so and copies instead.

It is safe to stop or kill: the same command carries on, on any machine.
After the cut-over it does nothing. It exits 1 if the target refuses documents.`,
		Example: `  esctl migrate run plan.yaml
  esctl migrate run plan.yaml --follow --max-rate 2000`,
	}
	cmd.Flags().BoolVar(&follow, "follow", false, "keep the target in step until stopped, or until a cut-over takes over")
	addAcceptFlag(cmd, &options.accept)
	addMaxBlockFlag(cmd, &options.MaxBlock)
	options.addLoadFlags(cmd)
	options.addFullSpeedFlag(cmd)
	options.addLeaseFlag(cmd)
	options.series = openedSeries.run
	cmd.PreRun = func(cmd *cobra.Command, _ []string) { a.limitHeap(cmd.Context(), runMemory, options.Workers) }
	return migrationCommand(a, cmd, &options, func(ctx context.Context, m openedMigration) error {
		result, err := m.Run(ctx, follow)
		if err != nil {
			return err
		}
		m.progress.Clear()
		if err := render.Print(a.stdout, options.format, result, view.Copy(options.planPath)); err != nil || result.Rejected == 0 {
			return err
		}
		return errFailed
	})
}
