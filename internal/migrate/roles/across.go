package roles

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"esctl/internal/cluster"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/plan"
	"esctl/internal/words"
)

// OtherCluster names the difference that stands for who may use the index on another cluster.
const OtherCluster = "roles:other-cluster"

// Across says what each cluster's roles give on its side. Users, and the roles that they hold, belong to one
// cluster, so only a person can tell whether everyone keeps the same rights.
func Across(ends cluster.Ends) plan.Finder {
	return func(ctx context.Context, scene plan.Scene) (behaviour.Differences, error) {
		if scene.Back { // to roles that have not changed
			return nil, nil
		}
		move, err := moveTo(scene.Plan.Target.Index, scene)
		if err != nil {
			return nil, err
		}
		var oldNames []string
		for name, index := range scene.Sources {
			oldNames = slices.AppendSeq(append(oldNames, name), maps.Keys(index.Aliases))
		}
		before, guardedBefore, err := describe(ctx, ends.From, oldNames)
		if err != nil {
			return nil, err
		}
		after, guardedAfter, err := describe(ctx, ends.To, slices.AppendSeq([]string{move.Target}, maps.Keys(move.Aliases)))
		if err != nil || !guardedBefore && !guardedAfter {
			return nil, err
		}
		return behaviour.Differences{{Name: OtherCluster, Fate: behaviour.Stops, Late: true,
			What: fmt.Sprintf("Users, roles and API keys stay in their cluster, so esctl cannot tell whether each user keeps the same rights. On the old cluster, %s. On the new one, %s.", before, after),
			Way:  "Give the readers and writers their rights on the new cluster, with any filter on documents or fields."}}, nil
	}
}

// describe says which of a cluster's roles reach some names.
func describe(ctx context.Context, client *cluster.Client, names []string) (text string, guarded bool, err error) {
	security, err := client.Security(ctx)
	if err != nil {
		return "", false, err
	}
	listed, err := security.Roles(ctx)
	switch {
	case err != nil:
		return "", false, err
	case !security.Enabled():
		return "anyone who can connect may read and write", false, nil
	case listed.ByName == nil:
		return "esctl cannot read who may do what", true, nil
	}
	c := newChecker(Move{}, listed.Plugin)
	var reaching, restricting []string
	for name, role := range listed.ByName.All() {
		entries := slices.DeleteFunc(c.entries(role), func(e entry) bool { return !c.matches(e.patterns, names...) })
		if slices.ContainsFunc(entries, entry.restricts) {
			restricting = append(restricting, name)
		} else if len(entries) > 0 && !isBuiltIn(role) {
			reaching = append(reaching, name)
		}
	}
	text = "no role of your own reaches the index"
	if all := slices.Sorted(slices.Values(slices.Concat(reaching, restricting))); len(all) > 0 {
		text = "the index is reached by " + words.List(all, 10)
	}
	if slices.Sort(restricting); len(restricting) > 0 {
		text += "; documents or fields are hidden by " + words.List(restricting, 10)
	}
	return text, true, nil
}
