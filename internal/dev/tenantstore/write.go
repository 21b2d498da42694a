package tenantstore

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"esctl/internal/words"
)

const deleted = -1 // in place of a revision

// writer keeps its own account of what the cluster has acknowledged.
type writer struct {
	Store
	sizes        []int
	revisions    map[int]map[int]int // by tenant and product, of those that it has written
	acknowledged int
	longestWait  time.Duration
}

// WriteUntil creates, replaces and deletes products until stop ends. It then checks that the store holds exactly
// what was acknowledged, and leaves the same in the old layout for Measure.
func (s Store) WriteUntil(stop io.Reader, out io.Writer) error {
	var stopped atomic.Bool
	go func() {
		_, _ = io.Copy(io.Discard, stop) // an error ends it too
		stopped.Store(true)
	}()
	w := writer{Store: s, sizes: s.sizes(), revisions: map[int]map[int]int{}}
	random := rand.New(rand.NewPCG(2, 2))
	const rest = 25 * time.Millisecond
	for revision, afterwards := 1, 10; afterwards > 0; revision++ { // so that some are sure to follow the cut-over
		if stopped.Load() {
			afterwards--
		}
		tenant := s.anyTenant(random)
		if revision%2 == 0 {
			tenant = s.busyTenant(random)
		}
		if err := w.write(tenant, revision, random); err != nil {
			return err
		}
		time.Sleep(rest)
	}
	if err := w.check(); err != nil {
		return err
	}
	fmt.Fprintf(out, "No write was lost: all %s are as acknowledged, and each of %s has its exact count. The longest that one waited was %s.\n",
		words.Count(w.acknowledged, "write"), words.Count(s.Tenants, "tenant"), words.Duration(w.longestWait))
	return w.keepOldLayout()
}

// keepOldLayout clones the old index, which the cut-over has blocked, and gives the clone the writes that it lacks.
func (w *writer) keepOldLayout() error {
	_, err := w.Server.Do("POST", "/"+w.index()+"/_clone/"+w.before(), `{"settings": {"index.blocks.write": null, "index.number_of_replicas": 0}}`)
	if err != nil {
		return err
	}
	var bulk strings.Builder
	for tenant, written := range w.revisions {
		for n, revision := range written {
			bulk.WriteString(item(tenant, n, revision))
		}
	}
	if _, err := w.Server.Do("POST", "/"+w.before()+"/_bulk?refresh&filter_path=errors,items.*.error", bulk.String()); err != nil {
		return err
	}
	return w.addAliases(w.before(), w.before())
}

func item(tenant, n, revision int) string {
	if revision == deleted {
		return fmt.Sprintf("{\"delete\":{\"_id\":%q}}\n", productID(tenant, n))
	}
	return indexItem(tenant, n, revision)
}

// write sends one bulk request, and repeats what the write block refuses, as a writer must.
func (w *writer) write(tenant, revision int, random *rand.Rand) error {
	const batch, patience = 10, 2 * time.Minute
	due := map[int]int{}
	for range batch {
		n := random.IntN(w.sizes[tenant] + batch) // those past its size are new
		if due[n] = revision; random.IntN(5) == 0 {
			due[n] = deleted
		}
	}
	if w.revisions[tenant] == nil {
		w.revisions[tenant] = map[int]int{}
	}
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		var bulk strings.Builder
		order := slices.Sorted(maps.Keys(due))
		for _, n := range order {
			bulk.WriteString(item(tenant, n, due[n]))
		}
		status, reply, err := w.Server.Try("POST", "/"+aliasOf(w.Alias, tenant)+"/_bulk?require_alias=true", bulk.String())
		if err != nil {
			return err
		} else if status != http.StatusOK || time.Since(began) > patience {
			return fmt.Errorf("a write for %s failed: %d %.500s", tenantID(tenant), status, reply)
		}
		for i, item := range gjson.Get(reply, "items.#.*").Array() {
			switch refusal := item.Get("error"); {
			case !refusal.Exists():
				w.revisions[tenant][order[i]] = due[order[i]]
				w.acknowledged++
				delete(due, order[i])
			case refusal.Get("type").Str != "cluster_block_exception":
				return fmt.Errorf("a write for %s was refused: %s", tenantID(tenant), refusal.Raw)
			}
		}
		if len(due) == 0 {
			w.longestWait = max(w.longestWait, time.Since(began))
			return nil
		}
	}
}

// check reads every product that was written by its id, and counts every tenant's.
func (w *writer) check() error {
	if err := w.post("/" + w.Alias + "/_refresh"); err != nil {
		return err
	}
	for tenant, count := range w.sizes {
		alias, written := aliasOf(w.Alias, tenant), w.revisions[tenant]
		for n, revision := range written {
			if loaded := n < w.sizes[tenant]; loaded && revision == deleted {
				count--
			} else if !loaded && revision != deleted {
				count++
			}
		}
		reply, err := w.Server.Do("GET", "/"+alias+"/_count", "")
		if found := int(reply.Get("count").Int()); err == nil && found != count {
			err = fmt.Errorf("%s shows %d products, not %d", alias, found, count)
		}
		if err == nil && len(written) > 0 {
			err = w.checkWritten(tenant)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) checkWritten(tenant int) error {
	written := w.revisions[tenant]
	order := slices.Sorted(maps.Keys(written))
	var ids []string
	for _, n := range order {
		ids = append(ids, `"`+productID(tenant, n)+`"`)
	}
	reply, err := w.Server.Do("POST", "/"+aliasOf(w.Alias, tenant)+"/_mget", `{"ids": [`+strings.Join(ids, ",")+`]}`)
	docs := reply.Get("docs").Array()
	if err != nil || len(docs) != len(order) {
		return cmp.Or(err, fmt.Errorf("%d products of %s were asked for, and %d came", len(order), tenantID(tenant), len(docs)))
	}
	for i, n := range order {
		want := ""
		if written[n] != deleted {
			want = product(tenant, n, written[n])
		}
		if docs[i].Get("_source").Raw != want || docs[i].Get("error").Exists() {
			return fmt.Errorf("a write was lost: %s should be %q, but the store has %s", ids[i], want, docs[i].Raw)
		}
	}
	return nil
}
