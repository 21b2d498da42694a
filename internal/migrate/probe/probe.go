// Package probe looks for sample documents in the real target with rewritten searches. That catches a
// shape which the cluster cannot search, whatever the cause.
package probe

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/rewrite"
	"esctl/internal/parallel"
	"esctl/internal/reshape"
	"esctl/internal/stored"
)

const (
	mostDocs = 200
	workers  = 4
)

// Finder searches for some of the documents that the target holds by now, which must have been refreshed.
func Finder(ends cluster.Ends) plan.Finder {
	return func(ctx context.Context, scene plan.Scene) (behaviour.Differences, error) {
		docs, err := sample(ctx, ends, scene)
		if err != nil || len(docs) == 0 {
			return nil, err
		}
		rewriter, probes := scene.Plan.LiveRewriter(scene.Sources), choose(scene, docs)
		found := make(behaviour.Differences, len(probes))
		err = parallel.For(ctx, len(probes), workers, func(ctx context.Context, i int) (err error) {
			found[i], err = probes[i].try(ctx, ends, rewriter, scene.Target.Name)
			return err
		})
		return slices.DeleteFunc(found, func(d behaviour.Difference) bool { return d.Name == "" }), err
	}
}

// sample returns the originals of some of the target's documents, less those that have changed since they were copied.
func sample(ctx context.Context, ends cluster.Ends, scene plan.Scene) (originals []original, err error) {
	window := scene.Target.ResultWindow()
	for _, index := range scene.Sources {
		window = min(window, index.ResultWindow())
	}
	held, err := ends.To.FirstDocs(ctx, scene.Target.Name, min(mostDocs, window))
	if err != nil || len(held) == 0 {
		return nil, err
	}
	copies := map[string]stored.Doc{}
	for _, doc := range held {
		copies[doc.ID] = doc
	}
	docs, err := ends.From.DocsByID(ctx, slices.Sorted(maps.Keys(scene.Sources)), slices.Sorted(maps.Keys(copies)), window)
	converters := map[string]*reshape.Converter{}
	for _, doc := range docs {
		if converters[doc.Index] == nil {
			converters[doc.Index] = scene.Plan.Shape.Converter(scene.Sources[doc.Index].Mappings)
		}
		converter := converters[doc.Index]
		if edited, unfit := converter.Edit(doc.Source); unfit == nil && converter.Same(string(converter.Append(nil, edited)), copies[doc.ID].Source) {
			originals = append(originals, original{doc, edited})
		}
	}
	return originals, err
}

// original is a source's document, and its text after the plan's jq program, renames and changes of type.
type original struct {
	stored.Doc
	edited string
}

// probe is a search for one value of one document.
type probe struct {
	doc         stored.Doc
	field, root string // root is the object that the field moves with, or else the field
	value       *jsontree.Node
}

func object(key string, value *jsontree.Node) *jsontree.Node {
	return jsontree.NewObject().Set(key, value)
}

// try gives a difference if the target does not find the document, and the source does.
func (p probe) try(ctx context.Context, ends cluster.Ends, rewriter *rewrite.Rewriter, target string) (d behaviour.Difference, err error) {
	clause := object("match", object(p.field, p.value))
	rewritten, refused := rewriter.Filter(clause)
	if refused != nil || slices.ContainsFunc(rewritten.Notes, func(n rewrite.Note) bool { return n.Effect == rewrite.Answer }) {
		return d, nil //nolint:nilerr // the plan changes this search on purpose
	}
	finds := func(client *cluster.Client, index string, clause *jsontree.Node) (found bool, refusal, err error) {
		if found, err = client.Matches(ctx, index, p.doc.ID, clause); cluster.HasStatus(err, 400, 500) && !cluster.IsTransient(err) {
			return false, err, nil
		}
		return found, nil, err
	}
	found, refusal, err := finds(ends.To, target, rewritten.Body)
	if found || err != nil {
		return d, err
	}
	if found, _, err = finds(ends.From, p.doc.Index, clause); !found {
		return d, err
	}
	outcome := "does not find it"
	if refusal != nil {
		outcome = fmt.Sprintf("is refused: %v", refusal)
	}
	return behaviour.Difference{
		Name: "search:" + p.root, Fate: behaviour.Stops,
		What: fmt.Sprintf("A search on %s finds the document %q in %s. Rewritten for %s, it %s.", p.field, p.doc.ID, p.doc.Index, target, outcome),
		Way: fmt.Sprintf("Look for the cause in the cluster's settings and the target's settings and mapping, or plan without changing %s. The two queries are:\n%s\n%s",
			p.root, clause, rewritten.Body),
	}, nil
}
