package top

import (
	"context"
	"errors"
	"fmt"
	"time"

	"esctl/internal/parallel"
	"esctl/internal/stored"

	"esctl/analyzers"
	"esctl/internal/activity"
	"esctl/internal/capture"
	"esctl/internal/cluster"
)

// ShortestInterval is well over the second for which nodes cache their statistics.
const ShortestInterval = 2 * time.Second

const (
	// samplesPerInterval is how often the running searches are listed between two readings.
	samplesPerInterval = 4
	shortestNodeWait   = 3 * time.Second
	longestPause       = time.Minute
)

// Options say how to watch and judge.
type Options struct {
	Interval time.Duration
	Preset   analyzers.Preset
	Filter   func([]analyzers.Finding) (kept []analyzers.Finding, ignored int)
}

// Monitor reads a cluster again and again. It never repeats a request, and has one reading in flight at a time.
type Monitor struct {
	client  *cluster.Client
	scope   cluster.Scope
	options Options
	tracker *tracker
	last    *capture.Capture
	took    time.Duration // by the last reading
}

// NewMonitor reads nothing yet.
func NewMonitor(client *cluster.Client, options Options) *Monitor {
	wait := max(options.Interval/2, shortestNodeWait)
	return &Monitor{
		client:  client.WithRetry(cluster.Retry{}).WithDefaultTimeout(2 * wait),
		scope:   cluster.Scope{Hidden: true, NodeWait: wait},
		options: options, tracker: newTracker(options),
	}
}

// Next watches the cluster for so long, and reports on that time. It may be called again after an error.
func (m *Monitor) Next(ctx context.Context, interval time.Duration) (_ Report, err error) {
	if m.last == nil {
		if m.last, err = m.read(ctx); err != nil {
			return Report{}, err
		}
	} else {
		// A cluster that is slow to answer is left alone for most of the time.
		interval = max(interval-m.took, min(3*m.took, longestPause))
	}
	failures, err := m.sampleFor(ctx, interval)
	if err != nil {
		return Report{}, err
	}
	state, err := m.read(ctx)
	if err != nil {
		return Report{}, err
	}
	state.Since(m.last)
	m.last = state
	state.Now.NoteSilent(failures)
	for _, id := range state.Now.SilentNodes {
		if m.tracker.nodes[id] == nil {
			m.tracker.nodes[id] = &knownNode{name: m.client.NameSilentNode(ctx, id)}
		}
	}
	return m.tracker.report(state), nil
}

// Watch hands show each report, or the reason why there is none, until ctx ends. The first comes quickly.
func (m *Monitor) Watch(ctx context.Context, show func(Report, error)) {
	for interval := ShortestInterval; ; interval = m.options.Interval {
		report, err := m.Next(ctx, interval)
		if ctx.Err() != nil {
			return
		}
		if show(report, err); m.last == nil && parallel.Sleep(ctx, m.options.Interval) != nil {
			return
		}
	}
}

func (m *Monitor) read(ctx context.Context) (*capture.Capture, error) {
	started := time.Now()
	state, err := capture.Glance(ctx, m.client, m.scope, time.Now)
	m.took = time.Since(started)
	if err == nil && m.last == nil && m.scope.Target == "" && state.Forbids(stored.PartIndexStats) {
		if permitted, err := m.client.Permitted(ctx, m.scope, cluster.ReadStats); err == nil && permitted.Scope != m.scope {
			m.scope = permitted.Scope
			return m.read(ctx)
		}
	}
	if err == nil && m.scope.Target != "" { // the nodes and searches are still the whole cluster's
		state.Target = ""
		state.Gaps = append(state.Gaps, capture.Gap{Part: stored.PartIndexStats, Reason: "this user may read only " + m.scope.Target, Partial: true})
	}
	if err == nil && state.Missing(stored.PartNodes) != "" && state.Missing(stored.PartTasks) != "" {
		return nil, fmt.Errorf("cannot read the nodes' statistics or the running tasks: %s", state.Missing(stored.PartNodes))
	}
	return state, err
}

// sampleFor lists the running searches a few times, and returns the nodes that were missing from any list.
// It gives up at the first error, which the next reading reports.
func (m *Monitor) sampleFor(ctx context.Context, d time.Duration) (failures []activity.Failure, _ error) {
	end, took := time.Now().Add(d), time.Duration(0)
	for m.last.Missing(stored.PartTasks) == "" {
		pause := activity.Pause(d/samplesPerInterval, took)
		if time.Until(end) < pause+d/(2*samplesPerInterval) {
			break
		}
		if err := parallel.Sleep(ctx, pause); err != nil {
			return nil, err
		}
		started := time.Now()
		tasks, err := m.client.RunningSearches(ctx, m.scope.NodeWait)
		if took = time.Since(started); err != nil {
			break
		}
		m.tracker.shapes.add(tasks.Searches)
		failures = append(failures, tasks.Failures...)
	}
	return failures, parallel.Sleep(ctx, time.Until(end))
}

// Cancel asks a search to stop.
func (m *Monitor) Cancel(ctx context.Context, search activity.Search) error {
	if !search.Cancellable {
		return errors.New("the cluster says that this task cannot be cancelled")
	}
	return m.client.CancelSearch(ctx, search.ID)
}
