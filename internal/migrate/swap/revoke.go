package swap

import (
	"context"
	"errors"
	"strings"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/migrate/journal"
	"esctl/internal/parallel"
	"esctl/internal/stored"
)

// revoke ends the grants with these tokens on g's cluster. It returns only once it has read that they are ended, so
// the aliases that it returns show whatever those did. A grant is used only on indices in the record.
func (g *Grant) revoke(ctx context.Context, tokens ...string) (stored.Aliases, error) {
	const attempts = 8
	names := append(g.indices(), g.link().Index)
	for _, token := range tokens { // a restored copy of the target may have it too
		names = append(names, g.fenceName(token))
	}
	for attempt := range time.Duration(attempts) {
		aliases, err := g.cluster.Aliases(ctx, names...)
		if err != nil {
			return nil, err
		}
		switch _, exists := aliases[g.link().Index]; {
		case !exists && !g.remote:
			return nil, journal.ErrTakenOver
		case !exists && g.journal.Record().InDoubt():
			return nil, errors.New(g.link().Index + " has been deleted, and only that could tell whether the cut-over has happened")
		}
		change := g.revocation(aliases, tokens)
		if len(change.Add)+len(change.Discard) == 0 {
			return aliases, nil
		}
		// Either error means that the aliases have changed since they were read.
		if err := g.cluster.ChangeAliases(ctx, change); err != nil && !cluster.IsAliasTaken(err) && !cluster.IsNotFound(err) {
			return nil, err
		}
		if err := parallel.Sleep(ctx, attempt*100*time.Millisecond); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("the hidden aliases of an earlier esctl keep coming back after they are removed; stop any other esctl that works on this plan, and run this command again")
}

// isFencedOff reports whether a change was refused because a grant of this lease has been revoked.
func isFencedOff(err error, leaseToken string) bool {
	return cluster.IsAliasTaken(err) && strings.Contains(err.Error(), fencePrefix+leaseToken)
}

func (g *Grant) revocation(aliases stored.Aliases, tokens []string) (change stored.AliasChange) {
	journalIndex := g.link().Index
	fences, exists := aliases[journalIndex] // an annex may not, and then no change of aliases can land
	for _, token := range tokens {
		fence := g.fenceName(token)
		if _, moved := fences[fence]; exists && !moved {
			change.Add = append(change.Add, stored.HelperLink(journalIndex, fence, true))
		}
		for index, held := range aliases {
			for name := range held {
				if index != journalIndex && stored.IsHelper(name) && strings.HasSuffix(name, "."+token) {
					change.Discard = append(change.Discard, stored.AliasLink{Index: index, Name: name})
				}
			}
		}
	}
	return change
}
