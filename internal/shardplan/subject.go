package shardplan

import (
	"cmp"
	"slices"
	"time"

	"esctl/internal/capture"
	"esctl/internal/sizing"
)

// subject is what one plan is for: an index, or several that belong together.
type subject struct {
	name      string
	indices   []*capture.Index // none for an index that does not exist yet
	timeBased bool
}

func (s subject) load() (load sizing.Load, primaries int) {
	for _, index := range s.indices {
		load.Bytes, load.Docs, primaries = load.Bytes+index.PrimaryBytes, load.Docs+index.LuceneDocs, primaries+index.Primaries
	}
	return load, primaries
}

// subjectsOf groups the state's indices. A data stream or other time-based series is one subject, and
// so is an alias whose indices make too many shards together. Every other index is its own.
func subjectsOf(state *capture.Capture, goal Goal, nodes int) []subject {
	if goal.Bytes+goal.Docs+goal.DailyBytes > 0 && len(state.DataStreams) != 1 || goal.RetentionDays > 0 && state.Target != "" && len(state.DataStreams) == 0 {
		whole := subject{state.Target, state.Indices, goal.DailyBytes > 0 || goal.RetentionDays > 0}
		if len(state.Indices) == 1 {
			whole.name = state.Indices[0].Name
		}
		return []subject{whole}
	}

	var subjects []subject
	taken := map[string]bool{}
	gather := func(name string, names []string) (s subject, free bool) {
		for _, member := range names {
			if index := state.Index(member); index != nil {
				s.indices = append(s.indices, index)
			}
		}
		s.name = name
		return s, len(s.indices) == len(names) && !slices.ContainsFunc(names, func(member string) bool { return taken[member] })
	}
	take := func(s subject) {
		subjects = append(subjects, s)
		for _, index := range s.indices {
			taken[index.Name] = true
		}
	}
	for _, stream := range state.DataStreams {
		if s, free := gather(stream.Name, stream.Indices); free {
			s.timeBased = true
			take(s)
		}
	}
	aliases := slices.Clone(state.Aliases)
	slices.SortStableFunc(aliases, func(a, b capture.Alias) int {
		return cmp.Or(cmp.Compare(rank(b.Name == state.Target), rank(a.Name == state.Target)), cmp.Compare(len(b.Members), len(a.Members)))
	})
	for _, alias := range aliases {
		s, free := gather(alias.Name, state.IndicesOf(alias))
		if !free {
			continue
		}
		load, primaries := s.load()
		load.Nodes = nodes
		load = load.Grown(goal.Growth)
		s.timeBased = slices.ContainsFunc(s.indices, func(index *capture.Index) bool { return index.RolloverAlias() == alias.Name }) ||
			len(s.indices) > 1 && capture.TimeBased(s.indices, true)
		if s.timeBased || len(s.indices) > 1 && state.Visits(alias) == primaries && goal.Limits.Spreads(load, primaries) && !goal.Limits.Suits(load, primaries) {
			take(s)
		}
	}
	return append(subjects, byName(slices.DeleteFunc(slices.Clone(state.Indices), func(i *capture.Index) bool { return taken[i.Name] }))...)
}

// byName makes one subject of each dated series among the indices, and one of every other index.
func byName(indices []*capture.Index) (subjects []subject) {
	inSeries := map[*capture.Index]bool{}
	patterns, members := capture.NamedAlike(slices.DeleteFunc(slices.Clone(indices), func(i *capture.Index) bool { return i.Closed || i.DataStream != "" }))
	for _, pattern := range patterns {
		if series := members[pattern]; len(series) > 1 && capture.TimeBased(series, false) {
			subjects = append(subjects, subject{pattern, series, true})
			for _, index := range series {
				inSeries[index] = true
			}
		}
	}
	for _, index := range indices {
		if !inSeries[index] {
			subjects = append(subjects, subject{name: index.Name, indices: []*capture.Index{index}})
		}
	}
	return subjects
}

func rank(first bool) int {
	if first {
		return 1
	}
	return 0
}

// unplannable says why the subject gets no plan, or is "".
func (s subject) unplannable(goal Goal) string {
	for _, index := range s.indices {
		switch {
		case index.DataStream != "" && !s.timeBased:
			return "it belongs to the data stream " + index.DataStream + "; plan that instead"
		case index.RolloverAlias() != "" && !s.timeBased: // a resize would give it a name that cannot roll over
			return "it is rolled over by the alias " + index.RolloverAlias() + "; plan that instead"
		case index.Mounted() && !s.timeBased:
			return index.Name + " is mounted from a snapshot"
		case index.Settings["index.mode"] == "lookup":
			return index.Name + " is a lookup index, which always has one shard"
		case index.Closed:
			return index.Name + " is closed"
		case !index.Measured && goal.Bytes+goal.DailyBytes == 0:
			return "the size of " + index.Name + " is unknown; pass --size, or --daily for time-based data"
		}
	}
	return ""
}

// days is the time that the indices' data covers: from the start of the oldest until taken. If their
// names say that the newest is over, as after a backfill, it is until that one's end.
func (s subject) days(taken time.Time) float64 {
	dated := slices.DeleteFunc(slices.Clone(s.indices), func(i *capture.Index) bool { return i.Began().IsZero() })
	if len(dated) == 0 {
		return 0
	}
	slices.SortFunc(dated, func(a, b *capture.Index) int { return a.Began().Compare(b.Began()) })
	newest := dated[len(dated)-1]
	first, last := dated[0].Began(), newest.Began()
	if taken.IsZero() {
		taken = last
	}
	if over := last.Add(last.Sub(first) / time.Duration(max(len(dated)-1, 1))); !last.Equal(newest.Created()) && over.Before(taken) {
		taken = over
	}
	return taken.Sub(first).Hours() / 24
}
