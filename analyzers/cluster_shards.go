package analyzers

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"esctl/internal/stored"

	"esctl/internal/capture"
	"esctl/internal/runbook"
	"esctl/internal/sizing"
	"esctl/internal/words"
)

func overshardingRule() ClusterRule {
	return ClusterRule{Rule: Rule[*Cluster]{Run: (*Cluster).oversharding, Doc: Doc{
		Name: "oversharding", Severity: Warning, Summary: "A search visits far more shards than the data needs",
		Why: "Each shard that a search visits takes a thread and a place in the queue, however little it holds, and the slowest sets the pace.",
		Details: `Fires when a search visits over twice the shards that esctl plan shards recommends, and they are below min_shard_size on
			average. An index must have 4 shards too many, and an alias, data stream or dated series 8. Routing on an alias is taken into account.
			An index that is still empty on its first day is only a note.

			Small dated indices are merged by period, and other time-based data is told to roll over by size. Other indices are shrunk or merged.`,
	}}}
}

// The shards beyond the recommended number from which it is worth saying so.
const (
	spareShardsInIndex = 4
	spareShardsInGroup = 8
)

// surplus describes indices whose search visits too many shards, or is nil.
func (c *Cluster) surplus(indices []*capture.Index, visits, spare int, limits sizing.Limits) *symptom {
	load, known := c.load(indices...)
	needed := sizing.Shards(load, limits).Primaries
	if !known || visits <= 2*needed || visits < needed+spare || limits.Suits(load, visits) {
		return nil
	}
	where := ""
	if len(indices) > 1 {
		where = " in " + words.Count(len(indices), "index")
	}
	return &symptom{weight: float64(visits - needed), evidence: fmt.Sprintf("A search visits %s%s for %s of data, %s each. %s would hold it.",
		words.Count(visits, "shard"), where, words.Bytes(load.Bytes), words.Bytes(load.Bytes/int64(visits)), words.Count(needed, "shard"))}
}

// groupSurplus is surplus for a group that is searched as one.
func (c *Cluster) groupSurplus(g *indexGroup, preset Preset) *symptom {
	if !g.searchedTogether() || g.retired || len(g.indices) < 2 {
		return nil
	}
	return c.surplus(g.indices, g.visits, spareShardsInGroup, g.limits(preset))
}

func (c *Cluster) oversharding(preset Preset) (findings []Finding) {
	explained := map[*capture.Index]bool{}
	groups := slices.SortedStableFunc(slices.Values(c.groups), func(a, b *indexGroup) int { return cmp.Compare(b.visits, a.visits) })
	for _, g := range groups {
		s := c.groupSurplus(g, preset)
		if s == nil {
			continue
		}
		finding := Finding{Subject: g.name, Message: s.evidence, Fix: c.fewerShardsFix(g, g.indices, preset)}
		if g.split {
			if object := attributeObject(g.nearFieldLimit(preset)); object != "" && c.migratable(g.nearFieldLimit(preset), object) {
				finding.Fix = commented("The migration that fixes the mapping explosion fixes this too.") + c.nestFix(g, object)
			}
		}
		findings = append(findings, finding)
		for _, index := range g.indices {
			explained[index] = true
		}
	}
	return append(findings, c.eachIndex(func(index *capture.Index) *symptom {
		g := c.home[index]
		// The index that a series is writing to has not filled up yet.
		if explained[index] || g.timeBased && len(g.indices) > 1 && index == g.newest {
			return nil
		}
		s := c.surplus([]*capture.Index{index}, index.Primaries, spareShardsInIndex, g.limits(preset))
		if s != nil && index.LuceneDocs == 0 && c.Taken.Sub(index.Created()).Abs() < 24*time.Hour {
			s.severity, s.evidence = Info, s.evidence+" It is new and empty, so this matters only if it stays small."
		} else if s != nil {
			s.severity = Warning
		}
		return s
	}, func(g *indexGroup, indices []*capture.Index) string { return c.fewerShardsFix(g, indices, preset) })...)
}

// fewerShardsFix starts with the template of a series, if even its largest index needs fewer shards than the next would get.
func (c *Cluster) fewerShardsFix(g *indexGroup, indices []*capture.Index, preset Preset) string {
	load, known := c.load(slices.MaxFunc(g.indices, func(a, b *capture.Index) int { return cmp.Compare(a.PrimaryBytes, b.PrimaryBytes) }))
	needed := sizing.Shards(load, g.limits(preset)).Primaries
	if !g.timeBased || !known || needed >= g.newest.Primaries {
		return c.mergeFix(indices) + c.resizeFix(g, indices, preset)
	}
	steps := c.setInTemplates([]*capture.Index{g.newest}, runbook.Object("index.number_of_shards", needed), func(present string) bool {
		shards, _ := strconv.Atoi(present)
		return shards > needed
	})
	if len(steps) == 0 || steps[0].Method == "" {
		return commented("Where these indices are made, lower index.number_of_shards from %d to %d.", g.newest.Primaries, needed) + c.mergeFix(indices) + c.resizeFix(g, indices, preset)
	}
	steps[0].Comment = fmt.Sprintf("Give the next index %s instead of %d. The old ones age out.", words.Count(needed, "shard"), g.newest.Primaries)
	if command, _ := capture.MergeCommand(indices, c.Taken); command != "" {
		return consoleFix(append(steps, runbook.Note("For fewer indices too, merge the old ones:\n%s", command))...)
	}
	return consoleFix(append(steps, runbook.Note("For fewer indices too, roll over by size:\n%s", words.Command("esctl", "plan", "shards", g.name)))...)
}

// mergeFix plans the merge of small dated indices. It ends its line, or is "" if that would gain too little.
func (c *Cluster) mergeFix(indices []*capture.Index) string {
	command, saved := capture.MergeCommand(indices, c.Taken)
	if command == "" {
		return ""
	}
	return commented("Merge the small dated indices, for %s fewer. Their names and patterns keep working.", words.Number(saved)) + command + "\n"
}

// fullestPrimary is the primary with the most of something. Without a list of shards it is the average one.
func fullestPrimary(index *capture.Index, amount func(capture.Shard) int64) int64 {
	count := int64(max(index.Primaries, 1))
	most := amount(capture.Shard{Bytes: index.PrimaryBytes / count, Docs: index.LuceneDocs / count})
	for _, shard := range index.Shards {
		if shard.Primary {
			most = max(most, amount(shard))
		}
	}
	return most
}

func shardBytes(s capture.Shard) int64 { return s.Bytes }
func shardDocs(s capture.Shard) int64  { return s.Docs }

func oversizedShardsRule() ClusterRule {
	return ClusterRule{Rule: Rule[*Cluster]{Run: (*Cluster).oversizedShards, Doc: Doc{
		Name: "oversized-shards", Severity: Warning, Summary: "Shards larger than the preset allows",
		Why: "A large shard is slow to search, and slow to move or rebuild when a node fails.",
		Details: `Fires when a primary is over max_shard_size: 30 GB in the search preset and 50 GB in logs. Time-based data is held to the limit
			for logs, with a tenth more for what arrives before a rollover. Four times the limit is an error.`,
	}}}
}

func (c *Cluster) oversizedShards(preset Preset) []Finding {
	return c.eachIndex(func(index *capture.Index) *symptom {
		g := c.home[index]
		limit, largest := g.limits(preset).MaxBytes, fullestPrimary(index, shardBytes)
		if largest <= limit || g.timeBased && largest <= limit+limit/10 {
			return nil
		}
		s := &symptom{severity: Warning, weight: float64(largest), evidence: fmt.Sprintf("The largest primary is %s; the limit is %s. The index has %s in %s.",
			words.Bytes(largest), words.Bytes(limit), words.Bytes(index.PrimaryBytes), words.Count(index.Primaries, "shard"))}
		if largest >= 4*limit {
			s.severity = Error
		}
		return s
	}, func(g *indexGroup, indices []*capture.Index) string { return c.resizeFix(g, indices, preset) })
}

// luceneDocLimit is the most documents that a shard can hold, deleted ones included.
const luceneDocLimit = 2_147_483_519

func shardDocumentsRule() ClusterRule {
	return ClusterRule{Rule: Rule[*Cluster]{Run: (*Cluster).shardDocuments, Doc: Doc{
		Name: "shard-documents", Severity: Warning, Summary: "Shards with too many documents, or near Lucene's limit",
		Why: "Searches slow down as a shard's documents grow, and at about 2.1 billion it refuses every write.",
		Details: `Fires when a primary has over max_shard_docs Lucene documents (200 million), nested objects included; time-based data gets a tenth
			more. It is an error from three quarters of Lucene's limit, which counts deleted documents too.`,
	}}}
}

func (c *Cluster) shardDocuments(preset Preset) []Finding {
	return c.eachIndex(func(index *capture.Index) *symptom {
		g := c.home[index]
		limit, most := g.limits(preset).MaxDocs, fullestPrimary(index, shardDocs)
		held := most + index.DeletedDocs/int64(max(index.Primaries, 1))
		switch {
		case held*4 >= luceneDocLimit*3:
			return &symptom{Error, float64(held), fmt.Sprintf("A primary holds about %s with the deleted ones, %s of the most that Lucene allows.",
				words.Count(held, "document"), percentOf(held, luceneDocLimit))}
		case most > limit && (!g.timeBased || most > limit+limit/10):
			return &symptom{Warning, float64(most), fmt.Sprintf("A primary holds %s; the limit is %s.", words.Count(most, "Lucene document"), words.Number(limit))}
		}
		return nil
	}, func(g *indexGroup, indices []*capture.Index) string { return c.resizeFix(g, indices, preset) })
}

func unevenShardsRule() ClusterRule {
	return ClusterRule{Needs: []stored.Part{stored.PartShards}, Rule: Rule[*Cluster]{Run: (*Cluster).unevenShards, Doc: Doc{
		Name: "uneven-shards", Severity: Warning, Summary: "One shard holds far more than the others of its index",
		Why: "Its node does most of the work, and every search waits for it. The usual cause is a routing value that has most of the documents.",
		Details: `Fires when a primary has at least twice the average documents of the others, or 1 GB and three times their size. Under 1 GB it
			is a note.`,
	}}}
}

func (c *Cluster) unevenShards(Preset) []Finding {
	return c.eachIndex(func(index *capture.Index) *symptom {
		primaries := slices.DeleteFunc(slices.Clone(index.Shards), func(s capture.Shard) bool { return !s.Primary })
		if !index.Measured || len(primaries) < 2 || index.Docs != nil && *index.Docs < fewDocs {
			return nil
		}
		outlier := func(amount func(capture.Shard) int64) (top capture.Shard, others int64) {
			top = slices.MaxFunc(primaries, func(a, b capture.Shard) int { return cmp.Compare(amount(a), amount(b)) })
			for _, shard := range primaries {
				others += amount(shard)
			}
			return top, (others - amount(top)) / int64(len(primaries)-1)
		}
		// With a handful of documents in each shard, chance alone makes them uneven.
		if top, others := outlier(shardDocs); top.Docs >= max(2*others, fewDocs/2) {
			return &symptom{bySize(top.Bytes), float64(top.Bytes), fmt.Sprintf("Shard %d, on %s, has %s (%s); the others have %s on average.",
				top.Number, top.Node, words.Count(top.Docs, "document"), words.Bytes(top.Bytes), words.Number(others))}
		}
		if top, others := outlier(shardBytes); top.Bytes >= max(3*others, sizing.GB) {
			return &symptom{Warning, float64(top.Bytes), fmt.Sprintf("Shard %d, on %s, is %s; the others are %s on average.",
				top.Number, top.Node, words.Bytes(top.Bytes), words.Bytes(others))}
		}
		return nil
	}, func(_ *indexGroup, indices []*capture.Index) string {
		return adviseThenGet("Give the largest routing values indices of their own (see esctl plan tenants), or reindex\n"+
			"with index.routing_partition_size to spread each value over several shards.", runbook.Path("/_cat/shards/%s?v&s=docs:desc", indices[0].Name))
	})
}

// isSystem reports whether the engine or a plugin made the index, so that it is not the user's to merge or delete.
func isSystem(index *capture.Index) bool { return index.Hidden && strings.HasPrefix(index.Name, ".") }

func tinyIndicesRule() ClusterRule {
	return ClusterRule{Rule: Rule[*Cluster]{Run: (*Cluster).tinyIndices, Doc: Doc{
		Name: "tiny-indices", Severity: Info, Summary: "Many indices that hold very little",
		Why: "Each index costs heap and cluster state, and counts against the limit on shards, however little it holds.",
		Details: `Fires once, when 10 or more indices are under 100 MB; from 200 it is a warning. Those that oversharding reports as a group are
			left out.`,
	}}}
}

func (c *Cluster) tinyIndices(preset Preset) []Finding {
	const tinyBytes, some, many = 100 << 20, 10, 200
	var tiny []*capture.Index
	dated := 0
	for _, g := range c.groups {
		if g.retired || g.split || g.kind == inStream || c.groupSurplus(g, preset) != nil {
			continue
		}
		found := selectIndices(g.indices, func(i *capture.Index) bool {
			return c.home[i] == g && !isSystem(i) && i.Measured && i.LuceneDocs > 0 && i.PrimaryBytes < tinyBytes
		})
		if tiny = append(tiny, found...); g.timeBased {
			dated += len(found)
		}
	}
	if len(tiny) < some {
		return nil
	}
	load, _ := c.load(tiny...)
	advice := "Put indices of one shape together, each behind a filtered alias (see esctl plan tenants)."
	if dated*2 > len(tiny) {
		advice = "Most are time-based: roll over by size, not by the calendar (see esctl plan shards --daily)."
	}
	finding := Finding{
		Subject: words.List(indexNames(tiny), 2), Fix: cmp.Or(strings.TrimSpace(c.mergeFix(tiny)), adviseThenGet(advice, "/_cat/indices?v&s=pri.store.size")),
		Message: fmt.Sprintf("%s are under %s each, and hold %s in all.", words.Count(len(tiny), "index"), words.Bytes(tinyBytes), words.Bytes(load.Bytes)),
	}
	if len(tiny) >= many {
		finding.Severity = Warning
	}
	return []Finding{finding}
}

func emptyIndicesRule() ClusterRule {
	return ClusterRule{Needs: []stored.Part{stored.PartIndexStats}, Rule: Rule[*Cluster]{Run: (*Cluster).emptyIndices, Doc: Doc{
		Name: "empty-indices", Severity: Info, Summary: "Indices with no documents",
		Why: "An empty shard costs heap and counts against the limit on shards, and searches by pattern still visit it.",
		Details: `Fires once, when 3 or more indices are empty or one has been for over a week since it was made. The index that a series is
			writing to is left out.`,
	}}}
}

func (c *Cluster) emptyIndices(Preset) []Finding {
	const some, longEnough = 3, 7 * 24 * time.Hour
	empty := selectIndices(c.Indices, func(i *capture.Index) bool {
		// Documents are counted only once a refresh has shown them.
		if isSystem(i) || !i.Measured || i.LuceneDocs > 0 || i.Activity.Writes > i.Activity.Deletes {
			return false
		}
		g := c.home[i]
		return !g.split && !g.retired && !i.Has(capture.Filling) && (!g.timeBased || i != g.newest)
	})
	stale := func(i *capture.Index) bool { return !i.Created().IsZero() && c.Taken.Sub(i.Created()) > longEnough }
	if len(empty) < some && !slices.ContainsFunc(empty, stale) {
		return nil
	}
	shards := 0
	for _, index := range empty {
		shards += index.Primaries * (1 + index.Replicas)
	}
	steps := requestsFor(empty, "Once you are sure that nothing is about to write to them:", "DELETE", "/%s", nil)
	for i := range steps {
		steps[i].ByHand = steps[i].Method != ""
	}
	return []Finding{{
		Subject: words.List(indexNames(empty), 2), Fix: consoleFix(steps...),
		Message: fmt.Sprintf("No documents in %s with %s.", words.Count(len(empty), "index"), words.Count(shards, "shard")),
	}}
}
