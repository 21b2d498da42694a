package analyzers

import (
	"fmt"
	"slices"

	"esctl/internal/stored"

	"esctl/internal/capture"
	"esctl/internal/runbook"
	"esctl/internal/words"
)

func writeBlockRule() ClusterRule {
	return ClusterRule{Needs: []stored.Part{stored.PartSettings}, Rule: Rule[*Cluster]{Run: (*Cluster).writeBlocks, Doc: Doc{
		Name: "write-block", Severity: Warning, Summary: "Indices, or the cluster, refusing writes",
		Why: "Blocks that were set for a shrink, a migration or a full disk are easily forgotten, and every write then fails.",
		Details: `The block that a full disk sets is an error, as are one on the whole cluster and one that a killed cut-over left. Old indices
			of a time-based series and those mounted from a snapshot are meant to be blocked, and are left out. Indices that a migration has
			replaced are a note, and must stay blocked.`,
	}}}
}

const (
	fullDiskBlock = "index.blocks.read_only_allow_delete"
	writeBlock    = "index.blocks.write"
)

func blocksOn(index *capture.Index) []string {
	return slices.DeleteFunc([]string{fullDiskBlock, "index.blocks.read_only", writeBlock}, func(name string) bool { return index.Settings[name] != "true" })
}

func (c *Cluster) writeBlocks(Preset) (findings []Finding) {
	for _, name := range []string{"cluster.blocks.read_only", "cluster.blocks.read_only_allow_delete"} {
		if c.Settings[name] == "true" {
			findings = append(findings, c.aboutCluster(Error, name+" is true, so no index takes writes.", liftClusterBlock(name))...)
		}
	}
	return slices.Concat(findings, c.abandonedBlocks(), c.retiredIndices(), c.eachIndex(func(index *capture.Index) *symptom {
		blocks, g := blocksOn(index), c.home[index]
		switch {
		case len(blocks) == 0:
			return nil
		case blocks[0] == fullDiskBlock:
			return &symptom{severity: Error, evidence: fullDiskBlock + " is true. The cluster sets it when a disk passes the flood stage."}
		case index.Mounted() || g.timeBased && index != g.newest || index.Has(capture.Swapping, capture.Abandoned):
			return nil
		}
		return &symptom{severity: Warning, evidence: blocks[0] + " is true."}
	}, c.unblockFix))
}

func (c *Cluster) abandonedBlocks() (findings []Finding) {
	var targets []string
	blocked := map[string][]string{}
	for _, index := range c.Indices {
		if index.Has(capture.Abandoned) && index.Settings[writeBlock] == "true" {
			target := index.Migration.Target
			targets, blocked[target] = append(targets, target), append(blocked[target], index.Name)
		}
	}
	slices.Sort(targets)
	for _, target := range slices.Compact(targets) {
		findings = append(findings, Finding{
			Subject: words.List(blocked[target], 2), Severity: Error,
			Message: fmt.Sprintf("A command of the migration to %s ended without lifting its block on %s.", target, words.Count(len(blocked[target]), "index")),
			Fix:     commented("Do not lift it by hand. This command first makes sure that the aliases can no longer move:") + words.Command("esctl", "migrate", "unblock", target),
		})
	}
	return findings
}

func (c *Cluster) retiredIndices() (findings []Finding) {
	const keep = "Keep the block: a write to a replaced index would be lost."
	for _, g := range c.groups {
		if !g.retired {
			continue
		}
		finding := Finding{Subject: g.name, Severity: Info, Why: "It takes disk and shards until it is deleted."}
		switch first := g.indices[0]; {
		case first.Has(capture.Replaced):
			finding.Message = "Writes are blocked, as the migration to " + first.Migration.Target + " has replaced it."
			finding.Fix = commented("%s Once you are sure that you will not roll\nback, delete it with the migration's plan:", keep) + "esctl migrate cleanup PLAN"
		case first.Has(capture.RolledBack):
			finding.Message = "Writes are blocked, as the migration to it was rolled back."
			finding.Fix = commented("%s Cut over again, or delete it with the\nmigration's plan:", keep) + "esctl migrate abort PLAN"
		default:
			finding.Message = "Writes are blocked and it has no alias. A migration or a resize may have replaced it."
			finding.Fix = adviseThenGet("If so, keep the block, and delete it once you are sure that you will not roll back.\n"+
				"Only if it is still in use, set index.blocks.write to null.", runbook.Path("/_cat/indices/%s?v", g.name))
		}
		findings = append(findings, finding)
	}
	return findings
}

func (c *Cluster) unblockFix(_ *indexGroup, indices []*capture.Index) string {
	comment := "Lift the block, unless the index is meant to be read-only, has been replaced, or is being migrated or resized:"
	switch first := indices[0]; {
	case blocksOn(first)[0] == fullDiskBlock:
		comment = "Free disk space first, or the block comes back."
	case blocksOn(first)[0] == writeBlock && !c.aliased[first.Name] && first.DataStream == "" && !slices.Contains(c.Now.Parts, capture.PartMigrations):
		return commented("No alias names it, so a migration may have replaced it, and a write to it would then be lost.\n"+
			"Ask the live cluster, as a user who may read the migrations' journals:") + words.Command("esctl", "inspect", first.Name)
	}
	var steps []runbook.Step
	// A read-only index takes no change but the lifting of that block, so each goes by itself.
	for _, name := range []string{"index.blocks.read_only", fullDiskBlock, writeBlock} {
		// Under a full disk's block may be one that was meant to stay.
		if holders := selectIndices(indices, func(i *capture.Index) bool {
			return i.Settings[name] == "true" && (name == fullDiskBlock || i.Settings[fullDiskBlock] != "true")
		}); len(holders) > 0 {
			steps, comment = append(steps, requestsFor(holders, comment, "PUT", "/%s/_settings", runbook.Object(name, nil))...), ""
		}
	}
	return consoleFix(steps...)
}
