package searches

import (
	"context"
	"fmt"
	"io"

	"esctl/internal/migrate/rewrite"
	"esctl/internal/searchfile"
	"esctl/internal/words"
	"esctl/internal/workload"
)

// Popular is the most frequent searches in some logs, rewritten for the new index.
type Popular struct {
	Searches []*workload.Counted
	Refused  []error // those among them that have no equal in the new shape
	Log      workload.Tally
}

// ReadPopular takes the top searches that concern the migration, rewrites them and aims them at index.
func ReadPopular(ctx context.Context, logs []string, stdin io.Reader, r *rewrite.Rewriter, index string, top int) (popular Popular, err error) {
	var logged workload.Popularity
	popular.Log, err = searchfile.Stream(ctx, logs, stdin, func(s *workload.Search) error {
		if r.Reach(s.Target) == rewrite.Unrelated || s.Rewritten || s.Unsendable() != "" {
			return nil
		}
		if s.Slow {
			s.Target = "" // the same search, whichever shards were slow
		}
		return logged.Add(s)
	})
	if err != nil {
		return popular, err
	}
	for _, s := range logged.Ranked() {
		if len(popular.Searches) == top {
			break
		}
		rewritten, err := Rewrite(searchfile.FromLog(&s.Search), r)
		if err != nil {
			popular.Refused = append(popular.Refused, err)
			continue
		}
		s.Target, s.Body = index, rewritten.Result.Body.String()
		popular.Searches = append(popular.Searches, s)
	}
	switch {
	case len(popular.Searches) > 0:
		return popular, nil
	case len(popular.Refused) > 0:
		return popular, fmt.Errorf("no search can be rewritten: %w", popular.Refused[0])
	}
	return popular, fmt.Errorf("no search in %s goes to %s or its indices and can be sent again", words.List(logs, 3), r.Aliases[0])
}
