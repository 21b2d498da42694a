package cache

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/words"
	"esctl/internal/workload"
)

// filterUses is how often Lucene must see a filter before it caches any kind.
const filterUses = 5

// WarmOptions say what to warm, and how fast.
type WarmOptions struct {
	Top  int
	Rate float64 // requests a second; they go one at a time
	// Deep also runs every search past the request cache, whether that can keep it or not, often
	// enough to fill the query cache. The page cache fills as they read.
	Deep     bool
	Progress func(done, total int64)
}

// Warmed is the result of warming.
type Warmed struct {
	Searches    int     `json:"searches"`
	Share       float64 `json:"share"` // of the logged searches that those stand for
	Copies      int     `json:"copies"`
	Standby     int     `json:"standby_copies"` // left cold, since weighted routing sends them no search
	Requests    int64   `json:"requests"`
	Uncacheable int     `json:"uncacheable"` // popular searches that the request cache would not keep
	// Before is the request cache's hit rate as the searches were first sent, and After as they were sent again.
	Before   HitRate        `json:"before"`
	After    HitRate        `json:"after"`
	Failures []string       `json:"failures"`
	Log      workload.Tally `json:"log"`
}

// HitRate is measured by the indices' counters.
type HitRate struct {
	ShardSearches int64   `json:"shard_searches"`
	Hits          int64   `json:"hits"`
	Ratio         float64 `json:"hit_ratio"`
	Shared        bool    `json:"includes_other_traffic"`
}

// job is one search and the requests that take it to every copy.
type job struct {
	search    *workload.Counted
	routes    []route
	cacheable bool
	failed    bool
}

type warmer struct {
	WarmOptions
	Warmed
	client  *cluster.Client
	pace    *time.Ticker
	jobs    []*job
	indices map[string]bool
	planned int64
}

// Warm sends the first searches of ranked that are worth it to every copy of their shards. Each must name its target.
func Warm(ctx context.Context, client *cluster.Client, ranked []*workload.Counted, log workload.Tally, options WarmOptions) (Warmed, error) {
	w := warmer{WarmOptions: options, client: client, indices: map[string]bool{}, pace: time.NewTicker(time.Duration(float64(time.Second) / options.Rate))}
	defer w.pace.Stop()
	w.Log = log
	if err := w.choose(ctx, ranked); err != nil {
		return w.Warmed, err
	}
	if options.Deep {
		for range filterUses {
			if _, err := w.pass(ctx, true); err != nil {
				return w.Warmed, err
			}
		}
	}
	for _, rate := range []*HitRate{&w.Before, &w.After} {
		if err := w.measuredPass(ctx, rate); err != nil {
			return w.Warmed, err
		}
	}
	var warmed int64
	for _, job := range w.jobs {
		if !job.failed {
			w.Searches, warmed = w.Searches+1, warmed+job.search.Count
		}
	}
	switch {
	case w.Searches > 0:
		w.Share = float64(warmed) / float64(log.Searches)
		return w.Warmed, nil
	case len(w.Failures) > 0:
		return w.Warmed, errors.New("nothing was warmed: " + w.Failures[0])
	case w.Uncacheable > 0:
		return w.Warmed, fmt.Errorf("the request cache would keep none of the log's %s; --deep warms the query and page caches with them",
			words.Count(w.Uncacheable, "distinct search"))
	}
	return w.Warmed, workload.ErrNothingToSend
}

func (w *warmer) choose(ctx context.Context, ranked []*workload.Counted) error {
	coverages := map[[2]string]coverage{}
	active, reached := map[string]bool{}, map[string]bool{}
	for _, search := range ranked {
		if len(w.jobs)+len(w.Failures) == w.Top {
			break
		}
		if search.Unsendable() != "" || search.Rewritten {
			continue
		}
		cacheable := judgeRequest(search.Tree(), Facts{RequestCache: search.RequestCache}).Predicted != No
		if !cacheable {
			if w.Uncacheable++; !w.Deep {
				continue
			}
		}
		key := [2]string{search.Target, search.Routing}
		covered, known := coverages[key]
		if !known {
			var err error
			if covered, err = cover(ctx, w.client, search.Target, search.Routing); err != nil {
				if err := w.fail(ctx, search, err); err != nil {
					return err
				}
				continue
			}
			coverages[key] = covered
		}
		if len(covered.routes) == 0 {
			w.Failures = append(w.Failures, fmt.Sprintf("%s: no active shard belongs to %q", search.Place, search.Target))
			continue
		}
		include(active, covered.active)
		include(reached, covered.reached)
		include(w.indices, covered.indices)
		w.add(&job{search: search, routes: covered.routes, cacheable: cacheable})
	}
	w.Copies, w.Standby = len(reached), max(len(active)-len(reached), 0)
	return nil
}

func include(set map[string]bool, names []string) {
	for _, name := range names {
		set[name] = true
	}
}

func (w *warmer) add(j *job) {
	w.jobs = append(w.jobs, j)
	if j.cacheable {
		w.planned += 2 * int64(len(j.routes))
	}
	if w.Deep {
		w.planned += filterUses * int64(len(j.routes))
	}
}

// fail notes a search that the cluster refuses. Any sign of overload ends the warming instead.
func (w *warmer) fail(ctx context.Context, search *workload.Counted, err error) error {
	if _, refused := errors.AsType[*cluster.Error](err); ctx.Err() != nil || cluster.IsOverloaded(err) || cluster.IsTimeout(err) || !refused && !errors.Is(err, errPartial) {
		return fmt.Errorf("stopped warming after %s: %w", words.Count(w.Requests, "request"), err)
	}
	w.Failures = append(w.Failures, fmt.Sprintf("%s: %v", search.Place, err))
	return nil
}

var errPartial = errors.New("partial results")

func (w *warmer) measuredPass(ctx context.Context, rate *HitRate) error {
	if !slices.ContainsFunc(w.jobs, func(j *job) bool { return j.cacheable && !j.failed }) {
		return nil
	}
	indices := commaLists(slices.Collect(maps.Keys(w.indices)))
	if len(indices) > 1 {
		indices = []string{"_all"}
	}
	var ours int64
	gained, err := measure(ctx, w.client, indices, func() (err error) {
		ours, err = w.pass(ctx, false)
		return err
	})
	*rate = HitRate{gained.Queries, gained.RequestHits, float64(gained.RequestHits) / float64(max(gained.Queries, 1)), gained.Queries > ours}
	return err
}

// pass sends each search once to each copy, and counts the shards that ran it.
func (w *warmer) pass(ctx context.Context, pastRequestCache bool) (shards int64, err error) {
	for _, job := range w.jobs {
		for _, route := range job.routes {
			if job.failed || !job.cacheable && !pastRequestCache {
				break
			}
			// request_cache is part of the cache's key, so it stays as the client sends it.
			probe := job.search.Probe()
			if probe.Target, probe.Preference = route.target, route.preference; pastRequestCache {
				probe.RequestCache = new(false)
			}
			ran, err := w.send(ctx, probe)
			shards += ran
			if err != nil {
				job.failed = true
				if err := w.fail(ctx, job.search, err); err != nil {
					return shards, err
				}
			}
		}
	}
	return shards, nil
}

func (w *warmer) send(ctx context.Context, probe cluster.Probe) (shards int64, err error) {
	select {
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	case <-w.pace.C:
	}
	w.Requests++
	w.Progress(w.Requests, w.planned)
	answer, err := w.client.WithRetry(cluster.Retry{}).Probe(ctx, probe)
	if err == nil {
		if err = answer.Incomplete(); err != nil && !answer.Rejected() {
			err = fmt.Errorf("%w: %w", errPartial, err)
		}
	}
	return max(int64(answer.Shards.Successful-answer.Shards.Skipped), 1), err
}
