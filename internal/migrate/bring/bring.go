// Package bring gives one cluster the pipelines and stored scripts that an index uses on another.
// It only ever adds: one that is there already is compared, and left as it is.
package bring

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/cluster"
	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/behaviour"
)

// Luggage is what an index uses on the cluster that it leaves, and how that stands on the one where it arrives.
type Luggage struct {
	Differences behaviour.Differences

	from, to *cluster.Client
	seen     map[Ref]bool
	missing  []item // each after those that it uses
}

type item struct {
	Ref
	definition *jsontree.Node
}

// Survey follows refs, and all that they lead to, on both clusters. It changes nothing.
func Survey(ctx context.Context, from, to *cluster.Client, refs []Ref) (*Luggage, error) {
	l := &Luggage{from: from, to: to, seen: map[Ref]bool{}}
	return l, l.followAll(ctx, refs)
}

func (l *Luggage) followAll(ctx context.Context, refs []Ref) error {
	for _, ref := range refs {
		if l.seen[ref] {
			continue
		}
		l.seen[ref] = true
		if err := l.follow(ctx, ref); cluster.IsForbidden(err) {
			l.stop(ref, "Give the users of both clusters the right to read it, or compare it yourself.",
				"The index uses %s, which esctl may not read, so it is neither copied nor compared: %s", ref, cluster.Reason(err))
		} else if err != nil {
			return fmt.Errorf("cannot read %s: %w", ref, err)
		}
	}
	return nil
}

func (l *Luggage) follow(ctx context.Context, ref Ref) error {
	original, err := l.from.Definition(ctx, ref.Kind, ref.Name)
	if err != nil {
		return err
	}
	held, err := l.to.Definition(ctx, ref.Kind, ref.Name)
	switch {
	case err != nil || original == nil && held == nil:
		return err
	case original == nil:
		l.stop(ref, "Delete it there, if nothing else uses it.", "The index names %s, which only the other cluster has. There it would run.", ref)
		return nil
	case held != nil && !alike(original, held):
		l.stop(ref, "Make them the same; GET "+ref.Kind.Path(ref.Name)+" shows each. If you accept this, the one that is there is used.",
			"The index uses %s, and the other cluster has a different one under that name. esctl does not overwrite it.", ref)
		return nil
	case held == nil:
		if lacking, err := l.lacking(ctx, ref, original); err != nil || lacking {
			return err
		}
	}
	if err := l.followAll(ctx, l.usedBy(ref, original)); err != nil || held != nil {
		return err
	}
	l.missing = append(l.missing, item{ref, original})
	l.Differences = append(l.Differences, behaviour.Difference{Name: ref.difference(), Fate: behaviour.Carried,
		What: fmt.Sprintf("The index uses %s, so it is copied to the other cluster.", ref)})
	return nil
}

// lacking stops at a pipeline that cannot be made. That cannot be accepted, since every write would fail without it.
func (l *Luggage) lacking(ctx context.Context, ref Ref, pipeline *jsontree.Node) (bool, error) {
	used := processors(pipeline)
	if ref.Kind != cluster.IngestPipeline || len(used) == 0 {
		return false, nil
	}
	known, err := l.to.Processors(ctx)
	if cluster.IsTransient(err) {
		return false, err
	}
	at := slices.IndexFunc(used, func(p jsontree.Member) bool { return known != nil && !known[p.Key] }) // if no node says, the cluster will judge
	if at >= 0 {
		l.stop(ref, "Write a pipeline of that name there, which you can then accept in its place; or name another in the plan's target.settings.",
			"The index uses %s, but the other cluster has no %s processor.", ref, used[at].Key).Firm = true
	}
	return at >= 0, nil
}

// usedBy lists what a definition leads to, and stops at what cannot be followed.
func (l *Luggage) usedBy(ref Ref, definition *jsontree.Node) (refs []Ref) {
	if ref.Kind == cluster.StoredScript {
		return nil
	}
	unfollowed := outside(definition)
	for _, name := range Called(definition) {
		if strings.Contains(name, "{{") {
			unfollowed = "the pipelines that " + name + " stands for"
		} else {
			refs = append(refs, Ref{cluster.IngestPipeline, name})
		}
	}
	if unfollowed != "" {
		l.stop(ref, "Make sure that the other cluster has the same.", "The index uses %s, which needs %s. esctl neither copies nor compares that.", ref, unfollowed).
			Name += ":needs"
	}
	return append(refs, Scripts(definition)...)
}

func (l *Luggage) stop(ref Ref, way, format string, args ...any) *behaviour.Difference {
	l.Differences = append(l.Differences, behaviour.Difference{Name: ref.difference(), Fate: behaviour.Stops, Late: true, What: fmt.Sprintf(format, args...), Way: way})
	return &l.Differences[len(l.Differences)-1]
}

// Bring creates what the survey found missing, and returns it.
func (l *Luggage) Bring(ctx context.Context) (brought []Ref, err error) {
	for _, it := range l.missing {
		definition := without(it.definition, stamps...)
		if !l.to.Info.Engine.Since(engine.Elasticsearch, 8, 12) { // remarks that not every engine takes
			definition = without(definition, "deprecated")
		}
		if !l.to.Info.Engine.Since(engine.Elasticsearch, 7, 15) {
			definition = without(definition, "_meta")
		}
		if err := l.to.Define(ctx, it.Kind, it.Name, definition); err != nil {
			return brought, fmt.Errorf("cannot copy %s to the other cluster; create it there yourself, with PUT %s, and run this again: %w", it.Ref, it.Kind.Path(it.Name), err)
		}
		brought = append(brought, it.Ref)
	}
	return brought, nil
}
