// Package activity reads what a cluster is running from a reply of GET _tasks?detailed.
package activity

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// SearchActions is a value for the actions parameter of _tasks that lists searches with their shards' tasks.
const SearchActions = "indices:data/read/*search*,indices:data/read/scroll"

// Task is one request that a node is working on.
type Task struct {
	ID          string    `json:"id"` // node:number
	NodeID      string    `json:"node_id"`
	Node        string    `json:"node"` // its name, or its id if the reply has no names
	Action      string    `json:"action"`
	Caller      string    `json:"caller,omitzero"` // the request's X-Opaque-Id header
	Started     time.Time `json:"started"`
	Nanos       int64     `json:"running_nanos"`
	Cancellable bool      `json:"cancellable"`
	Cancelled   bool      `json:"cancelled,omitzero"` // it was told to stop, and has not yet
}

// Running is how long the task has run, including its time in queues.
func (t Task) Running() time.Duration { return time.Duration(t.Nanos) }

// CancelRequest is the request that stops the task, as console text.
func (t Task) CancelRequest() string { return "POST /_tasks/" + url.PathEscape(t.ID) + "/_cancel" }

// Job is a task that is not a search, such as a bulk request, a reindex or a force merge.
type Job struct {
	Task
	Description string `json:"description,omitzero"`
}

// Failure is a node whose tasks are missing from a reply.
type Failure struct {
	NodeID string `json:"node_id"`
	Reason string `json:"reason"`
}

// Tasks is what a cluster was running at one moment. Both lists have the longest running first.
type Tasks struct {
	Searches []Search  `json:"searches"`
	Jobs     []Job     `json:"jobs,omitzero"` // without the tasks that they started
	Failures []Failure `json:"failures,omitzero"`
}

// listed is a task as the reply has it.
type listed struct {
	Task
	description, parent string
	cpu                 int64
	threads             int
}

// Parse reads a reply of GET _tasks?detailed, with any group_by.
func Parse(reply []byte) (Tasks, error) {
	if !gjson.ValidBytes(reply) {
		return Tasks{}, errors.New("the list of tasks is cut short or is not JSON")
	}
	var tasks Tasks
	var all []listed
	isList := false
	for key, value := range gjson.ParseBytes(reply).ForEach {
		switch key.Str {
		case "nodes":
			for _, node := range value.ForEach {
				all = appendTasks(all, node.Get("tasks"), node.Get("name").Str)
			}
		case "tasks":
			all = appendTasks(all, value, "")
		case "node_failures", "task_failures":
			for _, failure := range value.ForEach {
				reason := failure.Get("[caused_by.reason,reason.reason,reason].0").Str
				tasks.Failures = append(tasks.Failures, Failure{failure.Get("node_id").Str, reason})
			}
		case "error":
			return Tasks{}, fmt.Errorf("the cluster did not list its tasks: %s", cmp.Or(value.Get("reason").Str, value.String()))
		default:
			continue
		}
		isList = true
	}
	if !isList {
		return Tasks{}, errors.New(`this is not a list of tasks: it has neither "nodes" nor "tasks"`)
	}
	slices.SortFunc(all, func(a, b listed) int { return cmp.Or(cmp.Compare(b.Nanos, a.Nanos), strings.Compare(a.ID, b.ID)) })
	tasks.Searches = searchesOf(all)
	for _, task := range all {
		if task.parent == "" && !isSearch(task.Action) && !isBookkeeping(task.Action) {
			tasks.Jobs = append(tasks.Jobs, Job{task.Task, task.description})
		}
	}
	return tasks, nil
}

// isBookkeeping is true for the listing itself, and for a wrapper whose searches are listed on their own.
func isBookkeeping(action string) bool {
	return strings.HasPrefix(action, "cluster:monitor/task") || strings.HasPrefix(action, "indices:data/read/msearch")
}

func appendTasks(all []listed, tasks gjson.Result, nodeName string) []listed {
	for _, task := range tasks.ForEach {
		var t listed
		var number int64
		for key, value := range task.ForEach {
			switch key.Str {
			case "node":
				t.NodeID = value.Str
			case "id":
				number = value.Int()
			case "action":
				t.Action = value.Str
			case "description":
				t.description = value.Str
			case "parent_task_id":
				t.parent = value.Str
			case "start_time_in_millis":
				t.Started = time.UnixMilli(value.Int()).UTC()
			case "running_time_in_nanos":
				t.Nanos = value.Int()
			case "cancellable":
				t.Cancellable = value.Bool()
			case "cancelled":
				t.Cancelled = value.Bool()
			case "headers":
				t.Caller = value.Get("X-Opaque-Id").Str
			case "resource_stats":
				t.cpu, t.threads = value.Get("total.cpu_time_in_nanos").Int(), int(value.Get("thread_info.active_threads").Int())
			case "children":
				all = appendTasks(all, value, "")
			}
		}
		t.ID, t.Node = t.NodeID+":"+strconv.FormatInt(number, 10), cmp.Or(nodeName, t.NodeID)
		all = append(all, t)
	}
	return all
}
