package capture

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"esctl/internal/stored"

	"github.com/google/go-cmp/cmp"

	"esctl/internal/engine"
)

// holds reports where have lacks something of want.
func holds(t *testing.T, path string, have, want any) {
	switch want := want.(type) {
	case map[string]any:
		object, _ := have.(map[string]any)
		for key, value := range want {
			holds(t, path+"/"+key, object[key], value)
		}
	case []any:
		if list, _ := have.([]any); len(list) < len(want) {
			t.Errorf("%s is %v, want %v", path, have, want)
		} else {
			for i, value := range want {
				holds(t, path, list[i], value)
			}
		}
	default:
		if have != want {
			t.Errorf("%s is %v, want %v", path, have, want)
		}
	}
}

func TestTheFirstCapturesOpenWhole(t *testing.T) {
	const file = "testdata/version-1.json"
	c, err := Load(file, nil)
	if err != nil {
		t.Fatal(err)
	}
	stored, _ := os.ReadFile(file)
	var again bytes.Buffer
	var have, want any
	if c.Write(&again) != nil || json.Unmarshal(again.Bytes(), &have) != nil || json.Unmarshal(stored, &want) != nil {
		t.Fatal("it cannot be written again")
	}
	holds(t, "", have, want)
	if c.Missing(PartNow) == "" {
		t.Error("what it does not hold must be a gap")
	}
}

func TestValuesOfRunningRequestsAreNotKept(t *testing.T) {
	task := func(id, action, description, more string) string {
		return `"N:` + id + `":{"node":"N","id":` + id + `,"action":"indices:data/` + action + `","description":"` + description + `"` + more + `}`
	}
	c, err := readFake(t, Options{Activity: true}, map[string]http.HandlerFunc{"/_tasks": answer(200, `{"nodes":{"N":{"name":"a","tasks":{`+strings.Join([]string{
		task("1", "read/search", `indices[shop], source[{\"query\":{\"term\":{\"email\":\"secret\"}}}], routing[secret]`, ""),
		task("2", "read/search[phase/query]", "", `,"parent_task_id":"N:1"`),
		task("3", "write/index", `index {[shop][1], source[{\"email\":\"secret\"}]}`, ""),
		task("4", "write/update/byquery", `update-by-query [shop, old] updated with Script{params={a=secret}}`, ""),
		task("5", "write/reindex", `reindex from [host=secret][a] to [b]`, ""),
		task("6", "write/bulk[s][p]", `requests[3], index[shop][0], refresh[IMMEDIATE]`, `,"parent_task_id":"N:9"`),
	}, ",")+`}}}}`)})
	var saved bytes.Buffer
	if err != nil || c.Write(&saved) != nil || strings.Contains(saved.String(), "secret") {
		t.Fatalf("%v: %s", err, &saved)
	}
	got := []any{c.Now.Searches[0].Shape, c.Now.Searches[0].ShardNodes, c.Now.Jobs[0].Indices, c.Now.Jobs[1].Indices, c.Now.Writes["shop"]}
	if diff := cmp.Diff([]any{"term(email)", []string{"a"}, "shop,old", "b", Writes{1, 3, 1}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnAbsentPluginIsNoGapButARefusalIs(t *testing.T) {
	c, err := readFake(t, Options{Activity: true}, map[string]http.HandlerFunc{
		"/_ilm": answer(400, `{"error":"no handler found for uri [/*/_ilm/explain] and method [GET]"}`), "/_slm": answer(403, "no"), "/_tasks": answer(200, "{"),
	})
	if err != nil || len(c.Gaps) != 2 || c.Missing(stored.PartSnapshotPolicies) == "" || c.Missing(stored.PartTasks) == "" {
		t.Errorf("%v, %+v", err, c)
	}
}

func TestISMErrors(t *testing.T) {
	s := state{Capture: Capture{Cluster: stored.Info{Engine: engine.Engine{Name: engine.OpenSearch}}}}
	err := s.readLifecycle(strings.NewReader(`{"plain": {"index.plugins.index_state_management.policy_id": null}, "total_managed_indices": 2,
		"well": {"policy_id": "p", "action": {"name": "rollover", "failed": false}, "retry_info": {"failed": false}},
		"logs-1": {"policy_id": "p", "action": {"name": "rollover", "failed": true}, "step": {"name": "attempt_rollover"}, "info": {"message": "Missing rollover_alias"}}}`))
	if diff := cmp.Diff([]LifecycleError{{"logs-1", "p", "attempt_rollover", "Missing rollover_alias", false}}, s.Now.LifecycleErrors); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestILMErrors(t *testing.T) {
	var s state
	err := s.readLifecycle(strings.NewReader(`{"indices": {
		"a": {"policy": "p", "step": "ERROR", "failed_step": "shrink", "step_info": {"type": "exception", "reason": "no room"}},
		"b": {"policy": "p", "step": "check-rollover-ready", "failed_step_retry_count": 3},
		"c": {"policy": "gone", "step_info": {"type": "illegal_argument_exception", "reason": "policy [gone] does not exist"}},
		"d": {"policy": "p", "step": "check-allocation", "step_info": {"message": "Waiting for all shard copies to be active"}}}}`))
	want := []LifecycleError{{"a", "p", "shrink", "no room", false}, {"b", "p", "check-rollover-ready", "", true}, {"c", "gone", "its start", "policy [gone] does not exist", true}}
	if diff := cmp.Diff(want, s.Now.LifecycleErrors); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestAnIndexBeginsAtTheDateInItsName(t *testing.T) {
	for name, want := range map[string]string{
		"logs-2025.05.03": "2025-05-03 00", "logs-20250503": "2025-05-03 00", "logs-2025-05": "2025-05-01 00", "logs-2025.05.03.17": "2025-05-03 17",
		"logs-2025.w02": "2025-01-08 00", "logs-2099.01.01": "2026-01-01 00", "shop-20259": "2026-01-01 00",
	} {
		index := Index{Name: name, Settings: Settings{"index.creation_date": "1767225600000"}}
		if got := index.Began().In(time.UTC).Format("2006-01-02 15"); got != want {
			t.Errorf("%s began %s, want %s", name, got, want)
		}
	}
}
