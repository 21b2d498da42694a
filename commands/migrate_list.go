package commands

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"esctl/internal/migrate"
	"esctl/internal/render"
	"esctl/internal/view"
)

func newMigrateList(a *app) *cobra.Command {
	var format render.Format
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "Show the cluster's migrations, whichever machine began them",
		Example: "  esctl migrate list",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			env, err := a.migrationEnv(cmd.Context(), migrate.Options{Patience: 5 * time.Second})
			if err != nil {
				return err
			}
			all, err := migrate.List(cmd.Context(), env)
			if err != nil && len(all) == 0 {
				return err
			}
			return cmp.Or(render.Print(a.stdout, format, all, view.Migrations), err)
		},
	}
	addOutputFlag(cmd, &format)
	return cmd
}
