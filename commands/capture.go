package commands

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"esctl/internal/capture"
	"esctl/internal/input"
	"esctl/internal/render"
	"esctl/internal/view"
)

// The number of documents that --sample reads from each index.
const (
	defaultSample = "100"
	maxSample     = 10_000 // the engines' default index.max_result_window
)

type captureOptions struct {
	capture.Options
	out    string
	format render.Format
}

func newCapture(a *app) *cobra.Command {
	options := captureOptions{Options: capture.Options{Templates: true, Activity: true}}
	cmd := &cobra.Command{
		Use:   "capture [TARGET] --out FILE",
		Short: "Save a cluster's state, to inspect it later or elsewhere",
		Long: `Save a cluster's state, to inspect it later or elsewhere.

A capture holds names, settings, field types, templates, statistics and the shapes of
running searches. It holds no documents and no credentials.
A name that ends in .gz is compressed.`,
		Example: `  esctl capture --out cluster.json.gz
  esctl capture products --sample --interval 10s --out products.json
  esctl inspect --from cluster.json.gz`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return runCapture(cmd.Context(), a, options)
		},
	}
	cmd.Flags().StringVar(&options.out, "out", "", "the `file` to write, or - for standard output")
	addReadFlags(cmd, &options.Options)
	addOutputFlag(cmd, &options.format)
	return cmd
}

// addReadFlags adds the argument and the flags that say what to read of a live cluster.
func addReadFlags(cmd *cobra.Command, options *capture.Options) {
	addAllFlag(cmd, &options.All)
	addIntervalFlag(cmd, &options.Interval)
	cmd.Flags().BoolVar(&options.FieldUse, "fields", false, "rank the fields of TARGET by size and use; the server reads all its files (Elasticsearch 7.15+)")

	// pflag leaves the number in "--sample 50" among the arguments, as the flag's value is optional.
	afterSample, parseSample := -1, between(0, maxSample)
	addParsedFlag(cmd, &options.Sample, "sample", "read the first `N` documents of each index, to find arrays of objects", func(text string) (int, error) {
		if text == defaultSample {
			afterSample = cmd.Flags().NArg()
		}
		return parseSample(text)
	})
	cmd.Flags().Lookup("sample").NoOptDefVal = defaultSample
	cmd.Args = func(cmd *cobra.Command, args []string) (err error) {
		if afterSample >= 0 && afterSample < len(args) && strings.Trim(args[afterSample], "0123456789") == "" {
			if options.Sample, err = parseSample(args[afterSample]); err != nil {
				return fmt.Errorf("--sample cannot be %q: %w", args[afterSample], err)
			}
			args = slices.Concat(args[:afterSample], args[afterSample+1:])
		}
		if options.Target = optional(args); options.FieldUse && options.Target == "" {
			return errors.New("--fields has the server read every file of each index, so name a TARGET")
		}
		return arguments(0, 1)(cmd, args)
	}
}

func runCapture(ctx context.Context, a *app, options captureOptions) error {
	if options.out == "" {
		return errors.New("name the file to write with --out")
	}
	a.boundHeap()
	state, err := a.readLive(ctx, options.Options)
	if err != nil {
		return err
	}
	if _, err := state.Select("", options.All); err != nil {
		return err
	}
	if options.out == input.Stdin {
		return state.Write(a.stdout.Out)
	}
	if err := state.Save(options.out); err != nil {
		return err
	}
	saved := view.SavedCapture{File: options.out, Cluster: state.Cluster, Indices: len(state.Indices), Nodes: len(state.Nodes), Gaps: state.Gaps}
	return render.Print(a.stdout, options.format, saved, view.Capture)
}
