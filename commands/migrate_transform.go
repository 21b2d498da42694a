package commands

import (
	"context"

	"github.com/spf13/cobra"

	"esctl/internal/input"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/transform"
	"esctl/internal/words"
)

func newMigrateTransform(a *app) *cobra.Command {
	var options transform.Options
	cmd := &cobra.Command{
		Use:   "transform PLAN",
		Short: "Convert documents, updates or a _bulk file to the new shape",
		Long: `Convert JSON from standard input as the migration does, and print one line for each object.
It takes whole documents, lines from esctl export, the bodies of _update, and _bulk files. It needs no cluster.

An update that names attributes becomes a script that changes only those. Never send a converted
document as the doc of an update: that replaces every attribute.`,
		Example: `  echo '{"attrs": {"color": "red"}}' | esctl migrate transform plan.yaml
  echo '{"doc": {"attrs": {"color": "red"}}}' | esctl migrate transform plan.yaml
  cat bulk.ndjson | esctl migrate transform plan.yaml`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runMigrateTransform(cmd.Context(), a, args[0], options)
		},
	}
	cmd.Flags().StringVar(&options.Index, "index", "", "the source `index` whose types apply where the indices disagree")
	addChoiceFlag(cmd, &options.Kind, "as", "", "the `kind` of input", transform.Kinds...)
	return cmd
}

func runMigrateTransform(ctx context.Context, a *app, path string, options transform.Options) error {
	p, err := plan.Load(path)
	if err != nil {
		return err
	}
	stop := make(chan error, 1)
	go func() { // a read from standard input does not end on an interrupt
		tally, err := transform.Stream(ctx, p, options, input.Text(a.stdin), a.stdout.Out)
		if err == nil {
			noteTransformed(a, p, tally)
		}
		stop <- err
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case err := <-stop:
		return err
	}
}

func noteTransformed(a *app, p *plan.Plan, tally transform.Tally) {
	if tally.Elsewhere > 0 {
		a.stderr.Line("Left as they were: %s for indices outside this migration.", words.Count(tally.Elsewhere, "action"))
	}
	switch {
	case len(p.Shape.Nest) == 0:
	case tally.Changed == 0:
		a.stderr.Line("No document changed: none has a value in %s.", p.Shape.Nest[0].Roots()[0])
	case tally.Bare > 0:
		a.stderr.Line("These are whole documents. As the doc of an _update, one would erase every attribute that it lacks: " +
			"convert those with --as partial. With --as documents, this note is left out.")
	}
}
