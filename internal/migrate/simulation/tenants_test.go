package simulation

import (
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"esctl/internal/jsontree"
	"esctl/internal/migrate"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/stored"
	"esctl/internal/tenants"
)

// TestSchedulesOfTenants is TestSchedules for a store that is split by tenant. A swap takes only two
// tenants' aliases here, so the rest are staged or trail.
func TestSchedulesOfTenants(t *testing.T) {
	runSchedules(t, *schedules/4, (*schedule).splitByTenant, map[int][]string{
		100: {"write kept out by a latch", "write kept out while trailing", "tenant changed", "newcomer served", "rollback done"},
	})
}

const tenantMapping = `{"properties":{"n":{"type":"long"},"tenant":{"type":"keyword"}}}`

var (
	allTenants    = []string{"large", "a", "b", "wide", "newcomer", "latecomer"}
	tenantTargets = []string{"pool-0", "pool-1", "own"}
)

func tenantPlan(routed bool) *plan.Plan {
	mappings, _ := jsontree.Parse([]byte(tenantMapping))
	return &plan.Plan{
		Source: alias, Alias: alias, Target: plan.Target{Index: "pool-0", Shards: 2, Mappings: mappings},
		Targets: []plan.Part{
			{Index: "pool-0", Shards: 2, Alias: "first-pool", Routed: []string{"a"}},
			{Index: "pool-1", Shards: 1, Routed: []string{"b"}, Spread: []string{"wide"}},
			{Index: "own", Shards: 2, Tenant: "large"},
		},
		Tenants: &plan.Tenancy{
			Field: "tenant", Path: "tenant", Prefix: "my", Assign: tenants.ByHash, Pools: tenantTargets[:2], PooledAliases: true, SourceRouted: routed,
		},
	}
}

// market is a shop with tenants. Its writers take to a tenant's alias as soon as that lets them write.
type market struct {
	*shop
	routed bool // the old index has the tenant as each document's routing
	hides  bool
	tenant string
}

// homeOf says where the plan puts a tenant, without asking it.
func homeOf(tenant string) (index, routing string) {
	switch tenant {
	case "large":
		return "own", ""
	case "wide":
		return "pool-1", ""
	case "a":
		return "pool-0", tenant
	case "b":
		return "pool-1", tenant
	}
	return tenantTargets[crc32.ChecksumIEEE([]byte(tenant))%2], tenant
}

func (k *market) oldRouting(tenant string) string {
	return map[bool]string{true: tenant}[k.routed]
}

func (k *market) open(plain, withAliases bool) {
	name, links := alias, []stored.AliasLink(nil)
	if !plain {
		name, links = "shop-1", []stored.AliasLink{{Index: "shop-1", Name: alias}}
	}
	for i := 0; withAliases && i < len(allTenants); i++ {
		filter, _ := jsontree.Parse(fmt.Appendf(nil, `{"term":{"tenant":%q}}`, allTenants[i]))
		routing := k.oldRouting(allTenants[i])
		links = append(links, stored.AliasLink{Index: name, Name: "my-tenant-" + allTenants[i], Alias: stored.Alias{Filter: filter, IndexRouting: routing, SearchRouting: routing}})
	}
	k.old, k.acknowledged = []string{name}, map[string]product{}
	i, _ := k.s.world.create(name, stored.Settings{"index.number_of_shards": jsontree.NewInt(2)}, []byte(tenantMapping), links)
	for id, tenant := range allTenants[:5] {
		k.put(i, fmt.Sprint(id), tenant, false)
	}
}

func (k *market) put(i *index, id, tenant string, remove bool) {
	k.writes++
	p, routing := product{fmt.Sprintf(`{"n":%d,"tenant":%q}`, k.writes, tenant), i.version(id) + 1}, k.oldRouting(tenant)
	if slices.Contains(tenantTargets, i.Name) {
		_, routing = homeOf(tenant)
	}
	if k.acknowledged[id] = p; remove {
		delete(k.acknowledged, id)
		p.source = ""
	}
	i.store(id, p.source, p.version)
	i.route(id, routing)
}

// writable is the index that a name writes to, if there is one.
func (k *market) writable(name string) *index {
	if found := k.s.world.resolve(name); len(found) == 1 {
		if writes := found[0].Aliases[name].IsWriteIndex; writes == nil || *writes {
			return found[0]
		}
	}
	return nil
}

func (k *market) maybeWrite() {
	random, world := k.s.random, k.s.world
	if i := k.aimed.at; i != nil && world.indices[i.Name] == i && !i.WriteBlocked() {
		_, exists := k.acknowledged[k.aimed.id]
		k.put(i, k.aimed.id, k.tenant, exists && random.IntN(3) == 0)
	}
	if k.aimed.at = nil; random.IntN(8) > 0 {
		return
	}
	k.aimed.id, k.tenant = fmt.Sprint(random.IntN(products)), allTenants[random.IntN(len(allTenants))]
	old := k.writable(alias)
	if held, exists := k.acknowledged[k.aimed.id]; exists && old != nil && !k.routed && random.IntN(3) == 0 {
		k.aimed.at = old
		k.s.happened["tenant changed"]++
		return
	} else if exists {
		k.tenant = gjson.Get(held.source, "tenant").Str
	}
	switch k.aimed.at = k.writable("my-tenant-" + k.tenant); {
	case k.aimed.at == nil && world.resolve("my-tenant-"+k.tenant) != nil:
		k.s.happened["write kept out by a latch"]++
		fallthrough
	case k.aimed.at == nil:
		k.aimed.at = old
	case k.aimed.at.WriteBlocked() && !slices.Contains(world.resolve(alias), k.aimed.at):
		k.s.happened["write kept out while trailing"]++
	}
}

// check holds after every step: the alias leads to one whole side, where each acknowledged document is in its place.
func (k *market) check() {
	served, serving := map[string]product{}, k.s.world.resolve(alias)
	for _, i := range serving {
		for _, s := range i.shards {
			for id, doc := range s.live {
				tenant := gjson.Get(doc.Source, "tenant").Str
				index, routing := homeOf(tenant)
				if len(serving) == 1 {
					index, routing = i.Name, k.oldRouting(tenant)
				}
				if _, twice := served[id]; twice || i.Name != index || doc.Routing != routing {
					k.s.fail("%s of %s is served twice, or from %s with the routing %q", id, tenant, i.Name, doc.Routing)
				}
				served[id] = product{doc.Source, doc.Version}
			}
		}
	}
	if len(serving) != 1 && len(serving) != len(tenantTargets) || !maps.Equal(served, k.acknowledged) {
		k.s.fail("%d indices serve\n%v, but the writers were told\n%v", len(serving), served, k.acknowledged)
	} else if k.hides {
		k.checkPatterns(serving)
	}
}

// checkPatterns holds after every step: a pattern that matches every index's name reaches just the side that serves.
func (k *market) checkPatterns(serving []*index) {
	for _, name := range slices.Concat(tenantTargets, k.old, []string{"shop.backup"}) {
		i := k.s.world.indices[name]
		if i == nil {
			continue
		}
		_, standsIn := i.Aliases[name+stored.HelperPrefix+name]
		if reached := standsIn || i.Settings.Text(stored.HiddenSetting) != "true"; reached != slices.Contains(serving, i) {
			k.s.fail("a pattern reaches %s: %t, while %s serves", name, reached, serving[0].Name)
		}
	}
}

// checkAliases holds once a cut-over has ended: each tenant that has a document writes to its home.
func (k *market) checkAliases() {
	for _, p := range k.acknowledged {
		tenant := gjson.Get(p.source, "tenant").Str
		index, routing := homeOf(tenant)
		if i := k.writable("my-tenant-" + tenant); i == nil || i.Name != index || i.Aliases["my-tenant-"+tenant].IndexRouting != routing {
			k.s.fail("the alias of %s does not write to %s with the routing %q", tenant, index, routing)
		} else if strings.HasSuffix(tenant, "comer") {
			k.s.happened["newcomer served"]++
		}
	}
}

func (s *schedule) splitByTenant() {
	s.started, s.lateness = time.Now(), []time.Duration{20 * time.Millisecond, 300 * time.Millisecond, 2 * lease}[s.roll(3)]
	s.openCluster(s.roll(4) > 0)
	k, plain := &market{shop: &s.shop, routed: s.roll(2) == 0}, s.roll(4) == 0
	s.shop.market = k
	k.open(plain, s.roll(2) == 0)
	p := tenantPlan(k.routed)
	p.Hide = s.roll(4) > 0
	k.hides = p.Hide
	if plain {
		p.Backup = "shop.backup"
	}
	s.compete(p, p)

	must := func(names ...string) {
		for _, name := range names {
			if _, err := s.command(operator{"C", p}, name, false); err != nil {
				s.fail("in the end, %s failed: %v", name, err)
			}
		}
	}
	must("unblock")
	k.checkBlocks()
	for _, tenant := range allTenants {
		if i := k.writable("my-tenant-" + tenant); i != nil && i.WriteBlocked() {
			s.fail("after unblock, the alias of %s still leads to the blocked %s", tenant, i.Name)
		}
	}
	if j, _ := journal.Open(context.Background(), s.observer(), migrate.KeyOf(p)); !j.Record().Phase.HasCutOver() && (s.landedLate("create") || j.Record().Phase == journal.Aborting) {
		must("abort") // a target that was made after an abort is empty, and left for the user to delete
		maps.DeleteFunc(s.world.indices, func(name string, i *index) bool {
			return slices.Contains(tenantTargets, name) && i.shards[0].next+i.shards[len(i.shards)-1].next == 0
		})
	}
	if s.world.resolve(alias)[0].Name == "shop.backup" && s.world.indices["pool-0"] == nil {
		return // rolled back and aborted, so the plan's plain index is no more
	}
	must("run", "cutover")
	k.checkAliases()
	k.checkBlocks("shop-1", "shop.backup")
	must("cleanup")
	k.check()
	for name, i := range s.world.indices {
		lateLatch := strings.Contains(name, ".latch.") && len(i.Aliases) == 0 && s.landedLate("create")
		if !lateLatch && !slices.Contains(tenantTargets, name) || slices.ContainsFunc(slices.Collect(maps.Keys(i.Aliases)), stored.IsHelper) {
			s.fail("%s is left, with the aliases %v", name, i.Aliases)
		}
	}
}

// route gives a document that was just stored its routing. Shards go by id alone here.
func (i *index) route(id, routing string) {
	if doc, live := i.shardOf(id).live[id]; live {
		doc.Routing = routing
		i.shardOf(id).live[id] = doc
	}
}
