//go:build unix

package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"esctl/internal/dev/testserver"
)

var mergeSchedules = flag.Int("merge-schedules", 1, "how many random schedules of a merge by month to run")

// The steps of a period's swap. Each is sure to come in a first cut-over.
var (
	atStandIns = trigger{request: `_aliases`, body: `.09` + helperMark + `t`}
	atHiding   = trigger{request: `_settings$`, body: `index.hidden`}
	atClone    = trigger{request: `/_clone/`, skip: 1}
	atDetour   = trigger{request: `to swap$`}
	atDeletion = trigger{request: `to swap$`, body: `remove_index`}
	january    = mergedDays[:3]
)

func acted(at trigger) trigger {
	at.acted = true
	return at
}

func TestAMergeGoesThereAndBackUnseen(t *testing.T) {
	t.Parallel()
	for name, server := range map[string]func(testing.TB) testserver.Server{"plain": testserver.Shared, "secured": testserver.Secured} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := openArchive(t, server(t), 1, january...)
			a.must("run")
			a.must("cutover")
			a.must("rollback")
			a.must("cutover")
			a.must("cleanup")
			a.audit("2024.01", lastDay)
		})
	}
}

func TestAMergeThatDiesAfterTheDetourIsUndone(t *testing.T) {
	t.Parallel()
	a := openArchive(t, testserver.Shared(t), 2, january...)
	a.must("run")
	var standIns atomic.Value
	a.weather = func(r request) fault {
		if atStandIns.matches(r) {
			standIns.CompareAndSwap(nil, r.body)
		}
		return pass
	}
	p := a.holdAt(acted(atDetour), "cutover", shortLease...)
	if _, reply, _ := a.server.Try("POST", "/_aliases", standIns.Load().(string)); !strings.Contains(reply, "more than one write index") {
		t.Errorf("a late repeat of the request for the stand-ins got %s", reply)
	}
	p.killWithItsGuard()
	a.esctl("migrate", "status", a.plan).expect(0, `Writes may be blocked.*esctl migrate unblock`)
	a.esctl("migrate", "unblock", a.name(january[1])).expect(0, `are not blocked`)
	a.must("abort")
	a.audit(append(slices.Clip(january), lastDay)...)
}

func TestDaysComeAndGoDuringAMerge(t *testing.T) {
	t.Parallel()
	a := openArchive(t, testserver.Shared(t), 3, append([]string{"2024.01.08"}, january...)...)
	p := a.holdAt(trigger{request: `_bulk$`, body: `2024.01.08-anchor`, acted: true}, "run")
	a.expire("2024.01.08", func() { p.release(pass) })
	a.addDay("2024.01.12")
	p.expect(0, `Copied 1 of 1`)

	p = a.holdAt(atDeletion, "cutover")
	a.expire(january[0], func() { // the readers would see its clone, until the swap has failed
		p.release(pass)
		p.wait()
	})
	p.expect(0, `was deleted, so its documents are taken out`)
	a.must("cleanup")
	a.audit("2024.01", "2024.01.12", lastDay)
}

func TestAnIDInTwoDaysStopsOnlyItsOwnMerge(t *testing.T) {
	t.Parallel()
	a := openArchive(t, testserver.Shared(t), 4, mergedDays...)
	for _, day := range january[:2] {
		a.server.Must(t, "PUT", "/"+a.name(day)+"/_doc/twice", entry(day, "other", 1))
	}
	a.start("run").expect(2, `2024.01: one index holds one document per id.*"twice"`)

	// February goes ahead. Its days are not deleted while a search that may be reading them is listed.
	p := a.holdAt(acted(atDetour), "cutover")
	var listings atomic.Int64
	p.proxy.setEditor(func(r request, answer string) string {
		if r.path == "/_tasks" && listings.Add(1) <= 3 {
			return `{"tasks": [{"node": "n", "id": 1, "action": "indices:data/read/search", "description": "indices[` + a.name("*") + `], source[{}]"}]}`
		}
		if r.names("remove_index.index") && listings.Load() <= 3 {
			t.Error("the days were deleted under a search")
		}
		return answer
	})
	p.release(pass)
	p.expect(2, `2024.01: one index holds one document per id.*Cut over 1 of 2 periods`)
	for _, day := range january[:2] {
		a.server.Must(t, "DELETE", "/"+a.name(day)+"/_doc/twice", "")
	}
	a.must("cleanup")
	a.must("abort")
	a.audit(append(slices.Clip(january), "2024.02", lastDay)...)
}

// TestMergeSchedules runs whole merges under random faults, and kills them at the steps of their swaps.
func TestMergeSchedules(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+uint64(*mergeSchedules); seed++ {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			a, random := openArchive(t, testserver.Shared(t), seed, mergedDays...), rand.New(rand.NewPCG(seed, 4))
			a.weather = stormy(seed)
			a.persist(nil, "run")
			a.cutShort(random, "cutover", atStandIns, atHiding, atClone, atDetour, atDeletion)
			a.persistMerging("cutover")
			if seed%2 == 0 {
				a.cutShort(random, "rollback", atHiding, atDetour)
				a.persistMerging("rollback")
			}
			if seed%4 == 2 {
				a.persist(nil, "abort")
				a.audit(append(backupsOf(mergedDays), lastDay)...)
				return
			}
			a.persistMerging("cutover")
			a.persist(nil, "cleanup")
			a.audit("2024.01", "2024.02", lastDay)
		})
	}
}

// cutShort kills a command at one of the moments, with or without its guard. It is spared other faults, so that it gets there.
func (a *archive) cutShort(random *rand.Rand, verb string, moments ...trigger) {
	at := moments[random.IntN(len(moments))]
	at.acted = random.IntN(2) == 0
	a.t.Logf("Killing %s at %+v.", verb, at)
	p := a.launch(calm, []trigger{at}, a.arguments(verb, shortLease)...)
	if !p.reaches() {
		p.wait()
		a.t.Fatalf("%s ended before %+v", verb, at)
	}
	if random.IntN(2) == 0 {
		p.kill()
	} else {
		p.killWithItsGuard()
	}
}

// persistMerging repeats a swap only if a change of aliases was sent twice, the second of which fails, or a write of its own came late.
func (a *archive) persistMerging(verb string) {
	const mostAttempts = 8
	for range mostAttempts {
		p := a.start(verb)
		if p.wait() == 0 {
			return
		}
		p.expect(2, `aliases changed after they were checked|differs from|holds [\d,]+ documents but|arrived late`)
		if verb == "cutover" {
			a.persist(nil, "run")
		}
	}
	a.t.Fatalf("%s stopped %d times in a row", verb, mostAttempts)
}
