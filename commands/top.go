package commands

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"esctl/internal/activity"
	"esctl/internal/render"
	"esctl/internal/top"
	"esctl/internal/view"
)

type topOptions struct {
	interval time.Duration
	once     bool
	tuning   tuning
	failOn   failOn
	format   render.Format
}

func newTop(a *app) *cobra.Command {
	o := topOptions{interval: 5 * time.Second}
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Watch what a cluster is doing, and which searches use it",
		Long: `Watch what a cluster is doing: its health, its nodes, the busiest indices, and the running searches.
Searches that differ only in their values are grouped as one shape.

Press Enter for a shape's example and advice, r for the full report, and q to quit. Press c to
cancel a search; it asks first. Nothing else changes the cluster.

With --once, with -o or without a terminal, it watches for one interval and prints a report.`,
		Example: `  esctl top
  esctl top --once --interval 10s
  esctl top -o json | jq '.shapes[0]'`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			o.once = o.once || cmd.Flags().Changed("output")
			return o.run(cmd.Context(), a)
		},
	}
	addParsedFlag(cmd, &o.interval, "interval", "the `time` between readings", parseTopInterval)
	cmd.Flags().BoolVar(&o.once, "once", false, "print one report and exit")
	o.tuning.addFlags(cmd)
	addFailOnFlag(cmd, &o.failOn)
	addOutputFlag(cmd, &o.format, render.HTML)
	return cmd
}

func parseTopInterval(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < top.ShortestInterval || d > time.Hour {
		return 0, errors.New("use a time such as 10s, from 2s to 1h")
	}
	return d, nil
}

func (o topOptions) run(ctx context.Context, a *app) error {
	settings, preset, err := o.tuning.load()
	if err != nil {
		return err
	}
	client, err := a.connect(ctx)
	if err != nil {
		return err
	}
	monitor := top.NewMonitor(client, top.Options{Interval: o.interval, Preset: preset, Filter: settings.Filter})
	keys, isFile := a.stdin.(*os.File)
	if !o.once && a.stdout.Terminal && a.getenv("TERM") != "dumb" && isFile && term.IsTerminal(int(keys.Fd())) {
		return showTop(ctx, a, monitor)
	}
	report, err := monitor.Next(ctx, o.interval)
	if err != nil {
		return err
	}
	if err := render.Print(a.stdout, o.format, report, view.Top(a.stdout.Width >= view.WideTop || o.format == render.Markdown)); err != nil {
		return err
	}
	if report.Ailing() && o.failOn != "never" {
		return errFailed
	}
	return o.failOn.check(report.Findings)
}

func showTop(ctx context.Context, a *app, monitor *top.Monitor) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	changes := make(chan func())
	change := func(apply func()) {
		select {
		case changes <- apply:
		case <-ctx.Done():
		}
	}
	screen := &view.TopScreen{}
	screen.Cancel = func(search activity.Search) {
		go func() {
			err := monitor.Cancel(ctx, search)
			change(func() { screen.Cancelled(search, err) })
		}()
	}
	go monitor.Watch(ctx, func(report top.Report, err error) { change(func() { screen.Show(report, err) }) })
	return a.stdout.Show(ctx, a.stdin, screen, changes)
}
