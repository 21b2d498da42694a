package swap

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/migrate/journal"
	"esctl/internal/parallel"
	"esctl/internal/stored"
)

// revoke ends the grants with these tokens. It returns only once it has read that they are ended, so
// the aliases that it returns show whatever those did. A grant is used only on indices in the record.
func revoke(ctx context.Context, c Cluster, j *journal.Journal, tokens ...string) (stored.Aliases, error) {
	const attempts = 8
	record := j.Record()
	names := slices.AppendSeq([]string{j.Index(), record.Target}, maps.Keys(record.Sources))
	for _, token := range tokens { // a restored copy of the target may have it too
		names = append(names, fenceName(record.Target, token))
	}
	for attempt := range time.Duration(attempts) {
		aliases, err := c.Aliases(ctx, names...)
		if err != nil {
			return nil, err
		}
		if _, exists := aliases[j.Index()]; !exists {
			return nil, journal.ErrTakenOver
		}
		change := revocation(aliases, j.Index(), record.Target, tokens)
		if len(change.Add)+len(change.Discard) == 0 {
			return aliases, nil
		}
		// Either error means that the aliases have changed since they were read.
		if err := c.ChangeAliases(ctx, change); err != nil && !cluster.IsAliasTaken(err) && !cluster.IsNotFound(err) {
			return nil, err
		}
		if err := parallel.Sleep(ctx, attempt*100*time.Millisecond); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("the aliases of an earlier lease keep coming back")
}

func revocation(aliases stored.Aliases, journalIndex, target string, tokens []string) (change stored.AliasChange) {
	for _, token := range tokens {
		fence := fenceName(target, token)
		if _, moved := aliases[journalIndex][fence]; !moved {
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
