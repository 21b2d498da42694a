package export

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"esctl/internal/cluster"
	"esctl/internal/words"
)

// mostNestedUnderQuery keeps the second count from costing more than a small export of a large index.
const mostNestedUnderQuery = 1_000_000

// recount refuses indices of which searches see only a part, unless that is the user's own view of them.
// doubt is a sentence for the user if it could not tell.
func recount(ctx context.Context, client *cluster.Client, job Job, shards []cluster.SearchedShard) (doubt string, err error) {
	var indices []string
	for _, shard := range shards {
		if shard.Index == "" { // the user may only search the target as a whole
			return "", nil
		}
		indices = append(indices, shard.Index)
	}
	slices.Sort(indices)
	var mostNested int64
	if job.Search.Get("query") != nil {
		mostNested = mostNestedUnderQuery
	}
	unsure, err := client.RecountUpTo(ctx, mostNested, slices.Compact(indices)...)
	if _, narrowed := errors.AsType[*cluster.Narrowed](err); narrowed {
		found, failed := restrictions(ctx, client, job.scope(), shards)
		if failed != nil || !slices.ContainsFunc(found, func(r cluster.Restriction) bool { return r.Kind == cluster.HiddenDocuments }) {
			return "", err
		}
		return "", nil
	}
	switch {
	case cluster.IsForbidden(err):
	case err != nil:
		doubt = fmt.Sprintf("The shards' statistics could not confirm that searches see every document: %v.", err)
	case len(unsure) > 0:
		doubt = fmt.Sprintf("A search of %s and its shards' statistics give different counts. Writes that are not refreshed yet can cause that, and are not in this export.",
			words.List(unsure, 3))
	}
	return doubt, nil
}
