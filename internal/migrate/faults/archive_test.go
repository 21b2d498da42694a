//go:build unix

package faults

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/testserver"
)

const docsPerDay = 12

// The days of an archive. March has the newest, so it is left as it is.
var (
	mergedDays = []string{"2024.01.09", "2024.01.10", "2024.01.11", "2024.02.27", "2024.02.28"}
	lastDay    = "2024.03.01"
)

// archive is a series of daily indices. A writer sends late writes to two of them by name, and readers count
// them by pattern and by alias without a pause.
type archive struct {
	*operator
	prefix string

	stopped atomic.Bool
	busy    sync.WaitGroup
	reads   atomic.Int64
	// changing is held while the test itself changes what the readers must find.
	changing sync.RWMutex
	anchors  map[string]int               // by day: the documents that nothing writes
	written  map[string]map[string]string // by day and id: the writer's
}

func openArchive(t *testing.T, server testserver.Server, seed uint64, days ...string) *archive {
	s := &shop{t: t, server: server, history: newHistory()}
	a := &archive{
		operator: &operator{shop: s, plan: filepath.Join(t.TempDir(), "plan.yaml"), weather: calm},
		prefix:   server.Prefix(t), anchors: map[string]int{}, written: map[string]map[string]string{},
	}
	for _, day := range append(slices.Clip(days), lastDay) {
		a.addDay(day)
	}
	a.esctl("migrate", "plan", a.name("*"), "--merge-by", "month", "--replicas", "0", "--out", a.plan).expect(0, `Planned`)
	t.Cleanup(a.stop)
	a.busy.Go(func() { a.write([]string{"2024.01.10", days[len(days)-1]}, rand.New(rand.NewPCG(seed, 5))) })
	a.busy.Go(func() { a.read(a.name("*"), "") })
	a.busy.Go(func() { a.read(a.name("2024.01.1*"), "2024.01.1") })
	a.busy.Go(func() { a.read(a.prefix+"_all", "") })
	return a
}

func (a *archive) name(date string) string { return a.prefix + "-" + date }

func entry(day, kind string, n int) string {
	return fmt.Sprintf(`{"@timestamp":"%sT%02d:30:00Z","kind":%q,"n":%d}`, strings.ReplaceAll(day, ".", "-"), n%24, kind, n)
}

func (a *archive) addDay(day string) {
	a.changing.Lock()
	defer a.changing.Unlock()
	a.server.Must(a.t, "PUT", "/"+a.name(day), fmt.Sprintf(`{"settings": {"number_of_shards": 1, "number_of_replicas": 0}, "aliases": {"%s_all": {}},
		"mappings": {"properties": {"@timestamp": {"type": "date"}, "kind": {"type": "keyword"}, "n": {"type": "long"}}}}`, a.prefix))
	var bulk strings.Builder
	for n := range docsPerDay {
		fmt.Fprintf(&bulk, "{\"index\":{\"_id\":\"%s-anchor%d\"}}\n%s\n", day, n, entry(day, "anchor", n))
	}
	a.server.Must(a.t, "POST", "/"+a.name(day)+"/_bulk?refresh", bulk.String())
	a.anchors[day] = docsPerDay
}

// expire deletes a day as retention would, and keeps the readers out until then has returned.
func (a *archive) expire(day string, then func()) {
	a.changing.Lock()
	defer a.changing.Unlock()
	a.server.Must(a.t, "DELETE", "/"+a.name(day), "")
	delete(a.anchors, day)
	then()
}

func (a *archive) stop() {
	a.stopped.Store(true)
	a.busy.Wait()
}

// read must find each anchor of the days that start with from exactly once, in every search.
func (a *archive) read(target, from string) {
	for !a.stopped.Load() && !a.t.Failed() {
		a.changing.RLock()
		began := time.Now()
		reply, err := a.server.Do("POST", "/"+target+"/_search?request_cache=false&filter_path=hits.hits._id,_shards",
			`{"size": 500, "_source": false, "query": {"term": {"kind": "anchor"}}}`)
		found, want := map[string]int{}, maps.Clone(a.anchors)
		a.changing.RUnlock()
		for _, id := range reply.Get("hits.hits.#._id").Array() {
			day, _, _ := strings.Cut(id.Str, "-")
			found[day]++
		}
		maps.DeleteFunc(want, func(day string, _ int) bool { return !strings.HasPrefix(day, from) })
		if err != nil || !maps.Equal(found, want) {
			a.t.Errorf("at %s a search of %s found %v, not %v: %v %s", began.Format(time.StampMilli), target, found, want, err, reply.Get("_shards").Raw)
		}
		a.reads.Add(1)
		time.Sleep(min(3*time.Since(began), 100*time.Millisecond)) // leaves the machine room for esctl
	}
}

// write may be refused only by a block. It keeps what was acknowledged.
func (a *archive) write(days []string, random *rand.Rand) {
	for _, day := range days {
		a.written[day] = map[string]string{}
	}
	for n, pace := 0, newPace(40*time.Millisecond); !a.stopped.Load() && !a.t.Failed(); n++ {
		day := days[random.IntN(len(days))]
		id, method, source := fmt.Sprintf("%s-late%d", day, random.IntN(40)), "PUT", entry(day, "late", n)
		if random.IntN(4) == 0 {
			method, source = "DELETE", ""
		}
		status, reply, err := a.server.Try(method, "/"+a.name(day)+"/_doc/"+id+"?timeout=3m", source)
		switch failure := gjson.Get(reply, "error.type").Str; {
		case err == nil && failure == "" && source == "":
			delete(a.written[day], id)
		case err == nil && failure == "":
			a.written[day][id] = source
		case status == http.StatusForbidden && failure == "cluster_block_exception":
		case failure == "index_not_found_exception": // it was on its way to the index as that was deleted
		default:
			a.t.Errorf("a late write to %s got %d %s %v", day, status, reply, err)
		}
		pace.rest()
	}
}

// audit stops the writer, and checks that each day's name shows what was acknowledged and takes writes. The indices
// must be exactly these, all visible, with none of esctl's aliases.
func (a *archive) audit(indices ...string) {
	a.t.Helper()
	if a.stop(); a.reads.Load() == 0 {
		a.t.Error("nothing was read")
	}
	a.server.Must(a.t, "POST", "/"+a.name("*")+"/_refresh", "")
	for day, anchors := range a.anchors {
		late := map[string]string{}
		hits := a.server.Must(a.t, "GET", "/"+a.name(day)+"/_search?size=500", "").Get("hits.hits").Array()
		for _, hit := range hits {
			if hit.Get("_source.kind").Str == "late" {
				late[hit.Get("_id").Str] = hit.Get("_source").Raw
			}
		}
		if !maps.Equal(late, a.written[day]) || len(hits)-len(late) != anchors {
			a.t.Errorf("%s shows %d anchors and %v, not %d and %v", day, len(hits)-len(late), late, anchors, a.written[day])
		}
		a.server.Must(a.t, "PUT", "/"+a.name(day)+"/_doc/last-"+day, entry(day, "last", 0))
	}
	var found []string
	for name, index := range a.server.Must(a.t, "GET", "/"+a.name("*")+"?expand_wildcards=all&flat_settings", "").Map() {
		if strings.HasPrefix(name, helperMark) { // a journal, by an alias
			continue
		}
		found = append(found, strings.TrimPrefix(name, a.name("")))
		if index.Get(`settings.index\.hidden`).Bool() || strings.Contains(index.Get("aliases").Raw, helperMark) {
			a.t.Errorf("%s is left hidden, or with aliases of esctl's: %s", name, index.Get("aliases").Raw)
		}
	}
	if slices.Sort(found); !slices.Equal(found, slices.Sorted(slices.Values(indices))) {
		a.t.Errorf("the indices are %v, not %v", found, indices)
	}
}

func backupsOf(days []string) (names []string) {
	for _, day := range days {
		names = append(names, day+".backup")
	}
	return names
}
