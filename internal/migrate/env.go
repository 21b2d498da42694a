package migrate

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/access"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/bring"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/pace"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/probe"
	"esctl/internal/migrate/resize"
	"esctl/internal/migrate/swap"
	"esctl/internal/migrate/verify"
	"esctl/internal/stored"
)

// Defaults for Options.
const (
	DefaultWorkers  = 4
	DefaultPatience = 2 * time.Minute // enough for a node to restart
	DefaultMaxBlock = 10 * time.Second
	DefaultLease    = 15 * time.Second
)

// Options say how hard to work.
type Options struct {
	Workers  int
	MaxRate  int           // documents a second; 0 for no limit
	Patience time.Duration // how long to wait out a cluster that fails
	Lease    time.Duration // how long this process may be silent before another takes over
	MaxBlock time.Duration // how long a run may block writes to clone the source
	// FullSpeed keeps the copy and the verification from slowing down for the cluster's searches.
	FullSpeed bool
	Report    pace.Reporter
	Guard     swap.Guard // optional
	// Reach, if set, connects to the cluster of a migration's target once that is needed.
	Reach func(context.Context) (*cluster.Client, error)
}

// Cluster is all that a migration asks of one. The parts say what they rely on.
type Cluster interface {
	verify.Cluster
	swap.Cluster
	plan.Catalog
	resize.Cluster
	LookUp(ctx context.Context, name string) (*stored.Index, error)
	StateID(ctx context.Context) (string, error)
	Tombstones(ctx context.Context, index string, deleted []stored.Doc) (map[string]int64, error)
	AwaitWrites(ctx context.Context) error
	Flush(ctx context.Context, indices ...string) error
}

// End is the cluster of the source, or of the target.
type End struct {
	Cluster Cluster
	Info    stored.Info
	// Permit refuses if the user does not meet the needs.
	Permit func(context.Context, []access.Need) error
	// Where reads only the documents that match a filter.
	Where func(*jsontree.Node) Cluster
	// Meter, unless nil, shows how the cluster's searches fare.
	Meter        pace.Meter
	SearchCounts func(ctx context.Context, indices ...string) (stored.SearchCounts, error)
	FirstMatch   func(ctx context.Context, index string, query *jsontree.Node) (stored.Hits, error)
}

// Env is what a migration works with.
type Env struct {
	// From has the source and the journal, and To the target. They are the same unless that is on another cluster.
	From, To End
	// Reach, if set, stands in for To. It is for commands without a plan, which must work while that cluster is away.
	Reach func(context.Context) (End, error)

	Pace  *pace.Pace
	Lease time.Duration
	Guard swap.Guard
	// MaxBlock, unless 0, is how long a run may block writes to clone the source.
	MaxBlock time.Duration
	// AliasBatch, unless 0, is how many tenants' aliases one request takes.
	AliasBatch int
	// Surroundings reads the templates, pipelines and policies that bear on a scene.
	Surroundings func(context.Context, plan.Scene, *behaviour.Intent) (behaviour.Surroundings, error)
	// Luggage surveys the pipelines and scripts that must go along to another cluster.
	Luggage func(context.Context, plan.Scene) (*bring.Luggage, error)
	// Finders know of differences in behaviour that the indices' definitions do not show.
	Finders []plan.Finder
	// Probe, if set, searches the target for the documents that it holds before the copy.
	Probe plan.Finder
}

// On is the environment of real clusters.
func On(ends cluster.Ends, options Options) Env {
	p := pace.New(cmp.Or(options.Workers, DefaultWorkers), options.MaxRate, options.Report)
	retry := cluster.Retry{Patience: cmp.Or(options.Patience, DefaultPatience), Notify: p.NoteFailure}
	ends.From, ends.To = ends.From.WithRetry(retry), ends.To.WithRetry(retry)
	env := Env{
		From: options.end(ends.From), To: options.end(ends.To), Pace: p, Lease: cmp.Or(options.Lease, DefaultLease), Guard: options.Guard,
		MaxBlock: options.MaxBlock, Finders: Finders(ends), Probe: probe.Finder(ends),
		Luggage: func(ctx context.Context, scene plan.Scene) (*bring.Luggage, error) { return scene.Luggage(ctx, ends) },
		Surroundings: func(ctx context.Context, scene plan.Scene, intent *behaviour.Intent) (behaviour.Surroundings, error) {
			return plan.ReadSurroundings(ctx, ends, scene, intent)
		},
	}
	if options.Reach != nil {
		env.Reach = func(ctx context.Context) (End, error) {
			client, err := options.Reach(ctx)
			if err != nil {
				return End{}, err
			}
			return options.end(client.WithRetry(retry)), nil
		}
	}
	return env
}

func (o Options) end(client *cluster.Client) End {
	end := End{
		Cluster: client, Info: client.Info, SearchCounts: client.SearchCounts, FirstMatch: client.FirstMatch,
		Where:  func(filter *jsontree.Node) Cluster { return client.Where(filter) },
		Permit: func(ctx context.Context, needs []access.Need) error { return access.Check(ctx, client, needs) },
	}
	if !o.FullSpeed {
		end.Meter = client.SearchLoad
	}
	return end
}

func (e Env) newLease(command string) journal.Lease {
	return journal.Lease{Command: command, Process: processName(), Seconds: e.Lease.Seconds()}
}

func processName() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("process %d on %s", os.Getpid(), host)
}
