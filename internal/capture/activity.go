package capture

// Activity is the work that an index or a node has done. Each shard copy counts its own share.
type Activity struct {
	Queries      int64 `json:"queries,omitzero"`
	QueryMillis  int64 `json:"query_millis,omitzero"`
	Gets         int64 `json:"gets,omitzero"`
	Writes       int64 `json:"writes,omitzero"`
	WriteMillis  int64 `json:"write_millis,omitzero"`
	Deletes      int64 `json:"deletes,omitzero"`
	RequestCache Cache `json:"request_cache,omitzero"`
	QueryCache   Cache `json:"query_cache,omitzero"`
	Fielddata    Cache `json:"fielddata,omitzero"`

	Refreshes           int64 `json:"refreshes,omitzero"` // that made writes visible to searches
	RefreshMillis       int64 `json:"refresh_millis,omitzero"`
	MergeMillis         int64 `json:"merge_millis,omitzero"`
	MergeThrottleMillis int64 `json:"merge_throttle_millis,omitzero"` // that merges paused to spare the disk
	WriteThrottleMillis int64 `json:"write_throttle_millis,omitzero"` // that writes were held back

	// These are as at the last reading, like the size of a cache.
	WritesThrottled bool  `json:"writes_throttled,omitzero"`
	Merges          int64 `json:"merges,omitzero"`
	Scrolls         int64 `json:"scrolls,omitzero"`        // one for each shard of each open scroll
	PointsInTime    int64 `json:"points_in_time,omitzero"` // likewise; only OpenSearch counts them

	// Only nodes have the rest.
	CPUMillis      int64               `json:"cpu_millis,omitzero"`
	CPUPeriods     int64               `json:"cpu_periods,omitzero"`   // of its container's quota
	CPUThrottled   int64               `json:"cpu_throttled,omitzero"` // periods in which the quota ran out
	YoungGCMillis  int64               `json:"young_gc_millis,omitzero"`
	OldGCMillis    int64               `json:"old_gc_millis,omitzero"`
	DiskBusyMillis int64               `json:"disk_busy_millis,omitzero"` // of the busiest device
	DiskReadBytes  int64               `json:"disk_read_bytes,omitzero"`
	DiskWriteBytes int64               `json:"disk_write_bytes,omitzero"`
	Pipelines      map[string]Pipeline `json:"pipelines,omitempty"` // those that have had documents

	// Counts of zero are left out.
	Completed map[string]int64 `json:"completed,omitempty"` // by thread pool
	Rejected  map[string]int64 `json:"rejected,omitempty"`  // by thread pool, and under IndexingPressure
	Tripped   map[string]int64 `json:"tripped,omitempty"`   // by circuit breaker
}

// Pipeline is the work of an ingest pipeline.
type Pipeline struct {
	Docs    int64 `json:"docs"`
	Millis  int64 `json:"millis"`
	Current int64 `json:"current,omitzero"` // documents in it at the last reading
	// Slowest is the processor that has taken most time since the node started.
	Slowest Processor `json:"slowest,omitzero"`
}

// Processor is one step of an ingest pipeline.
type Processor struct {
	Number int    `json:"number"` // from 1
	Name   string `json:"name"`   // its type, and its tag if it has one
}

// IndexingPressure is the key in Rejected for writes that were refused for lack of memory.
const IndexingPressure = "indexing_pressure"

// Cache is one cache's size and use.
type Cache struct {
	Bytes     int64 `json:"memory_size_in_bytes,omitzero"`
	Hits      int64 `json:"hit_count,omitzero"`
	Misses    int64 `json:"miss_count,omitzero"`
	Evictions int64 `json:"evictions,omitzero"`
}

// since is the work done after before. A counter falls when a shard moves or a node restarts; it then gives 0.
func (a Activity) since(before Activity) *Activity {
	return &Activity{
		Queries:      growth(before.Queries, a.Queries),
		QueryMillis:  growth(before.QueryMillis, a.QueryMillis),
		Gets:         growth(before.Gets, a.Gets),
		Writes:       growth(before.Writes, a.Writes),
		WriteMillis:  growth(before.WriteMillis, a.WriteMillis),
		Deletes:      growth(before.Deletes, a.Deletes),
		RequestCache: a.RequestCache.since(before.RequestCache),
		QueryCache:   a.QueryCache.since(before.QueryCache),
		Fielddata:    a.Fielddata.since(before.Fielddata),
		Completed:    growthByKey(before.Completed, a.Completed),
		Rejected:     growthByKey(before.Rejected, a.Rejected),
		Tripped:      growthByKey(before.Tripped, a.Tripped),

		Refreshes:           growth(before.Refreshes, a.Refreshes),
		RefreshMillis:       growth(before.RefreshMillis, a.RefreshMillis),
		MergeMillis:         growth(before.MergeMillis, a.MergeMillis),
		MergeThrottleMillis: growth(before.MergeThrottleMillis, a.MergeThrottleMillis),
		WriteThrottleMillis: growth(before.WriteThrottleMillis, a.WriteThrottleMillis),
		WritesThrottled:     a.WritesThrottled,
		Merges:              a.Merges,
		Scrolls:             a.Scrolls,
		PointsInTime:        a.PointsInTime,

		CPUMillis:      growth(before.CPUMillis, a.CPUMillis),
		CPUPeriods:     growth(before.CPUPeriods, a.CPUPeriods),
		CPUThrottled:   growth(before.CPUThrottled, a.CPUThrottled),
		YoungGCMillis:  growth(before.YoungGCMillis, a.YoungGCMillis),
		OldGCMillis:    growth(before.OldGCMillis, a.OldGCMillis),
		DiskBusyMillis: growth(before.DiskBusyMillis, a.DiskBusyMillis),
		DiskReadBytes:  growth(before.DiskReadBytes, a.DiskReadBytes),
		DiskWriteBytes: growth(before.DiskWriteBytes, a.DiskWriteBytes),
		Pipelines:      pipelinesSince(before.Pipelines, a.Pipelines),
	}
}

func pipelinesSince(before, after map[string]Pipeline) map[string]Pipeline {
	grown := map[string]Pipeline{}
	for name, p := range after {
		if p.Docs, p.Millis = growth(before[name].Docs, p.Docs), growth(before[name].Millis, p.Millis); p.Docs+p.Current > 0 {
			grown[name] = p
		}
	}
	return grown
}

// Or is recent if an interval was watched, and otherwise a.
func (a Activity) Or(recent *Activity) Activity {
	if recent != nil {
		return *recent
	}
	return a
}

func (c Cache) since(before Cache) Cache {
	return Cache{c.Bytes, growth(before.Hits, c.Hits), growth(before.Misses, c.Misses), growth(before.Evictions, c.Evictions)}
}

func growth(before, after int64) int64 { return max(after-before, 0) }

func growthByKey(before, after map[string]int64) map[string]int64 {
	grown := map[string]int64{}
	for key, count := range after {
		if count > before[key] {
			grown[key] = count - before[key]
		}
	}
	return grown
}
