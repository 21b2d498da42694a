package analyzers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"esctl/internal/stored"

	"esctl/internal/activity"
	"esctl/internal/capture"
	"esctl/internal/runbook"
	"esctl/internal/words"
)

// slowWrites are what follows when the write threads are kept busy.
var slowWrites = []string{"write-queue", "write-rejections", "busy-cpu"}

func slowPipelineRule() ClusterRule {
	return nowRule((*Cluster).slowPipelines, Doc{
		Name: "slow-pipeline", Severity: Warning, Summary: "An ingest pipeline takes long over each document",
		Why:     "Pipelines run on the write threads, so writes to every index wait for them.",
		Details: `Fires when a pipeline takes 2 ms or more for each document, and has taken a second in all. It is only a note unless it is processing documents now or keeps a tenth of a thread busy. With a target, only its indices' default and final pipelines count.`,
	}, stored.PartNodes).causing(slowWrites...)
}

// pipelineCost is a pipeline's work on all nodes.
type pipelineCost struct {
	capture.Pipeline
	threads float64
	busyOn  []string
}

func (c *Cluster) pipelineCosts() map[string]pipelineCost {
	costs := map[string]pipelineCost{}
	for _, node := range c.Nodes {
		work := c.nodeSpan(node)
		for name, p := range work.Pipelines {
			cost := costs[name]
			cost.Docs, cost.Millis, cost.Current = cost.Docs+p.Docs, cost.Millis+p.Millis, cost.Current+p.Current
			cost.threads, cost.Slowest = cost.threads+work.share(p.Millis), cmp.Or(cost.Slowest, p.Slowest)
			if p.Current > 0 || work.recent && work.share(p.Millis) >= 0.5 {
				cost.busyOn = append(cost.busyOn, node.Name)
			}
			costs[name] = cost
		}
	}
	return costs
}

func (c *Cluster) slowPipelines(Preset) (findings []Finding) {
	costs, least, when := c.pipelineCosts(), int64(1000), "since the nodes started"
	if c.IntervalSeconds > 0 {
		least, when = int64(100*c.IntervalSeconds), fmt.Sprintf("in the last %.3g s", c.IntervalSeconds)
	}
	slowestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(costs[b].Millis, costs[a].Millis), cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(costs), slowestFirst) {
		cost := costs[name]
		users := selectIndices(c.Indices, func(i *capture.Index) bool {
			return i.Settings["index.default_pipeline"] == name || i.Settings["index.final_pipeline"] == name
		})
		if cost.Docs == 0 || cost.Millis < max(least, 2*cost.Docs) || c.Target != "" && len(users) == 0 {
			continue
		}
		finding := Finding{Subject: name, Where: cost.busyOn, Message: fmt.Sprintf("It took %s for each of %s %s, and is processing %s now.",
			words.Duration(time.Duration(cost.Millis)*time.Millisecond/time.Duration(cost.Docs)), words.Count(cost.Docs, "document"), when, words.Number(cost.Current))}
		step := "its slowest processor"
		if cost.Slowest.Number > 0 {
			step = fmt.Sprintf("processor %d (%s)", cost.Slowest.Number, cost.Slowest.Name)
			finding.Message += " Most of the time goes to " + step + "."
		}
		if len(users) > 0 {
			finding.Message += " It runs for " + words.List(indexNames(users), 3) + "."
		}
		if cost.Current == 0 && cost.threads < 0.1 {
			finding.Severity = Info
		}
		finding.Fix = adviseThenGet("Make "+step+" cheaper, skip it with an \"if\", or do its work in the\nclient. Anchor grok patterns, and keep loops out of scripts.",
			runbook.Path("/_ingest/pipeline/%s", name))
		findings = append(findings, finding)
	}
	return findings
}

const refreshInterval = "index.refresh_interval"

func forcedRefreshesRule() ClusterRule {
	return nowRule((*Cluster).forcedRefreshes, Doc{
		Name: "forced-refreshes", Severity: Warning, Summary: "Writers force a refresh with each request",
		Why: "Each refresh writes a small segment that must be merged later, and empties the shard's request cache.",
		Details: `Fires when an index's shards refresh over twice as often as refresh_interval allows and at least twice a second, or when several
			writes with refresh=true are running. Use --interval to get current rates.`,
	}, stored.PartIndexStats).causing(append([]string{"segment-count"}, slowWrites...)...)
}

func (c *Cluster) forcedRefreshes(Preset) []Finding {
	return c.atWork(c.eachIndex(func(index *capture.Index) *symptom {
		work, writes := c.indexSpan(index), c.Now.Writes[index.Name]
		every, err := time.ParseDuration(index.Settings[refreshInterval])
		if err != nil || every <= 0 || every > time.Second {
			every = time.Second
		}
		copies, enough := max(index.ActiveShards(), 1), int64(100)
		if work.recent {
			enough = 5
		}
		rate := 1000 * work.share(work.Refreshes)
		often := len(index.Shards) > 0 && work.Refreshes >= enough && 2*work.Writes >= work.Refreshes && rate > 2*float64(copies)/every.Seconds()
		caught := writes.Refreshing > 1 || writes.Refreshing == 1 && index.Activity.Refreshes >= 20 && index.Activity.Writes < 10*index.Activity.Refreshes
		if isSystem(index) || !often && !caught {
			return nil
		}
		s := &symptom{weight: float64(work.RefreshMillis), evidence: fmt.Sprintf("%s for %s %s, or %.1f a second. They took %s.",
			words.Count(work.Refreshes, "refresh"), words.Count(work.Writes, "write"), work.when, rate, spellMillis(work.RefreshMillis))}
		if work.Refreshes == 0 { // none has ended yet
			s.evidence = ""
		}
		if writes.Refreshing > 0 {
			s.evidence = strings.TrimSpace(s.evidence + fmt.Sprintf(" Running now: %s with refresh=true, of %s each.",
				words.Count(writes.Refreshing, "request"), words.Count(writes.Docs/writes.Requests, "document")))
		}
		return s
	}, func(_ *indexGroup, _ []*capture.Index) string {
		return adviseThenGet("In the client, drop refresh=true and calls to _refresh, and send many documents in each bulk.\n"+
			"A writer that must then find its document can use refresh=wait_for. This lists the writers:", "/_tasks?actions=*bulk*&detailed")
	}))
}

// atWork adds the nodes of the faulted indices to where findings are at work.
func (c *Cluster) atWork(findings []Finding) []Finding {
	for i, finding := range findings {
		for _, name := range finding.Where {
			findings[i].Where = append(findings[i].Where, c.nodesOf(c.Index(name))...)
		}
	}
	return findings
}

func refreshOffRule() ClusterRule {
	return ClusterRule{Needs: []stored.Part{stored.PartSettings}, Rule: Rule[*Cluster]{Run: (*Cluster).refreshOff, Doc: Doc{
		Name: "refresh-off", Severity: Warning, Summary: "An index is never refreshed",
		Why: "Searches do not see new writes. Refresh is often turned off for a bulk load, and then forgotten.",
		Details: `Fires when index.refresh_interval is -1. It is a note for an index that has had no write since its shards started. Indices that
			refuse writes are left out.`,
	}}}
}

func (c *Cluster) refreshOff(Preset) []Finding {
	return c.eachIndex(func(index *capture.Index) *symptom {
		if !strings.HasPrefix(index.Settings[refreshInterval], "-1") || len(blocksOn(index)) > 0 || index.Mounted() || index.Has(capture.Filling) || isSystem(index) {
			return nil
		}
		writes := index.Activity.Writes
		s := &symptom{Warning, float64(writes), fmt.Sprintf("%s is -1, and it has had %s since its shards started.", refreshInterval, words.Count(writes, "write"))}
		if writes == 0 && c.Missing(stored.PartIndexStats) == "" {
			s.severity = Info
		}
		return s
	}, func(_ *indexGroup, indices []*capture.Index) string {
		const comment = "Turn refresh back on, unless a bulk load or a migration is under way.\nSearches then find the writes that they miss now."
		steps := requestsFor(indices, comment, "PUT", "/%s/_settings", runbook.Object(refreshInterval, nil))
		steps = append(steps, requestsFor(indices, "", "POST", "/%s/_refresh", nil)...)
		return consoleFix(append(steps, c.undoInTemplates(indices, refreshInterval, "-1")...)...)
	})
}

func throttledWritesRule() ClusterRule {
	return nowRule(func(c *Cluster, _ Preset) []Finding {
		return c.atWork(c.eachIndex(func(index *capture.Index) *symptom {
			work := c.indexSpan(index)
			if !work.WritesThrottled && work.share(work.WriteThrottleMillis) < 0.05 {
				return nil
			}
			return &symptom{errorIf(work.WritesThrottled), float64(work.WriteThrottleMillis), fmt.Sprintf(
				"Writes were held back for %s %s. Merges ran for %s and paused for %s of that; %s running.", spellMillis(work.WriteThrottleMillis), work.when,
				spellMillis(work.MergeMillis), spellMillis(work.MergeThrottleMillis), words.Number(work.Merges))}
		}, func(_ *indexGroup, indices []*capture.Index) string {
			return adviseThenGet("Make fewer small segments: refresh less often, and send larger bulks. Or spread the index\n"+
				"over more nodes, or faster disks. Undo any change to these settings:", runbook.Path("/%s/_settings/index.merge.*,index.refresh_interval", indices[0].Name))
		}))
	}, Doc{
		Name: "throttled-writes", Severity: Warning, Summary: "Writes are held back because merging is behind",
		Why:     "The engine then lets only one thread write to the shard, until merges or the indexing buffer catch up.",
		Details: "An error while an index is throttled, and a warning if it was for 5% of the time.",
	}, stored.PartIndexStats).causing("write-queue", "write-rejections", "segment-count")
}

func longJobRule() ClusterRule {
	return nowRule((*Cluster).longJobs, Doc{
		Name: "long-job", Severity: Info, Summary: "A reindex, update or delete by query, or force merge is running",
		Why:     "Unless it is given a rate, it takes all the disk and CPU that it can get.",
		Details: "Fires from long_search (5 s). It is a note, unless it causes a queue or a busy disk. It then takes that finding's severity.",
	}, stored.PartTasks).causing(append([]string{"busy-disk", "throttled-writes"}, slowWrites...)...)
}

func (c *Cluster) longJobs(preset Preset) (findings []Finding) {
	for _, job := range c.Now.Jobs {
		if job.Running() < preset.LongSearch || !c.Concerns(job.Indices) {
			continue
		}
		tasks, indices := []activity.Task{job.Task}, c.Named(job.Indices)
		fix := adviseThenGet("A force merge cannot be cancelled. Start no other until it ends:", runbook.Path("/_tasks/%s", job.ID))
		if job.Cancellable {
			steps := cancellations(tasks, "Or stop it. What it has changed so far stays changed:")
			steps[1].ByHand = steps[1].Method != ""
			endpoint := map[string]string{"indices:data/write/update/byquery": "_update_by_query", "indices:data/write/delete/byquery": "_delete_by_query"}[job.Action]
			slow := runbook.Step{Comment: "If other work suffers, give it a rate in documents:", Method: "POST",
				Path: runbook.Path("/%s/%s/_rethrottle?requests_per_second=500", cmp.Or(endpoint, "_reindex"), job.ID)}
			fix = consoleFix(append([]runbook.Step{slow}, steps...)...)
		}
		findings = append(findings, Finding{
			Subject: cmp.Or(job.Indices, "all indices"), Fix: fix, Where: append(indexNames(indices), c.nodesOf(indices...)...),
			Message: fmt.Sprintf("%s has run for %s. %s", job.Action, words.Duration(job.Running()), callers(tasks)),
		})
	}
	return findings
}
