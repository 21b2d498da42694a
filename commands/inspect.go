package commands

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"esctl/internal/capture"
	"esctl/internal/inspect"
	"esctl/internal/render"
	"esctl/internal/view"
)

type inspectOptions struct {
	capture.Options
	from          string
	tuning        tuning
	example, full bool
	failOn        failOn
	format        render.Format
}

func newInspect(a *app) *cobra.Command {
	o := inspectOptions{Options: capture.Options{Templates: true, Activity: true}}
	cmd := &cobra.Command{
		Use:   "inspect [TARGET]",
		Short: "Find what makes a cluster slow, and say how to fix it",
		Long: `Find what makes a cluster slow, and say how to fix it. It only reads.

With no TARGET it checks every index, the nodes, and what they are doing now. TARGET is an
index, alias, data stream, pattern or comma list. esctl rules lists the checks.`,
		Example: `  esctl inspect --example
  esctl inspect products --url http://localhost:9200
  esctl inspect --sample --interval 10s
  esctl inspect --from diagnostics.zip -o html > report.html`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.example && !cmd.Flags().Changed("fail-on") {
				o.failOn = "never" // it is there to show findings
			}
			return runInspect(cmd.Context(), a, o)
		},
	}
	cmd.Flags().BoolVar(&o.example, "example", false, "inspect a built-in capture of a marketplace catalogue")
	cmd.Flags().BoolVar(&o.full, "full", false, "explain every finding and list every row")
	addFromFlag(cmd, &o.from)
	addReadFlags(cmd, &o.Options)
	o.tuning.addFlags(cmd)
	addFailOnFlag(cmd, &o.failOn)
	addOutputFlag(cmd, &o.format, render.HTML)
	return cmd
}

func runInspect(ctx context.Context, a *app, o inspectOptions) error {
	settings, preset, err := o.tuning.load()
	if err != nil {
		return err
	}
	a.boundHeap()
	state, err := o.read(ctx, a)
	if err != nil {
		return err
	}
	report := inspect.Run(state, preset, settings.Filter)
	if err := render.Print(a.stdout, o.format, report, view.Inspect(o.full || o.format == render.Markdown)); err != nil {
		return err
	}
	return o.failOn.check(report.Findings)
}

func (o inspectOptions) read(ctx context.Context, a *app) (*capture.Capture, error) {
	if !o.example {
		return a.readState(ctx, o.from, o.Options)
	}
	if o.from != "" || o.Interval > 0 || o.FieldUse {
		return nil, errors.New("--example brings its own capture; use it without --from, --interval and --fields")
	}
	state, err := inspect.Example()
	if err != nil {
		return nil, err
	}
	return state.Select(o.Target, o.All)
}
