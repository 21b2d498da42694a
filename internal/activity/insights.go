package activity

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Finished is a search that OpenSearch's Query Insights kept as one of the slowest. Its Running is
// how long it took. It has an ID only if the cluster tracks the resources of tasks.
type Finished struct{ Search }

// ParseInsights reads a reply of GET _insights/top_queries. It leaves out records that stand for a
// group of searches, since those do not say when their searches ran.
func ParseInsights(reply []byte) (finished []Finished, err error) {
	records := gjson.GetBytes(reply, "top_queries")
	if !gjson.ValidBytes(reply) || !records.IsArray() {
		return nil, errors.New("the reply of Query Insights holds no list of searches")
	}
	shapes := map[string]string{}
	for _, record := range records.ForEach {
		if grouping := record.Get("measurements.latency.aggregationType").Str; grouping != "" && grouping != "NONE" {
			continue
		}
		millis := cmp.Or(record.Get("measurements.latency.number").Int(), record.Get("latency").Int()) // before 2.17
		s := Search{
			Task: Task{
				NodeID: record.Get("node_id").Str, Caller: record.Get("labels.X-Opaque-Id").Str,
				Started: time.UnixMilli(record.Get("timestamp").Int()).UTC(), Nanos: millis * int64(time.Millisecond),
			},
			Body: record.Get("source").String(), // an object in some releases, and a string in others
		}
		if task := record.Get(`task_resource_usages.#(action=="indices:data/read/search")`); task.Exists() {
			s.ID = task.Get("nodeId").Str + ":" + strconv.FormatInt(task.Get("taskId").Int(), 10)
		}
		var indices []string
		for _, index := range record.Get("indices").ForEach {
			indices = append(indices, index.Str)
		}
		s.Indices = strings.Join(indices, ",")
		s.findShape(shapes)
		finished = append(finished, Finished{s})
	}
	return finished, nil
}
