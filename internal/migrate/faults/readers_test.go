//go:build unix

package faults

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"esctl/internal/dev/testserver"
)

func (s *shop) readAlias() string { return s.alias + "_read" }

// followed is a shop whose plan has a read alias, and whose target a follower keeps in step.
func followed(s *shop, planFlags ...string) (*operator, *process) {
	s.t.Helper()
	o := newOperator(s, append(planFlags, "--read-alias", s.readAlias())...)
	return o, o.follow()
}

func (s *shop) expectReadersOn(want ...string) {
	s.t.Helper()
	if got := s.members(s.readAlias()); !slices.Equal(got, want) {
		s.t.Fatalf("the read alias leads to %v, not to %v", got, want)
	}
}

// expectReadersToSee writes a document to the source, and waits until the read alias has it.
func (s *shop) expectReadersToSee(id string) {
	s.t.Helper()
	s.put(id, product{index: s.indices[0]})
	await(s.t, "the readers see "+id, func() bool {
		status, _, _ := s.server.Try("GET", "/"+s.readAlias()+"/_doc/"+id, "")
		return status == http.StatusOK
	})
}

func (o *operator) beforeReadersMove() trigger {
	return trigger{request: `_aliases`, body: fmt.Sprintf(`"alias":%q`, o.readAlias())}
}

func TestReadersOnTheTargetAreKeptInStepAndProtected(t *testing.T) {
	t.Parallel()
	o, follower := followed(openShop(t, testserver.Shared(t), layout{sources: 2, writeIndex: true}))
	if moved := o.elsewhere().must("cutover", "--reads"); moved.Get("documents").Int() < anchoredDocs {
		t.Errorf("too little was verified: %s", moved.Raw)
	}
	o.expectServing(oldSide)
	o.expectReadersOn(o.target)
	o.expectReadersToSee("first")
	for _, write := range [][2]string{{"PUT", "/_doc/first"}, {"DELETE", "/_doc/first"}, {"POST", "/_update/first"}} {
		body := map[string]string{"PUT": `{}`, "POST": `{"doc": {"title": "changed"}}`}[write[0]]
		if status, answer, _ := o.server.Try(write[0], "/"+o.readAlias()+write[1], body); status != http.StatusBadRequest {
			t.Errorf("%v through the read alias got %d %s", write, status, answer)
		}
	}
	o.start("abort").expect(2, `serving the readers of .*rollback --reads`)
	o.start("cleanup").expect(2, `nothing to clean up`)

	// A cut-over takes over from the follower, and keeps the target in step while it verifies.
	o.loseDigests()
	p := o.holdAt(trigger{request: o.target + `/_search$`, body: `"sort":"_seq_no"`}, "cutover")
	o.expectReadersToSee("during-the-verification")
	await(t, "the follower stands by", func() bool { return strings.Contains(follower.output(), "Standing by while cutover,") })
	p.killWithItsGuard()
	await(t, "it follows again", func() bool { return strings.HasSuffix(follower.output(), "stop with Ctrl-C.") })
	o.expectReadersToSee("after-a-killed-cutover")
	follower.signal(syscall.SIGINT)
	if follower.expect(0, `readers of \S+ see no new writes`); strings.Contains(follower.output(), "no cache") {
		t.Error("the follower had to read both sides again")
	}
	o.start("status").expect(1, `readers of \S+ see no new writes`)

	o = o.elsewhere() // so it must reconcile a target that has an alias
	follower = o.holdAt(trigger{request: o.target + `/_search$`, body: `"sort":"_seq_no"`}, "run", "--follow")
	o.start("status", "--sample", "0").expect(1, `see no new writes until both sides have been read`)
	follower.release(pass)
	await(t, "it follows", func() bool { return o.status().Get("following").Bool() })
	o.start("status", "--sample", "0").expect(0, `read alias \S+ leads to`)
	o.expectReadersToSee("from-elsewhere")
	o.must("cutover")
	follower.expect(0, `taken over`)
	o.expectServing(newSide)
	o.expectReadersOn(o.target)
	o.start("rollback", "--reads").expect(2, `serving the writers too`)
	o.start("rollback").expect(0, `read alias \S+ is gone`)
	o.expectReadersOn()
	o.expectServing(oldSide)
	o.audit(oldSide)
}

func TestReadersMoveOnlyToAVerifiedTargetThatIsFollowed(t *testing.T) {
	t.Parallel()
	s := stockShop(t, testserver.Shared(t), layout{sources: 1})
	s.server.Must(t, "PUT", "/_ingest/pipeline/"+s.alias, `{"processors": []}`)
	t.Cleanup(func() { _, _, _ = s.server.Try("DELETE", "/_ingest/pipeline/"+s.alias, "") })
	s.server.Must(t, "PUT", "/"+s.alias+"/_settings", `{"final_pipeline": "`+s.alias+`"}`)
	o, follower := followed(s)
	o.server.Must(t, "PUT", "/"+o.target+"/_doc/stranger", `{}`)
	o.start("cutover", "--reads").expect(1, `stranger`)
	follower.kill()
	o.start("cutover", "--reads").expect(2, `nothing keeps the target in step`)
	o.expectReadersOn()

	follower = o.follow() // which repairs it
	o.must("cutover", "--reads")
	if got := o.setting(o.target, "final_pipeline"); got == s.alias {
		t.Errorf("the follower's writes pass through the final pipeline %q again", got)
	}
	follower.kill()
	o.server.Must(t, "PUT", "/"+o.target+"/_doc/stranger", `{}`)
	o.start("verify").expect(1, `stranger`)
	o.server.Must(t, "PUT", "/"+o.target+"/_alias/"+o.readAlias(), `{"is_write_index": true}`)
	o.start("run").expect(2, `may be serving`)
	o.server.Must(t, "PUT", "/"+o.target+"/_alias/"+o.readAlias(), `{"is_write_index": false}`)
	o.start("run").expect(0, `Repaired 1 document.*see no new writes`)
	o.finish()
	if got := o.setting(o.target, "final_pipeline"); got != s.alias {
		t.Errorf("the final pipeline is %q after the cut-over", got)
	}
	o.must("cleanup")
	o.expectReadersOn(o.target)
}

func TestReadersGetNoLossOrDifferenceThatIsNotAccepted(t *testing.T) {
	t.Parallel()
	search := filepath.Join(t.TempDir(), "search.json")
	if err := os.WriteFile(search, []byte(`{"size": 0, "query": {"term": {"attrs.k0": "v\n1"}}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	o, _ := followed(stockShop(t, testserver.Shared(t), layout{sources: 1}), "-q", search)
	o.server.Must(t, "PUT", "/"+o.target+"/_settings", `{"mapping.nested_objects.limit": 8}`)
	o.start("cutover", "--reads").expect(2, `setting:index.mapping.nested_objects.limit`)
	attrs := map[string]any{}
	for n := range 9 {
		attrs[fmt.Sprint("k", n)] = "v"
	}
	o.put("refused", product{index: o.indices[0], attrs: attrs})
	flags := []string{"--reads", "--accept", "setting:index.mapping.nested_objects.limit"}
	o.start("cutover", flags...).expect(2, `refuses 1 document.*--accept-losses`)
	o.expectReadersOn()
	flags = append(flags, "--accept-losses", o.status().Get("losses_token").Str)
	o.start("cutover", flags...).expect(0, `Compared 1 search.*now leads to.*lacks 1 document`)
	o.start("cutover", flags[1:]...).expect(0, `Compared 1 search.*now serves`)
}

func TestAKilledCutoverOfReadsIsRepeatedOrUndone(t *testing.T) {
	t.Parallel()
	o, follower := followed(stockShop(t, testserver.Shared(t), layout{sources: 1}))
	// The follower takes any lease that lapses, so with shortLease it would take one that is only slow.
	other, flags := o.elsewhere(), []string{"--reads", "--lease", "6s"}

	frozen := other.holdAt(o.beforeReadersMove(), "cutover", flags...)
	frozen.proxy.stall()
	await(t, "the follower is back", func() bool { return o.status().Get("following").Bool() })
	if answer := frozen.wake(); answer.accepted() {
		t.Errorf("the request of a process that has lost its lease got %v", answer)
	}
	frozen.expect(2, lostLease)
	o.expectReadersOn()

	moved := o.beforeReadersMove()
	moved.acted = true
	other.holdAt(moved, "cutover", flags...).kill()
	o.expectReadersToSee("after-the-kill")
	other.start("cutover", flags...).expect(0, `already leads to`)

	other.holdAt(o.beforeReadersMove(), "rollback", flags...).kill()
	other.must("rollback")
	o.expectReadersOn()
	other.must("abort")
	follower.expect(0, `taken over`)
	o.expectIndices(o.indices...)
	o.expectNoHelperAliases()
}

func TestAReadAliasThatWasThereGoesBackAsItWas(t *testing.T) {
	t.Parallel()
	s := stockShop(t, testserver.Shared(t), layout{})
	s.server.Must(t, "PUT", "/"+s.alias+"/_alias/"+s.readAlias(), `{"filter": {"term": {"title": "anchor"}}}`)
	expect := func(index, definition string) {
		t.Helper()
		s.expectReadersOn(index)
		if got := s.server.Must(t, "GET", "/_alias/"+s.readAlias(), "").Get("*.aliases.*").Raw; got != definition {
			t.Fatalf("the read alias is %s, not %s", got, definition)
		}
	}
	const original, readOnly = `{"filter":{"term":{"title":"anchor"}}}`, `{"filter":{"term":{"title":"anchor"}},"is_write_index":false}`
	o, _ := followed(s)
	o.must("cutover", "--reads")
	expect(o.target, readOnly)
	o.must("rollback", "--reads")
	expect(o.alias, original)
	o.must("cutover", "--reads")
	o.must("cutover")
	expect(o.target, readOnly)
	o.must("rollback")
	expect(o.backup(), original)
}

func TestANewReadAliasShowsNoMoreThanTheAliasThatItsReadersLeave(t *testing.T) {
	t.Parallel()
	s := stockShop(t, testserver.Shared(t), layout{sources: 1})
	const narrowed = `{"filter":{"term":{"title":"anchor"}},"search_routing":"a"`
	s.server.Must(t, "PUT", "/"+s.indices[0]+"/_alias/"+s.alias, narrowed+`}`)
	o := &operator{shop: s, plan: filepath.Join(t.TempDir(), "plan.yaml"), weather: calm}
	o.esctl("migrate", "plan", s.indices[0], "--alias", s.alias, "--read-alias", s.readAlias(), "--to", s.target, "--reindex", "--replicas", "0", "--out", o.plan).expect(0, ``)
	o.must("run")
	for _, step := range [][2]string{{"cutover", s.target}, {"rollback", s.indices[0]}} {
		o.must(step[0])
		s.expectReadersOn(step[1])
		if got := s.server.Must(t, "GET", "/_alias/"+s.readAlias(), "").Get("*.aliases.*").Raw; got != narrowed+`,"is_write_index":false}` {
			t.Errorf("after the %s, the read alias is %s", step[0], got)
		}
	}
}

func TestAReadAliasOutlivesARolloverAndTheLossOfTheTarget(t *testing.T) {
	t.Parallel()
	s := stockShop(t, testserver.Shared(t), layout{sources: 1, writeIndex: true})
	s.server.Must(t, "PUT", "/"+s.indices[0]+"/_alias/"+s.readAlias(), "")
	o, follower := followed(s)
	o.must("cutover", "--reads")
	o.rollOver()
	o.server.Must(t, "PUT", "/"+o.joined[0]+"/_alias/"+o.readAlias(), "") // as a template would
	await(t, "the read alias leads only to the target", func() bool { return len(o.members(o.readAlias())) == 1 })
	o.expectReadersOn(o.target)
	o.server.Must(t, "DELETE", "/"+o.target, "")
	follower.expect(2, `was deleted`)
	o.must("abort")
	o.expectReadersOn(o.oldIndices()...)
}

func TestATargetThatIsDeletedAmidARoundIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	o := newOperator(stockShop(t, testserver.Shared(t), layout{sources: 1}))
	o.must("run")
	p := o.holdAt(trigger{request: `_new/_refresh$`}, "run")
	o.server.Must(t, "DELETE", "/"+o.target, "")
	p.release(pass)
	p.expect(2, `the target \S+ was deleted; abort`)
}

func TestAnAdoptedTargetIsNotLeftToItsReaders(t *testing.T) {
	t.Parallel()
	s := stockShop(t, testserver.Shared(t), layout{sources: 1})
	s.server.Must(t, "PUT", "/"+s.target, `{"settings": {"number_of_replicas": 0}}`)
	o, _ := followed(s, "--adopt")
	o.must("cutover", "--reads")
	o.start("abort").expect(2, `serving the readers`)
	o.must("rollback")
	o.start("abort").expect(0, `was adopted, so it stays`)
	o.expectReadersOn()
}

func TestStatusCountsOnlyTheSearchesOfOthers(t *testing.T) {
	t.Parallel()
	o, _ := followed(stockShop(t, testserver.Shared(t), layout{sources: 2}))
	const searches = 7
	p := o.elsewhere().holdAt(trigger{request: `/_stats/search$`, skip: 2}, "status", "-o", "json")
	for range searches { // all but the first come from the request cache
		o.server.Must(t, "POST", "/"+o.alias+"/_search?request_cache=true", `{"size": 0}`)
	}
	o.put("followed", product{index: o.indices[0]})
	o.must("verify")
	p.release(pass)
	rate := p.expect(0, ``).json().Get("source_searches")
	counted := func(key string) int { return int(rate.Get(key).Float()*rate.Get("seconds").Float() + 0.5) }
	if counted("per_second") != searches || counted("shard_searches_per_second") != 4*searches {
		t.Errorf("%d searches of 4 shards are counted as %s", searches, rate.Raw)
	}
	o.start("cutover").expect(0, `Others sent no search to `+o.alias)
	o.expectReadersOn(o.target)
}
