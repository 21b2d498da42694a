//go:build unix

package faults

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/testserver"
)

// TestSchedulesOfTenants splits a live store by tenant, and goes back and forth, under random faults and mishaps.
func TestSchedulesOfTenants(t *testing.T) {
	t.Parallel()
	server := testserver.Shared(t)
	for seed := *firstSeed; seed < *firstSeed+uint64(*schedules+3)/4; seed++ {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			k := openMarket(t, server, seed)
			s := &schedule{operator: k.plan(), random: rand.New(rand.NewPCG(seed, 4))}
			s.weather = stormy(seed)
			swap := func(verb string, split bool) {
				s.suffer(verb)
				s.persist(nil, verb)
				s.wakeFrozen()
				k.audit(split)
				k.open()
			}
			s.suffer("run")
			s.persist(nil, "run")
			swap("cutover", true)
			if seed%4 != 3 {
				swap("rollback", false)
			}
			if seed%4 == 0 {
				swap("cutover", true)
			}
			if split := seed%4 == 0 || seed%4 == 3; split {
				s.persist(nil, "cleanup")
				k.audit(true)
				s.expectIndices(k.targets()...)
			} else {
				s.persist(nil, "abort")
				k.audit(false)
				s.expectIndices(s.indices...)
			}
			s.expectNoHelperAliases()
			s.expectFaults()
		})
	}
}

// Neither unblock nor the guard has the plan.
func TestAliasesThatTrailAKilledSwapAreMovedWithoutThePlan(t *testing.T) {
	t.Parallel()
	k := openMarket(t, testserver.Shared(t), 1)
	o, last := k.plan(), k.alias+"-tenant-t999"
	o.must("run")
	o.must("cutover")
	o.holdAt(trigger{request: `to swap$`, acted: true}, "rollback", shortLease...).killWithItsGuard()

	o = o.elsewhere()
	o.esctl("migrate", "unblock", k.alias).expect(0, `have followed the swap`)
	k.audit(false)
	if left := k.members(last); !slices.Equal(left, k.indices) {
		t.Errorf("after unblock, the last alias leads to %v", left)
	}

	k.open()
	o.holdAt(trigger{request: `to swap$`, acted: true}, "cutover").kill()
	k.audit(true)
	if left := k.members(last); !slices.Equal(left, []string{k.home("t999")}) {
		t.Errorf("after the guard, the last alias leads to %v", left)
	}
}

func TestAPatternFindsOneSideOfASplitAtEveryStep(t *testing.T) {
	t.Parallel()
	k := openMarket(t, testserver.Shared(t), 0)
	k.close()
	o := k.plan()
	search := func() {
		t.Helper()
		k.auditSearch(k.alias + "*")
		k.auditSearch(k.alias + "*_old," + k.alias + "*-v1") // which no alias of the store matches
	}
	o.must("run")
	search()
	for _, verb := range []string{"cutover", "rollback", "cutover"} {
		for _, at := range []trigger{afterBlock, afterSwap} {
			p := o.holdAt(at, verb)
			search()
			if at == afterBlock {
				p.signal(syscall.SIGKILL)
				p.release(dropBefore)
				p.expect(killed, ``)
			} else {
				p.release(pass)
				p.expect(0, ``)
			}
			search()
		}
	}
	o.must("cleanup")
	search()
	k.expectNoHelperAliases()
}

// A search of the whole cluster misses a hidden index, and a hook may take minutes.
func TestTheSideThatServesIsHiddenOnlyAfterTheFirstHook(t *testing.T) {
	t.Parallel()
	k := openMarket(t, testserver.Shared(t), 0)
	k.close()
	o := k.plan()
	o.must("run")
	for _, verb := range []string{"cutover", "rollback"} {
		log := newLogbook(t)
		p := o.holdAt(atHiding, verb, "--before-block", log.add("ran"))
		log.expect("ran")
		p.release(pass)
		p.expect(0, ``)
	}
}

// A second cut-over first takes the pools' aliases away, and its swap gives them back.
func TestALateRemovalOfThePoolsAliasesFailsAfterTheSwap(t *testing.T) {
	t.Parallel()
	server := testserver.Shared(t)
	if release := server.Release(t); !release.Is(testserver.Elasticsearch, "7.11") && !release.Is(testserver.OpenSearch, "2.12") {
		t.Skip("this server cannot require that an alias exists")
	}
	k := openMarket(t, server, 0)
	o := k.plan()
	for _, verb := range []string{"run", "cutover", "rollback"} {
		o.must(verb)
	}
	removals := make(chan request, 1)
	o.weather = serially(func(r request) fault {
		if len(removals) == 0 && r.names("remove.alias") {
			removals <- r
		}
		return pass
	})
	p := o.holdAt(trigger{request: `to swap$`, acted: true}, "cutover")
	removal := <-removals
	if status, _, err := server.Try(removal.method, removal.uri, removal.body); err != nil || status != http.StatusNotFound {
		t.Errorf("a second delivery of %s got %d, %v", removal.body, status, err)
	}
	p.release(pass)
	p.expect(0, ``)
	if got := k.members(k.alias + "-pool-0"); !slices.Equal(got, []string{k.target}) {
		t.Errorf("the pool's alias leads to %v", got)
	}
}

const (
	marketPools   = 2
	activeTenants = 12 // the first has its own index, and the last three are in no plan
)

// market is a shop whose documents belong to tenants. Its writers take to a tenant's alias as soon as that lets them.
type market struct {
	*shop
	routed  bool // the old index has the tenant as each document's routing
	planned int  // tenants; with over a thousand, their aliases do not fit in the swap
	rounds  uint64
}

func openMarket(t *testing.T, server testserver.Server, seed uint64) *market {
	prefix := server.Prefix(t)
	k := &market{routed: seed%2 == 0, planned: []int{activeTenants - 3, 1020}[seed%3%2], shop: &shop{
		layout: layout{seed: seed}, t: t, server: server, history: newHistory(), alias: prefix, target: prefix + "-pool-0-v1", indices: []string{prefix + "_old"},
	}}
	server.Must(t, "PUT", "/"+k.indices[0], fmt.Sprintf(`{"settings": {"number_of_shards": 2, "number_of_replicas": 0}, "aliases": {%q: {}},
		"mappings": {"_routing": {"required": %t}, "properties": {"tenant": {"type": "keyword"}, "title": {"type": "keyword"}}}}`, prefix, k.routed))
	for clerk := range clerks {
		k.ledgers[clerk] = map[string]product{}
		for n := range 2 * (activeTenants - 3) {
			k.write(clerk, fmt.Sprint(clerk, "-", n), tenantName(n%(activeTenants-3)), false)
		}
	}
	server.Must(t, "POST", "/"+prefix+"/_refresh", "")
	t.Cleanup(func() {
		k.close()
		for _, index := range k.history.createdIndices() {
			_, _, _ = server.Try("DELETE", "/"+index, "") // most are gone already
		}
	})
	k.open()
	return k
}

func tenantName(n int) string {
	if n >= activeTenants-3 && n < activeTenants {
		return fmt.Sprint("new", n)
	}
	return fmt.Sprint("t", n)
}

func (k *market) plan() *operator {
	dir, sizes := k.t.TempDir(), "tenant,size\nt0,11 GB\n"
	for n := 1; n < k.planned; n++ {
		sizes += fmt.Sprintf("t%d,1 MB\n", n)
	}
	if err := os.WriteFile(filepath.Join(dir, "sizes.csv"), []byte(sizes), 0o600); err != nil {
		k.t.Fatal(err)
	}
	o, layout := &operator{shop: k.shop, plan: filepath.Join(dir, "plan.yaml"), weather: calm}, filepath.Join(dir, "tenants.json")
	o.esctl("plan", "tenants", filepath.Join(dir, "sizes.csv"), "--nodes", "1", "--pools", fmt.Sprint(marketPools), "--pool-shards-per-node", "2",
		"--name", k.alias, "--field", "tenant", "--out", layout).expect(0, ``)
	o.esctl("migrate", "plan", k.alias, "--tenants", layout, "--replicas", "0", "--out", o.plan).expect(0, ``)
	return o
}

func (k *market) home(tenant string) string {
	if tenant == "t0" {
		return k.alias + "-own-t0-v1"
	}
	return fmt.Sprintf("%s-pool-%d-v1", k.alias, crc32.ChecksumIEEE([]byte(tenant))%marketPools)
}

func (k *market) targets() []string {
	return []string{k.alias + "-own-t0-v1", k.alias + "-pool-0-v1", k.alias + "-pool-1-v1"}
}

func (k *market) open() {
	k.stopping.Store(false)
	k.rounds++
	for clerk := range clerks {
		random := rand.New(rand.NewPCG(k.seed, k.rounds*clerks+uint64(clerk)))
		k.running.Go(func() {
			for pace := newPace(15 * time.Millisecond); !k.stopping.Load(); pace.rest() {
				id, tenant := fmt.Sprint(clerk, "-", random.IntN(60)), tenantName(random.IntN(activeTenants))
				held, exists := k.ledgers[clerk][id]
				if exists {
					tenant = held.routing
				}
				k.write(clerk, id, tenant, exists && random.IntN(4) == 0)
			}
		})
	}
}

// write tries the tenant's alias and then the store's. The ledger keeps a product's tenant as its routing.
func (k *market) write(clerk int, id, tenant string, remove bool) {
	p, routing := product{routing: tenant, title: fmt.Sprint("title ", k.acknowledged[clerk].Load())}, ""
	method, body, required := "PUT", fmt.Sprintf(`{"tenant": %q, "title": %q}`, tenant, p.title), "require_alias=true"
	if remove {
		method, body, required = "DELETE", "", ""
	}
	if k.routed {
		routing = "routing=" + tenant
	}
	for _, path := range []string{"/" + k.alias + "-tenant-" + tenant + "/_doc/" + id + "?" + required, "/" + k.alias + "/_doc/" + id + "?" + routing} {
		status, answer, err := k.server.Try(method, path, body)
		switch p.version = gjson.Get(answer, "_version").Int(); {
		case err != nil || status >= http.StatusInternalServerError || gjson.Get(answer, "result").Str == "not_found":
			k.t.Errorf("%s %s got %d %s %v", method, path, status, answer, err)
			return
		case p.version == 0: // refused
			continue
		}
		if k.ledgers[clerk][id] = p; remove {
			delete(k.ledgers[clerk], id)
		}
		k.acknowledged[clerk].Add(1)
		return
	}
}

// auditSearch names each document that a search does not find exactly once.
func (k *market) auditSearch(name string) {
	k.t.Helper()
	refresh := k.server.Must(k.t, "POST", "/"+k.alias+"/_refresh", "").Get("_shards")
	answer := k.server.Must(k.t, "GET", "/"+name+"/_search?size=1000&_source=false&allow_partial_search_results=false", "")
	found := map[string][]string{}
	for _, hit := range answer.Get("hits.hits").Array() {
		found[hit.Get("_id").Str] = append(found[hit.Get("_id").Str], hit.Get("_index").Str)
	}
	for _, ledger := range k.ledgers {
		for id := range ledger {
			if len(found[id]) != 1 {
				k.t.Errorf("a search of %s finds %s in %v; the refresh reached %s, and the search %s", name, id, found[id], refresh.Raw, answer.Get("_shards").Raw)
			}
			delete(found, id)
		}
	}
	if len(found) > 0 {
		k.t.Errorf("a search of %s finds documents that were deleted: %v", name, found)
	}
}

// audit stops the writers, and reads each document that they were told is stored by its id, through its tenant's alias.
func (k *market) audit(split bool) {
	k.t.Helper()
	k.awaitWrites()
	k.close()
	serving := map[bool][]string{true: k.targets(), false: k.indices}[split]
	if got := k.members(k.alias); !slices.Equal(got, serving) || len(k.blocked(serving...)) > 0 {
		k.t.Fatalf("the alias points at %v, of which %v are blocked; want %v", got, k.blocked(got...), serving)
	}
	var asked []string
	var wanted []product
	for _, ledger := range k.ledgers {
		for id, p := range ledger {
			asked, wanted = append(asked, fmt.Sprintf(`{"_index": %q, "_id": %q}`, k.alias+"-tenant-"+p.routing, id)), append(wanted, p)
		}
	}
	for i, got := range k.server.Must(k.t, "POST", "/_mget", `{"docs": [`+strings.Join(asked, ",")+`]}`).Get("docs").Array() {
		want := wanted[i]
		index := map[bool]string{true: k.home(want.routing), false: k.indices[0]}[split]
		if got.Get("_index").Str != index || got.Get("_source.title").Str != want.title || got.Get("_version").Int() != want.version {
			k.t.Errorf("%s should be %+v in %s, but is %s", asked[i], want, index, got.Raw)
		}
	}
	k.auditSearch(k.alias)
	if k.planned < 1000 || split { // or a cut-over that was cut short may have left new aliases on the targets
		k.auditSearch(k.alias + "*")
	}
	if idle := fmt.Sprint(k.alias, "-tenant-t", k.planned-1); len(k.members(idle)) != 1 || !slices.Contains(serving, k.members(idle)[0]) {
		k.t.Errorf("%s leads to %v", idle, k.members(idle))
	}
}
