//go:build unix

package faults

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"esctl/internal/dev/testserver"
)

func TestHelperIndicesMatchNoTemplateOfTheUsers(t *testing.T) {
	t.Parallel()
	s := openShop(t, testserver.Shared(t), layout{sources: 2})
	s.server.Must(t, "PUT", "/_index_template/"+s.alias, fmt.Sprintf(
		`{"index_patterns": ["%[1]s-*", "%[1]s_*", "%[1]s.*", "%[2]s-*"], "priority": %[3]d, "template": {"aliases": {%[2]q: {}}}}`,
		s.target, s.alias, 1000+rand.IntN(1e6)))
	o := newOperator(s)
	o.must("run")
	p := o.blockedCutover()
	for _, index := range o.history.createdIndices() {
		hidden := o.server.Must(t, "GET", "/"+index+"/_settings", "").Get("*.settings.index.hidden").Bool()
		if index != o.target && (!hidden || !strings.HasPrefix(index, helperMark) || strings.Contains(index, o.alias)) {
			t.Errorf("a pattern of the user's could match %s", index)
		}
	}
	p.release(pass)
	p.expect(0, `now serves`)
	if found := o.server.Must(t, "GET", "/"+o.alias+"*/_search_shards", "").Get("indices.@keys").Raw; strings.Contains(found, helperMark) {
		t.Errorf("a reader's pattern finds %s", found)
	}
	o.expectServing(newSide)
	o.audit(newSide)
}

// Together the names are longer than the 4,096 bytes that a request's first line may have.
func TestManySourcesWithLongNames(t *testing.T) {
	o := quiet(t, layout{sources: 20, shards: 1, suffix: strings.Repeat("-long", 44)})
	o.holdAt(afterBlock, "cutover").kill()
	o.expectServing(oldSide)
	o.must("cutover")
	o.must("verify")
	o.put("created", product{index: o.target})
	o.elsewhere().must("rollback", "--into", o.indices[0])
	o.expectServing(oldSide)
	o.must("verify")
	o.must("cutover")
	o.must("cleanup")
	o.expectIndices(o.target)
	o.audit(newSide)
}

// A writer with external versions counts on the index to refuse an old version of what it has deleted.
func TestADeleteStillOutranksAnOlderVersionAfterTheSwap(t *testing.T) {
	o := quiet(t, layout{sources: 1, tombstones: true})
	write := func(method, id string, version, want int) {
		t.Helper()
		path, body := fmt.Sprintf("/%s/_doc/%s?version_type=external&version=%d&routing=%s-seller", o.alias, id, version, id), `{"title": "versioned"}`
		if method == "DELETE" {
			body = ""
		}
		if status, answer, _ := o.server.Try(method, path, body); status != want {
			t.Errorf("%s of %s at version %d got %d, not %d: %s", method, id, version, status, want, answer)
		}
	}
	ids := []string{"early", "late", "back"}
	for _, id := range ids {
		write("PUT", id, 10, http.StatusCreated)
	}
	o.must("run")
	write("DELETE", "early", 20, http.StatusOK)
	o.must("run")
	write("DELETE", "late", 20, http.StatusOK)
	o.must("cutover")
	for _, id := range ids[:2] {
		write("PUT", id, 15, http.StatusConflict)
	}

	write("DELETE", "back", 20, http.StatusOK)
	o.must("rollback")
	for _, id := range ids {
		write("PUT", id, 15, http.StatusConflict)
		write("PUT", id, 21, http.StatusCreated)
	}
}

func TestTheVerifiedCountIsRealWhenWritesOutrunTheCopy(t *testing.T) {
	o := quiet(t, layout{sources: 1})
	rewrites, documents := 0, o.documents()
	o.weather = serially(func(r request) fault {
		if strings.HasSuffix(r.path, "/_search") && rewrites < 40 {
			rewrites++
			o.rewriteAll()
		}
		return pass
	})
	p := o.start("cutover").expect(0, fmt.Sprintf(`now serves \S+ %d documents verified`, documents))
	for _, claim := range regexp.MustCompile(`Verified (\S+) document`).FindAllStringSubmatch(p.output(), -1) {
		if claim[1] != fmt.Sprint(documents) {
			t.Errorf("%q, but there are %d", claim[0], documents)
		}
	}
	o.audit(newSide)
}

func TestAHugePlanIsRefusedUnread(t *testing.T) {
	t.Parallel()
	o := newOperator(stockShop(t, testserver.Shared(t), layout{sources: 1}))
	plan, err := os.ReadFile(o.plan)
	if err == nil {
		err = os.WriteFile(o.plan, append(plan, "leave_aliases: ["+strings.Repeat("a,", 10<<20)+"a]\n"...), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	o.start("status").expect(2, `plan.yaml.*limit`)
}
