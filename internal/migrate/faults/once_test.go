//go:build unix

package faults

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/testserver"
)

// readsPage reports whether a request asks for whole documents by sequence number.
func readsPage(r request) bool {
	return strings.HasSuffix(r.path, "/_search") && gjson.Get(r.body, "sort").Str == "_seq_no" && gjson.Get(r.body, "_source").Raw != "false"
}

// edited starts a command whose answers pass through edit.
func (o *operator) edited(edit func(r request, answer string) string, verb string, flags ...string) *process {
	o.t.Helper()
	p := o.holdAt(trigger{request: `.`}, verb, flags...)
	p.proxy.setEditor(edit)
	p.release(pass)
	return p
}

// expectPagesOf runs a command, and counts the documents that it reads from each side in pages.
func (o *operator) expectPagesOf(source, target int64, exit int, output, verb string, flags ...string) {
	o.t.Helper()
	var sources, targets atomic.Int64
	o.edited(func(r request, answer string) string {
		if docs := gjson.Get(answer, "hits.hits.#").Int(); readsPage(r) && strings.HasPrefix(r.path, "/"+o.target+"/") {
			targets.Add(docs)
		} else if readsPage(r) {
			sources.Add(docs)
		}
		return answer
	}, verb, flags...).expect(exit, output)
	if sources.Load() != source || targets.Load() != target {
		o.t.Errorf("%s read %d documents of the source and %d of the target, want %d and %d", verb, sources.Load(), targets.Load(), source, target)
	}
}

// failOver gives each shard of an index a new primary term.
func (s *shop) failOver(index string) {
	s.server.Must(s.t, "POST", "/"+index+"/_close?wait_for_active_shards=1", "")
	s.server.Must(s.t, "POST", "/"+index+"/_open?wait_for_active_shards=1", "")
}

// loseDigests makes the next cut-over read both sides in full.
func (o *operator) loseDigests() {
	o.t.Helper()
	if err := os.RemoveAll(o.plan + ".state/digests"); err != nil {
		o.t.Fatal(err)
	}
}

var stopBeforeBlock = []string{"--before-block", "exit 1"}

func TestACutoverReadsOnlyWhatHasChanged(t *testing.T) {
	o := quiet(t, layout{sources: 2})
	all := o.documents()
	o.expectPagesOf(0, 0, 2, fmt.Sprintf(`Verified %[1]d documents. Of those, %[1]d had been read back`, all), "cutover", stopBeforeBlock...)
	o.put("new", product{index: o.indices[0]})
	o.must("run")
	o.expectPagesOf(1, 1, 2, fmt.Sprintf(`Verified %d documents. Of those, %d had`, all+1, all), "cutover", stopBeforeBlock...)
	o.expectPagesOf(all+1, all+1, 0, `matches`, "verify")
	o.expectPagesOf(0, 0, 0, fmt.Sprintf(`%d documents verified`, all+1), "cutover")
	o.audit(newSide)
}

func TestASourceIsReadAgainIfItsMappingChangesTheConversion(t *testing.T) {
	o := quiet(t, layout{sources: 1})
	o.server.Must(t, "PUT", "/"+o.indices[0]+"/_mapping", `{"properties": {"unrelated": {"type": "keyword"}}}`)
	o.expectPagesOf(0, 0, 2, `Verified`, "cutover", stopBeforeBlock...)
	o.server.Must(t, "PUT", "/"+o.indices[0]+"/_mapping", `{"properties": {"attrs": {"properties": {"never_seen": {"type": "keyword"}}}}}`)
	o.expectPagesOf(o.documents(), 0, 2, `Verified`, "cutover", stopBeforeBlock...)
}

func TestAReconcileCountsAsVerification(t *testing.T) {
	o := quiet(t, layout{sources: 2}).elsewhere()
	o.expectPagesOf(o.documents(), o.documents(), 0, `both sides are read`, "run")
	o.expectPagesOf(0, 0, 0, `now serves`, "cutover")
	o.audit(newSide)
}

func TestACutoverOfReadsCountsAsVerification(t *testing.T) {
	t.Parallel()
	o, _ := followed(stockShop(t, testserver.Shared(t), layout{sources: 1}))
	o.expectPagesOf(0, 0, 0, fmt.Sprintf(`%d documents verified`, o.documents()), "cutover", "--reads")
	o.expectReadersToSee("new")
	o.must("rollback", "--reads")
	o.expectPagesOf(1, 1, 0, `documents verified`, "cutover", "--reads")
	o.expectPagesOf(0, 0, 0, `now serves`, "cutover")
	o.audit(newSide)
}

func TestAStrayDeleteIsNamedThoughTheCountsAgree(t *testing.T) {
	o := quiet(t, layout{sources: 1})
	o.put("kept", product{index: o.indices[0]})
	o.start("cutover", stopBeforeBlock...).expect(2, `Verified`)
	o.server.Must(t, "DELETE", "/"+o.target+"/_doc/kept", "")
	o.server.Must(t, "PUT", "/"+o.target+"/_doc/stranger", `{}`)
	o.start("cutover").expect(1, `kept +missing from the target.*stranger +only in the target`)
	o.start("run").expect(0, `Repaired 2 documents`)
	o.must("cutover")
	o.audit(newSide)
}

// The copy and its digests agree with each other, as both were made from what the proxy let through.
func TestACopyOfASourceThatWasMisreadIsNotCutOver(t *testing.T) {
	t.Parallel()
	o := newOperator(stockShop(t, testserver.Shared(t), layout{sources: 1}))
	o.edited(func(r request, answer string) string {
		if strings.HasPrefix(r.path, "/"+o.target+"/") || !strings.HasSuffix(r.path, "/_search") {
			return answer
		}
		return regexp.MustCompile(`"title": ?"`).ReplaceAllString(answer, `${0}misread `)
	}, "run").expect(0, `has caught up`)
	o.start("cutover").expect(1, fmt.Sprintf(`whole source is read again.*in %d documents`, o.documents()))
	o.must("run")
	o.must("cutover")
	o.audit(newSide)
}

func TestWhatVerifyHasListedIsLookedAtAgain(t *testing.T) {
	o := quiet(t, layout{sources: 1})
	o.put("rotten", product{index: o.indices[0], title: "sound"})
	o.put("later", product{index: o.indices[0]})
	o.start("cutover", stopBeforeBlock...).expect(2, `Verified`)
	rot := func(r request, answer string) string { // with no new sequence number
		if !strings.HasPrefix(r.path, "/"+o.target+"/") {
			return answer
		}
		return strings.ReplaceAll(answer, `"sound"`, `"rot"`)
	}
	o.edited(rot, "verify").expect(1, `rotten +the content differs`)
	o.edited(rot, "cutover").expect(1, `rotten +the content differs`)
}

// The target is read anew, and still agrees with the remembered digest of the misread document.
func TestWhatVerifyHasListedIsLookedAtAgainAfterAFailover(t *testing.T) {
	t.Parallel()
	o := newOperator(stockShop(t, testserver.Shared(t), layout{sources: 1}))
	o.put("misread", product{index: o.indices[0], title: "sound"})
	o.edited(func(_ request, answer string) string { return strings.ReplaceAll(answer, `"sound"`, `"wrong"`) }, "run").expect(0, `has caught up`)
	o.start("verify").expect(1, `misread +the content differs`)
	o.failOver(o.target)
	o.start("cutover").expect(1, `misread +the content differs`)
	o.expectServing(oldSide)
}

func TestAFailoverBeforeTheBlockIsVerifiedAgain(t *testing.T) {
	o := quiet(t, layout{sources: 2})
	for _, index := range []string{o.indices[1], o.target} {
		p := o.holdAt(trigger{request: `_aliases`, body: "claim"}, "cutover")
		o.failOver(index)
		p.release(pass)
		p.expect(0, `Verified.*The primary of shard \d of `+index+` has failed.*Verified.*now serves`)
		o.must("rollback", "--into", o.indices[0])
		o.must("run")
	}
	o.must("cutover")
	o.audit(newSide)
}

func TestAFailoverOnTheWayToTheBlockStopsTheSwap(t *testing.T) {
	o := quiet(t, layout{sources: 1})
	p := o.holdAt(beforeBlock, "cutover")
	o.failOver(o.indices[0])
	p.release(pass)
	p.expect(2, `failed after it was verified`)
	o.expectServing(oldSide)
	o.expectPagesOf(o.documents(), 0, 0, `now serves`, "cutover")
	o.audit(newSide)
}
