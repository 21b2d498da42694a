package searches

import (
	"context"
	"errors"
	"fmt"
	"io"

	"esctl/internal/migrate/rewrite"
	"esctl/internal/searchfile"
	"esctl/internal/words"
	"esctl/internal/workload"
)

// Gather reads the searches at paths that concern the migration. Of logs it takes only the most frequent
// distinct searches, up to fromLogs. The remarks say what was left out.
func Gather(ctx context.Context, paths []string, stdin io.Reader, r *rewrite.Rewriter, fromLogs int) (all []searchfile.Search, remarks []string, err error) {
	files, _, err := searchfile.Find(paths)
	if err != nil {
		return nil, nil, err
	}
	var logged workload.Popularity
	unrelated, expired := 0, 0
	for _, file := range files {
		slow := false
		warning, err := file.Read(ctx, stdin, func(s searchfile.Search) error {
			slow = slow || s.Kind == searchfile.Log && s.Logged.Slow
			switch {
			case isUnrelated(s, r):
				unrelated++
			case s.Kind != searchfile.Log:
				all = append(all, s)
			case s.Logged.Unsendable() != "":
				expired++
			default:
				if s.Logged.Slow {
					s.Logged.Target = "" // the same search, whichever shards were slow
				}
				return logged.Add(s.Logged)
			}
			return nil
		})
		if err != nil {
			return nil, nil, err
		}
		if warning != "" && !slow { // servers cut long lines short, but a file of searches must be whole
			return nil, nil, errors.New(warning)
		} else if warning != "" {
			remarks = append(remarks, warning)
		}
	}
	ranked := logged.Ranked()
	if len(ranked) > fromLogs {
		remarks = append(remarks, fmt.Sprintf("the logs hold %s; the comparison is limited to the most frequent %s",
			words.Count(len(ranked), "distinct search"), words.Number(fromLogs)))
		ranked = ranked[:fromLogs]
	}
	for _, s := range ranked {
		all = append(all, searchfile.FromLog(&s.Search))
	}
	if len(all) == 0 && expired > 0 {
		return nil, nil, workload.ErrNothingToSend
	} else if len(all) == 0 {
		return nil, nil, fmt.Errorf("none of the searches in %s goes to %s or its indices", words.List(paths, 3), r.Aliases[0])
	}
	if unrelated > 0 {
		remarks = append(remarks, fmt.Sprintf("left out: %s on other indices", words.Count(unrelated, "search")))
	}
	if expired > 0 {
		remarks = append(remarks, fmt.Sprintf("left out: %s of a scroll or a point in time, which is gone by now", words.Count(expired, "search")))
	}
	return all, remarks, nil
}

func isUnrelated(s searchfile.Search, r *rewrite.Rewriter) bool {
	if r.Reach(s.Target) != rewrite.Unrelated {
		return false
	}
	rewritten, err := Rewrite(s, r)
	return err == nil && rewritten.Unrelated
}
