package tenantstore

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	rounds     = 6 // after one that warms up
	clients    = 2
	bulkSize   = 100
	bulksEvery = 6 // searches, so that a round of either takes about as long
)

// request is sent to both sides alike.
type request struct {
	tenant     int
	path, body string
}

// trial is one kind of work.
type trial struct {
	name     string
	requests int // in a round
	each     int // searches or products in a request
	next     func(*rand.Rand) request
}

// Measure times the old layout and the new one. Both hold the same products, are merged to one segment a shard, get the same requests
// through tenants' aliases, and take turns, so that neither gains from a warmer server or a quieter minute.
func (s Store) Measure(searches int, out io.Writer) error {
	var shardCounts [2]int64
	sides := [2]string{s.before(), s.Alias}
	for i, side := range sides {
		reply, err := s.Server.Do("POST", "/"+side+"/_forcemerge?max_num_segments=1", "")
		if shardCounts[i] = reply.Get("_shards.successful").Int(); err == nil {
			err = s.post("/" + side + "/_refresh")
		}
		if err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "Before: %d shards. After: %d. %d clients, %d rounds on each side in turn.\n\n", shardCounts[0], shardCounts[1], clients, rounds)
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "a second\tbefore\tafter\ttimes as fast\tin single rounds")
	var ratios []float64
	for _, t := range s.trials(searches) {
		took, err := s.time(t, sides)
		if err != nil {
			return err
		}
		var total [2]float64
		var single []float64
		for _, round := range took {
			total[0], total[1], single = total[0]+round[0], total[1]+round[1], append(single, round[0]/round[1])
		}
		work := float64(rounds * t.requests * t.each)
		ratios = append(ratios, total[0]/total[1])
		fmt.Fprintf(table, "%s\t%.0f\t%.0f\t%.2f\t%.2f to %.2f\n", t.name, work/total[0], work/total[1], total[0]/total[1], slices.Min(single), slices.Max(single))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nAfter the split, searches are %.1f to %.1f times as fast, and writes %.1f to %.1f times.\n",
		slices.Min(ratios[:2]), slices.Max(ratios[:2]), slices.Min(ratios[2:]), slices.Max(ratios[2:]))
	return nil
}

// trials has the searches first, as the writes undo the merge.
func (s Store) trials(searches int) []trial {
	search := func(tenant func(*rand.Rand) int) func(*rand.Rand) request {
		return func(random *rand.Rand) request {
			return request{tenant(random), "/_search?request_cache=false", fmt.Sprintf(`{"track_total_hits": true,
				"query": {"bool": {"must": {"match": {"title": "%s %s"}}, "filter": {"range": {"price": {"lte": %d}}}}},
				"aggs": {"colors": {"terms": {"field": "color"}}}}`, pick(random, colors), pick(random, nouns), 100+random.IntN(400))}
		}
	}
	n := s.Products * 2 // past any product that there is
	write := func(pickTenant func(*rand.Rand) int) func(*rand.Rand) request {
		return func(random *rand.Rand) request {
			var bulk strings.Builder
			tenant := pickTenant(random)
			for range bulkSize {
				n++
				bulk.WriteString(indexItem(tenant, n, 0))
			}
			return request{tenant, "/_bulk?filter_path=errors,items.*.error", bulk.String()}
		}
	}
	bulks := max(1, searches/bulksEvery)
	return []trial{
		{"searches, any tenant as often", searches, 1, search(s.anyTenant)},
		{"searches, large tenants more often", searches, 1, search(s.busyTenant)},
		{"products written, any tenant as often", bulks, bulkSize, write(s.anyTenant)},
		{"products written, large tenants more often", bulks, bulkSize, write(s.busyTenant)},
	}
}

// time gives the seconds that each side took in each round. Both must find as many products.
func (s Store) time(t trial, sides [2]string) (took [][2]float64, err error) {
	random := rand.New(rand.NewPCG(3, 3))
	for round := range 1 + rounds {
		requests := make([]request, t.requests)
		for i := range requests {
			requests[i] = t.next(random)
		}
		var seconds [2]float64
		var found [2][]int64
		for _, side := range []int{round % 2, 1 - round%2} {
			began := time.Now()
			if found[side], err = s.send(sides[side], requests); err == nil && t.each > 1 {
				err = s.post("/" + sides[side] + "/_refresh") // or the other side's turn would pay for it
			}
			if seconds[side] = time.Since(began).Seconds(); err != nil {
				return nil, err
			}
		}
		if !slices.Equal(found[0], found[1]) {
			return nil, fmt.Errorf("%s: the two sides find different numbers of products", t.name)
		}
		took = append(took, seconds)
	}
	return took[1:], nil
}

func (s Store) send(side string, requests []request) (found []int64, err error) {
	found = make([]int64, len(requests))
	var group errgroup.Group
	group.SetLimit(clients)
	for i, r := range requests {
		group.Go(func() error {
			reply, err := s.Server.Do("POST", "/"+aliasOf(side, r.tenant)+r.path, r.body)
			found[i] = reply.Get("hits.total.value").Int()
			return err
		})
	}
	return found, group.Wait()
}
