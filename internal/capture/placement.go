package capture

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"esctl/internal/stored"

	"esctl/internal/sizing"
)

// Holding is the shards on one node.
type Holding struct {
	Shards       int
	Bytes        int64
	LargestBytes int64
}

// Holdings sums the shards up by the name of their node, those of Others included.
func (c *Capture) Holdings() map[string]Holding {
	held := map[string]Holding{}
	for _, index := range slices.Concat(c.Indices, c.Others) {
		for _, shard := range index.Shards {
			h := held[shard.Node]
			held[shard.Node] = Holding{h.Shards + 1, h.Bytes + shard.Bytes, max(h.LargestBytes, shard.Bytes)}
		}
	}
	return held
}

// MayLackNodes reports whether the cluster may have more nodes than Nodes: some did not answer, or
// one has left with a copy of the index.
func (c *Capture) MayLackNodes(index *Index) bool {
	return slices.ContainsFunc(c.Gaps, func(gap Gap) bool { return gap.Part == stored.PartNodes }) ||
		slices.ContainsFunc(index.Shards, func(s Shard) bool { return s.Unassigned() && strings.HasPrefix(s.Reason, "NODE_") })
}

// Visits is how many shards a search of alias goes to. With several routing values, which may
// share a shard, it is the most.
func (c *Capture) Visits(alias Alias) (visits int) {
	for _, member := range alias.Members {
		for _, name := range c.IndicesOf(Alias{Members: []Member{member}}) {
			switch index := c.Index(name); {
			case index == nil || index.Closed:
			case member.SearchRouting == "":
				visits += index.Primaries
			default:
				values := strings.Count(member.SearchRouting, ",") + 1
				visits += min(index.Primaries, values*index.Settings.Int("index.routing_partition_size", 1))
			}
		}
	}
	return visits
}

// Watermark is a level of disk use at which the cluster acts.
type Watermark string

// The watermarks.
const (
	LowWatermark  Watermark = "low"
	HighWatermark Watermark = "high"
	FloodStage    Watermark = "flood_stage"
)

// FreeBytesAt is how much of a disk is still free at a watermark of these cluster settings.
func (s Settings) FreeBytesAt(level Watermark, diskBytes int64) int64 {
	name := "cluster.routing.allocation.disk.watermark." + string(level)
	value := cmp.Or(s[name], map[Watermark]string{LowWatermark: "85%", HighWatermark: "90%", FloodStage: "95%"}[level])
	number, percent := strings.CutSuffix(value, "%")
	used, err := strconv.ParseFloat(number, 64)
	if err != nil {
		free, _ := sizing.ParseBytes(value, 1, sizing.Point) // the server has checked it
		return free
	}
	if percent {
		used /= 100
	}
	free := int64(float64(diskBytes) * (1 - used))
	// Elasticsearch reports a headroom of -1 where none applies.
	if headroom, err := sizing.ParseBytes(s[name+".max_headroom"], 1, sizing.Point); err == nil && headroom > 0 {
		return min(free, headroom)
	}
	return free
}
