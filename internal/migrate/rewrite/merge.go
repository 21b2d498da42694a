package rewrite

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"esctl/internal/jsontree"
)

// merge does for a companion what its note asks of the client, in every bucket that has the aggregation it serves.
func (c companion) merge(top *jsontree.Node) {
	holders := []*jsontree.Node{top}
	for _, name := range c.path[:len(c.path)-1] {
		var below []*jsontree.Node
		for _, holder := range holders {
			below = append(below, buckets(holder.Get(name))...)
		}
		holders = below
	}
	own := c.path[len(c.path)-1]
	for _, holder := range holders {
		switch result := holder.Get(own); {
		case result == nil:
		case c.atTop:
			c.addZeros(result, top.Get(c.name, own))
		case holder.Get(c.name, own) != nil:
			c.addMissing(result, holder.Get(c.name, own))
			holder.Delete(c.name)
		}
	}
	if c.atTop && top != nil {
		top.Delete(c.name)
	}
}

func (c companion) addZeros(result, values *jsontree.Node) {
	listed := map[string]bool{}
	for _, bucket := range buckets(result) {
		listed[bucket.Get("key").Text()] = true
	}
	var zeros []*jsontree.Node
	for _, value := range values.Get("buckets").List() {
		if !listed[value.Get("key").Text()] {
			zero := without(value, emptyName).Set("doc_count", jsontree.NewInt(0))
			for name, empty := range value.Get(emptyName).Clone().All() {
				zero.Set(name, empty)
			}
			zeros = append(zeros, zero)
		}
	}
	c.addTerms(result, zeros)
}

func (c companion) addTerms(result *jsontree.Node, more []*jsontree.Node) {
	all, order := slices.Concat(result.Get("buckets").List(), more), bucketOrder(c.definition)
	slices.SortStableFunc(all, func(a, b *jsontree.Node) int {
		for _, by := range order {
			if sign := compareValues(a.Get(by.key), b.Get(by.key)); sign != 0 && by.descending {
				return -sign
			} else if sign != 0 {
				return sign
			}
		}
		return 0
	})
	size := min(len(all), max(integer(c.definition.Get("size"), 10), 0))
	for _, cut := range all[size:] {
		if others := result.Get("sum_other_doc_count"); others != nil {
			*others = *sum(others, cut.Get("doc_count"))
		}
	}
	result.Set("buckets", jsontree.NewArray(all[:size]...))
}

func (c companion) addMissing(result, missing *jsontree.Node) {
	switch c.kind {
	case "terms":
		c.addTerms(result, missing.Get("buckets").List())
	case "range", "date_range", "ip_range":
		for i, bucket := range buckets(missing) {
			if all := buckets(result); i < len(all) {
				all[i].Set("doc_count", sum(all[i].Get("doc_count"), bucket.Get("doc_count")))
			}
		}
	case "histogram", "date_histogram":
		result.Set("buckets", jsontree.NewArray(addBars(result.Get("buckets").List(), missing.Get("buckets").List())...))
	case "stats", "avg":
		for _, statistic := range []string{"count", "sum", "min", "max"} {
			addStatistic(statistic, statistic, result, missing)
		}
		result.Delete("avg_as_string")
		if count := float(result.Get("count")); count > 0 {
			result.Set("avg", number(float(result.Get("sum"))/count))
		}
		if c.kind == "avg" {
			*result = *object("value", result.Get("avg"))
		}
	default:
		addStatistic(c.kind, "value", result, missing)
	}
}

func addBars(bars, more []*jsontree.Node) []*jsontree.Node {
	for _, bar := range more {
		at, found := slices.BinarySearchFunc(bars, bar, func(a, b *jsontree.Node) int { return compareValues(a.Get("key"), b.Get("key")) })
		if found {
			bars[at].Set("doc_count", sum(bars[at].Get("doc_count"), bar.Get("doc_count")))
		} else {
			bars = slices.Insert(bars, at, bar)
		}
	}
	for len(bars) > 0 && float(bars[0].Get("doc_count")) == 0 {
		bars = bars[1:]
	}
	for len(bars) > 0 && float(bars[len(bars)-1].Get("doc_count")) == 0 {
		bars = bars[:len(bars)-1]
	}
	return bars
}

// addStatistic merges the number that both results have under key. A minimum or maximum of nothing is null.
func addStatistic(statistic, key string, result, other *jsontree.Node) {
	a, b := result.Get(key), other.Get(key)
	switch sign := compareValues(a, b); {
	case !b.Is(jsontree.Number):
		return
	case statistic != "min" && statistic != "max":
		result.Set(key, sum(a, b))
	case !a.Is(jsontree.Number) || (sign > 0) == (statistic == "min"):
		result.Set(key, b)
	default:
		return
	}
	result.Delete(key + "_as_string")
}

func float(value *jsontree.Node) float64 {
	x, _ := strconv.ParseFloat(value.Text(), 64) // null counts as 0
	return x
}

func sum(a, b *jsontree.Node) *jsontree.Node { return number(float(a) + float(b)) }

// compareValues orders numbers by their exact value, and anything else by its bytes.
func compareValues(a, b *jsontree.Node) int {
	x, isWhole := new(big.Int).SetString(a.Text(), 10)
	y, isWholeToo := new(big.Int).SetString(b.Text(), 10)
	switch {
	case !a.Is(jsontree.Number) || !b.Is(jsontree.Number):
		return strings.Compare(a.Text(), b.Text())
	case isWhole && isWholeToo:
		return x.Cmp(y)
	}
	return cmp.Compare(float(a), float(b))
}
