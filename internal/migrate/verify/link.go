package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"esctl/internal/migrate/pace"
	"esctl/internal/reshape"
	"esctl/internal/stored"
)

// Batch is how many ids are dealt with at once, which bounds memory however many documents differ.
const Batch = 10_000

// Link is a source, a target, and the change between them.
type Link struct {
	Source, Target *Side
	Change         reshape.Change
	Pace           *pace.Pace
	// IgnoresVersions is for a target that others write to. That takes only conditional writes, which cannot choose a version.
	IgnoresVersions bool
	// Digests, unless nil, spare a survey the documents that have been read before.
	Digests *Digests
	// Newcomers is nil unless the change routes by tenant.
	Newcomers Newcomers

	forward    *Link // that this one is the reverse of
	idsPerPage int   // as many as the documents last looked up allow
}

// Newcomers are tenants that a router learns of from their documents. One that is spared a document must still hear of its tenant.
type Newcomers interface {
	// NewcomerOf is "" if the router need not know of the document's tenant.
	NewcomerOf(source stored.Doc) string
	Welcome(tenant string)
}

// Reversed is the link in the other direction.
func (l *Link) Reversed(inverse reshape.Change) *Link {
	return &Link{Source: l.Target, Target: l.Source, Change: inverse, Pace: l.Pace, forward: l}
}

// IsReversed reports whether the target holds the originals.
func (l *Link) IsReversed() bool { return l.forward != nil }

// Pair is what each side holds under one id.
type Pair struct {
	ID            string
	Sources, Held []stored.Doc
}

// LookUp hands visit the pairs for ids, a page at a time.
func (l *Link) LookUp(ctx context.Context, ids []string, visit func([]Pair) error) error {
	const firstIDs, mostIDs, pageBytes = 16, 2000, 4 << 20
	for len(ids) > 0 {
		page := ids[:min(len(ids), cmp.Or(l.idsPerPage, firstIDs))]
		ids = ids[len(page):]
		var sources, held []stored.Doc
		group, ctx := errgroup.WithContext(ctx)
		for side, docs := range map[*Side]*[]stored.Doc{l.Source: &sources, l.Target: &held} {
			group.Go(func() (err error) {
				*docs, err = side.DocsByID(ctx, side.Names(), page, side.window())
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		if found := slices.Concat(sources, held); len(found) > 0 {
			bytes := 0
			for _, doc := range found {
				bytes += len(doc.Source)
			}
			l.idsPerPage = max(1, min(mostIDs, pageBytes/(1+2*bytes/len(found))))
		} else {
			l.idsPerPage = max(l.idsPerPage, min(mostIDs, 2*len(page)))
		}
		if err := visit(pairUp(page, sources, held)); err != nil {
			return err
		}
	}
	return nil
}

func pairUp(ids []string, sources, held []stored.Doc) []Pair {
	pairs, byID := make([]Pair, len(ids)), make(map[string]*Pair, len(ids))
	for i, id := range ids {
		pairs[i].ID, byID[id] = id, &pairs[i]
	}
	for _, doc := range sources {
		if p := byID[doc.ID]; p != nil {
			p.Sources = append(p.Sources, doc)
		}
	}
	for _, doc := range held {
		if p := byID[doc.ID]; p != nil {
			p.Held = append(p.Held, doc)
		}
	}
	return pairs
}

// Copy is a source's document with the routing of its copy, and the index that must hold that.
type Copy struct {
	stored.Doc
	Target string
}

// Unfit is a source's document that has no place, and why.
type Unfit struct {
	stored.Doc
	Err error
}

// Verdict says how the target fails to mirror the source for one id. Ids are keyed by target: each of
// the target's indices holds an id once, whatever the others do.
type Verdict struct {
	Fault   string       // "" if it does not
	Twice   string       // where two documents lie that go to the same index
	Unfit   []Unfit      // documents that have no place
	Missing []Copy       // absent, or not as they should be
	Surplus []stored.Doc // held, and not overwritten by any of those
}

// Judge compares the two sides of a pair.
func (l *Link) Judge(p Pair) (v Verdict) {
	var origins []stored.Doc // of the copies
	for _, source := range p.Sources {
		places, err := l.Change.Route(source, p.Held)
		if err != nil {
			v.Fault, v.Unfit = err.Error(), append(v.Unfit, Unfit{source, err})
		}
		for _, place := range places {
			wanted := Copy{place.Holding(source), place.Index}
			if at := slices.IndexFunc(v.Missing, func(c Copy) bool { return l.collide(c, wanted, p.Held) }); at >= 0 {
				twice := holders(origins[at], source)
				return Verdict{Fault: "held twice: " + twice, Twice: twice}
			}
			v.Missing, origins = append(v.Missing, wanted), append(origins, source)
		}
	}
	for _, held := range p.Held {
		at := slices.IndexFunc(v.Missing, func(c Copy) bool { return c.isAt(held) })
		if at < 0 {
			at = slices.IndexFunc(v.Missing, func(c Copy) bool { return c.Target == held.Index })
		}
		var fault string
		switch {
		case at < 0 && len(p.Sources) == 0:
			fault, v.Surplus = "only in the target", append(v.Surplus, held)
		case at < 0:
			fault, v.Surplus = "in the target twice", append(v.Surplus, held)
		case v.Missing[at].Routing != held.Routing:
			fault, v.Surplus = fmt.Sprintf("the routing is %q, not %q", held.Routing, v.Missing[at].Routing), append(v.Surplus, held)
		case !l.Change.Same(v.Missing[at].Doc, held) && !l.sameButForRounding(v.Missing[at].Doc, held):
			fault = "the content differs"
		case v.Missing[at].Version != held.Version && !l.IgnoresVersions:
			fault = fmt.Sprintf("the version is %d, not %d", held.Version, v.Missing[at].Version)
		default:
			v.Missing = slices.Delete(v.Missing, at, at+1)
		}
		v.Fault = cmp.Or(v.Fault, fault)
	}
	if len(v.Missing) > 0 {
		v.Fault = cmp.Or(v.Fault, "missing from the target")
	}
	return v
}

func (c Copy) isAt(held stored.Doc) bool { return c.Target == held.Index && c.Routing == held.Routing }

// collide reports whether two copies of one id might overwrite each other. Originals that lie side by side do not.
func (l *Link) collide(a, b Copy, held []stored.Doc) bool {
	sideBySide := l.IsReversed() && a.Routing != b.Routing && slices.ContainsFunc(held, a.isAt) && slices.ContainsFunc(held, b.isAt)
	return a.Target == b.Target && !sideBySide
}

func holders(a, b stored.Doc) string {
	if a.Index == b.Index {
		return fmt.Sprintf("in %s with routing %q and %q", a.Index, a.Routing, b.Routing)
	}
	return fmt.Sprintf("in %s and %s", min(a.Index, b.Index), max(a.Index, b.Index))
}

// Counts counts the documents of both sides, as a check that does not depend on the ledgers.
func (l *Link) Counts(ctx context.Context) (source, target int64, err error) {
	group, ctx := errgroup.WithContext(ctx)
	for side, count := range map[*Side]*int64{l.Source: &source, l.Target: &target} {
		group.Go(func() (err error) {
			*count, err = side.Count(ctx)
			return err
		})
	}
	err = group.Wait()
	return source, target, err
}
