package commands

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"esctl/internal/capture"
)

// addFromFlag adds --from, for a command that can work on saved state.
func addFromFlag(cmd *cobra.Command, from *string) {
	cmd.Flags().StringVar(from, "from", "", "read a capture or diagnostics bundle at this `path`, not a cluster")
}

func addAllFlag(cmd *cobra.Command, all *bool) {
	cmd.Flags().BoolVar(all, "all", false, "include hidden and system indices")
}

func addIntervalFlag(cmd *cobra.Command, interval *time.Duration) {
	addParsedFlag(cmd, interval, "interval", "measure current rates over this `time`, such as 10s", durationUpTo(longestWait))
}

// readState returns the state of options.Target, from the capture or bundle at from, or else from the live cluster.
func (a *app) readState(ctx context.Context, from string, options capture.Options) (state *capture.Capture, err error) {
	switch {
	case from == "":
		state, err = a.readLive(ctx, options)
	case options.Sample > 0 || options.Interval > 0 || options.FieldUse:
		err = errors.New("--sample, --interval and --fields need a live cluster; pass them to esctl capture instead")
	default:
		state, err = capture.Load(from, a.stdin)
	}
	if err != nil {
		return nil, err
	}
	return state.Select(options.Target, options.All)
}

func (a *app) readLive(ctx context.Context, options capture.Options) (*capture.Capture, error) {
	client, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	if options.Interval > 0 {
		a.stderr.Line("Watching the cluster for %s.", options.Interval)
	}
	return capture.Read(ctx, client, options, a.now)
}
