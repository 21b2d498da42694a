package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"esctl/internal/parallel"
	"esctl/internal/stored"

	"golang.org/x/sync/errgroup"

	"esctl/internal/cluster"
	"esctl/internal/engine"
)

// Options say what to read from a live cluster.
type Options struct {
	Target    string        // an index, alias, data stream, pattern or comma list; "" is the whole cluster
	All       bool          // hidden and system indices too
	Templates bool          // read the templates
	Activity  bool          // read what the cluster is doing: tasks, health, lifecycle errors and snapshots
	FieldUse  bool          // measure each field's disk use and its use by searches
	Sample    int           // documents to look at in each index
	Interval  time.Duration // read the counters twice, this far apart
}

// parts starts with the mappings, which take longest, and then what the cluster is doing.
func (o Options) parts(e engine.Engine) []stored.Part {
	parts := slices.Clone(stateParts)
	if o.Activity {
		parts = slices.Insert(parts, 1, activityParts(e)...)
	}
	if o.Templates {
		parts = append(parts, templateParts...)
	}
	aboutCluster := []stored.Part{stored.PartRunningSnapshots, stored.PartSnapshotPolicies, stored.PartHealthReport}
	return slices.DeleteFunc(parts, func(part stored.Part) bool { return o.Target != "" && slices.Contains(aboutCluster, part) })
}

// optionalParts come from plugins. A cluster without the plugin has nothing of the kind to check.
var optionalParts = []stored.Part{stored.PartLifecycle, stored.PartSnapshotPolicies}

// masterlessParts are those that the nodes give by themselves.
var masterlessParts = []stored.Part{stored.PartNodes, stored.PartNodeInfo, stored.PartTasks, stored.PartIndexStats, stored.PartHealthReport}

// parallelCalls bounds the load on a cluster that may be slow already.
const parallelCalls = 4

// Read captures a live cluster. It changes nothing. An API that refuses or times out leaves a gap.
// With no target, hidden indices are always read, as they count against the cluster's limits;
// Select leaves them out.
func Read(ctx context.Context, client *cluster.Client, options Options, now func() time.Time) (*Capture, error) {
	if options.Target == "_all" {
		options.Target = "*"
	}
	if target := options.Target; strings.HasPrefix(target, "_") || target != "" && strings.Trim(target, ", ./") == "" {
		return nil, fmt.Errorf("%q is not the name of an index, alias or data stream", target)
	}
	scope := cluster.Scope{Target: options.Target, Hidden: options.All || options.Target == ""}
	parts := options.parts(client.Info.Engine)
	c, scope, err := readPermitted(ctx, client, scope, parts, options.All, now)
	if err == nil && slices.ContainsFunc(c.Indices, func(index *Index) bool { return index.sizeIsStale(now()) }) {
		if err = parallel.Sleep(ctx, sizeCacheLife); err == nil {
			c, scope, err = readPermitted(ctx, client, cluster.Scope{Target: options.Target, Hidden: scope.Hidden}, parts, options.All, now)
		}
	}
	if err != nil {
		return nil, err
	}
	if options.Interval > 0 {
		if err := c.watch(ctx, client, scope, options, now); err != nil {
			return nil, err
		}
	}
	if options.Activity {
		if err := cmp.Or(c.watchMappings(ctx, client, scope, now), c.explain(ctx, client), c.readMigrations(ctx, client)); err != nil {
			return nil, err
		}
	}
	if err := c.search(ctx, client, options); err != nil {
		return nil, err
	}
	c.Now.dropValues()
	c.sort()
	return c, nil
}

// sizeCacheLife is how long a shard remembers its size.
const sizeCacheLife = 10 * time.Second

// sizeIsStale reports whether a new index has documents but no size, because that was read before it had any file.
func (i *Index) sizeIsStale(now time.Time) bool {
	return i.LuceneDocs > 0 && i.PrimaryBytes == 0 && now.Sub(i.Created()) < 6*sizeCacheLife
}

func readOnce(ctx context.Context, client *cluster.Client, scope cluster.Scope, parts []stored.Part, now func() time.Time) (*Capture, error) {
	started := now()
	s, err := readParts(ctx, client, scope, parts)
	if err != nil {
		return nil, err
	}
	s.Taken, s.Target, s.read = now().UTC().Truncate(time.Second), scope.Target, started
	return s.assemble()
}

func readParts(ctx context.Context, client *cluster.Client, scope cluster.Scope, parts []stored.Part) (*state, error) {
	s := &state{Capture: Capture{Cluster: client.Info}}
	refusals := make([]error, len(parts))
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(parallelCalls)
	// Each call to a master that is not there would wait half a minute for one.
	withMaster, loseMaster := context.WithCancelCause(ctx)
	defer loseMaster(nil)
	doing := activityParts(client.Info.Engine)
	for i, part := range parts {
		calls.Go(func() error {
			bounded := withMaster
			if slices.Contains(masterlessParts, part) {
				bounded = ctx
			}
			err := s.readPart(bounded, client, part, scope)
			if cluster.IsMasterless(err) {
				loseMaster(err)
			}
			if leavesGap(err) || slices.Contains(doing, part) && ctx.Err() == nil {
				refusals[i], err = err, nil
			}
			return err
		})
	}
	if err := calls.Wait(); err != nil {
		return nil, err
	}
	for i, err := range refusals {
		if slices.Contains(optionalParts, parts[i]) && cluster.IsUnknownAPI(err) {
			continue
		}
		if slices.Contains(doing, parts[i]) {
			s.Now.Parts = append(s.Now.Parts, parts[i])
		}
		if err != nil {
			s.Gaps = append(s.Gaps, Gap{Part: parts[i], Reason: gapReason(client, err)})
			s.Now.NoMaster = s.Now.NoMaster || cluster.IsMasterless(err)
		}
	}
	return s, nil
}

func (s *state) readPart(ctx context.Context, client *cluster.Client, part stored.Part, scope cluster.Scope) error {
	read := func(reply io.Reader) error {
		if err := s.reader(part)(reply); err != nil {
			return fmt.Errorf("cannot read the cluster's %s: %w", part, err)
		}
		return nil
	}
	if (part == stored.PartAliases || part == stored.PartDataStreams) && scope.Target != "" {
		// Only the whole list shows whether one of them reaches beyond the target.
		if err := client.ReadPart(ctx, part, cluster.Scope{Hidden: true}, read); !leavesGap(err) {
			return err
		}
	}
	err := client.ReadPart(ctx, part, scope, read)
	if part == stored.PartShards && scope.Target != "" && (scope.Hidden || refusedAsClosed(err)) {
		// For a target, this API refuses closed indices and cannot be asked for hidden ones.
		if client.ReadPart(ctx, part, cluster.Scope{}, read) == nil {
			s.everyShard, err = true, nil
		}
	}
	if (slices.Contains(templateParts, part) || part == stored.PartDataStreams) && cluster.IsNotFound(err) {
		return nil // how some versions say that there are none
	}
	return err
}

func refusedAsClosed(err error) bool {
	reply, ok := errors.AsType[*cluster.Error](err)
	return ok && reply.Type == "index_closed_exception"
}

// leavesGap reports whether the rest of the capture is still worth having after err.
func leavesGap(err error) bool {
	if reply, ok := errors.AsType[*cluster.Error](err); ok {
		return reply.Type != "index_not_found_exception"
	}
	return cluster.IsTimeout(err)
}

// gapReason leaves the cluster's address out, as captures and reports get shared.
func gapReason(client *cluster.Client, err error) string {
	return client.WithoutAddresses(err.Error())
}
