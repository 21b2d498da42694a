package simulation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"esctl/internal/jsontree"
	"esctl/internal/migrate"
	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/journal"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/pool"
	"esctl/internal/migrate/verify"
	"esctl/internal/stored"
)

// TestSchedulesOfAPool is TestSchedules for two tenants that leave one pool at once, while a third stays.
func TestSchedulesOfAPool(t *testing.T) {
	runSchedules(t, *schedules/5, (*schedule).leavePool, map[int][]string{
		100: {"straggler", "straggling delete", "straggler carried", "straggler reported", "document changed hands", "rollback done", "cleanup done"},
	})
}

const (
	poolName    = "pool"
	poolMapping = `{"properties":{"n":{"type":"long"},"tenant":{"type":"keyword"}}}`
	stays       = "c"
)

var lodgers = []string{"a", "b", stays}

func aliasFor(tenant string) string { return alias + "-" + tenant }

func filterFor(tenant string) *jsontree.Node {
	filter, _ := jsontree.Parse(fmt.Appendf(nil, `{"term":{"tenant":%q}}`, tenant))
	return filter
}

func tenantOf(doc stored.Doc) string { return gjson.Get(doc.Source, "tenant").Str }

// lodging is the tenants' applications. Their writes wait in queues, and a few name the pool.
type lodging struct {
	s         *schedule
	pool      *index
	careless  int // one write in so many names the pool or waits long; 0 for none
	writes    int
	closed    bool
	queue     []queued
	told      map[string]map[string]product // by tenant and id, the last write that was acknowledged
	straggled map[string]map[string]bool
	// left and returned are the tenants that have been cut over, and rolled back. That gives up their versions.
	left, returned map[string]bool
	// made are the documents that a straggler has created in the pool. Those that also went before a sweep saw them are traceless.
	made, traceless map[string]map[string]bool
	// cameAndWent says that the pool's last two writes, at some time, made a document and deleted it. lastMade is the first of those.
	cameAndWent bool
	lastMade    string
}

type queued struct {
	at         *index
	tenant, id string
	due        time.Time
}

func (l *lodging) open() {
	var links []stored.AliasLink
	l.told, l.straggled = map[string]map[string]product{}, map[string]map[string]bool{}
	l.left, l.returned = map[string]bool{}, map[string]bool{}
	l.made, l.traceless = map[string]map[string]bool{}, map[string]map[string]bool{}
	for _, tenant := range lodgers {
		links = append(links, stored.AliasLink{Index: poolName, Name: aliasFor(tenant), Alias: stored.Alias{Filter: filterFor(tenant)}})
		l.told[tenant], l.straggled[tenant] = map[string]product{}, map[string]bool{}
		l.made[tenant], l.traceless[tenant] = map[string]bool{}, map[string]bool{}
	}
	l.pool, _ = l.s.world.create(poolName, stored.Settings{"index.number_of_shards": jsontree.NewInt(2)}, []byte(poolMapping), links)
	for _, tenant := range lodgers {
		for n := range 6 {
			l.land(queued{at: l.pool, tenant: tenant, id: fmt.Sprint(tenant, n)})
		}
	}
}

func (l *lodging) home(tenant string) *index { return l.s.world.resolve(aliasFor(tenant))[0] }

func (l *lodging) maybeWrite() {
	random := l.s.random
	l.queue = slices.DeleteFunc(l.queue, func(w queued) bool {
		due := !time.Now().Before(w.due)
		if due && l.s.world.indices[w.at.Name] == w.at && !w.at.WriteBlocked() {
			l.land(w)
		}
		return due
	})
	if l.closed || random.IntN(12) > 0 {
		return
	}
	w := queued{tenant: lodgers[random.IntN(len(lodgers))]}
	w.at, w.id = l.home(w.tenant), fmt.Sprint(w.tenant, random.IntN(12))
	if l.careless > 0 && random.IntN(l.careless) == 0 {
		switch random.IntN(3) {
		case 0:
			w.at, w.id = l.pool, fmt.Sprint("shared", random.IntN(2))
		case 1:
			w.at = l.pool
		default:
			w.due = time.Now().Add(time.Duration(random.IntN([]int{300, 5000}[random.IntN(2)])) * time.Millisecond)
		}
	}
	l.queue = append(l.queue, w)
}

func (l *lodging) land(w queued) {
	held, exists := w.at.shardOf(w.id).live[w.id]
	remove := exists && l.s.random.IntN(4) == 0
	takesAway := exists && (remove || tenantOf(held) != w.tenant)
	if l.writes++; w.at == l.pool {
		l.cameAndWent = l.cameAndWent || remove && l.lastMade == w.id
		l.lastMade = map[bool]string{false: w.id}[exists]
	}
	p := product{fmt.Sprintf(`{"n":%d,"tenant":%q}`, l.writes, w.tenant), w.at.version(w.id) + 1}
	if takesAway {
		l.tell(w.at, tenantOf(held), w.id, product{})
		if !remove {
			l.s.happened["document changed hands"]++
		}
	}
	if remove {
		p.source = ""
	} else {
		l.tell(w.at, w.tenant, w.id, p)
	}
	w.at.store(w.id, p.source, p.version)
}

func (l *lodging) tell(at *index, tenant, id string, p product) {
	if l.told[tenant][id] = p; p.source == "" {
		delete(l.told[tenant], id)
	}
	delete(l.traceless[tenant], id)
	if at != l.home(tenant) {
		if before, exists := at.shardOf(id).live[id]; !exists || tenantOf(before) != tenant {
			l.made[tenant][id] = true
		}
		l.traceless[tenant][id] = p.source == "" && l.made[tenant][id] && !l.swept(tenant, id)
		l.straggled[tenant][id] = true
		l.s.happened[map[bool]string{true: "straggling delete", false: "straggler"}[p.source == ""]]++
	}
	l.s.log("%s writes %s to %s: %v", tenant, id, at.Name, p)
}

// swept reports whether a tenant's journal knows that a straggler has put a document in the pool.
func (l *lodging) swept(tenant, id string) bool {
	return slices.ContainsFunc(l.s.world.resolve(stored.HelperPrefix+"target."+journal.Digest("new-"+tenant)), func(i *index) bool {
		return gjson.Get(i.shardOf("record").live["record"].Source, fmt.Sprintf(`remains.stragglers.#(id==%q).pooled`, id)).Bool()
	})
}

// AwaitWrites waits for those that are queued now. Only a pool's tenants queue any for long.
func (p *link) AwaitWrites(ctx context.Context) error {
	l, pooled := p.s.shop.market.(*lodging)
	if !pooled {
		return nil
	}
	awaited, err := read(ctx, p, func(*world) ([]queued, error) { return slices.Clone(l.queue), nil })
	for err == nil && len(awaited) > 0 {
		time.Sleep(50 * time.Millisecond)
		awaited, err = read(ctx, p, func(*world) ([]queued, error) {
			return slices.DeleteFunc(awaited, func(w queued) bool { return !slices.Contains(l.queue, w) }), nil
		})
	}
	return err
}

func held(i *index, tenant string) map[string]product {
	found := map[string]product{}
	for _, s := range i.shards {
		for id, doc := range s.live {
			if tenantOf(doc) == tenant {
				found[id] = product{doc.Source, doc.Version}
			}
		}
	}
	return found
}

// wrong lists the ids that a tenant's alias does not show as its writers were told.
func (l *lodging) wrong(tenant string) (ids []string) {
	served, told := held(l.home(tenant), tenant), l.told[tenant]
	for _, id := range slices.Sorted(maps.Keys(served)) {
		if _, known := told[id]; !known {
			ids = append(ids, id)
		}
	}
	for id, p := range told {
		if served[id].source != p.source || served[id].version < p.version && !l.straggled[tenant][id] && !l.returned[tenant] {
			ids = append(ids, id)
		}
	}
	return ids
}

// check holds after every step: each alias shows its tenant's documents and no others, and only a straggler can be amiss.
func (l *lodging) check() {
	for _, tenant := range lodgers {
		homes := l.s.world.resolve(aliasFor(tenant))
		if len(homes) != 1 || homes[0].Aliases[aliasFor(tenant)].Filter.Canonical() != filterFor(tenant).Canonical() {
			l.s.fail("the alias of %s leads to %d indices, or has lost its filter", tenant, len(homes))
			return
		}
		l.left[tenant] = l.left[tenant] || homes[0] != l.pool
		l.returned[tenant] = l.returned[tenant] || l.left[tenant] && homes[0] == l.pool
		if homes[0] == l.pool {
			clear(l.made[tenant])
		}
		for _, id := range l.wrong(tenant) {
			if !l.straggled[tenant][id] {
				l.s.fail("%s serves %s as %v, but the writers were told %v", homes[0].Name, id, held(homes[0], tenant)[id], l.told[tenant][id])
			}
		}
	}
}

func (s *schedule) leavePool() {
	s.started, s.lateness = time.Now(), []time.Duration{20 * time.Millisecond, 300 * time.Millisecond, 2 * lease}[s.roll(3)]
	s.openCluster(s.roll(4) > 0)
	l := &lodging{s: s, careless: []int{0, 5, 20, 60}[s.roll(4)]}
	s.shop.market = l
	l.open()
	mappings, _ := jsontree.Parse([]byte(poolMapping))
	var plans []*plan.Plan
	for _, tenant := range lodgers[:2] {
		p := &plan.Plan{Source: aliasFor(tenant), Alias: aliasFor(tenant), Selection: &plan.Selection{Where: filterFor(tenant)},
			Target: plan.Target{Index: "new-" + tenant, Shards: 2, Mappings: mappings}}
		plans = append(plans, p)
		for _, name := range []string{"A", "B"} {
			s.pending.Go(func() { s.operate(operator{name + tenant, p}) })
		}
		if s.roll(2) == 0 {
			s.later(time.Duration(3+s.roll(6))*lease, func() { s.try(operator{"D" + tenant, p}, "cleanup") })
		}
	}
	s.pending.Wait()
	s.locked(func() { l.closed, l.queue = true, nil })
	for _, p := range plans {
		s.must(operator{"C", p}, "unblock")
	}
	if l.pool.WriteBlocked() {
		s.fail("the pool is left blocked")
	}
	for n, p := range plans {
		l.finish(operator{"C" + lodgers[n], p}, lodgers[n])
	}
	l.check()
	for name, i := range s.world.indices {
		if stored.IsHelper(name) || slices.ContainsFunc(slices.Collect(maps.Keys(i.Aliases)), stored.IsHelper) {
			s.fail("%s is left, with the aliases %v", name, i.Aliases)
		}
	}
}

// finish shows that every straggler is carried over, reported, or still in the pool after a clean-up. Then it cleans up.
func (l *lodging) finish(o operator, tenant string) {
	s, ctx := l.s, context.Background()
	open := func() *migrate.Migration {
		m, err := migrate.Open(ctx, (&process{s: s, name: o.name}).env(migrate.KeyOf(o.plan)), o.plan, filepath.Join(s.dir, o.name, "plan.yaml"))
		if err != nil {
			panic(err)
		}
		return m
	}
	if l.home(tenant) == l.pool {
		s.must(o, "abort")
		if s.landedLate("create") { // a target that was made after an abort is empty, and left for the user to delete
			delete(s.world.indices, o.plan.Target.Index)
		}
		s.must(o, "run", "cutover")
	}
	if s.failure != "" {
		return
	}
	m, report := open(), new(migrate.Stragglers)
	if m.Begun() {
		var err error
		if report, err = m.Sweep(ctx, pool.Choice{}); err != nil {
			s.fail("in the end, the sweep failed: %v", err)
			return
		}
	}
	wrong, listed := l.wrong(tenant), map[string]bool{}
	if report.File != "" { // the report itself shows only the first few
		for d, err := range folder.Read[verify.Difference](folder.At(filepath.Dir(report.File)), folder.StragglersFile) {
			listed[d.ID] = err == nil
		}
	}
	s.happened["straggler carried"] += len(l.straggled[tenant]) - len(wrong)
	for _, id := range wrong {
		if !listed[id] && !l.traceless[tenant][id] && (m.Begun() || held(l.pool, tenant)[id].source != l.told[tenant][id].source) {
			s.fail("the straggler %s is lost: %v, with the report %+v", id, l.told[tenant][id], report)
		}
		s.happened["straggler reported"]++
	}
	if !m.Begun() {
		return
	}
	if _, err := open().Sweep(ctx, pool.Choice{KeepTarget: report.Token}); err != nil {
		s.fail("in the end, the sweep with its token failed: %v", err)
	}
	s.locked(func() { l.told[tenant], l.straggled[tenant] = held(l.home(tenant), tenant), map[string]bool{} })
	if s.must(o, "cleanup"); len(held(l.pool, tenant)) > 0 {
		s.fail("the pool still holds %v", held(l.pool, tenant))
	}
}

var (
	poolWasInTheWay = regexp.MustCompile(`in the middle of its own|the target new-. already exists|has been cleaned up|there is nothing to clean up|there is nothing to sweep`)
	stragglerStops  = regexp.MustCompile(`during the rollback|during the clean-up|is not the tenant's has its id|something may be writing to the old indices`)
)

func (l *lodging) explains(err error) bool {
	found, unswept := errors.AsType[*migrate.Stragglers](err)
	unanswered := slices.ContainsFunc([]mishap{killedBefore, killedAfter, killedLate, asleep, repeated, late}, func(m mishap) bool { return l.s.happened[string(m)] > 0 })
	if unswept && found.Cleaning && len(found.Open) == 0 && unanswered { // it has no record of some of its own deletes
		return true
	}
	// A tombstone does not say whether it is a writer's, or that of a rollback that ended before recording it, or older than a neighbour's gap.
	onlySuspected := unswept && found.Unnamed == 0 && !slices.ContainsFunc(found.Open, func(d verify.Difference) bool { return !strings.Contains(d.Reason, "while the target has its own") })
	if onlySuspected && (l.s.happened["rollback cut short"] > 0 || l.cameAndWent) {
		return true
	}
	straggled := l.s.happened["straggler"]+l.s.happened["straggling delete"] > 0 || l.s.landedLate("bulk")
	return poolWasInTheWay.MatchString(err.Error()) || straggled && (unswept || stragglerStops.MatchString(err.Error()))
}

// selecting is a link that reads through a filter.
type selecting struct {
	*link
	filter *jsontree.Node
}

func matches(filter *jsontree.Node, doc stored.Doc) bool {
	some := func(filters *jsontree.Node, wanted bool) bool {
		return slices.ContainsFunc(filters.List(), func(inner *jsontree.Node) bool { return matches(inner, doc) == wanted })
	}
	switch body := filter.Members[0].Value; filter.Members[0].Key {
	case "term":
		return body.Get("tenant").Text() == tenantOf(doc)
	case "ids":
		return slices.ContainsFunc(body.Get("values").List(), func(id *jsontree.Node) bool { return id.Text() == doc.ID })
	default:
		return !some(body.Get("filter"), false) && !some(body.Get("must_not"), true)
	}
}

func (c selecting) among(docs []stored.Doc) []stored.Doc {
	return slices.DeleteFunc(docs, func(doc stored.Doc) bool { return !matches(c.filter, doc) })
}

func (c selecting) DocsBySeqNo(ctx context.Context, at stored.Shard, span stored.Span, size int, _ bool) (stored.Hits, error) {
	return read(ctx, c.link, func(w *world) (stored.Hits, error) {
		docs, err := w.search(at, span)
		docs = c.among(docs)
		return stored.Hits{Docs: docs[:min(size, len(docs))]}, err
	})
}

func (c selecting) SeqNoHistogram(ctx context.Context, at stored.Shard, spans []stored.Span, interval int64) (map[int64]int64, error) {
	return read(ctx, c.link, func(w *world) (map[int64]int64, error) {
		docs, err := w.search(at, spans...)
		counts := map[int64]int64{}
		for _, doc := range c.among(docs) {
			counts[doc.SeqNo/interval*interval]++
		}
		return counts, err
	})
}

func (c selecting) DocsByID(ctx context.Context, indices, ids []string, window int) ([]stored.Doc, error) {
	docs, err := c.link.DocsByID(ctx, indices, ids, window)
	return c.among(docs), err
}

func (c selecting) CountDocs(ctx context.Context, indices ...string) (int64, error) {
	return read(ctx, c.link, func(w *world) (count int64, err error) {
		err = w.each(indices, func(i *index) {
			for _, s := range i.shards {
				count += int64(len(c.among(slices.Collect(maps.Values(s.searchable)))))
			}
		})
		return count, err
	})
}
