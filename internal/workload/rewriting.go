package workload

import (
	"strings"

	"esctl/internal/jsontree"
)

// rewriting is how a shard changed a search before it logged it. A shard drops the bounds of a date
// range that holds all its documents, and turns one that holds none into match_none, so the lines
// of one search can differ.
type rewriting struct {
	lostRange bool
	matchNone bool
	knn       bool
	cut       bool   // by the logger, at a place that differs from shard to shard
	rangeless uint64 // the hash of the body without its ranges' bounds
}

func findRewriting(body string) rewriting {
	found := rewriting{matchNone: strings.Contains(body, `match_none":`)}
	for {
		before, after, ok := strings.Cut(body, `range":{`)
		found.rangeless = mix(found.rangeless, hash(before))
		if !ok {
			return found
		}
		field, after, _ := strings.Cut(after, "{")
		bounds, after, _ := strings.Cut(after, "}")
		found.rangeless = mix(found.rangeless, hash(field))
		found.lostRange = found.lostRange || strings.HasPrefix(bounds, `"from":null,"to":null`) || strings.HasPrefix(bounds, `"boost"`)
		body = after
	}
}

// isLoose reports whether the lines of one search may differ in more than their key shows.
func (r rewriting) isLoose() bool { return r.lostRange || r.cut }

// sameButForQuery reports whether two bodies differ only in what they match.
func sameButForQuery(a, b string) bool { return withoutQuery(a) == withoutQuery(b) }

func withoutQuery(body string) (sum uint64) {
	for key, value := range jsontree.RawMembers(body, "") {
		if key != "query" && key != "sub_searches" && key != "knn" {
			sum = mix(mix(sum, hash(key)), hash(string(value)))
		}
	}
	return sum
}
