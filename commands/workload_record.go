package commands

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"esctl/internal/input"
	"esctl/internal/render"
	"esctl/internal/words"
	"esctl/internal/workload/record"
)

type workloadRecordOptions struct {
	record.Options
	out string
}

func newWorkloadRecord(a *app) *cobra.Command {
	o := workloadRecordOptions{Options: record.Options{For: time.Minute, Interval: 250 * time.Millisecond}}
	cmd := &cobra.Command{
		Use:   "record [TARGET]",
		Short: "Sample the running searches into a query log",
		Long: `Sample the running searches into a query log, for clusters whose slow logs are off or out of
reach. It only reads. On OpenSearch it adds the slowest searches from Query Insights.

Slow searches are sampled more often than fast ones, so the log shows where the time goes, not how many
searches there are. It holds the values that users searched for. Ctrl-C stops early, and keeps the log.`,
		Example: `  esctl workload record --for 1m --out searches.ndjson
  esctl workload record products --for 30s | esctl workload summary -`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Target = optional(args)
			return o.run(cmd.Context(), a)
		},
	}
	addParsedFlag(cmd, &o.For, "for", "record for this `time`", durationUpTo(longestWait))
	addParsedFlag(cmd, &o.Interval, "interval", "the mean `time` between samples", durationUpTo(time.Hour))
	cmd.Flags().StringVar(&o.out, "out", "", "the `file` to write (default standard output)")
	return cmd
}

func (o workloadRecordOptions) run(ctx context.Context, a *app) error {
	client, err := a.connect(ctx)
	if err != nil {
		return err
	}
	progress := render.NewProgress(a.stderr, a.now)
	o.Progress = func(elapsed time.Duration) {
		progress.Advance("recording", int64(elapsed.Seconds()), int64(o.For.Seconds()))
	}
	var recording *record.Recording
	recordTo := func(w io.Writer) (err error) {
		recording, err = record.Run(ctx, client, o.Options)
		progress.Clear()
		if err != nil {
			return err
		}
		noteRecording(a.stderr, recording, func(id string) string { return client.NameSilentNode(ctx, id) })
		if recording.Searches() == 0 {
			return fmt.Errorf("no search with a text was running in any of %s; record for longer, or when the cluster is busy", words.Count(recording.Samples, "sample"))
		}
		return recording.Write(w)
	}
	if o.out == "" || o.out == input.Stdin {
		out := bufio.NewWriter(a.stdout.Data())
		err = errors.Join(recordTo(out), out.Flush())
	} else {
		err = input.Save(o.out, recordTo) // which finds a wrong path before the wait
	}
	if err == nil {
		a.stderr.Line("Recorded %s from %s in %s. They show where the time goes, not how many searches there are.",
			words.Count(recording.Searches(), "search"), words.Count(recording.Samples, "sample"), words.Duration(recording.Elapsed))
	}
	return err
}

// noteRecording says what the recording lacks, and what it has beyond samples.
func noteRecording(notes render.Printer, r *record.Recording, nodeName func(id string) string) {
	if r.Failed > 0 {
		notes.Line("%s failed, the last with: %v", words.Count(r.Failed, "sample"), r.SampleError)
	}
	for _, node := range slices.Sorted(maps.Keys(r.Silent)) {
		notes.Line("Node %s did not answer in %s. Those lack the searches that it coordinated.", nodeName(node), words.Count(r.Silent[node], "sample"))
	}
	if r.Textless > 0 {
		notes.Line("Left out: %.0f%% of the sampled time, in searches whose text the cluster does not list, such as the later pages of a scroll.",
			100*r.Textless.Seconds()/(r.Textless+r.Weight()).Seconds())
	}
	switch {
	case r.Samples == 0:
		notes.Line("Without samples, the log holds only the slowest searches, from Query Insights. Its shares are not those of the traffic.")
	case r.Timed > 0:
		notes.Line("Query Insights gave the exact time of %s.", words.Count(r.Timed, "search"))
	}
	if r.InsightsError != nil {
		notes.Line("Query Insights could not be read: %v", r.InsightsError)
	}
	if r.Full {
		notes.Line("The recording ended early, as no more searches fit in memory.")
	}
}
