package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"esctl/analyzers"
	"esctl/internal/capture"
	"esctl/internal/config"
	"esctl/internal/engine"
	"esctl/internal/input"
	"esctl/internal/lint"
	"esctl/internal/render"
	"esctl/internal/view"
	"esctl/internal/words"
)

type lintOptions struct {
	paths                   []string
	engine, from            string
	vars                    []string
	explain, against        string
	baseline, writeBaseline string
	tuning                  tuning
	all, searches           bool
	failOn                  failOn
	format                  render.Format
}

func newLint(a *app) *cobra.Command {
	var o lintOptions
	cmd := &cobra.Command{
		Use:   "lint [PATH...]",
		Short: "Check index templates and searches, with no cluster",
		Long: `Check index templates, mappings and search bodies, with no cluster.

An error is something that the server would refuse, at once or when the first document arrives.
A warning is something that it accepts, but that causes trouble later.

PATH is a file, a folder or - for standard input. It may hold JSON, YAML, Kibana console snippets,
Terraform or Kubernetes resources. With no PATH, the cluster's own templates are checked.`,
		Example: `  esctl lint templates/ --engine opensearch:2.19
  esctl lint templates/ --explain products
  esctl lint templates/ --against ../main/templates/
  esctl lint index.json.j2 --var shards=3
  esctl lint templates/ -o sarif > esctl.sarif
  esctl lint --engine elasticsearch:9.1     # is the cluster ready for an upgrade?`,
		RunE: func(cmd *cobra.Command, args []string) error {
			o.paths = args
			return runLint(cmd.Context(), a, o)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.engine, "engine", "", "check for this `engine`, such as opensearch:2.19 or elasticsearch:8 (default any)")
	flags.StringArrayVar(&o.vars, "var", nil, "fill a placeholder, or set a Terraform variable: `name=value`")
	flags.StringVar(&o.explain, "explain", "", "print the composed template of this `name`, and where each part came from")
	flags.StringVar(&o.against, "against", "", "report the changes since the templates at this `path` that need a reindex")
	flags.StringVar(&o.baseline, "baseline", "", "leave out the findings in this `file`")
	flags.StringVar(&o.writeBaseline, "write-baseline", "", "accept today's findings, and save them in this `file`")
	flags.BoolVar(&o.searches, "searches", false, "check search bodies even in a folder of templates")
	flags.BoolVar(&o.all, "all", false, "warn about a cluster's built-in and managed templates too")
	addFromFlag(cmd, &o.from)
	o.tuning.addFlags(cmd)
	addFailOnFlag(cmd, &o.failOn)
	addOutputFlag(cmd, &o.format, view.SARIF, view.GitHub, view.JUnit)
	return cmd
}

func (o lintOptions) forCI() bool {
	return o.format == view.SARIF || o.format == view.GitHub || o.format == view.JUnit
}

func (o lintOptions) check() error {
	switch {
	case o.from != "" && len(o.paths) > 0:
		return errors.New("give either paths or --from, not both")
	case o.explain != "" && (o.forCI() || o.against != "" || o.writeBaseline != ""):
		return errors.New("--explain prints a template, not findings; use it without --against, --write-baseline and CI formats")
	case o.baseline != "" && o.writeBaseline != "":
		return errors.New("give either --baseline or --write-baseline, not both")
	case o.baseline == input.Stdin || o.writeBaseline == input.Stdin:
		return errors.New("a baseline must be a file")
	}
	return nil
}

func runLint(ctx context.Context, a *app, o lintOptions) error {
	if err := o.check(); err != nil {
		return err
	}
	settings, preset, err := o.tuning.load()
	if err != nil {
		return err
	}
	options := lint.Options{All: o.all, Preset: preset}
	if o.engine != "" {
		if options.Target, err = engine.ParseTarget(o.engine); err != nil {
			return fmt.Errorf("--engine: %w", err)
		}
	}
	reading, err := a.templateReading(settings, o.vars)
	if err != nil {
		return err
	}
	reading.Searches = o.searches

	in, running, err := a.readTemplates(ctx, o, reading)
	if err != nil && (in == nil || o.format == render.Table) { // a program still wants its report
		return err
	}
	options.Target = cmp.Or(options.Target, running, settings.Engine, engine.Supported())
	if o.explain != "" {
		explanation, err := lint.Explain(in, o.explain, options.Target)
		if err != nil {
			return err
		}
		return render.Print(a.stdout, o.format, explanation, view.LintExplanation)
	}
	if o.against != "" {
		if options.Against, err = lint.Read(ctx, []string{o.against}, reading); err != nil {
			return fmt.Errorf("--against: %w", err)
		}
	}
	report, err := lint.Run(ctx, in, options)
	if err != nil {
		return err
	}
	report.Findings, report.Ignored = settings.Filter(report.Findings)
	return a.finishLint(report, o)
}

// templateReading says how template files are read, given the values of --var.
func (a *app) templateReading(settings config.Config, vars []string) (lint.ReadOptions, error) {
	reading := lint.ReadOptions{Stdin: a.stdin, Vars: map[string]string{}, Exclude: settings.Excludes, Component: settings.Component}
	for _, pair := range vars {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return reading, fmt.Errorf("--var %s has no value; write it as name=value", pair)
		}
		reading.Vars[strings.TrimPrefix(name, ".")] = value
	}
	return reading, nil
}

// readTemplates reads the paths, the capture or the cluster. For the last two it says which engine that is.
func (a *app) readTemplates(ctx context.Context, o lintOptions, reading lint.ReadOptions) (in *lint.Input, running engine.Set, err error) {
	var state *capture.Capture
	var pipelines []string
	switch {
	case len(o.paths) > 0:
		in, err = lint.Read(ctx, o.paths, reading)
		return in, running, err
	case o.from != "":
		state, err = capture.Load(o.from, a.stdin)
	case !a.namesCluster():
		err = errors.New("nothing to lint; give a file or folder, --from a capture, or --url")
	default:
		state, pipelines, err = a.readLiveTemplates(ctx)
	}
	if err != nil {
		return nil, running, err
	}
	in, err = lint.FromCapture(state, pipelines)
	return in, engine.Only(state.Cluster.Engine), err
}

func (a *app) readLiveTemplates(ctx context.Context) (*capture.Capture, []string, error) {
	client, err := a.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	state, err := capture.ReadTemplates(ctx, client)
	if err != nil {
		return nil, nil, err
	}
	pipelines, err := client.PipelineNames(ctx)
	if err != nil {
		a.stderr.Line("Ingest pipelines are not checked: %v", err)
	}
	return state, pipelines, nil
}

// finishLint applies the baseline, prints the report and decides the exit code.
func (a *app) finishLint(report lint.Report, o lintOptions) (err error) {
	if o.baseline != "" || o.writeBaseline != "" {
		var baseline lint.Baseline
		if o.baseline != "" {
			baseline, err = lint.LoadBaseline(o.baseline)
		} else if baseline, err = lint.SaveBaseline(o.writeBaseline, report.Findings); err == nil {
			a.stderr.Line("Saved %s. From now on, pass %s.", words.Count(len(report.Findings), "finding"), words.Command("--baseline", o.writeBaseline))
		}
		if err != nil {
			return err
		}
		report.Findings, report.Baselined = baseline.Filter(report.Findings)
	}
	report.Findings = lint.Fold(report.Findings)
	switch o.format {
	case view.SARIF:
		err = a.stdout.JSON(view.NewSARIF(report, analyzers.AllDocs(), buildVersion()))
	case view.GitHub:
		err = view.WriteGitHub(a.stdout.Out, report)
	case view.JUnit:
		err = view.WriteJUnit(a.stdout.Out, report, func(f analyzers.Finding) bool { return o.failOn.check([]analyzers.Finding{f}) != nil })
	default:
		err = render.Print(a.stdout, o.format, report, view.Lint)
	}
	if err != nil {
		return err
	}
	for _, f := range report.Findings {
		if f.Rule == analyzers.UnreadableTemplate && f.Severity == analyzers.Error {
			return fmt.Errorf("%s:%d:%d: %s", f.File, f.Line, f.Column, f.Message)
		}
	}
	return o.failOn.check(report.Findings)
}
