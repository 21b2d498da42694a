// Package tenantstore plays the application of the multi-tenant case: a product store in which a few tenants
// hold much of the data. It reaches each tenant through an alias, and shares no code with the migration.
package tenantstore

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"

	"golang.org/x/sync/errgroup"

	"esctl/internal/dev/testserver"
	"esctl/internal/words"
)

// shards is about as many as the split ends with, so that it gains nothing merely by having fewer.
const shards = 8

// Store is the shape of the data. The same values always give the same documents.
type Store struct {
	Server            testserver.Server
	Alias             string
	Tenants, Products int
}

func (s Store) index() string { return s.Alias + "-v1" }

// before is the name under which the old layout lives on, to be measured.
func (s Store) before() string { return s.Alias + "-before" }

func tenantID(tenant int) string { return fmt.Sprintf("shop%04d", tenant) }

func aliasOf(store string, tenant int) string { return store + "-tenant-" + tenantID(tenant) }

func productID(tenant, n int) string { return fmt.Sprintf("%s-%d", tenantID(tenant), n) }

// sizes follow Zipf's law: the second tenant has half the products of the first, the third a third.
func (s Store) sizes() (products []int) {
	harmonic := math.Log(float64(s.Tenants)) + 0.5772
	for tenant := range s.Tenants {
		products = append(products, max(1, int(math.Round(float64(s.Products)/harmonic/float64(tenant+1)))))
	}
	return products
}

var (
	colors = strings.Fields("red green blue black white grey yellow brown")
	nouns  = strings.Fields("lamp chair kettle jacket drill tent phone sofa bicycle watch")
)

func pick(random *rand.Rand, from []string) string { return from[random.IntN(len(from))] }

// product is the source of a tenant's product n. Another revision gives other values.
func product(tenant, n, revision int) string {
	random := rand.New(rand.NewPCG(uint64(tenant)<<32|uint64(n), uint64(revision)))
	var description []string
	for range 15 {
		description = append(description, fmt.Sprint(pick(random, nouns), random.IntN(300)))
	}
	return fmt.Sprintf(`{"tenant_id":%q,"revision":%d,"title":"%s %s","color":%q,"price":%d,"description":%q}`,
		tenantID(tenant), revision, pick(random, colors), pick(random, nouns), pick(random, colors), 1+random.IntN(500), strings.Join(description, " "))
}

func indexItem(tenant, n, revision int) string {
	return fmt.Sprintf("{\"index\":{\"_id\":%q}}\n%s\n", productID(tenant, n), product(tenant, n, revision))
}

// Load makes one index for all tenants, and fills it.
func (s Store) Load(out io.Writer) error {
	_, err := s.Server.Do("PUT", "/"+s.index(), fmt.Sprintf(`{
		"settings": {"number_of_shards": %d, "number_of_replicas": 0, "store.stats_refresh_interval": "0s"}, "aliases": {%q: {}},
		"mappings": {"properties": {"tenant_id": {"type": "keyword"}, "revision": {"type": "integer"}, "title": {"type": "text"},
			"color": {"type": "keyword"}, "price": {"type": "integer"}, "description": {"type": "text"}}}}`, shards, s.Alias))
	if err != nil {
		return err
	}
	type key struct{ tenant, n int }
	var keys []key
	sizes := s.sizes()
	for tenant, size := range sizes {
		for n := range size {
			keys = append(keys, key{tenant, n})
		}
	}
	// Tenants write side by side, so no tenant's products lie together.
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	var group errgroup.Group
	group.SetLimit(3)
	const batch = 5000
	for from := 0; from < len(keys); from += batch {
		group.Go(func() error {
			var bulk strings.Builder
			for _, k := range keys[from:min(from+batch, len(keys))] {
				bulk.WriteString(indexItem(k.tenant, k.n, 0))
			}
			_, err := s.Server.Do("POST", "/"+s.index()+"/_bulk?filter_path=errors,items.*.error", bulk.String())
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := s.addAliases(s.index(), s.Alias); err != nil {
		return err
	}
	fmt.Fprintf(out, "Loaded %s of %s into one index of %d shards. The largest tenant has %s, the median one %s.\n",
		words.Count(len(keys), "product"), words.Count(s.Tenants, "tenant"), shards, words.Number(sizes[0]), words.Number(sizes[len(sizes)/2]))
	return s.post("/"+s.index()+"/_refresh", "/"+s.index()+"/_flush")
}

func (s Store) addAliases(index, store string) error {
	var actions []string
	for tenant := range s.Tenants {
		actions = append(actions, fmt.Sprintf(`{"add": {"index": %q, "alias": %q, "filter": {"term": {"tenant_id": %q}}}}`, index, aliasOf(store, tenant), tenantID(tenant)))
	}
	_, err := s.Server.Do("POST", "/_aliases", `{"actions": [`+strings.Join(actions, ",")+`]}`)
	return err
}

func (s Store) post(paths ...string) error {
	for _, path := range paths {
		if _, err := s.Server.Do("POST", path, ""); err != nil {
			return err
		}
	}
	return nil
}

// anyTenant picks each as often.
func (s Store) anyTenant(random *rand.Rand) int { return random.IntN(s.Tenants) }

// busyTenant picks each about in proportion to its size.
func (s Store) busyTenant(random *rand.Rand) int {
	return int(math.Pow(float64(s.Tenants+1), random.Float64())) - 1
}
