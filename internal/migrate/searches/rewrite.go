package searches

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/rewrite"
	"esctl/internal/searchfile"
)

// Rewritten is a search and what it becomes.
type Rewritten struct {
	searchfile.Search
	rewrite.Result
	NewTarget string // "" if the search goes where it went before
	// Unrelated is set for a search on other indices, which is left as it is.
	Unrelated bool
}

// Refused is the error for a search that cannot be rewritten. Each line starts with a place in a file.
type Refused struct {
	Search   searchfile.Search
	Refusals rewrite.Refusals
}

func (r *Refused) Error() string {
	lines := make([]string, len(r.Refusals))
	for i, refusal := range r.Refusals {
		lines[i] = fmt.Sprintf("%s: %s: %s", r.place(refusal), refusal.Path, refusal.Reason)
	}
	return strings.Join(lines, "\n")
}

func (r *Refused) place(refusal rewrite.Refusal) string {
	if r.Search.Kind == searchfile.Single && refusal.Pos.Line > 0 {
		return fmt.Sprintf("%s:%d:%d", r.Search.File, refusal.Pos.Line, refusal.Pos.Column)
	}
	return r.Search.Name()
}

// Rewrite rewrites s and the index it names. Its error is a *Refused.
func Rewrite(s searchfile.Search, r *rewrite.Rewriter) (Rewritten, error) {
	result, err := r.Search(s.Body)
	out := Rewritten{Search: s, Result: result}
	refusals, _ := errors.AsType[rewrite.Refusals](err)
	refuse := func(format string, args ...any) {
		refusals = append(refusals, rewrite.Refusal{Path: "index", Reason: fmt.Sprintf(format, args...)})
	}
	note := func(format string, args ...any) {
		out.Notes = append(out.Notes, rewrite.Note{Effect: rewrite.Answer, Path: "index", Message: fmt.Sprintf(format, args...)})
	}
	// A slow log names the indices whose shards were slow, not those that the client asked for.
	byShard := s.Logged != nil && s.Logged.Slow
	switch reach, alias := r.Reach(s.Target), r.Aliases[0]; {
	case reach == rewrite.Migrated:
	case reach == rewrite.Unrelated && result.Changed && !byShard:
		refuse("the search uses fields that move, but the plan does not know %s; if that name will lead to the new index, add it under fields.aliases", s.Target)
	case reach == rewrite.Unrelated:
		out.Result, out.Unrelated, refusals = rewrite.Result{Body: s.Body}, true, nil
		note("%s is not part of this migration, so the search is left as it is", s.Target)
	case byShard:
		out.NewTarget = alias
	case reach == rewrite.AllOld:
		out.NewTarget = alias
		note("%s names the old indices, so the search now goes to %s", s.Target, alias)
	case reach == rewrite.SomeOld:
		refuse("%s is only part of what becomes one index; search %s with a filter that picks those documents", s.Target, alias)
	default:
		refuse("%s names other indices besides the migrated ones; search them separately", s.Target)
	}
	if len(refusals) > 0 {
		return Rewritten{}, &Refused{s, refusals}
	}
	return out, nil
}

// Lines are the JSON values that stand for the search in a file like the one it came from. A slow log
// becomes a query log.
func (r Rewritten) Lines() []*jsontree.Node {
	body := r.Result.Body
	switch r.Kind {
	case searchfile.Single:
		return []*jsontree.Node{body}
	case searchfile.Multi:
		header := r.Header.Clone()
		if r.NewTarget != "" {
			header.Delete("indices")
			header.Set("index", jsontree.NewString(r.NewTarget))
		}
		return []*jsontree.Node{header, body}
	}
	line := jsontree.NewObject()
	set := func(key, value string) {
		if value != "" {
			line.Set(key, jsontree.NewString(value))
		}
	}
	if !r.Logged.Time.IsZero() {
		set("time", r.Logged.Time.Format(time.RFC3339Nano))
	}
	set("user", r.Logged.User)
	set("index", r.Target)
	set("index", r.NewTarget)
	set("routing", r.Routing)
	set("preference", r.Preference)
	if r.RequestCache != nil {
		line.Set("request_cache", jsontree.NewBool(*r.RequestCache))
	}
	return []*jsontree.Node{line.Set("body", body)}
}
