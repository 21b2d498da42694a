package capture

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"esctl/internal/engine"
)

// brief cuts a server's message, which can end in a stack trace, to one line.
func brief(text string) string { return fmt.Sprintf("%.400s", strings.Join(strings.Fields(text), " ")) }

func (s *state) readHealth(r io.Reader) error {
	s.health = health{}
	return decode(r, &s.health)
}

type health struct {
	Status       string `json:"status"`
	Pending      int    `json:"number_of_pending_tasks"`
	OldestMillis int64  `json:"task_max_waiting_in_queue_millis"`
}

// describe also stands in for the list of pending tasks, which a master with a long queue may fail to send.
func (h health) describe(now *Now) {
	now.Status = h.Status
	now.Pending.Count, now.Pending.OldestMillis = max(now.Pending.Count, h.Pending), max(now.Pending.OldestMillis, h.OldestMillis)
}

func (s *state) readHealthReport(r io.Reader) error {
	type indicator struct {
		Status    string `json:"status"`
		Symptom   string `json:"symptom"`
		Diagnosis []struct {
			Cause  string `json:"cause"`
			Action string `json:"action"`
		} `json:"diagnosis"`
	}
	s.Now.Indicators = nil
	return decode(r, &struct {
		Indicators members[indicator] `json:"indicators"`
	}{func(name string, i indicator) {
		if i.Status != "yellow" && i.Status != "red" {
			return
		}
		found := Indicator{Name: name, Status: i.Status, Symptom: brief(i.Symptom)}
		if len(i.Diagnosis) > 0 {
			found.Cause, found.Action = brief(i.Diagnosis[0].Cause), brief(i.Diagnosis[0].Action)
		}
		s.Now.Indicators = append(s.Now.Indicators, found)
	}})
}

func (s *state) readLifecycle(r io.Reader) error {
	s.Now.LifecycleErrors = nil
	note := members[jsontext.Value](func(index string, entry jsontext.Value) {
		if failure, failed := lifecycleError(gjson.ParseBytes(entry)); failed {
			failure.Index = index
			s.Now.LifecycleErrors = append(s.Now.LifecycleErrors, failure)
		}
	})
	if s.Cluster.Engine.Name == engine.OpenSearch {
		return decode(r, &note)
	}
	return decode(r, &struct {
		Indices members[jsontext.Value] `json:"indices"`
	}{note})
}

// lifecycleError reads what ILM or ISM says of an index. While ILM retries, or the policy does not exist, the step is not ERROR.
func lifecycleError(entry gjson.Result) (failure LifecycleError, failed bool) {
	text := func(path string) string { return entry.Get(path).Str }
	if text("step") == "ERROR" || entry.Get("failed_step_retry_count").Int() > 0 || text("step_info.type") != "" {
		return LifecycleError{
			Policy: text("policy"), Step: cmp.Or(text("failed_step"), text("step"), "its start"), Retrying: text("step") != "ERROR",
			Reason: brief(cmp.Or(text("step_info.reason"), text("previous_step_info.reason"), text("step_info.type"))),
		}, true
	}
	reason := strings.TrimSpace(text("info.message") + " " + text("info.cause"))
	return LifecycleError{Policy: text("policy_id"), Step: cmp.Or(text("step.name"), text("action.name")), Reason: brief(reason)},
		entry.Get("action.failed").Bool() || entry.Get("retry_info.failed").Bool()
}

// readRunningSnapshots reads the status of the running snapshots, or a bundle's list of them all.
func (s *state) readRunningSnapshots(r io.Reader) error {
	type entry struct {
		Name       string `json:"snapshot"`
		Repository string `json:"repository"`
		State      string `json:"state"`
		Shards     struct {
			Done  int `json:"done"`
			Total int `json:"total"`
		} `json:"shards_stats"`
		Stats struct {
			Millis int64 `json:"time_in_millis"`
		} `json:"stats"`
	}
	s.Now.Snapshots = nil
	return decode(r, &struct {
		Snapshots items[entry] `json:"snapshots"`
	}{func(e entry) {
		if slices.Contains([]string{"INIT", "STARTED", "IN_PROGRESS"}, e.State) {
			s.Now.Snapshots = append(s.Now.Snapshots, Snapshot{e.Repository, e.Name, e.Stats.Millis, e.Shards.Total, e.Shards.Done})
		}
	}})
}

func (s *state) readSnapshotPolicies(r io.Reader) error {
	s.Now.FailedPolicies = nil
	return decode(r, new(members[jsontext.Value](func(name string, raw jsontext.Value) {
		entry := gjson.ParseBytes(raw)
		failed, succeeded := entry.Get("last_failure.time").Int(), entry.Get("last_success.time").Int()
		if failed <= succeeded {
			return
		}
		details := entry.Get("last_failure.details").Str // an exception, as JSON or as text
		policy := SnapshotPolicy{
			Name: name, Repository: entry.Get("policy.repository").Str, Failed: time.UnixMilli(failed).UTC(),
			Reason: brief(cmp.Or(gjson.Get(details, "reason").Str, details)),
		}
		if succeeded > 0 {
			policy.Succeeded = time.UnixMilli(succeeded).UTC()
		}
		s.Now.FailedPolicies = append(s.Now.FailedPolicies, policy)
	})))
}
