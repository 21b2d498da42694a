package analyzers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/stored"

	"esctl/internal/capture"
	"esctl/internal/jsontree"
	"esctl/internal/runbook"
	"esctl/internal/sizing"
	"esctl/internal/words"
)

// fewDocs is how many documents it takes before a ratio among them means anything.
const fewDocs = 500

func objectArraysRule() ClusterRule {
	return ClusterRule{Needs: []stored.Part{stored.PartMappings, capture.PartSamples}, Rule: Rule[*Cluster]{Run: (*Cluster).objectArrays, Doc: Doc{
		Name: "object-arrays", Severity: Warning, Summary: "Arrays of objects mapped as object (needs --sample)",
		Why: "An object field mixes the values of all its elements, so a search for one seller and one price matches when they are in different offers.",
		Details: `Reads the first documents of each index, and fires for a field of type object that holds several objects with several keys.
			If no search combines two of the keys, ignore it.`,
	}}}
}

func (c *Cluster) objectArrays(Preset) []Finding {
	commonest := func(index *capture.Index) []string {
		arrays := index.Sample.ObjectArrays
		return slices.SortedFunc(maps.Keys(arrays), func(a, b string) int { return cmp.Or(cmp.Compare(arrays[b], arrays[a]), cmp.Compare(a, b)) })
	}
	return c.eachIndex(func(index *capture.Index) *symptom {
		if index.Sample == nil || len(index.Sample.ObjectArrays) == 0 {
			return nil
		}
		paths := commonest(index)
		found := index.Sample.ObjectArrays[paths[0]]
		s := &symptom{weight: float64(found), evidence: fmt.Sprintf("%s is mapped as object, but holds an array of objects in %s of %s sampled.",
			paths[0], words.Number(found), words.Count(index.Sample.Docs, "document"))}
		if len(paths) > 1 {
			s.evidence += " Likewise " + words.List(paths[1:], 3) + "."
		}
		return s
	}, func(g *indexGroup, indices []*capture.Index) string {
		if !g.timeBased && c.migratable(indices, "") && c.widerAlias(indices[0]) == "" {
			source, path := c.migrationSource(g, indices), commonest(indices[0])[0]
			return commented("This changes answers: searches on %s must then use a nested query, and find nothing without one.", path) +
				words.Command("esctl", "migrate", "plan", source.name, "--no-nest", "--nested", path, "--to", c.successorName(source, "nested-"), "--out", "plan.yaml")
		}
		return adviseThenGet(fmt.Sprintf("Copy the mapping into a new index or the template, give %s \"type\": \"nested\",\nreindex, and search it with a nested query.",
			commonest(indices[0])[0]), runbook.Path("/%s/_mapping", indices[0].Name))
	})
}

func nestedBlowUpRule() ClusterRule {
	return ClusterRule{Needs: []stored.Part{stored.PartMappings, capture.PartCounts}, Rule: Rule[*Cluster]{Run: (*Cluster).nestedBlowUp, Doc: Doc{
		Name: "nested-blow-up", Severity: Warning, Summary: "Documents with very many nested objects",
		Why: "Each nested object is a Lucene document, and a change to any of them writes them all again.",
		Details: `Compares the Lucene documents with those that a search counts. 50 nested objects a document on average is a note, 100 a warning,
			and half of index.mapping.nested_objects.limit an error.`,
	}}}
}

func (c *Cluster) nestedBlowUp(Preset) []Finding {
	return c.eachIndex(func(index *capture.Index) *symptom {
		if index.Docs == nil || *index.Docs == 0 || index.Mapping == nil {
			return nil
		}
		each, limit := index.LuceneDocs / *index.Docs - 1, int64(index.Settings.Int("index.mapping.nested_objects.limit", 10_000))
		s := &symptom{severity: Info, weight: float64(each)}
		switch {
		case each < 50:
			return nil
		case each*2 >= limit:
			s.severity = Error
		case each >= 100:
			s.severity = Warning
		}
		s.evidence = fmt.Sprintf("%s make %s in Lucene: %s each on average, in %s. One with more than %s is refused.", words.Count(*index.Docs, "document"),
			words.Number(index.LuceneDocs), words.Count(each, "nested object"), words.List(index.Mapping.Nested, 3), words.Number(limit))
		return s
	}, func(_ *indexGroup, indices []*capture.Index) string {
		return adviseThenGet("Move the longest lists into an index of their own, one document for each element. Map a list\n"+
			"as object if no search combines two of its keys.", runbook.Path("/%s/_mapping", indices[0].Name))
	})
}

func heavyUpdatesRule() ClusterRule {
	return ClusterRule{Needs: []stored.Part{stored.PartIndexStats}, Rule: Rule[*Cluster]{Run: (*Cluster).heavyUpdates, Doc: Doc{
		Name: "heavy-updates", Severity: Warning, Summary: "Large documents that are rewritten often",
		Why: "Changing one value indexes the whole document again, and each refresh that follows empties the shard's request cache.",
		Details: `Fires when documents take 8 KB or more on disk, and the writes since the shards started have replaced each once on average.
			Writes that added a document, or that a delete undid, do not count.`,
	}}}
}

func (c *Cluster) heavyUpdates(Preset) []Finding {
	const largeDocument = 8 << 10
	return c.eachIndex(func(index *capture.Index) *symptom {
		if index.Docs == nil || *index.Docs == 0 || c.home[index].timeBased {
			return nil
		}
		docs, copies := *index.Docs, int64(1+index.Replicas)
		if active := index.ActiveShards(); active > 0 {
			copies = int64(max(active/max(index.Primaries, 1), 1))
		}
		liveShare := float64(index.LuceneDocs) / float64(max(index.LuceneDocs+index.DeletedDocs, 1))
		size := int64(float64(index.PrimaryBytes) * liveShare / float64(docs))
		rewrites := (index.Activity.Writes-index.Activity.Deletes)/copies - docs
		if size < largeDocument || rewrites < max(docs, fewDocs/5) {
			return nil
		}
		s := &symptom{weight: float64(rewrites * size), evidence: fmt.Sprintf("%s of about %s each were rewritten %s since the shards started.",
			words.Count(docs, "document"), words.Bytes(size), words.Count(rewrites, "time"))}
		if index.Recent != nil {
			s.evidence += fmt.Sprintf(" Now: %.1f writes a second.", float64(index.Recent.Writes/copies)/c.IntervalSeconds)
		}
		return s
	}, func(_ *indexGroup, indices []*capture.Index) string {
		const split = "Split what changes fast, such as price and stock, from the static data into a slim index with\nthe same ids."
		eager := selectIndices(indices, func(i *capture.Index) bool { return cmp.Or(i.Settings["index.refresh_interval"], "1s") == "1s" })
		if len(eager) == 0 { // an interval that was chosen may be longer
			return adviseThenGet(split, runbook.Path("/%s/_mapping", indices[0].Name))
		}
		return indexSettingsFix(eager, split+" Until then, refresh less often, if searches may lag that long:", "index.refresh_interval", "30s")
	})
}

func deletedDocumentsRule() ClusterRule {
	return ClusterRule{Needs: []stored.Part{stored.PartIndexStats}, Rule: Rule[*Cluster]{Run: (*Cluster).deletedDocuments, Doc: Doc{
		Name: "deleted-documents", Severity: Warning, Summary: "Much of an index is deleted documents",
		Why:     "Deleted documents take disk and page cache, and searches step over them, until a merge drops them.",
		Details: "Fires when over a third of an index's Lucene documents are deleted, which is more than merging normally leaves. Under 1 GB it is a note.",
	}}}
}

func (c *Cluster) deletedDocuments(Preset) []Finding {
	return c.eachIndex(func(index *capture.Index) *symptom {
		all := index.LuceneDocs + index.DeletedDocs
		if !index.Measured || index.Mounted() || index.DeletedDocs < fewDocs || index.DeletedDocs*3 <= all {
			return nil
		}
		wasted := float64(index.PrimaryBytes) * float64(index.DeletedDocs) / float64(all)
		return &symptom{bySize(index.PrimaryBytes), wasted, fmt.Sprintf("%s of %s are deleted (%s), which is about %s.",
			words.Number(index.DeletedDocs), words.Count(all, "Lucene document"), percentOf(index.DeletedDocs, all), words.Bytes(int64(wasted)))}
	}, func(_ *indexGroup, indices []*capture.Index) string {
		steps := requestsFor(indices, "Run this at a quiet time, as it rewrites segments. It does not remove documents deleted in the\nlast minute, or since a replica went away.", "POST", "/%s/_flush", nil)
		return consoleFix(append(steps, requestsFor(indices, "", "POST", "/%s/_forcemerge?only_expunge_deletes=true", nil)...)...)
	})
}

// bySize is a warning if the data is large enough for its layout to cost time, and otherwise a note.
func bySize(bytes int64) Severity {
	if bytes < sizing.GB {
		return Info
	}
	return Warning
}

func segmentCountRule() ClusterRule {
	return ClusterRule{Needs: []stored.Part{stored.PartIndexStats}, Rule: Rule[*Cluster]{Run: (*Cluster).segmentCount, Doc: Doc{
		Name: "segment-count", Severity: Warning, Summary: "Shards with very many segments",
		Why:     "A search runs on each segment in turn, and the query cache skips small ones.",
		Details: "Fires when a primary averages more than 50 segments, plus 2 for each GB. Merging is then behind, or turned down.",
	}}}
}

func (c *Cluster) segmentCount(Preset) []Finding {
	return c.eachIndex(func(index *capture.Index) *symptom {
		shards := int64(max(index.Primaries, 1))
		each, size := index.Segments/shards, index.PrimaryBytes/shards
		if !index.Measured || index.Mounted() || each <= 50+2*size/sizing.GB {
			return nil
		}
		return &symptom{weight: float64(each), evidence: fmt.Sprintf("%s in each primary of %s.", words.Count(each, "segment"), words.Bytes(size))}
	}, func(_ *indexGroup, indices []*capture.Index) string {
		var steps []runbook.Step
		if tuned := mergeSettings(indices); tuned.Len() > 0 {
			steps = requestsFor(indices, "Let the engine merge as it does by default:", "PUT", "/%s/_settings", tuned)
			steps = append(steps, c.clearInTemplates(indices, tuned)...)
		}
		return consoleFix(append(steps, requestsFor(indices, "If writes go on, refresh less often. If they have ended:", "POST", "/%s/_forcemerge?max_num_segments=5", nil)...)...)
	})
}

// mergeSettings are those that the indices change, each set to null.
func mergeSettings(indices []*capture.Index) *jsontree.Node {
	tuned := jsontree.NewObject()
	for _, index := range indices {
		for _, name := range slices.Sorted(maps.Keys(index.Settings)) {
			if strings.HasPrefix(name, "index.merge.policy.") {
				tuned.Set(name, &jsontree.Node{})
			}
		}
	}
	return tuned
}
