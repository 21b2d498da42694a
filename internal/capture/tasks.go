package capture

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"esctl/internal/activity"
	"esctl/internal/words"
)

// maxTaskBytes is room for some hundred thousand tasks.
const maxTaskBytes = 128 << 20

// jobActions are the tasks that can keep a cluster busy for hours. The descriptions of others may hold documents.
var jobActions = []string{"indices:data/write/reindex", "indices:data/write/update/byquery", "indices:data/write/delete/byquery", "indices:admin/forcemerge"}

func (s *state) readTasks(r io.Reader) error {
	reply, err := io.ReadAll(io.LimitReader(r, maxTaskBytes+1))
	if err != nil {
		return err
	}
	if len(reply) > maxTaskBytes {
		return fmt.Errorf("it is larger than the limit of %s", words.Bytes(maxTaskBytes))
	}
	tasks, err := activity.Parse(reply)
	if err != nil {
		return err
	}
	var workers map[string][]string
	workers, s.Now.Writes = shardTasks(reply)
	s.Now.Searches, s.Now.Jobs, s.silentInTasks = nil, nil, tasks.Failures
	for _, search := range tasks.Searches {
		s.Now.Searches = append(s.Now.Searches, Search{search, workers[search.ID]})
	}
	for _, job := range tasks.Jobs {
		if slices.Contains(jobActions, job.Action) {
			s.Now.Jobs = append(s.Now.Jobs, Job{job.Task, changedIndices(job.Description)})
		}
	}
	return nil
}

// NoteSilent adds the nodes that are missing from a list of tasks.
func (n *Now) NoteSilent(failures []activity.Failure) {
	for _, failure := range failures {
		if !slices.Contains(n.SilentNodes, failure.NodeID) {
			n.SilentNodes = append(n.SilentNodes, failure.NodeID)
		}
	}
}

// shardTasks gives the nodes that work for each task, and the bulk requests on each index's primaries.
func shardTasks(reply []byte) (workers map[string][]string, writes map[string]Writes) {
	workers, writes = map[string][]string{}, map[string]Writes{}
	for _, node := range gjson.GetBytes(reply, "nodes").ForEach {
		name := node.Get("name").Str
		for _, task := range node.Get("tasks").ForEach {
			if parent := task.Get("parent_task_id").Str; !slices.Contains(workers[parent], name) {
				workers[parent] = append(workers[parent], name)
			}
			if task.Get("action").Str != "indices:data/write/bulk[s][p]" {
				continue
			}
			// It reads "requests[1], index[shop][0], refresh[IMMEDIATE]".
			description := task.Get("description").Str
			index := activity.Bracketed(description, "index[")
			docs, _ := strconv.Atoi(activity.Bracketed(description, "requests["))
			w := writes[index]
			writes[index] = Writes{w.Requests + 1, w.Docs + docs, w.Refreshing + strings.Count(description, "refresh[IMMEDIATE]")}
		}
	}
	return workers, writes
}

// changedIndices reads "reindex from [a] to [b]", "update-by-query [a, b] updated with ..." and their like.
func changedIndices(description string) string {
	if at := strings.LastIndex(description, " to ["); at >= 0 && strings.HasPrefix(description, "reindex") {
		description = description[at:]
	}
	return strings.ReplaceAll(activity.Bracketed(description, "["), " ", "")
}

func (s *state) readPendingTasks(r io.Reader) error {
	type task struct {
		Source string `json:"source"` // such as "put-mapping [shop/uuid]"
		Millis int64  `json:"time_in_queue_millis"`
	}
	pending := &s.Now.Pending
	*pending = Pending{Kinds: map[string]int{}, Mappings: map[string]int{}}
	return decode(r, &struct {
		Tasks items[task] `json:"tasks"`
	}{func(t task) {
		pending.Count, pending.OldestMillis = pending.Count+1, max(pending.OldestMillis, t.Millis)
		kind := t.Source[:strings.IndexAny(t.Source+" ", " [({")]
		pending.Kinds[kind]++
		if index, _, _ := strings.Cut(activity.Bracketed(t.Source, "["), "/"); kind == "put-mapping" && index != "" {
			pending.Mappings[index]++
		}
	}})
}
