package analyzers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"esctl/internal/stored"

	"esctl/internal/capture"
	"esctl/internal/engine"
	"esctl/internal/runbook"
	"esctl/internal/words"
)

func onMaster(findings []Finding) []Finding {
	for i := range findings {
		findings[i].Where = []string{masterQueue}
	}
	return findings
}

const masterIndicator = "master_is_stable"

func unstableMasterRule() ClusterRule {
	return nowRule(func(c *Cluster, _ Preset) []Finding {
		fix := adviseThenGet("Check that over half of the master-eligible nodes are up and reach each other, and read their\n"+
			"logs for long collections. Use dedicated master nodes.", "/_nodes/master:true/stats/jvm?human")
		if c.Now.NoMaster {
			return onMaster(c.aboutCluster(Error, "The cluster has no master.", fix))
		}
		if at := slices.IndexFunc(c.Now.Indicators, func(i capture.Indicator) bool { return i.Name == masterIndicator }); at >= 0 {
			return onMaster(c.aboutCluster(Error, sentence(c.Now.Indicators[at].Symptom), fix))
		}
		return nil
	}, Doc{
		Name: "unstable-master", Severity: Error, Summary: "The cluster has no master, or keeps changing it",
		Why:     "Without a master, writes are refused, and no shard or index can be made or moved.",
		Details: "Fires when calls fail for lack of a master, or when the health report of Elasticsearch 8.7 and later says that it is not stable.",
	}).ofWholeCluster().causing("pending-tasks")
}

// sentence ends a server's text with a full stop.
func sentence(text string) string {
	if text == "" {
		return ""
	}
	return strings.TrimSuffix(text, ".") + "."
}

func pendingTasksRule() ClusterRule {
	return nowRule(func(c *Cluster, _ Preset) []Finding {
		pending := c.Now.Pending
		if pending.Count < 10 && pending.OldestMillis < 5000 {
			return nil
		}
		message := fmt.Sprintf("The master has %s, the oldest for %s.", words.Count(pending.Count, "pending task"), spellMillis(pending.OldestMillis))
		if len(pending.Kinds) > 0 {
			message += " They are " + spellCounts(pending.Kinds) + "."
		}
		return onMaster(c.aboutCluster(errorIf(pending.Count >= 1000 || pending.OldestMillis >= 30_000), message,
			adviseThenGet("Pause whatever makes indices, aliases or fields. Fewer indices and fields make each change\nquicker. The queue is:", "/_cat/pending_tasks?v")))
	}, Doc{
		Name: "pending-tasks", Severity: Warning, Summary: "Changes to the cluster state are waiting for the master",
		Why:     "New indices, new fields and the start of every shard wait in this one queue, and writes wait with them.",
		Details: "A warning from 10 tasks or a wait of 5 s, and an error from 1,000 tasks or 30 s.",
	}).ofWholeCluster()
}

func lifecycleErrorsRule() ClusterRule {
	return nowRule((*Cluster).lifecycleErrors, Doc{
		Name: "lifecycle-errors", Severity: Warning, Summary: "An ILM or ISM policy has failed on some indices",
		Why:     "They are no longer rolled over, moved or deleted, so shards grow and disks fill.",
		Details: "Fires once for each policy and step. A rollover that has stopped is an error, since that index takes all the writes.",
	}, stored.PartLifecycle)
}

func (c *Cluster) lifecycleErrors(Preset) (findings []Finding) {
	alike := map[string][]capture.LifecycleError{}
	for _, failure := range c.Now.LifecycleErrors {
		if key := failure.Policy + "\n" + failure.Step; c.Target == "" || c.Index(failure.Index) != nil {
			alike[key] = append(alike[key], failure)
		}
	}
	retry, tool := "/%s/_ilm/retry", "ILM"
	if c.Cluster.Engine.Name == engine.OpenSearch {
		retry, tool = "/_plugins/_ism/retry/%s", "ISM"
	}
	for _, key := range slices.Sorted(maps.Keys(alike)) {
		first := alike[key][max(slices.IndexFunc(alike[key], func(e capture.LifecycleError) bool { return !e.Retrying }), 0)]
		var indices, stopped []*capture.Index
		for _, failure := range alike[key] {
			index := &capture.Index{Name: failure.Index}
			if indices = append(indices, index); !failure.Retrying { // a retry of any other is refused
				stopped = append(stopped, index)
			}
		}
		finding := Finding{
			Subject: words.List(indexNames(indices), 2), Severity: errorIf(len(stopped) > 0 && strings.Contains(first.Step, "rollover")),
			Message: fmt.Sprintf("The %s policy %s failed at %s on %s. On %s: %s", tool, first.Policy, first.Step,
				words.Count(len(indices), "index"), first.Index, sentence(cmp.Or(first.Reason, "no reason is given"))),
			Fix: consoleFix(requestsFor(stopped, "Fix what the message names. The policy then goes on, and may delete old indices:", "POST", retry, nil)...),
		}
		if len(stopped) == 0 {
			finding.Fix = adviseThenGet("ILM tries again by itself. Fix the cause, if you have not yet. The count of failures stays\n"+
				"until the step ends. This shows whether it still rises:", runbook.Path("/%s/_ilm/explain", first.Index))
		}
		findings = append(findings, finding)
	}
	return findings
}

func runningSnapshotRule() ClusterRule {
	return nowRule(func(c *Cluster, _ Preset) (findings []Finding) {
		for _, snapshot := range c.Now.Snapshots {
			finding := Finding{Subject: snapshot.Repository + "/" + snapshot.Name, Message: "It is running.", Where: c.nodesOf(c.everyIndex()...)}
			if snapshot.Shards > 0 {
				finding.Message = fmt.Sprintf("It has run for %s, and finished %s of %s.", spellMillis(snapshot.Millis), words.Number(snapshot.ShardsDone), words.Count(snapshot.Shards, "shard"))
			}
			if snapshot.Millis >= 4*time.Hour.Milliseconds() {
				finding.Severity = Warning
			}
			finding.Fix = consoleFix(runbook.Step{Comment: "Its progress:", Method: "GET", Path: runbook.Path("/_snapshot/%s/%s/_status", snapshot.Repository, snapshot.Name)},
				runbook.Step{Comment: "Only if it is stuck or the cluster suffers, abort this snapshot:", Method: "DELETE", ByHand: true,
					Path: runbook.Path("/_snapshot/%s/%s", snapshot.Repository, snapshot.Name)})
			findings = append(findings, finding)
		}
		return findings
	}, Doc{
		Name: "running-snapshot", Severity: Info, Summary: "A snapshot is being taken",
		Why:     "It reads every new segment from disk, and until it ends its shards cannot move nor its indices be deleted.",
		Details: "A note, and a warning from four hours.",
	}, stored.PartRunningSnapshots).ofWholeCluster().causing("busy-disk")
}

func failedSnapshotsRule() ClusterRule {
	return nowRule(func(c *Cluster, _ Preset) (findings []Finding) {
		const moment = "2006-01-02 15:04 MST"
		for _, policy := range c.Now.FailedPolicies {
			last := "It has never succeeded."
			if !policy.Succeeded.IsZero() {
				last = "It last succeeded at " + policy.Succeeded.Format(moment) + "."
			}
			findings = append(findings, Finding{
				Subject: policy.Name, Message: fmt.Sprintf("Its snapshot of %s failed: %s %s", policy.Failed.Format(moment), sentence(policy.Reason), last),
				Fix: consoleFix(
					runbook.Step{Comment: "Check that every node reaches the repository:", Method: "POST", Path: runbook.Path("/_snapshot/%s/_verify", policy.Repository)},
					runbook.Step{Comment: "Then take a snapshot:", Method: "POST", Path: runbook.Path("/_slm/policy/%s/_execute", policy.Name)}),
			})
		}
		return findings
	}, Doc{
		Name: "failed-snapshots", Severity: Warning, Summary: "The last run of a snapshot policy failed",
		Why:     "What was written since its last success has no backup.",
		Details: "Looks at Elasticsearch's snapshot lifecycle policies.",
	}, stored.PartSnapshotPolicies).ofWholeCluster()
}

func healthReportRule() ClusterRule {
	return nowRule((*Cluster).healthReport, Doc{
		Name: "health-report", Severity: Warning, Summary: "Elasticsearch's own health report has a complaint",
		Why:     "The cluster watches some things that no other call shows, such as the state of its snapshot repositories.",
		Details: "Passes on each indicator that no other rule explains, from Elasticsearch 8.7. Yellow is a warning and red an error.",
	}, stored.PartHealthReport).ofWholeCluster()
}

func (c *Cluster) healthReport(preset Preset) (findings []Finding) {
	if len(c.Now.Indicators) == 0 {
		return nil
	}
	explained := map[string]bool{
		masterIndicator: true, "disk": len(c.diskWatermarks(preset)) > 0, "shards_capacity": len(c.shardLimit(preset)) > 0,
		"ilm": len(c.Now.LifecycleErrors) > 0, "slm": len(c.Now.FailedPolicies) > 0,
		"shards_availability": c.Now.Status == "red" || slices.ContainsFunc(c.everyIndex(), func(i *capture.Index) bool { return i.ActiveShards() < len(i.Shards) }),
	}
	for _, indicator := range c.Now.Indicators {
		if !explained[indicator.Name] {
			findings = append(findings, Finding{
				Subject: indicator.Name, Severity: errorIf(indicator.Status == "red"), Message: strings.TrimSpace(sentence(indicator.Symptom) + " " + sentence(indicator.Cause)),
				Fix: adviseThenGet(indicator.Action, runbook.Path("/_health_report/%s", indicator.Name)),
			})
		}
	}
	return findings
}
