//go:build unix

package faults

import (
	"fmt"
	"net/http"
	"regexp"
	"sync/atomic"
	"testing"

	"esctl/internal/dev/testserver"
)

// Each test here puts a write or a kill between two steps whose order an invariant forces. Random
// schedules rarely hit those gaps, or heal them by a later write.

var (
	beforeCheckpoints = trigger{request: `/_stats`}
	afterFirstWrite   = trigger{request: `_bulk$`, acted: true}
)

// Whatever lies below a checkpoint must be in the mappings and the searches that follow it.
func TestAWriteJustBeforeEachCheckpointIsMappedAndCopied(t *testing.T) {
	o := quiet(t, layout{sources: 1})
	o.server.Must(t, "PUT", "/"+o.alias+"/_settings", `{"refresh_interval": "-1"}`)
	written := 0
	o.weather = serially(func(r request) fault {
		if beforeCheckpoints.matches(r) && written < 6 {
			written++
			// A field's first document decides its slot, so a stale mapping would put the value in another.
			id := fmt.Sprint("late-", written)
			o.put(id, product{index: o.indices[0], attrs: map[string]any{fmt.Sprint("k-", id): "v"}})
		}
		return pass
	})
	o.must("run")
	o.weather = calm
	if o.server.Must(t, "GET", "/"+o.target+"/_doc/late-1", "").Get("_source.attrs.entries.0.value_keyword").Str != "v" {
		t.Error("the first late document is not in its slot")
	}
	o.finish()
}

func TestTheTargetIsDurableWhileItIsLoaded(t *testing.T) {
	t.Parallel()
	s := stockShop(t, testserver.Shared(t), layout{sources: 1})
	s.server.Must(t, "PUT", "/"+s.alias+"/_settings", `{"translog.durability": "async"}`)
	o := newOperator(s)
	p := o.holdAt(afterFirstWrite, "run")
	if got := o.setting(o.target, "translog.durability"); got != "request" {
		t.Errorf("the translog's durability is %q", got)
	}
	p.release(pass)
	p.expect(0, `has caught up`)
}

// A document that reached the target must be in the ledger, or its delete would go unseen.
func TestADocumentWrittenJustBeforeAKillIsDeletedLater(t *testing.T) {
	o := quiet(t, layout{sources: 1})
	o.put("passing", product{index: o.indices[0]})
	o.holdAt(afterFirstWrite, "run").kill()
	o.server.Must(t, "GET", "/"+o.target+"/_doc/passing", "")
	o.remove("passing", o.indices[0])
	o.must("run")
	o.must("verify")
	o.finish()
}

// The document moves, and starts again below the version that the target holds. The kill comes
// while its id is in doubt, and the target is told to forget deleted versions.
func TestADoubtAndAChangedSettingOutliveAKill(t *testing.T) {
	o := quiet(t, layout{sources: 2, tombstones: true})
	for range 3 {
		o.put("moved", product{index: o.indices[0]})
	}
	o.must("run")
	o.remove("moved", o.indices[0])
	o.put("moved", product{index: o.indices[1], title: "at version 1"})
	o.holdAt(trigger{request: `_settings$`, body: `gc_deletes`, acted: true}, "run").kill()
	if got := o.setting(o.target, "gc_deletes"); got != "-1" {
		t.Fatalf("the kill came while gc_deletes was %q", got)
	}
	o.must("run")
	if got := o.setting(o.target, "gc_deletes"); got != "1h" {
		t.Errorf("gc_deletes is left at %q", got)
	}
	o.must("verify")
	o.finish()
}

// Each shard counts for itself, so a sequence number and an id do not name one write.
func TestADocumentThatChangesShardAndKeepsItsNumberIsCopied(t *testing.T) {
	t.Parallel()
	s := stockShop(t, testserver.Shared(t), layout{sources: 1})
	source, routings := s.indices[0], map[int64]string{}
	for n := 0; len(routings) < 2; n++ {
		routings[s.server.Must(t, "GET", fmt.Sprint("/", source, "/_search_shards?routing=", n), "").Get("shards.0.0.shard").Int()] = fmt.Sprint(n)
	}
	last := func(shard int64) int64 {
		return s.server.Must(t, "GET", "/"+source+"/_stats/docs?level=shards", "").Get(fmt.Sprintf("indices.*.shards.%d.0.seq_no.max_seq_no", shard)).Int()
	}
	s.put("moved", product{index: source, routing: routings[0]}) // so that the target will hold the higher version
	for lead := last(0) - last(1); lead != 0; lead = last(0) - last(1) {
		behind := max(0, min(lead, 1))
		s.put("filler-"+routings[behind], product{index: source, routing: routings[behind]})
	}
	s.put("moved", product{index: source, routing: routings[0]})
	o := newOperator(s)
	o.must("run")
	s.server.Must(t, "DELETE", "/"+source+"/_doc/moved?routing="+routings[0], "")
	s.put("moved", product{index: source, routing: routings[1]})
	o.must("run")
	o.must("verify")
}

// A write that did not create its document is a doubt, as nothing else shows that two sources hold one id.
func TestAnIDThatTwoSourcesHoldStopsTheCopy(t *testing.T) {
	o := quiet(t, layout{sources: 2})
	o.put("twin", product{index: o.indices[0]})
	o.put("twin", product{index: o.indices[1]})
	o.start("run").expect(2, `hold 1 id twice: "twin"`)
	o.start("run").expect(2, `hold 1 id twice: "twin"`) // though no new write points at it
}

// At the swap, every id has been verified since either side last wrote it.
func TestAStrangersWriteToTheTargetStopsTheSwap(t *testing.T) {
	t.Parallel()
	for name, write := range map[string][3]string{
		"update": {"PUT", "kept", `{"title": "a stranger's"}`}, "create": {"PUT", "extra", `{}`}, "delete": {"DELETE", "kept", ``},
	} {
		for moment, at := range map[string]trigger{"before the comparison": {request: `.`}, "before the block": beforeBlock} {
			t.Run(name+" "+moment, func(t *testing.T) {
				o := quiet(t, layout{sources: 1})
				o.put("kept", product{index: o.indices[0]})
				o.must("run")
				p := o.holdAt(at, "cutover")
				o.server.Must(t, write[0], "/"+o.target+"/_doc/"+write[1], write[2])
				p.release(pass)
				if name == "delete" && at == beforeBlock { // only the counts show it
					p.expect(2, countsDiffer.String())
					o.start("verify").expect(1, write[1])
				} else {
					p.expect(1, write[1])
				}
				o.expectServing(oldSide)
				o.must("run")
				o.finish()
			})
		}
	}
}

func TestWritesUpToTheBlockAreCarried(t *testing.T) {
	o := quiet(t, layout{sources: 1})
	lastWrites := func(verb, index string) {
		o.put("updated-"+verb, product{index: index})
		o.put("deleted-"+verb, product{index: index})
		p := o.holdAt(beforeBlock, verb)
		o.put("created-"+verb, product{index: index})
		o.put("updated-"+verb, product{index: index, title: "newer"})
		o.remove("deleted-"+verb, index)
		p.release(pass)
		p.expect(0, ``)
	}
	lastWrites("cutover", o.indices[0])
	o.audit(newSide)
	lastWrites("rollback", o.target)
	o.audit(oldSide)
}

func TestABlockThatSomeoneLiftsStopsTheSwap(t *testing.T) {
	o := quiet(t, layout{sources: 1})
	p := o.blockedCutover()
	o.server.Must(t, "PUT", "/"+o.alias+"/_settings", `{"blocks.write": null}`)
	p.release(pass)
	p.expect(2, `lifted the write block`)
	o.expectServing(oldSide)
	o.finish()
}

// A replica that is made later would be read without ever having been compared.
func TestACutoverWaitsForTheTargetsReplicas(t *testing.T) {
	o := quiet(t, layout{sources: 1}, "--replicas", "5")
	o.start("cutover").expect(2, `cannot place all replicas`)
	o.expectServing(oldSide)
}

// A failover can undo the writes above the global checkpoint, and then use their numbers again.
func TestWritesAboveTheCheckpointWait(t *testing.T) {
	o := quiet(t, layout{sources: 1, shards: 1})
	safe := o.operations(o.indices[0]) - 1
	o.put("unreplicated", product{index: o.indices[0]})
	p := o.holdAt(beforeCheckpoints, "run")
	checkpoint, rounds := regexp.MustCompile(`"global_checkpoint":\d+`), atomic.Int64{}
	p.proxy.setEditor(func(r request, body string) string {
		if beforeCheckpoints.matches(r) {
			rounds.Add(1)
		}
		return checkpoint.ReplaceAllString(body, fmt.Sprint(`"global_checkpoint":`, safe))
	})
	p.release(pass)
	await(t, "it has made several rounds or ended", func() bool { return rounds.Load() > 4 || p.hasEnded() })
	if status, _, _ := o.server.Try("GET", "/"+o.target+"/_doc/unreplicated", ""); status != http.StatusNotFound {
		t.Fatalf("a write above the checkpoint was copied (%d)", status)
	}
	p.proxy.setEditor(nil)
	p.expect(0, `has caught up`)
	o.must("verify")
}
