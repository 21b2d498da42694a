package capture

import (
	"regexp"
	"strconv"
	"sync"
	"time"
)

var (
	numbersInName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d+([._-]\d+)*`) })
	// A year and a month or week, or the counter that a rollover keeps.
	timeInName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(^|\D)20\d\d[._-]?(w\d\d|0[1-9]|1[0-2])([._-]?\d\d){0,2}($|\D)|-0\d{5}$`)
	})
	dateInName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:^|\D)(20\d\d)[._-]?(?:w(\d\d)|(0[1-9]|1[0-2])(?:[._-]?(0[1-9]|[12]\d|3[01])(?:[._-]?([01]\d|2[0-3]))?)?)(?:$|\D)`)
	})
)

// Began is when an index's data starts: the date in its name if that is earlier than its creation, as
// for one that was backfilled or restored. It is the zero time if neither is known.
func (i *Index) Began() time.Time {
	created, found := i.Created(), dateInName().FindStringSubmatch(i.Name)
	// The date in a name that was rolled over is that of a creation.
	if found == nil || i.DataStream != "" || i.RolloverAlias() != "" {
		return created
	}
	number := func(group int) int {
		n, _ := strconv.Atoi(found[group]) // absent is 0
		return n
	}
	named := time.Date(number(1), time.Month(max(number(3), 1)), max(number(4), 1)+7*max(number(2)-1, 0), number(5), 0, 0, 0, time.UTC)
	if created.IsZero() || named.Before(created) {
		return named
	}
	return created
}

// TimeBased reports whether most of the indices are rolled over, or have dates in their names. Two
// such names that share no alias are more likely an index and its reindexed successor.
func TimeBased(indices []*Index, shareAlias bool) bool {
	dated, series := 0, len(indices) > 2 || len(indices) == 2 && shareAlias
	for _, index := range indices {
		if index.DataStream != "" || index.RolloverAlias() != "" || series && timeInName().MatchString(index.Name) {
			dated++
		}
	}
	return dated*2 > len(indices)
}

// NamedAlike groups indices whose names differ only in their last number or date, under a pattern
// with a wildcard in its place. The patterns are in order of first appearance.
func NamedAlike(indices []*Index) (patterns []string, members map[string][]*Index) {
	members = map[string][]*Index{}
	for _, index := range indices {
		pattern := namePattern(index.Name)
		if members[pattern] == nil {
			patterns = append(patterns, pattern)
		}
		members[pattern] = append(members[pattern], index)
	}
	return patterns, members
}

func namePattern(name string) string {
	numbers := numbersInName().FindAllStringIndex(name, -1)
	if len(numbers) == 0 {
		return name
	}
	last := numbers[len(numbers)-1]
	if pattern := name[:last[0]] + "*" + name[last[1]:]; pattern != "*" {
		return pattern
	}
	return name
}
