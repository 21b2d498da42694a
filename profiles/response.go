package profiles

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"esctl/internal/stored"

	"github.com/go-json-experiment/json"

	"esctl/internal/jsontree"
)

// response is a search response, or the profile cut out of one, or a report that esctl saved.
type response struct {
	Took            *count              `json:"took"`
	TimedOut        bool                `json:"timed_out"`
	TerminatedEarly bool                `json:"terminated_early"`
	Summary         stored.ShardSummary `json:"_shards"`
	Hits            struct {
		Total *Hits `json:"total"`
	} `json:"hits"`
	Profile *profileSection `json:"profile"`
	Async   *response       `json:"response"` // the wrapper of an asynchronous search
	Error   *jsontree.Node  `json:"error"`
	Many    []struct{}      `json:"responses"`

	Shards        []shardProfile `json:"shards"`
	ReportVersion int            `json:"esctl_profile"`
}

type profileSection struct {
	Shards  []shardProfile `json:"shards"`
	Request struct {
		Source  *jsontree.Node `json:"source"`
		Indices []string       `json:"indices"`
	} `json:"request"`
}

type shardProfile struct {
	ID           string          `json:"id"`
	Inbound      count           `json:"inbound_network_time_in_millis"`
	Outbound     count           `json:"outbound_network_time_in_millis"`
	Searches     []searchProfile `json:"searches"`
	Aggregations []timer         `json:"aggregations"`
	Fetch        fetches         `json:"fetch"`
	DFS          struct {
		Statistics *timer          `json:"statistics"`
		KNN        []searchProfile `json:"knn"`
	} `json:"dfs"`
}

type searchProfile struct {
	Query      []timer `json:"query"`
	Rewrite    reading `json:"rewrite_time"`
	Collectors []timer `json:"collector"`
}

// timer is one node of any of the profile's trees.
type timer struct {
	Type        string    `json:"type"`
	Description string    `json:"description"`
	Name        string    `json:"name"`   // of a collector
	Reason      string    `json:"reason"` // of a collector
	Nanos       *reading  `json:"time_in_nanos"`
	Time        reading   `json:"time"` // rounded, as in "1.8ms"
	Breakdown   breakdown `json:"breakdown"`
	Children    []timer   `json:"children"`

	// Only under concurrent segment search.
	SliceNanos *reading `json:"avg_slice_time_in_nanos"`
	Slices     count    `json:"slice_count"`
	Reduce     reading  `json:"reduce_time_in_nanos"`
}

func (t *timer) nanos() Nanos {
	if t.Nanos != nil {
		return Nanos(*t.Nanos)
	}
	return Nanos(t.Time)
}

type breakdown struct {
	CreateWeight reading `json:"create_weight"`
	Score        reading `json:"score"`

	Scorers  count `json:"build_scorer_count"`
	NextDocs count `json:"next_doc_count"`
	Advances count `json:"advance_count"`
	Matches  count `json:"match_count"`
	Scores   count `json:"score_count"`
	Collects count `json:"collect_count"`

	SliceScorers         count   `json:"max_build_scorer_count"`
	SliceBuildScorer     reading `json:"avg_build_scorer"`
	SliceNextDoc         reading `json:"avg_next_doc"`
	SliceAdvance         reading `json:"avg_advance"`
	SliceMatch           reading `json:"avg_match"`
	SliceScore           reading `json:"avg_score"`
	SliceShallowAdvance  reading `json:"avg_shallow_advance"`
	SliceComputeMaxScore reading `json:"avg_compute_max_score"`
}

// fetches is one object in Elasticsearch, and an array in OpenSearch.
type fetches []timer

func (f *fetches) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		*f = make(fetches, 1)
		return json.Unmarshal(data, &(*f)[0], lenient)
	}
	return json.Unmarshal(data, (*[]timer)(f), lenient)
}

// count is a whole number, quoted or not. It is held between zero and a day's nanoseconds, so that
// sums cannot overflow.
type count int64

func (c *count) UnmarshalJSON(data []byte) error {
	text := strings.Trim(string(data), `"`)
	value, err := strconv.ParseFloat(text, 64)
	if err != nil && text != "null" {
		return fmt.Errorf("%.40s is not a number", data)
	}
	if value > 0 {
		*c = count(min(value, float64(24*time.Hour)))
	}
	return nil
}

func (c count) millis() Nanos { return Nanos(min(c, 1e9)) * Nanos(time.Millisecond) }

// reading is a count of nanoseconds, or a time with its unit as the engines spell it.
type reading int64

func (r *reading) UnmarshalJSON(data []byte) error {
	if (*count)(r).UnmarshalJSON(data) == nil {
		return nil
	}
	spelled, err := time.ParseDuration(strings.NewReplacer(`"`, "", "nanos", "ns", "micros", "us").Replace(string(data)))
	if err != nil {
		return fmt.Errorf("%.40s is not a time", data)
	}
	*r = reading(min(max(spelled, 0), 24*time.Hour))
	return nil
}

// Hits is how many documents matched.
type Hits struct {
	Value    int64  `json:"value"`
	Relation string `json:"relation"` // "gte" if the engine stopped counting
}

// UnmarshalJSON also reads the bare number that rest_total_hits_as_int gives.
func (h *Hits) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		h.Relation = "eq"
		return json.Unmarshal(data, &h.Value)
	}
	type plain Hits
	return json.Unmarshal(data, (*plain)(h))
}
