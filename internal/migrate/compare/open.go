package compare

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/plan"
	"esctl/internal/words"
)

// Open finds a plan's two sides. Searches are rewritten from the plan, not from the live
// mappings, so that what is compared is exactly what `migrate rewrite` gave the clients; the remarks say
// where the plan has fallen behind.
func Open(ctx context.Context, ends cluster.Ends, p *plan.Plan) (c Comparer, remarks []string, err error) {
	if err := p.CheckClusters(ends.From.Info, ends.To.Info); err != nil {
		return c, nil, err
	}
	targets, err := ends.To.Indices(ctx, p.Target.Index)
	if cluster.IsNotFound(err) {
		return c, nil, fmt.Errorf("the target %s does not exist yet; fill it with esctl migrate run", p.Target.Index)
	} else if err != nil {
		return c, nil, err
	}
	if _, swapped := targets[p.Target.Index].Aliases[p.Alias]; swapped {
		return c, nil, fmt.Errorf("%s already leads to %s; searches are compared before the cut-over", p.Alias, p.Target.Index)
	}
	sources, err := ends.From.Indices(ctx, p.Source)
	if err != nil {
		return c, nil, err
	}
	c = Comparer{Ends: ends, Source: p.Source, Target: strings.Join(p.TargetNames(), ","), Rewriter: p.Rewriter(), MinOverlap: DefaultMinOverlap}
	_, narrows := sources[p.Target.Index]
	if narrows = narrows && !p.Across(); narrows { // on another cluster, the target may have a source's name
		delete(sources, p.Target.Index)
	}
	if len(sources) == 0 {
		return c, nil, fmt.Errorf("%s names no index", p.Source)
	}
	mappings := map[string]*jsontree.Node{}
	for name, index := range sources {
		mappings[name] = index.Mappings
		for alias, part := range index.Aliases {
			narrows = narrows || strings.Contains(p.Source, alias) && (part.Filter != nil || part.SearchRouting != "")
		}
	}
	if p.Selection != nil { // the target holds what the alias shows
		c.Source = p.Alias
	} else if narrows { // the target holds every document, so the source must not hide any
		c.Source = strings.Join(slices.Sorted(maps.Keys(sources)), ",")
	}
	if missing := unrecorded(p.Fields, plan.RecordFields(p.Shape, mappings)); len(missing) > 0 {
		remarks = append(remarks, fmt.Sprintf("the source has gained attributes since the plan was made; add them under fields.attributes: %s", words.List(missing, 5)))
	}
	return c, remarks, nil
}

func unrecorded(planned, live plan.Fields) (missing []string) {
	for bag, slots := range live.Attributes {
		for slot, names := range slots {
			known := slices.Sorted(slices.Values(planned.Attributes[bag][slot]))
			for _, name := range names {
				if _, ok := slices.BinarySearch(known, name); !ok {
					missing = append(missing, fmt.Sprintf("%s.%s (%s)", bag, name, slot))
				}
			}
		}
	}
	slices.Sort(missing)
	return missing
}
