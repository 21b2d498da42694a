package analyzers

import (
	"fmt"
	"slices"
	"time"

	"esctl/internal/capture"
	"esctl/internal/mapping"
	"esctl/internal/runbook"
	"esctl/internal/words"
)

func mappingGrowthRule() ClusterRule {
	return nowRule((*Cluster).mappingGrowth, Doc{
		Name: "mapping-growth", Severity: Warning, Summary: "An index keeps gaining fields",
		Why: "Each new field is a change to the cluster state. The write waits for the master, and at the field limit it is refused.",
		Details: `The mapping is read again after --interval, or a few seconds later if a change to it is waiting on the master or its
			writes are queueing. Fires when a mapping of at least 50 fields has gained 3 more, or when 5 changes to it are waiting. It is an error if the
			limit is under 10 minutes away at that rate.`,
	}).causing("pending-tasks", "mapping-explosion", "write-queue", "write-rejections")
}

func (c *Cluster) mappingGrowth(Preset) []Finding {
	findings := c.eachIndex(c.growthOf, func(g *indexGroup, indices []*capture.Index) string {
		index := indices[0]
		if index.Mapping == nil {
			return commented("This names the keys, and the request that stops them:") + words.Command("esctl", "inspect", index.Name, "--interval", "10s")
		}
		object := growingObject(index)
		steps := c.stopMappingKeys(g, indices, object)
		if attributes := attributeObject([]*capture.Index{index}); object == "" && isPattern(attributes) {
			object = attributes
		}
		if !g.timeBased && object != "" && c.migratable(indices, object) {
			steps = append(steps, runbook.Note("To search every key with a few fields:\n%s", c.nestFix(c.migrationSource(g, indices), object)))
		}
		return consoleFix(steps...)
	})
	for i, finding := range findings {
		changes := 0
		for _, name := range finding.Where {
			changes += c.Now.Pending.Mappings[name]
		}
		if findings[i] = c.atWork(findings[i : i+1])[0]; 2*changes > c.Now.Pending.Count {
			findings[i].Where = append(findings[i].Where, masterQueue)
		}
	}
	return findings
}

func (c *Cluster) growthOf(index *capture.Index) *symptom {
	growth, waiting := index.Growth, c.Now.Pending.Mappings[index.Name]
	queue := fmt.Sprintf("The master has %s to change its mapping.", words.Count(waiting, "pending task"))
	if growth == nil || growth.Fields < 3 || index.Mapping == nil || index.Mapping.Count < capture.FewFields {
		if waiting < 5 {
			return nil
		}
		return &symptom{Warning, float64(waiting), queue}
	}
	count, limit := index.Mapping.Count, index.FieldLimit()
	left := time.Duration(min(float64(max(limit-count, 0))*growth.Seconds/float64(growth.Fields), 1e9)) * time.Second
	s := &symptom{errorIf(left < 10*time.Minute), float64(growth.Fields), fmt.Sprintf("It gained %s in %.3g s: %s. It has %s of the %s allowed",
		words.Count(growth.Fields, "field"), growth.Seconds, words.List(growth.Keys, 4), words.Number(count), words.Number(limit))}
	if left > 0 {
		s.evidence += ", and at this rate reaches that in " + words.Duration(left)
	}
	if s.evidence += "."; waiting > 0 {
		s.evidence += " " + queue
	}
	return s
}

// growingObject is the object under which most new keys appear, or "" for the root.
func growingObject(index *capture.Index) string {
	object := attributeObject([]*capture.Index{index})
	if index.Growth != nil && len(index.Growth.Keys) > 0 {
		var union mapping.Union
		for _, path := range index.Growth.Keys {
			union.AddLeaf(path)
		}
		object, _ = union.Attributes()
	}
	// Under subobjects: false, a path has dots but no objects.
	for object != "" && !slices.Contains([]string{"object", "nested", "passthrough"}, index.Mapping.TypeOf(object)) {
		object = mapping.Parent(object)
	}
	return object
}
