package view

import (
	"cmp"
	"slices"

	"esctl/internal/render"
	"esctl/internal/sizing"
	"esctl/internal/tenants"
	"esctl/internal/words"
)

// tenantIndicesShown is how many indices of each kind are listed.
const tenantIndicesShown = 5

// TenantPlan shows a layout of tenants against the one before it, what must move, and how. source is
// what was measured and file is where the plan was saved; either may be "".
func TenantPlan(source, file string) func(*render.Page, *tenants.Plan) {
	return func(page *render.Page, plan *tenants.Plan) {
		tenantLayout(page, plan)
		page.Heading("Next")
		if plan.Changes == nil {
			if file == "" {
				page.Text("Save the plan with --out tenants.json.")
			}
			page.Text("To move a live store into this layout, while writes go on:")
			page.Code(words.Command("esctl", "migrate", "plan", cmp.Or(source, "SOURCE"), "--tenants", cmp.Or(file, "tenants.json")))
		}
		page.Text("Add -o json for every tenant's place, and -o console or -o shell for the requests.")
	}
}

func tenantLayout(page *render.Page, plan *tenants.Plan) {
	tone, misfit := fitVerdict(&plan.Fit)
	moves := ""
	if plan.Changes != nil {
		moves = " " + words.Count(len(plan.Changes.Moves), "tenant") + " must move."
	}
	page.Verdict(tone, "%s and %s go into %s with %s, the largest of %s.%s%s", words.Count(plan.Tenants, "tenant"), words.Bytes(plan.Bytes),
		words.Count(plan.After.Indices, "index"), words.Count(plan.After.Primaries, "primary"), words.Bytes(plan.After.LargestShard), moves, misfit)
	page.Bullets(plan.Reasons...)
	for _, warning := range plan.Warnings {
		page.Label(render.Caution, "warning", "%s", warning)
	}

	before, after := plan.Before, plan.After
	count := func(name string, before, after int) []string {
		return []string{name, words.Number(before), words.Number(after)}
	}
	size := func(name string, before, after int64) []string {
		return []string{name, words.Bytes(before), words.Bytes(after)}
	}
	page.Table([]render.Column{render.Left("layout"), render.Right("before"), render.Right("after")}, [][]string{
		count("indices", before.Indices, after.Indices),
		count("primaries", before.Primaries, after.Primaries),
		count("shards per node, with replicas", before.ShardsPerNode, after.ShardsPerNode),
		size("data per node, with replicas", before.BytesPerNode, after.BytesPerNode),
		size("largest shard", before.LargestShard, after.LargestShard),
		count("shards a tenant's search visits, median", before.MedianSearch, after.MedianSearch),
		count("shards a tenant's search visits, most", before.WidestSearch, after.WidestSearch),
	})
	page.Note("Before is %s.", before.Of)

	if plan.Changes != nil {
		tenantChanges(page, plan)
	}
	largestIndices(page, plan.Indices)
	checks(page, plan.Fit)
}

func tenantChanges(page *render.Page, plan *tenants.Plan) {
	page.Heading("Since the previous plan: %s added, %s gone", words.Count(len(plan.Changes.Added), "tenant"), words.Number(len(plan.Changes.Removed)))
	var moves, resizes [][]string
	for _, move := range plan.Changes.Moves {
		moves = append(moves, []string{move.Tenant, words.Bytes(move.Bytes), move.From, move.To, move.Reason})
	}
	page.Table([]render.Column{render.Left("moves"), render.Right("size"), render.Left("from"), render.Left("to"), render.Left("why")}, moves)
	for _, x := range plan.Indices {
		if x.Route == sizing.Split || x.Route == sizing.Shrink {
			resizes = append(resizes, []string{x.Replaces, string(x.Route), x.Name, words.Number(x.Primaries)})
		}
	}
	page.Table([]render.Column{render.Left("resized"), render.Left("by"), render.Left("into"), render.Right("primaries")}, resizes)
}

func largestIndices(page *render.Page, indices []*tenants.Index) {
	indices = slices.Clone(indices)
	slices.SortStableFunc(indices, func(a, b *tenants.Index) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(b.Bytes, a.Bytes))
	})
	var rows [][]string
	shown := map[tenants.Kind]int{}
	for _, x := range indices {
		if shown[x.Kind]++; shown[x.Kind] <= tenantIndicesShown {
			rows = append(rows, []string{
				x.Name, words.Number(len(x.Routed) + len(x.Spread)), words.Number(len(x.Routed)), words.Bytes(x.Bytes), words.Number(x.Primaries), words.Bytes(x.LargestShard),
			})
		}
	}
	page.Table([]render.Column{
		render.Left("index"), render.Right("tenants"), render.Right("routed"), render.Right("size"), render.Right("primaries"), render.Right("largest shard"),
	}, rows)
	if len(rows) < len(indices) {
		page.Note("The largest of each kind; there are %s more.", words.Number(len(indices)-len(rows)))
	}
}
