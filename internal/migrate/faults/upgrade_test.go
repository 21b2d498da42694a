//go:build unix

package faults

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"esctl/internal/dev/testserver"
)

// firstRelease does to a shop what esctl did when its state was a folder at format version 1. The
// formats here are frozen: they stand for files that users have.
type firstRelease struct {
	*operator
	state map[string]any
}

type object = map[string]any

func compact(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// begunByFirstRelease has copied this share of each shard's history.
func begunByFirstRelease(t *testing.T, l layout, share float64) *firstRelease {
	t.Parallel()
	s := stockShop(t, testserver.Shared(t), l)
	s.newForm = bareList
	r := &firstRelease{operator: &operator{shop: s, plan: filepath.Join(t.TempDir(), "plan.yaml"), weather: calm}}
	r.state = object{"version": 1, "phase": "copied", "owner": "GEKLNVWNKCJ4PJOFB5664KAPHO", "target": s.target, "total": s.documents()}
	settings := object{"number_of_shards": 1, "number_of_replicas": 0, "default_pipeline": "_none", "final_pipeline": "_none"}
	if share < 1 {
		r.state["phase"] = "copying"
		maps.Copy(settings, object{"refresh_interval": "-1", "auto_expand_replicas": "false", "translog.durability": "request"})
	}
	plannedSettings, mappings := r.writePlan()
	maps.Copy(settings, plannedSettings)
	mappings["_meta"] = object{"esctl_migration": r.state["owner"]}
	s.server.Must(t, "PUT", "/"+s.target, compact(object{"settings": settings, "mappings": mappings}))
	r.state["target_uuid"] = r.uuid(s.target)

	sources := object{}
	for _, index := range s.indices {
		sources[index] = object{"uuid": r.uuid(index), "shards": []object{r.copyShard(index, 0, share), r.copyShard(index, 1, share)}}
	}
	r.state["sources"], r.state["copied"] = sources, r.operations(s.target)
	r.save("state.json", compact(r.state))
	return r
}

func (r *firstRelease) save(name, content string) {
	err := os.MkdirAll(r.plan+".state", 0o700)
	if err == nil {
		err = os.WriteFile(filepath.Join(r.plan+".state", name), []byte(content), 0o600)
	}
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *firstRelease) writePlan() (settings, mappings object) {
	template, err := os.ReadFile("testdata/plan-version-1.yaml")
	if err != nil {
		r.t.Fatal(err)
	}
	values := map[string]string{
		"shop": r.alias, "indices": strings.Join(r.indices, " "), "cluster": r.server.Must(r.t, "GET", "/", "").Get("cluster_uuid").Str,
	}
	if r.isPlain() {
		values["backup"] = r.backup()
	}
	text := []byte(os.Expand(string(template), func(name string) string { return values[name] }))
	var plan struct {
		Target struct{ Settings, Mappings object }
		Shape  struct{ Nest []struct{ Slots object } }
	}
	if err := yaml.Unmarshal(text, &plan); err != nil {
		r.t.Fatal(err)
	}
	if err := os.WriteFile(r.plan, text, 0o600); err != nil {
		r.t.Fatal(err)
	}

	fixed := []string{r.alias, r.alias, values["backup"], r.target, "1", compact(plan.Target.Settings), compact(plan.Target.Mappings), "attrs"}
	slots := plan.Shape.Nest[0].Slots
	for _, slot := range slices.Sorted(maps.Keys(slots)) {
		fixed = append(fixed, slot, compact(slots[slot]))
	}
	r.state["plan_digest"] = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q [] [] [] map[]", fixed)))
	return plan.Target.Settings, plan.Target.Mappings
}

// copyShard writes the shard's first documents to the target and to a ledger, and returns its position.
func (r *firstRelease) copyShard(index string, shard int, share float64) object {
	search := fmt.Sprintf("/%s/_search?preference=_shards:%d&size=1000&version=true&seq_no_primary_term=true&sort=_seq_no", index, shard)
	hits := r.server.Must(r.t, "GET", search, "").Get("hits.hits").Array()
	hits = hits[:int(share*float64(len(hits)))]
	var ledger []byte
	var bulk strings.Builder
	for _, hit := range hits {
		id := hit.Get("_id").Str
		ledger = binary.AppendUvarint(append(ledger, 'L'), hit.Get("_seq_no").Uint())
		ledger = append(binary.AppendUvarint(ledger, uint64(len(id))), id...)
		bulk.WriteString(readProduct(hit, flat, r.target).bulkItem(id, bareList))
	}
	r.server.Must(r.t, "POST", "/_bulk", bulk.String())
	r.save(fmt.Sprintf("%x-%d.ledger", r.uuid(index), shard), string(ledger))
	stats := r.server.Must(r.t, "GET", "/"+index+"/_stats/docs?level=shards", "")
	return object{"copied": len(hits), "history": stats.Get(fmt.Sprintf("indices.*.shards.%d.0.commit.user_data.history_uuid", shard)).Str}
}

// block takes a cut-over as far as the request that swaps, and returns that request's body.
func (r *firstRelease) block() (swap string) {
	fence := r.target + "-esctl-fence-66inft"
	added := object{"index": r.target, "alias": r.alias}
	blocked, removed := object{}, []object{}
	actions := []object{{"remove_index": object{"index": fence}}, {"add": added}}
	freeze := object{"blocked": blocked, "fence": fence, "arrives": r.target, "next": "cut-over", "added": []object{added}}
	r.server.Must(r.t, "PUT", "/"+fence, `{"settings": {"number_of_replicas": 0, "hidden": true}}`)
	for _, index := range r.indices {
		blocked[index] = ""
		r.server.Must(r.t, "PUT", "/"+index+"/_block/write", "")
		if r.isPlain() {
			freeze["backup"] = r.backup()
			r.server.Must(r.t, "POST", "/"+index+"/_clone/"+r.backup(), `{"settings": {"index.number_of_replicas": 0}}`)
			actions = append(actions, object{"remove_index": object{"index": index}})
		} else {
			link := object{"index": index, "alias": r.alias}
			removed, actions = append(removed, link), append(actions, object{"remove": link})
		}
	}
	freeze["removed"], r.state["freeze"] = removed, freeze
	r.server.Must(r.t, "POST", "/"+r.target+"/_refresh", "")
	r.save("state.json", compact(r.state))
	return compact(object{"actions": actions})
}

func (r *firstRelease) cutOver() {
	r.server.Must(r.t, "POST", "/_aliases", r.block())
	r.state["phase"], r.state["cutover"] = "cut-over", r.state["freeze"]
	delete(r.state, "freeze")
	r.save("state.json", compact(r.state))
	r.nested.Store(true)
}

func TestACopyOfTheFirstReleaseCarriesOn(t *testing.T) {
	r := begunByFirstRelease(t, layout{sources: 2}, 0.5)
	target := r.uuid(r.target)
	r.open()
	r.awaitWrites()
	r.expectPhase("copying")
	r.must("run")
	r.elsewhere().finish()
	if r.uuid(r.target) != target {
		t.Error("the target was made anew")
	}
	if interval := r.setting(r.target, "refresh_interval"); interval != "" {
		t.Errorf("the refresh interval is still %s", interval)
	}
}

func TestACutoverOfTheFirstReleaseIsRolledBack(t *testing.T) {
	t.Parallel()
	for name, l := range map[string]layout{"alias": {sources: 2}, "plain index": {}} {
		t.Run(name, func(t *testing.T) {
			r := begunByFirstRelease(t, l, 1)
			r.cutOver()
			r.open()
			r.expectServing(newSide)
			r.expectPhase("cut-over")
			old := r.oldIndices()
			r.must("rollback", "--into", old[0])
			r.expectServing(oldSide)
			r.must("abort")
			r.expectIndices(old...)
			r.audit(oldSide)
		})
	}
}

func TestABlockOfTheFirstReleaseIsLifted(t *testing.T) {
	r := begunByFirstRelease(t, layout{sources: 2}, 1)
	swap := r.block()
	r.start("status").expect(0, `Writes (may be|are) blocked`)
	r.must("run")
	r.expectServing(oldSide)
	if _, err := r.server.Do("POST", "/_aliases", swap); err == nil {
		t.Fatal("its swap can still land")
	}
	r.finish()
}

// The first release was killed after its swap, before it could save that.
func TestAnUnsavedSwapOfTheFirstReleaseIsFound(t *testing.T) {
	r := begunByFirstRelease(t, layout{sources: 2}, 1)
	r.server.Must(t, "POST", "/_aliases", r.block())
	r.put("created", product{index: r.target})
	r.start("cutover").expect(0, `already been cut over`)
	r.expectBlocked(r.indices...)
	r.audit(newSide)
}
