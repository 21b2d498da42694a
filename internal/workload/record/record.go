// Package record samples a cluster's running searches into a query log.
package record

import (
	"context"
	"errors"
	"fmt"
	"time"

	"esctl/internal/activity"
	"esctl/internal/cluster"
	"esctl/internal/engine"
	"esctl/internal/parallel"
)

const (
	// nodeWait is how long a sample waits for each node.
	nodeWait = 2 * time.Second
	// insightsInterval is under the shortest window of Query Insights, which is a minute.
	insightsInterval = 30 * time.Second
)

// Options say what to record.
type Options struct {
	Target   string // "" is every index
	For      time.Duration
	Interval time.Duration // between samples, on average
	Progress func(elapsed time.Duration)
}

// Run samples until the time is up or ctx ends. A cluster that fails some samples still gives a
// recording, which says so.
func Run(ctx context.Context, client *cluster.Client, options Options) (*Recording, error) {
	concerns, err := newFilter(ctx, client, options.Target)
	if err != nil {
		return nil, err
	}
	r := recorder{
		Recording: newRecording(concerns), client: client.WithRetry(cluster.Retry{}).WithDefaultTimeout(5 * nodeWait),
		hasTasks: true, hasInsights: client.Info.Engine.Name == engine.OpenSearch,
	}
	r.readInsights(ctx, r.ignore)
	started := time.Now()
	sampled, asked := started.Add(-options.Interval), started
	for {
		now := time.Now()
		r.sample(ctx, now.Sub(sampled))
		if sampled = now; now.Sub(asked) > insightsInterval {
			r.readInsights(ctx, r.addFinished)
			asked = now
		}
		if !r.hasTasks && !r.hasInsights {
			return nil, fmt.Errorf("cannot list the running searches, which takes the right cluster:monitor/tasks/lists: %w", r.SampleError)
		}
		r.Elapsed = time.Since(started)
		options.Progress(r.Elapsed)
		left := options.For - r.Elapsed
		if left <= 0 || r.Full || parallel.Sleep(ctx, min(activity.Pause(options.Interval, time.Since(now)), left)) != nil {
			break
		}
	}
	r.readInsights(context.WithoutCancel(ctx), r.addFinished)
	if r.Samples == 0 && len(r.searches) == 0 {
		return nil, errors.Join(errors.New("the cluster gave no sample"), r.SampleError)
	}
	return r.Recording, nil
}

type recorder struct {
	*Recording
	client                *cluster.Client
	hasTasks, hasInsights bool
}

// sample takes one that stands for the time since the last.
func (r *recorder) sample(ctx context.Context, weight time.Duration) {
	if !r.hasTasks {
		return
	}
	tasks, err := r.client.RunningSearches(ctx, nodeWait)
	switch {
	case err == nil:
		r.addSample(tasks, weight)
	case ctx.Err() == nil:
		r.Failed, r.SampleError = r.Failed+1, err
		r.hasTasks = r.Samples > 0 || cluster.IsTransient(err)
	}
}

func (r *recorder) readInsights(ctx context.Context, take func(activity.Finished)) {
	if !r.hasInsights {
		return
	}
	finished, err := r.client.TopQueries(ctx)
	if r.hasInsights = err == nil; !r.hasInsights && !cluster.HasStatus(err, 400, 404, 405) && ctx.Err() == nil { // those mean no plugin
		r.InsightsError = err
	}
	for _, search := range finished {
		take(search)
	}
}
