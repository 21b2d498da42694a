package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"esctl/internal/cluster"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// Across reports whether the target is on another cluster.
func (p *Plan) Across() bool { return p.TargetCluster != nil }

// Destination identifies the target's cluster. It is zero if that is the source's.
func (p *Plan) Destination() (none stored.Identity) {
	if p.Across() {
		return stored.Identity(*p.TargetCluster)
	}
	return none
}

// CheckSourceCluster refuses a cluster that the plan was not made for.
func (p *Plan) CheckSourceCluster(from stored.Info) error {
	if p.Cluster.UUID == "" || p.Cluster.UUID == from.UUID {
		return nil
	}
	err := fmt.Errorf("the plan was made for the cluster %s, but this is %s", stored.Identity(p.Cluster), from.Identity())
	if from.UUID == p.Destination().UUID {
		return fmt.Errorf("%w, the target's; --url and --context always name the source's, also for a rollback", err)
	}
	return err
}

// CheckClusters does that for both ends.
func (p *Plan) CheckClusters(from, to stored.Info) error {
	switch err := p.CheckSourceCluster(from); {
	case err != nil:
		return err
	case p.Across():
		return CheckDestination(p.Destination(), to)
	case to.UUID != from.UUID:
		return fmt.Errorf("the plan's target is on the source's own cluster, not on %s; leave out --to-url and --to-context, or plan again with them", to.Identity())
	}
	return nil
}

// CheckDestination refuses a cluster that is not the target's.
func CheckDestination(wanted stored.Identity, to stored.Info) error {
	if to.UUID != wanted.UUID {
		return fmt.Errorf("the target is on the cluster %s, but --to-url or --to-context leads to %s", wanted, to.Identity())
	}
	return nil
}

func destinationOf(ends cluster.Ends) *Cluster {
	if !ends.Across() {
		return nil
	}
	return new(Cluster(ends.To.Info.Identity()))
}

// checkAcross refuses a plan by which the two clusters could not be told apart.
func (p *Plan) checkAcross() error {
	unknown := func(c Cluster) bool { return c.UUID == "" || c.UUID == "_na_" }
	switch {
	case !p.Across():
	case unknown(p.Cluster) || unknown(*p.TargetCluster):
		return errors.New("a migration between two clusters needs the uuid of each, under cluster and target_cluster; a cluster that has not yet formed has none")
	case p.Cluster.UUID == p.TargetCluster.UUID:
		return errors.New("target_cluster is the source's own; leave it out")
	case p.Backup != "":
		return errors.New("a migration to another cluster deletes no index at the cut-over, so it takes no backup")
	}
	return nil
}

// nameForAlias lets the target's own name stand in for the alias of that name, as it can on another cluster.
func (p *Plan) nameForAlias(change stored.AliasChange) (stored.AliasChange, error) {
	at := slices.IndexFunc(change.Add, func(link stored.AliasLink) bool { return link.Name == p.Target.Index })
	if at < 0 {
		return change, nil
	}
	if !change.Add[at].LeadsAs(stored.Alias{}) {
		return change, fmt.Errorf("the alias %s has a filter or routing, which an index of that name would not; give the target another name", p.Target.Index)
	}
	change.Add = slices.Delete(change.Add, at, at+1)
	return change, nil
}

// checkAliasesAcross refuses an alias that would lead to other documents on the target's cluster than it does on the source's.
func (p *Plan) checkAliasesAcross(ctx context.Context, c Catalogs, sources map[string]stored.Index, change stored.AliasChange) error {
	way := func(alias string) string {
		if alias == p.Alias {
			return "choose another with --alias"
		}
		return "keep it from moving with " + words.Command("--leave-alias", alias) + " (leave_aliases in the plan)"
	}
	var staying, there error
	var group errgroup.Group // this also runs under the block
	group.Go(func() error {
		alias, index, err := sharedAlias(ctx, c.From, slices.Concat(change.Remove, []stored.AliasLink{{Name: p.Alias}}), sortedNames(sources))
		if alias != "" {
			staying = fmt.Errorf("%s also leads to %s, which stays on the source's cluster, so on the target's it would show only a part; migrate that too, or %s",
				alias, index, way(alias))
		}
		return err
	})
	group.Go(func() error {
		alias, index, err := sharedAlias(ctx, c.To, change.Add, []string{p.Target.Index})
		if alias != "" {
			there = fmt.Errorf("the name %s is in use on the target's cluster, where it leads to %s; free it there, or %s", alias, index, way(alias))
		}
		return err
	})
	return errors.Join(group.Wait(), staying, there)
}

// sharedAlias finds one of the links' names that stands for an index which is not among own.
func sharedAlias(ctx context.Context, c Catalog, links []stored.AliasLink, own []string) (alias, index string, err error) {
	named := map[string]bool{}
	for _, link := range links {
		named[link.Name] = true
	}
	names := slices.Sorted(maps.Keys(named))
	members, err := c.Aliases(ctx, names...)
	for _, index := range slices.Sorted(maps.Keys(members)) {
		for i := 0; i < len(names) && !slices.Contains(own, index); i++ {
			if _, has := members[index][names[i]]; has || index == names[i] {
				return names[i], index, err
			}
		}
	}
	return "", "", err
}
