package journal

import (
	"context"
	"fmt"

	"esctl/internal/cluster"
	"esctl/internal/stored"
)

// versionAcross is that of the records of a migration between two clusters. A release that knows only of
// one would lift the source's block while the target serves, so it must refuse them.
const versionAcross = 3

// Key names a migration among those whose journals one cluster keeps.
type Key struct {
	Target  string
	Cluster stored.Identity // the target's, if that is another
}

// Across reports whether the target is on another cluster.
func (k Key) Across() bool { return k.Cluster.UUID != "" }

func (k Key) String() string {
	if k.Across() {
		return k.Target + " on " + k.Cluster.Name
	}
	return k.Target
}

func (k Key) alias() string {
	name := k.Target
	if k.Across() {
		name += " " + k.Cluster.UUID
	}
	return stored.HelperPrefix + "target." + Digest(name)
}

// planned is the record before anything has been done.
func (k Key) planned() Record {
	record := Record{Version: Version, Phase: Planned, Target: k.Target, TargetCluster: k.Cluster}
	if k.Across() {
		record.Version = versionAcross
	}
	return record
}

// Key names the record's migration.
func (r Record) Key() Key { return Key{r.Target, r.TargetCluster} }

// Across reports whether the target is on another cluster than the journal.
func (r Record) Across() bool { return r.Key().Across() }

// InDoubt reports whether only the target's cluster can tell if the swap under way has landed.
func (r Record) InDoubt() bool { return r.Swap != nil && r.Swap.Sent && r.landsRemotely(r.Swap) }

func (r Record) landsRemotely(swap *Swap) bool { return r.Across() && swap.Next == CutOver }

// Annex is the index that holds the journal's aliases on the target's cluster: fences, claims and the marks of swaps.
func (j *Journal) Annex() string { return j.index + ".annex" }

// AnnexLink is to the annex what Link is to the journal.
func (j *Journal) AnnexLink() stored.AliasLink { return recordLink(j.Annex()) }

// CreateAnnex makes the annex on the target's cluster. Its one record tells whoever looks there where the journal is.
func (j *Journal) CreateAnnex(ctx context.Context, target Cluster, source stored.Identity) error {
	if err := createIndex(ctx, target, j.Annex(), j.AnnexLink()); err != nil {
		return fmt.Errorf("cannot create the journal's annex on the target's cluster: %w", err)
	}
	// A process that has slept through an abort has just made the annex anew, and must not use it.
	if err := j.save(ctx); err != nil {
		return err
	}
	own := j.Record()
	signpost := Record{Version: versionAcross, Phase: Incoming, Source: own.Source, Alias: own.Alias, Target: own.Target, SourceCluster: source}
	if _, err := target.ReplaceDoc(ctx, j.AnnexLink().Name, stored.Doc{ID: recordID, Source: encoded(signpost)}); !cluster.IsConflict(err) {
		return err
	}
	return nil
}

// ObserveAnnex settles a doubt in memory, if the swap has landed. It needs no lease.
func (j *Journal) ObserveAnnex(ctx context.Context, target Cluster) error {
	if !j.Record().InDoubt() {
		return nil
	}
	aliases, err := target.Aliases(ctx, j.Annex())
	j.Observe(aliases)
	return err
}
