package commands

import (
	"cmp"

	"github.com/spf13/cobra"

	"esctl/internal/migrate"
	"esctl/internal/render"
	"esctl/internal/view"
)

func newMigrateUnblock(a *app) *cobra.Command {
	var options migrationOptions
	cmd := &cobra.Command{
		Use:   "unblock NAME",
		Short: "Lift a write block that a killed cut-over or rollback left",
		Long: `Undo what a killed cut-over or rollback left half done, and so let writers back in. It needs no
plan: NAME is the blocked index, its alias, or the migration's target.

It lifts only a block that esctl set, and refuses while the process that set it is alive.
It never unblocks the old indices after a completed cut-over. After a split by tenant, it moves
the tenants' aliases that had not yet followed the swap.`,
		Example: "  esctl migrate unblock products",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			env, err := a.migrationEnv(cmd.Context(), options.Options)
			if err != nil {
				return err
			}
			result, err := migrate.Unblock(cmd.Context(), env, args[0])
			if err != nil {
				return err
			}
			show := either(result.Trailing, view.StillTrailing, view.Unblocked)
			return cmp.Or(render.Print(a.stdout, options.format, result, show), failedIf(result.Trailing))
		},
	}
	options.addLeaseFlag(cmd)
	addOutputFlag(cmd, &options.format)
	return cmd
}
