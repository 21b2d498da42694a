package view

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/plan"
	"esctl/internal/render"
	"esctl/internal/reshape"
	"esctl/internal/runbook"
	"esctl/internal/words"
)

// Proposal shows what a plan will do, with one document before and after.
func Proposal(page *render.Page, p *plan.Proposal) {
	target := p.Plan.Target
	becomes := placed(target.Index, p.Plan.Destination())
	if p.After.Indices > 1 {
		becomes = words.Count(p.After.Indices, "index")
	}
	tone, caveat := render.Good, ""
	if stopped, stops := errors.AsType[behaviour.Stopped](p.Differences.Err(behaviour.BeforeBlock)); stops {
		tone, caveat = render.Caution, fmt.Sprintf(" %s in behaviour must be fixed or accepted.", words.Count(len(stopped), "difference"))
	}
	page.Verdict(tone, "Planned: %s of %s in %s become %s, with %s and %s. Nothing has changed yet.%s",
		words.Count(p.Docs, "document"), p.Plan.Source, words.Count(p.Before.Indices, "index"), becomes,
		words.Count(p.After.Shards, "shard"), words.Count(target.Replicas, "replica"), caveat)
	row := func(name string, layout plan.Layout, size string) []string {
		return []string{name, words.Number(layout.Indices), words.Number(layout.Shards), words.Number(layout.Fields), size}
	}
	page.Table(
		[]render.Column{render.Left(""), render.Right("indices"), render.Right("shards per search"), render.Right("leaf fields"), render.Right("size")},
		[][]string{row("before", p.Before, words.Bytes(p.Before.Bytes)), row("after", p.After, "about "+words.Bytes(p.After.Bytes))})

	plannedTargets(page, p.Plan.Targets)
	inPlace(page, p)
	page.Heading("What changes")
	page.Bullets(shapeChanges(p.Plan.Shape)...)
	if p.Plan.Across() {
		plannedAcross(page, p)
	} else {
		page.Bullets(fmt.Sprintf("At the cut-over, %s will point at %s.", words.List(p.Aliases, 5), p.Plan.TargetLabel()))
	}
	if !p.Plan.Shape.Reshapes() { // or it goes without saying
		page.Bullets(p.Method.Why)
	}
	page.Bullets(p.Notes...)
	page.Bullets(p.Rollback.Why)
	differences(page, p.Differences)
	page.Heading("Why %s", words.Count(p.After.Shards, "shard"))
	page.Bullets(p.Reasons...)

	if p.Sample != nil {
		page.Heading("Document %s of %s, before", p.Sample.ID, p.Sample.Index)
		page.Code(outline(p.Sample.Before))
		page.Heading("After")
		page.Code(outline(p.Sample.After))
	}
	readThenCopy(page, p.Differences.Err(behaviour.Planning) != nil, p.File)
}

// readThenCopy ends a proposal with the next step.
func readThenCopy(page *render.Page, stopped bool, planPath string) {
	page.Heading("Next")
	if stopped {
		page.Text("Fix or accept each difference that stops the swap: the copy will not start until you do. Then read %s, and copy:", planPath)
	} else {
		page.Text("Read %s and edit it if you like, then copy:", planPath)
	}
	page.Code(migrateCommand("run", planPath))
}

// inPlace offers the requests that make a copy unnecessary.
func inPlace(page *render.Page, p *plan.Proposal) {
	switch {
	case p.InPlace == nil:
		return
	case len(p.InPlace.Requests) == 0:
		page.Label(render.Caution, "Note:", "%s already has all that --mapping asks for. A copy would only index its documents again.", p.Plan.Source)
		return
	}
	page.Heading("This change can be made in place, without a copy")
	page.Code(p.InPlace.Console())
	if stale := p.InPlace.Stale; len(stale) > 0 {
		page.Label(render.Caution, "Note:", "That does not reindex existing documents, so searches on %s miss them or match them the old way until they are next written. "+
			"To index them all, run the plan below instead, or follow the requests with this one, which gives each document a new version:", words.List(stale, 10))
		page.Code("POST " + runbook.Path("/%s/_update_by_query?conflicts=proceed", p.Plan.Source))
	}
}

// editChanges is a short form of what the plan's differences say in full.
func editChanges(edit reshape.Edit) (changes []string) {
	if edit.JQ != "" {
		changes = append(changes, "Documents have the shape that the jq program gives them.")
	}
	for _, from := range edit.OldNames() {
		changes = append(changes, from+" is called "+edit.Rename[from]+".")
	}
	for _, path := range slices.Sorted(maps.Keys(edit.Convert)) {
		changes = append(changes, path+" is of type "+edit.Convert[path].Get("type").Text()+".")
	}
	return changes
}

func flatChange(spec reshape.Spec) string {
	var homes []string
	for _, nest := range spec.Nest {
		if nest.Flat != "" {
			homes = append(homes, nest.Field+"."+nest.Flat)
		}
	}
	return fmt.Sprintf("Writers must send %s twice: in the entries, and as an ordinary field under %s. Searches read only that copy, "+
		"and miss a document that lacks it. After the cut-over, esctl migrate status looks for such documents.", words.List(spec.KeepFlat, 10), words.List(homes, 3))
}

func shapeChanges(spec reshape.Spec) (changes []string) {
	for _, nest := range spec.Nest {
		changes = append(changes, nestChange(nest))
	}
	for _, field := range spec.Nested {
		changes = append(changes, field+" becomes nested.")
	}
	if len(spec.Nest) > 0 {
		changes = append(changes, "Never send entries in the doc of an _update: that erases the other attributes. Use esctl migrate transform.")
	}
	if len(spec.KeepFlat) > 0 {
		changes = append(changes, flatChange(spec))
	}
	if len(spec.Keep) > 0 {
		changes = append(changes, "Only these fields are copied: "+words.List(spec.Keep, 10)+".")
	}
	if len(spec.Drop) > 0 {
		changes = append(changes, "These fields are not copied: "+words.List(spec.Drop, 10)+".")
	}
	if len(changes) == 0 && !spec.EditsDocuments() {
		return []string{"Documents keep their shape."}
	}
	return changes
}

// UpdatedFields is the result of migrate update-fields.
type UpdatedFields struct {
	Attributes []string `json:"attributes"` // that are new to the plan, or have a new slot
}

// FieldsUpdate shows it.
func FieldsUpdate(page *render.Page, u UpdatedFields) {
	if len(u.Attributes) == 0 {
		page.Text("The plan is up to date. No attribute is new or has a new slot.")
		return
	}
	page.Text("The plan now records %s, new or changed: %s. Rewrite the searches that use them again, and check their writers against migrate transform.",
		words.Count(len(u.Attributes), "attribute"), words.List(u.Attributes, 10))
}

func nestChange(nest reshape.Nest) string {
	if len(nest.From) > 0 {
		return "The fields that match " + words.List(nest.From, 10) + " become nested name/value entries in " + nest.Path() + "."
	}
	return nest.Field + " becomes nested name/value entries."
}

// outline shows a document with one line per field, opening the values that are too long for one.
func outline(document *jsontree.Node) string {
	const width, mostFields, mostParts = 90, 12, 4
	shorten := func(line string) string {
		if runes := []rune(line); len(runes) > width {
			return string(runes[:width-1]) + "…"
		}
		return line
	}
	parts := func(node *jsontree.Node) (lines []string) {
		for key, value := range node.All() {
			lines = append(lines, jsontree.NewString(key).String()+": "+value.String())
		}
		for _, item := range node.Items {
			lines = append(lines, item.String())
		}
		return lines
	}
	enclose := func(node *jsontree.Node, lines []string, most int, margin string) string {
		if len(lines) > most {
			lines = append(lines[:most], fmt.Sprintf("… %d more", len(lines)-most))
		}
		text := node.String()
		return text[:1] + "\n" + margin + "  " + strings.Join(lines, ",\n"+margin+"  ") + "\n" + margin + text[len(text)-1:]
	}
	fields := parts(document)
	for i, m := range document.Members {
		if len(fields[i]) <= width || m.Value.Len() == 0 {
			fields[i] = shorten(fields[i])
			continue
		}
		inner := parts(m.Value)
		for j := range inner {
			inner[j] = shorten(inner[j])
		}
		fields[i] = jsontree.NewString(m.Key).String() + ": " + enclose(m.Value, inner, mostParts, "  ")
	}
	return enclose(document, fields, mostFields, "")
}

func migrateCommand(verb, planPath string, flags ...string) string {
	return words.Command(append([]string{"esctl", "migrate", verb, planPath}, flags...)...)
}
