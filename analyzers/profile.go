package analyzers

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"time"

	"esctl/internal/words"
	"esctl/profiles"
)

// ProfileLimits are the thresholds of the rules about a profile.
type ProfileLimits struct {
	IdleShards  int           // at least this many, and half of those searched
	FanOut      int           // shards searched on one node
	LittleWork  time.Duration // below this, asking a shard costs about as much as its work
	Skew        float64       // the slowest shard over the median
	SkewAtLeast time.Duration // a smaller difference is noise
}

// ProfileRules look at what a search cost.
func ProfileRules() []Rule[profiles.Report] {
	return []Rule[profiles.Report]{partialResults(), idleShards(), searchFanOut(), slowShard()}
}

// Advise applies the rules about a profile, and those about its search body if that is known.
func Advise(report profiles.Report, search Search, preset Preset) []Finding {
	findings := Apply(ProfileRules(), report, preset)
	if search.Body != nil {
		findings = append(findings, Apply(SearchRules(), search, preset)...)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	return findings
}

func profileSubject(r profiles.Report) string { return cmp.Or(r.Target, "the search") }

func partialResults() Rule[profiles.Report] {
	return Rule[profiles.Report]{
		Doc: Doc{
			Name: "partial-results", Severity: Error,
			Summary: "Shards failed or timed out during a search",
			Why:     "The engine still answers 200, with the hits and counts of the other shards only. The profile lacks them too.",
			Details: "Fires when a response has failed shards or timed_out, in any of the runs.",
		},
		Run: func(r profiles.Report, _ Preset) (findings []Finding) {
			const strict = "# To make searches fail instead, send them with ?allow_partial_search_results=false"
			if r.Failed > 0 {
				message := fmt.Sprintf("%s of %s failed.", words.Number(r.Failed), words.Count(r.Total, "shard"))
				for _, f := range r.Failures[:min(len(r.Failures), 3)] {
					message += fmt.Sprintf(" %s[%d]: %.300s.", f.Index, f.Shard, f.Reason)
				}
				fix := strict
				if len(r.Failures) > 0 && r.Failures[0].Index != "" {
					fix = "GET /_cat/shards/" + url.PathEscape(r.Failures[0].Index) + "?v\n" + strict
				}
				findings = append(findings, Finding{Subject: profileSubject(r), Message: message, Fix: fix})
			}
			if r.TimedOut {
				findings = append(findings, Finding{Subject: profileSubject(r), Message: "The search reached its timeout before every shard had finished.", Fix: strict})
			}
			return findings
		},
	}
}

func mostlyIdle(r profiles.Report, limits ProfileLimits) bool {
	return r.Idle >= limits.IdleShards && 2*r.Idle >= r.Searched && r.Idle < r.Searched
}

func idleShards() Rule[profiles.Report] {
	return Rule[profiles.Report]{
		Doc: Doc{
			Name: "idle-shards", Severity: Warning,
			Summary: "Most shards were searched for nothing",
			Why:     "Each takes a search thread and a round trip, and counts towards rejections, whether it matches or not.",
			Details: "Fires when at least 8 shards, and half of those searched, matched nothing while others did. " +
				"Search fewer indices, route by tenant, or merge the indices.",
		},
		Run: func(r profiles.Report, preset Preset) []Finding {
			if !mostlyIdle(r, preset.Profile) {
				return nil
			}
			var matching []string
			for _, index := range r.Indices {
				if index.Idle < index.Shards {
					matching = append(matching, index.Name)
				}
			}
			message := fmt.Sprintf("%s of %s matched nothing.", words.Number(r.Idle), words.Count(r.Searched, "shard"))
			if len(matching) < len(r.Indices) || r.Unprofiled > 0 {
				message += fmt.Sprintf(" The matches are all in %s.", words.List(matching, 3))
			}
			return []Finding{{Subject: profileSubject(r), Message: message, Fix: "# Name only the indices that can match, or route the search. To have fewer shards:\n" + planShards(r)}}
		},
	}
}

func planShards(r profiles.Report) string {
	return words.Command("esctl", "plan", "shards", cmp.Or(r.Target, "TARGET"))
}

func searchFanOut() Rule[profiles.Report] {
	return Rule[profiles.Report]{
		Doc: Doc{
			Name: "search-fan-out", Severity: Warning,
			Summary: "A search visits many shards that each do little",
			Why:     "Sending, queueing and merging cost the same for a small shard as for a large one, and here outweigh the work.",
			Details: "Fires when one node is asked for 20 shards or more and the median shard works under 5 ms. " +
				"It does not fire together with idle-shards, as the fix is the same.",
		},
		Run: func(r profiles.Report, preset Preset) []Finding {
			fullest := slices.MaxFunc(r.Nodes, func(a, b profiles.Group) int { return cmp.Compare(a.Shards, b.Shards) })
			typical := r.Shards[len(r.Shards)/2].WorkNanos
			if fullest.Shards < preset.Profile.FanOut || time.Duration(typical) >= preset.Profile.LittleWork || mostlyIdle(r, preset.Profile) {
				return nil
			}
			return []Finding{{
				Subject: profileSubject(r), Fix: planShards(r),
				Message: fmt.Sprintf("It visits %s, %s of them on one node, for a median of %s of work each.",
					words.Count(r.Searched, "shard"), words.Number(fullest.Shards), typical),
			}}
		},
	}
}

func slowShard() Rule[profiles.Report] {
	return Rule[profiles.Report]{
		Doc: Doc{
			Name: "slow-shard", Severity: Warning,
			Summary: "One shard takes far longer than the others",
			Why:     "A search is as slow as its slowest shard. That one is larger, holds a hot routing value, or is on a busy node.",
			Details: "Fires when the slowest shard works 3 times as long as the median one that matched, and 20 ms longer. " +
				"After a single run it is only a note, as a cold cache looks the same.",
		},
		Run: func(r profiles.Report, preset Preset) []Finding {
			at := slices.IndexFunc(r.Shards, func(s profiles.Shard) bool { return !s.Idle })
			if at < 0 || r.Skew.Ratio < preset.Profile.Skew || time.Duration(r.Skew.MaxNanos-r.Skew.MedianNanos) < preset.Profile.SkewAtLeast {
				return nil
			}
			slowest := r.Shards[at]
			finding := Finding{
				Subject: slowest.Name(),
				Message: fmt.Sprintf("It worked %s on node %s, %.1f times the median of %s.", slowest.WorkNanos, slowest.Where(), r.Skew.Ratio, r.Skew.MedianNanos),
				Fix:     words.Command("esctl", "inspect", slowest.Index),
			}
			if len(r.Runs.Work) == 0 {
				finding.Severity, finding.Fix = Info, "# Rule out a cold cache with --runs 5, then:\n"+finding.Fix
			}
			return []Finding{finding}
		},
	}
}
