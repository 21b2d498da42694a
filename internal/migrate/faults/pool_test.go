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

const docsPerLodger = 40

var lodgers = []string{"acme", "bolt", "cask"}

// lodging is a pool that requires routing, and its tenants' applications. Each writes through its own alias.
type lodging struct {
	t      *testing.T
	server testserver.Server
	prefix string
	pool   string

	told     map[string]map[string]lodged // by tenant and id
	writes   map[string]*atomic.Int64
	stopping atomic.Bool
	running  sync.WaitGroup
	inFlight sync.RWMutex // read-locked by each write

	rolledBack bool // which gives up the versions
}

type lodged struct{ n, version int64 }

func stockPool(t *testing.T, server testserver.Server) *lodging {
	l := &lodging{t: t, server: server, prefix: server.Prefix(t), told: map[string]map[string]lodged{}, writes: map[string]*atomic.Int64{}}
	l.pool = l.prefix + "-pool"
	var aliases []string
	var bulk strings.Builder
	for _, tenant := range lodgers {
		aliases = append(aliases, fmt.Sprintf(`%q: {"filter": {"term": {"tenant": %q}}, "routing": %[2]q}`, l.alias(tenant), tenant))
		l.told[tenant], l.writes[tenant] = map[string]lodged{}, new(atomic.Int64)
		for n := range docsPerLodger {
			id := fmt.Sprint(tenant, n)
			l.told[tenant][id] = lodged{0, 1}
			fmt.Fprintf(&bulk, `{"index": {"_index": %q, "_id": %q}}`+"\n%s\n", l.alias(tenant), id, lodgerDoc(tenant, 0))
		}
	}
	server.Must(t, "PUT", "/"+l.pool, fmt.Sprintf(`{"settings": {"number_of_shards": 2, "number_of_replicas": 0, "gc_deletes": "1h"}, "aliases": {%s},
		"mappings": {"_routing": {"required": true}, "properties": {"tenant": {"type": "keyword"}, "n": {"type": "long"}}}}`, strings.Join(aliases, ",")))
	server.Must(t, "POST", "/_bulk?refresh", bulk.String())
	t.Cleanup(l.close)
	return l
}

func lodgerDoc(tenant string, n int64) string { return fmt.Sprintf(`{"tenant":%q,"n":%d}`, tenant, n) }

func (l *lodging) alias(tenant string) string { return l.prefix + "-of-" + tenant }

// operator plans to move a tenant to three shards of its own.
func (l *lodging) operator(tenant string, flags ...string) *operator {
	l.t.Helper()
	s := &shop{t: l.t, server: l.server, history: newHistory(), alias: l.alias(tenant), target: l.prefix + "-own-" + tenant, indices: []string{l.pool}}
	l.t.Cleanup(func() {
		for _, index := range s.history.createdIndices() {
			_, _, _ = l.server.Try("DELETE", "/"+index, "") // most are gone already
		}
	})
	o := &operator{shop: s, plan: filepath.Join(l.t.TempDir(), "plan.yaml"), weather: l.withoutQueues(calm)}
	o.esctl(append([]string{"migrate", "plan", s.alias, "--to", s.target, "--out", o.plan, "--shards", "3", "--replicas", "0"}, flags...)...).expect(0, ``)
	return o
}

// withoutQueues has each write to the journal wait for the tenants' writes in flight. One comes between the block and the swap, so a
// slow server cannot make a straggler that the test has not asked for.
func (l *lodging) withoutQueues(w weather) weather {
	return func(r request) fault {
		if r.method == "PUT" && strings.HasSuffix(r.path, "/_doc/record") {
			l.inFlight.Lock()
			defer l.inFlight.Unlock()
		}
		return w(r)
	}
}

// movedOut is a pool without writers that acme has just left.
func movedOut(t *testing.T) (*lodging, *operator) {
	t.Helper()
	t.Parallel()
	l := stockPool(t, testserver.Shared(t))
	o := l.operator("acme")
	o.must("run")
	o.must("cutover")
	return l, o
}

// open has each tenant write.
func (l *lodging) open(seed uint64) {
	for n, tenant := range lodgers {
		l.running.Go(func() {
			random, pace := rand.New(rand.NewPCG(seed, uint64(n))), newPace(15*time.Millisecond)
			for at := 0; !l.stopping.Load(); pace.rest() {
				id, method := fmt.Sprint(tenant, at), "PUT"
				if _, exists := l.told[tenant][id]; exists && random.IntN(4) == 0 {
					method = "DELETE"
				}
				if l.write(method, l.alias(tenant), tenant, id, random.Int64N(1e9)) {
					at = (at + 1) % (2 * docsPerLodger)
					l.writes[tenant].Add(1)
				}
			}
		})
	}
}

func (l *lodging) close() {
	l.stopping.Store(true)
	l.running.Wait()
}

// write stores or deletes a tenant's document through its alias or in the pool. Only the block may refuse it.
func (l *lodging) write(method, to, tenant, id string, n int64) (acknowledged bool) {
	path, body := "/"+to+"/_doc/"+id, lodgerDoc(tenant, n)
	if to == l.pool {
		path += "?routing=" + tenant
	}
	if method == "DELETE" {
		body = ""
	}
	l.inFlight.RLock()
	status, answer, err := l.server.Try(method, path, body)
	l.inFlight.RUnlock()
	switch {
	case status == http.StatusForbidden:
		return false
	case !gjson.Get(answer, "result").Exists():
		l.t.Errorf("a write to %s got %d %s (%v)", id, status, answer, err)
	case method == "DELETE":
		delete(l.told[tenant], id)
	default:
		l.told[tenant][id] = lodged{n, gjson.Get(answer, "_version").Int()}
	}
	return true
}

func (l *lodging) awaitWrites() {
	l.t.Helper()
	for _, count := range l.writes {
		wanted := count.Load() + 5
		await(l.t, "every tenant's writes get through", func() bool { return count.Load() >= wanted })
	}
}

func (l *lodging) search(index, query string) map[string]lodged {
	l.t.Helper()
	l.server.Must(l.t, "POST", "/"+index+"/_refresh", "")
	found := map[string]lodged{}
	for _, hit := range l.server.Must(l.t, "GET", "/"+index+"/_search?size=1000&version=true&q="+query, "").Get("hits.hits").Array() {
		if _, twice := found[hit.Get("_id").Str]; twice {
			l.t.Errorf("%s has %s twice", index, hit.Get("_id"))
		}
		found[hit.Get("_id").Str] = lodged{hit.Get("_source.n").Int(), hit.Get("_version").Int()}
	}
	return found
}

// audit stops the writers. Each alias must then show what they were told, by search and by id.
func (l *lodging) audit() {
	l.t.Helper()
	l.close()
	for tenant, told := range l.told {
		if served := l.search(l.alias(tenant), "*"); !maps.EqualFunc(served, told, l.agrees) {
			l.t.Errorf("%s is served\n%v, but was told\n%v", tenant, served, told)
		}
		ids := `"` + strings.Join(slices.Collect(maps.Keys(told)), `","`) + `"`
		if got := l.server.Must(l.t, "POST", "/"+l.alias(tenant)+"/_mget", `{"ids": [`+ids+`]}`).Get("docs.#(found==true)#").Array(); len(got) != len(told) {
			l.t.Errorf("reads by id find %d of the %d documents of %s", len(got), len(told), tenant)
		}
	}
}

func (l *lodging) agrees(served, told lodged) bool {
	return served.n == told.n && (served.version >= told.version || l.rolledBack)
}

func (l *lodging) expectInPool(tenant string, docs int) {
	l.t.Helper()
	if found := l.search(l.pool, "tenant:"+tenant); len(found) != docs {
		l.t.Errorf("the pool holds %d documents of %s, not %d: %v", len(found), tenant, docs, found)
	}
}

func TestTwoTenantsLeaveALivePoolAtOnce(t *testing.T) {
	t.Parallel()
	l := stockPool(t, testserver.Shared(t))
	l.open(1)
	acme, bolt := l.operator("acme"), l.operator("bolt", "--keep-routing")
	acme.must("run")
	bolt.must("run")

	first := acme.holdAt(afterBlock, "cutover")
	second := bolt.start("cutover")
	await(t, "the second waits", func() bool {
		return strings.Contains(second.output(), "Waiting for the migration to "+acme.target) || second.hasEnded()
	})
	first.release(pass)
	first.expect(0, `now serves`)
	second.expect(0, `now serves`)
	l.awaitWrites()
	for o, shards := range map[*operator]int{acme: 3, bolt: 1} {
		l.server.Must(t, "POST", "/"+o.target+"/_refresh", "")
		used := l.server.Must(t, "GET", "/_cat/shards/"+o.target+"?format=json", "").Get(`#(docs!="0")#`).Array()
		if len(used) != shards {
			t.Errorf("%s uses %d shards, not %d", o.target, len(used), shards)
		}
	}

	l.rolledBack = true
	back, cleanup := bolt.elsewhere().start("rollback"), acme.elsewhere().start("cleanup")
	back.expect(0, `points at \S+ again`)
	cleanup.expect(0, `removed \d+ old copies`)
	l.awaitWrites()
	l.audit()
	l.expectInPool("acme", 0)
	l.expectInPool("bolt", len(l.told["bolt"]))
}

func TestThePoolIsUnblockedIfTheCutoverDiesAfterItsSwap(t *testing.T) {
	t.Parallel()
	l := stockPool(t, testserver.Shared(t))
	o := l.operator("acme")
	o.must("run")
	o.holdAt(afterSwap, "cutover").killWithItsGuard()
	o.expectBlocked(l.pool)
	o.start("status", "--sample", "0").expect(0, `Writes to the pool may be blocked`)
	o.esctl("migrate", "unblock", l.pool).expect(0, `are not blocked`)
	l.open(1)
	l.awaitWrites()
	o.elsewhere().must("cleanup")
	l.audit()
}

func TestStragglersAreCarriedOverOrReported(t *testing.T) {
	t.Parallel()
	l := stockPool(t, testserver.Shared(t))
	o, alias := l.operator("acme"), l.alias("acme")
	o.must("run")

	// As if they had been queued across the swap.
	p := o.launch(calm, []trigger{{request: `^PUT .*-pool\.esctl\.lease.*/_settings$`, acted: true}}, o.arguments("cutover", nil)...)
	if !p.reaches() {
		t.Fatal("the pool was never unblocked")
	}
	l.write("PUT", l.pool, "acme", "acme0", 1)
	l.write("PUT", l.pool, "acme", "acme-new", 2)
	l.write("DELETE", l.pool, "acme", "acme1", 0)
	p.release(pass)
	p.expect(0, `Carried over 3 writes`)
	l.audit()

	o = o.elsewhere()
	l.write("PUT", l.pool, "acme", "acme0", 3)
	l.write("PUT", l.pool, "acme", "acme1", 4)
	o.start("status", "--sample", "0").expect(1, `2 writes can be carried over`)
	o.start("sweep").expect(0, `Carried over 2 writes`)
	l.audit()

	l.write("PUT", alias, "acme", "acme2", 5)
	l.write("PUT", l.pool, "acme", "acme2", 6)
	l.write("DELETE", alias, "acme", "acme3", 0)
	l.write("PUT", l.pool, "acme", "acme3", 7)
	l.write("DELETE", l.pool, "acme", "acme4", 0)
	for _, verb := range []string{"cleanup", "rollback"} {
		o.start(verb).expect(2, `"acme2": it was changed on both sides.*"acme3".*"acme4": it was deleted from the pool`)
	}
	l.expectInPool("acme", docsPerLodger)
	report := o.start("sweep", "-o", "json").expect(1, ``).json()
	o.start("sweep", "--keep-pool", "3-000000000000").expect(1, `so it is ignored`)
	o.must("sweep", "--keep-pool", report.Get("token").Str)
	l.told["acme"]["acme3"] = lodged{7, 1}
	l.audit()

	l.write("DELETE", l.pool, "acme", "acme5", 0)
	l.write("PUT", alias, "acme", "acme5", 8)
	l.write("PUT", l.pool, "bolt", "bolt0", 9) // or its tombstone would
	l.audit()                                  // which refreshes the target, or its old copy would still give the id away
	report = o.start("sweep", "-o", "json").expect(1, `"unnamed_deletes": 1, "suspects": \[ "acme5" \]`).json()
	o.must("sweep", "--keep-target", report.Get("token").Str)
	o.must("cleanup")
	l.audit()
	l.expectInPool("acme", 0)
}

func TestCleanupSparesAWriteThatOvertakesIt(t *testing.T) {
	l, o := movedOut(t)
	p := o.holdAt(trigger{request: `-pool\.esctl\.lease.*/_bulk$`}, "cleanup")
	l.write("PUT", l.pool, "acme", "acme0", 1)
	p.release(pass)
	p.expect(0, `removed 40 old copies`)
	l.audit()
	l.expectInPool("acme", 0)
}

func TestCleanupNamesADeleteThatOvertakesIt(t *testing.T) {
	l, o := movedOut(t)
	p := o.holdAt(trigger{request: `-pool\.esctl\.lease.*/_bulk$`, body: `"acme0"`}, "cleanup")
	l.write("DELETE", l.pool, "acme", "acme0", 0)
	p.release(pass)
	p.expect(2, `"acme0": it was deleted from the pool`)
	o.must("sweep", "--keep-pool", o.start("sweep", "-o", "json").expect(1, ``).json().Get("token").Str)
	o.must("cleanup")
	l.audit()
}

func TestADeleteIsReportedThoughTheCleanupIsKilled(t *testing.T) {
	l, o := movedOut(t)
	p := o.holdAt(trigger{request: `-pool\.esctl\.lease.*/_bulk$`, body: `"acme0"`}, "cleanup", shortLease...)
	l.write("DELETE", l.pool, "acme", "acme0", 0)
	p.kill()
	report := o.start("sweep", "-o", "json").expect(1, `"suspects": \[.*"acme0"`).json()
	l.server.Must(t, "DELETE", "/"+l.alias("acme")+"/_doc/acme0", "")
	o.must("sweep", "--keep-target", report.Get("token").Str)
	o.must("cleanup")
	l.audit()
	l.expectInPool("acme", 0)
}

func TestFreeingThePoolByHandDeletesNothingFromTheTarget(t *testing.T) {
	l, o := movedOut(t)
	for id := range l.told["acme"] {
		l.server.Must(t, "DELETE", "/"+l.pool+"/_doc/"+id+"?routing=acme", "")
	}
	o.start("cutover").expect(1, `--keep-target`)
	o.must("sweep", "--keep-target", o.start("sweep", "-o", "json").expect(1, ``).json().Get("token").Str)
	o.must("cleanup")
	l.audit()
}

func TestARollbackHarmsNoNeighbour(t *testing.T) {
	l, o := movedOut(t)
	alias := l.alias("acme")
	for n := range int64(3) {
		l.write("PUT", alias, "acme", "acme0", n)
		l.write("PUT", alias, "acme", "wanted", n)
	}
	l.write("DELETE", alias, "acme", "acme1", 0)
	l.server.Must(t, "PUT", "/"+o.target+"/_settings", `{"refresh_interval": "7s"}`)
	l.server.Must(t, "PUT", "/"+alias+"/_doc/misfit", `{"tenant": "cask"}`)

	// A neighbour takes the id, in the same shard, after the rollback has found it free.
	p := o.holdAt(trigger{request: `-pool\.esctl\.lease.*/_bulk$`, body: `"wanted"`}, "rollback")
	l.server.Must(t, "PUT", "/"+l.pool+"/_doc/wanted?routing=acme", lodgerDoc("dune", 9))
	p.release(pass)
	p.expect(2, `"misfit": it does not match.*"wanted": a document in the pool that is not the tenant's has its id`)
	if neighbour := l.search(l.pool, "tenant:dune"); neighbour["wanted"] != (lodged{9, 1}) {
		t.Errorf("the neighbour has %v", neighbour)
	}

	l.write("DELETE", alias, "acme", "wanted", 0)
	l.server.Must(t, "DELETE", "/"+alias+"/_doc/misfit", "")
	l.write("PUT", alias, "acme", "acme0", 4)
	o.elsewhere().must("rollback")
	l.rolledBack = true
	l.audit()
	l.expectInPool("dune", 1)
	if interval := o.setting(l.pool, "refresh_interval"); interval != "" {
		t.Errorf("the pool was given the target's refresh interval, %s", interval)
	}
}

// TestSchedulesOfAPool moves a tenant out and back and out again, under random faults and kills.
func TestSchedulesOfAPool(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+uint64(max(1, *schedules/6)); seed++ {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			l, random := stockPool(t, testserver.Shared(t)), rand.New(rand.NewPCG(seed, 5))
			l.rolledBack = true
			l.open(seed)
			o := l.operator("acme")
			o.weather = l.withoutQueues(stormy(seed))
			o.persist(nil, "run")
			for _, verb := range []string{"cutover", "rollback", "cutover"} {
				o.persist([]trigger{[]trigger{beforeBlock, afterBlock, beforeSwap, afterSwap}[random.IntN(4)]}, verb).kill()
				l.awaitWrites()
				if random.IntN(2) == 0 {
					o = o.elsewhere()
				}
				o.persist(nil, verb)
				l.awaitWrites()
			}
			o.weather = l.withoutQueues(calm) // as each answer that is lost would have to be settled anew
			o.persist([]trigger{{request: `-pool\.esctl\.lease.*/_bulk$`, acted: random.IntN(2) == 0}}, "cleanup", shortLease...).kill()
			if sweep := o.start("sweep", "-o", "json"); sweep.wait() != 0 {
				o.must("sweep", "--keep-target", sweep.expect(1, `"unnamed_deletes"`).json().Get("token").Str)
			}
			o.must("cleanup")
			l.audit()
			l.expectInPool("acme", 0)
		})
	}
}
