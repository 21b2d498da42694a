package capture

import (
	"io"

	"esctl/internal/stored"
)

// commonStats is what the engines report alike of an index and of a node's shards.
type commonStats struct {
	Docs *struct {
		Count   int64 `json:"count"`
		Deleted int64 `json:"deleted"`
		Bytes   int64 `json:"total_size_in_bytes"` // of the segments; only in recent Elasticsearch
	} `json:"docs"`
	Store struct {
		Bytes        int64 `json:"size_in_bytes"`
		DataSetBytes int64 `json:"total_data_set_size_in_bytes"` // more than Bytes if mounted from a snapshot
	} `json:"store"`
	Indexing struct {
		Writes  int64 `json:"index_total"`
		Millis  int64 `json:"index_time_in_millis"`
		Deletes int64 `json:"delete_total"`

		Throttled      bool  `json:"is_throttled"`
		ThrottleMillis int64 `json:"throttle_time_in_millis"`
	} `json:"indexing"`
	Search struct {
		Queries int64 `json:"query_total"`
		Millis  int64 `json:"query_time_in_millis"`

		Scrolls      int64 `json:"scroll_current"`
		PointsInTime int64 `json:"point_in_time_current"`
	} `json:"search"`
	Refresh struct {
		Count  int64 `json:"external_total"`
		Millis int64 `json:"external_total_time_in_millis"`
	} `json:"refresh"`
	Merges struct {
		Current        int64 `json:"current"`
		Millis         int64 `json:"total_time_in_millis"`
		ThrottleMillis int64 `json:"total_throttled_time_in_millis"`
	} `json:"merges"`
	Get struct {
		Total int64 `json:"total"`
	} `json:"get"`
	Segments struct {
		Count int64 `json:"count"`
	} `json:"segments"`
	RequestCache Cache `json:"request_cache"`
	QueryCache   Cache `json:"query_cache"`
	Fielddata    Cache `json:"fielddata"`
}

func (s commonStats) activity() Activity {
	return Activity{
		Queries: s.Search.Queries, QueryMillis: s.Search.Millis, Gets: s.Get.Total,
		Writes: s.Indexing.Writes, WriteMillis: s.Indexing.Millis, Deletes: s.Indexing.Deletes,
		RequestCache: s.RequestCache, QueryCache: s.QueryCache, Fielddata: s.Fielddata,
		Refreshes: s.Refresh.Count, RefreshMillis: s.Refresh.Millis,
		Merges: s.Merges.Current, MergeMillis: s.Merges.Millis, MergeThrottleMillis: s.Merges.ThrottleMillis,
		WritesThrottled: s.Indexing.Throttled, WriteThrottleMillis: s.Indexing.ThrottleMillis,
		Scrolls: s.Search.Scrolls, PointsInTime: s.Search.PointsInTime,
	}
}

type indexStats struct {
	Primaries commonStats `json:"primaries"`
	Total     commonStats `json:"total"`
}

func (s *state) readIndexStats(r io.Reader) error {
	s.stats, s.shardFailures = map[string]indexStats{}, stored.ShardSummary{}
	return decode(r, &struct {
		Shards  *stored.ShardSummary `json:"_shards"`
		Indices members[indexStats]  `json:"indices"`
	}{&s.shardFailures, func(index string, stats indexStats) { s.stats[index] = stats }})
}
