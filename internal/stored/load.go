package stored

import "time"

// SearchLoad is what others than esctl have asked of a cluster. The counters run since each node started.
type SearchLoad struct {
	Searches int64         // of one shard each
	Time     time.Duration // that the shards spent on them
	Rejected int64
	Queued   int64 // now, on the node with the most, and whoever sent them
	CPU      int64 // lately, on the busiest node, in percent
}

// ShardCopy is a shard on one node.
type ShardCopy struct {
	Shard
	Node string
}

// SearchCounts are the searches that others than esctl have sent to each copy since it started.
type SearchCounts map[ShardCopy]int64
