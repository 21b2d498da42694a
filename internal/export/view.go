package export

import (
	"context"
	"fmt"

	"esctl/internal/cluster"
	"esctl/internal/words"
)

// partialView says in a sentence how the user's roles may keep the export short of what the
// indices hold, or returns "". Such an export is still what the user asked for.
func partialView(ctx context.Context, client *cluster.Client, scope cluster.Scope, shards []cluster.SearchedShard) string {
	restrictions, err := restrictions(ctx, client, scope, shards)
	if err != nil {
		return fmt.Sprintf("This may be a partial view: %v.", err)
	}
	byKind := map[cluster.RestrictionKind][]string{}
	for _, r := range restrictions {
		byKind[r.Kind] = append(byKind[r.Kind], r.Index)
	}
	for _, kind := range []cluster.RestrictionKind{cluster.HiddenDocuments, cluster.HiddenFields, cluster.HiddenOrMasked} {
		if names := byKind[kind]; names != nil {
			return fmt.Sprintf("This is a partial view: the user sees %s through %s.", words.List(names, 3), kind)
		}
	}
	if names := byKind[cluster.Undetermined]; names != nil {
		return fmt.Sprintf("This may be a partial view: the cluster does not tell this user whether its roles hide or mask fields of %s.", words.List(names, 3))
	}
	return ""
}

func restrictions(ctx context.Context, client *cluster.Client, scope cluster.Scope, shards []cluster.SearchedShard) ([]cluster.Restriction, error) {
	security, err := client.Security(ctx)
	if err != nil || !security.Enabled() {
		return nil, err
	}
	names, err := client.SearchedNames(ctx, scope, shards)
	if err != nil {
		return nil, err
	}
	return security.Restrictions(ctx, names)
}
