package sizing

import (
	"fmt"
	"math"

	"esctl/internal/words"
)

// Route is how an index gets to another number of primaries.
type Route string

// The routes, cheapest first.
const (
	Nothing Route = "nothing"
	Shrink  Route = "shrink"
	Split   Route = "split"
	Migrate Route = "migrate"
	// Recreate is a new index that the user fills, where the old one can be neither resized nor copied.
	Recreate Route = "recreate"
)

// Existing is the shape of an index that is already there.
type Existing struct {
	Primaries int
	// RoutingShards is index.number_of_routing_shards; 0 stands for the default.
	RoutingShards int
	// PartitionSize is index.routing_partition_size, which the primaries must outnumber.
	PartitionSize int
	// TooLargeToGather is set if no node has room for, or may hold, a copy of every shard, as a shrink requires.
	TooLargeToGather bool
	// Unsplittable is set if documents are routed by their fields, as in a time series.
	Unsplittable bool
}

// RoutedByFields reports whether an index with these settings routes documents by their fields.
func RoutedByFields(setting func(name string) string) bool {
	return setting("index.mode") == "time_series" || setting("index.routing_path") != "" || setting("index.logsdb.route_on_sort_fields") == "true"
}

// Resize is the cheapest route to a layout that suits a load.
type Resize struct {
	Route     Route
	Primaries int
	Reason    string
}

// Cheapest picks the route for an index. Shrinking and splitting link files instead of indexing
// again, so any count they reach that suits the load beats a migration to the ideal one.
func Cheapest(index Existing, load Load, limits Limits) Resize {
	now, ideal := index.Primaries, Shards(load, limits).Primaries
	if limits.Suits(load, now) {
		return Resize{Nothing, now, fmt.Sprintf("Keeping %s of %s will do: a change would gain too little.",
			words.Count(now, "shard"), words.Bytes(load.Bytes/int64(now)))}
	}
	distance := func(count int) float64 { return math.Abs(math.Log(float64(count) / float64(ideal))) }
	best := 0
	for count := MaxPrimaries; count >= 1; count-- {
		if index.Reaches(count) && limits.Suits(load, count) && (best == 0 || distance(count) < distance(best)) {
			best = count
		}
	}
	switch {
	case best == 0:
		return Resize{Migrate, ideal, fmt.Sprintf("No shrink or split of %s gives a count that suits the data here, so it must be copied.", words.Count(now, "shard"))}
	case best < now:
		return Resize{Shrink, best, fmt.Sprintf("%d divides the present %d, so a shrink gets there without indexing again.", best, now)}
	}
	return Resize{Split, best, fmt.Sprintf("The present %d can be split into %d without indexing again.", now, best)}
}

// Reaches reports whether a shrink or a split can make count primaries.
func (e Existing) Reaches(count int) bool {
	if count < e.Primaries {
		return e.Primaries%count == 0 && !e.TooLargeToGather && (e.PartitionSize <= 1 || count > e.PartitionSize)
	}
	if e.Unsplittable {
		return false
	}
	routingShards := e.RoutingShards
	if routingShards == 0 {
		routingShards = RoutingShards(e.Primaries)
	}
	// A single shard has no routing to keep, so it splits into any number.
	return e.Primaries == 1 || count%e.Primaries == 0 && routingShards%count == 0
}
