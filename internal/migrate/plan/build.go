package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/reshape"
	"esctl/internal/stored"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/sizing"
	"esctl/internal/tenants"
	"esctl/internal/words"
)

// Request is what the user asks for. What is left out is worked out from the source.
type Request struct {
	EditRequest
	Source       string
	Where        *jsontree.Node // selects the documents to move
	KeepRouting  bool           // of a tenant that leaves a pool
	Target       string
	Alias        string
	ReadAlias    string
	Backup       string // the name of a plain index's clone
	LeaveAliases []string
	Adopt        bool     // the target exists already
	Reindex      bool     // copy the documents, even if the segments could be reused
	Queries      []string // relative to the plan
	Nest         []string // attribute objects, or arrays of objects
	NoNest       bool     // do not look for an attribute object
	Nested       []string
	KeepFlat     []string
	NoAutoFlat   bool     // keep no attribute flat for the sake of searches
	SearchFiles  []string // Queries, as they can be opened from here
	Keep, Drop   []string
	Shards       int // 0 to size the target
	Replicas     int // negative to recommend a number
	Limits       sizing.Limits
	Tenants      *tenants.Plan // that names the targets, in place of Target
	Accept       []string      // names of differences
	Finders      []Finder

	leavers *Leavers // stand in for Where
}

// Proposal is a plan and what the user should know before running it.
type Proposal struct {
	Plan    *Plan    `json:"plan"`
	File    string   `json:"file"`
	Indices []string `json:"indices"`
	Docs    int64    `json:"documents"`
	Before  Layout   `json:"before"`
	After   Layout   `json:"after"`
	Aliases []string `json:"aliases"` // that the cut-over points at the target
	Reasons []string `json:"reasons"` // for the number of shards
	Notes   []string `json:"notes"`
	Sample  *Sample  `json:"sample,omitzero"`

	Method   Method   `json:"method"`
	Rollback Rollback `json:"rollback"`
	InPlace  *InPlace `json:"in_place,omitzero"`

	Differences behaviour.Differences `json:"differences"`
}

// Layout is what a search of the data has to deal with.
type Layout struct {
	Indices int   `json:"indices"`
	Shards  int   `json:"shards"`
	Fields  int   `json:"fields"` // distinct leaves
	Bytes   int64 `json:"primary_bytes"`
}

func (p *Proposal) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// Build reads the source and proposes a plan.
func Build(ctx context.Context, ends cluster.Ends, request Request) (*Proposal, error) {
	client := ends.From
	if err := request.checkTarget(); err != nil {
		return nil, err
	}
	sources, err := client.Indices(ctx, request.Source)
	if err != nil {
		return nil, err
	}
	if len(sources) == 0 {
		return nil, fmt.Errorf("no index matches %q", request.Source)
	}
	p := &Plan{
		Version: Version, Cluster: Cluster{client.Info.Name, client.Info.UUID}, Source: request.Source, ReadAlias: request.ReadAlias,
		LeaveAliases: request.LeaveAliases, Adopt: request.Adopt, Queries: request.Queries, Target: Target{Index: request.Target},
		TargetCluster: destinationOf(ends), Translation: translationOf(ends),
	}
	p.Accepting(request.Accept)
	b := builder{Proposal: &Proposal{Plan: p, Indices: sortedNames(sources)}, client: client, to: ends.To, request: request, sources: sources}
	for _, step := range []func(context.Context) error{
		b.checkSources, b.chooseSelection, b.chooseAlias, b.chooseChanges, b.keepRanking, b.defineTarget, b.layOut, b.checkDefinitions,
		b.size, b.chooseRouting, b.chooseHiding, b.recordTranslation, b.review, b.chooseMethod, b.offerInPlace, b.foreseeRollback,
	} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return b.Proposal, nil
}

type builder struct {
	*Proposal
	client  *cluster.Client // to the source
	to      *cluster.Client // to the target
	request Request
	sources map[string]stored.Index
	pooled  int64 // all their documents, if the plan selects some
	samples []stored.Doc
	source  behaviour.Source
}

func (b *builder) mappings() map[string]*jsontree.Node {
	mappings := map[string]*jsontree.Node{}
	for name, index := range b.sources {
		mappings[name] = index.Mappings
	}
	return mappings
}

func (b *builder) checkSources(context.Context) error {
	for _, name := range b.Indices {
		if err := CheckSource(b.sources[name], b.client.Info.Engine); err != nil {
			return err
		}
	}
	return reshape.CheckAnalysis(b.sources)
}

// chooseAlias finds the name that readers use, which the target takes over.
func (b *builder) chooseAlias(context.Context) error {
	var shared []string
	for name := range b.sources[b.Indices[0]].Aliases {
		lacks := func(index string) bool { _, has := b.sources[index].Aliases[name]; return !has }
		if !slices.ContainsFunc(b.Indices, lacks) {
			shared = append(shared, name)
		}
	}
	p := b.Plan
	switch {
	case b.request.Alias != "":
		p.Alias = b.request.Alias
	case slices.Contains(shared, p.Source) || b.Indices[0] == p.Source:
		p.Alias = p.Source
	case len(shared) == 1:
		p.Alias = shared[0]
	default:
		return fmt.Errorf("%s is not one alias or index; name the alias that will serve the new index with --alias", p.Source)
	}
	if p.Across() {
		p.Backup = b.request.Backup // which is refused
	} else if _, plain := b.sources[p.Alias]; plain {
		p.Backup = cmp.Or(b.request.Backup, p.Alias+".backup") // inside a role on shop*, outside shop-*, and hidden from searches of either
		b.note("%s is a plain index. The cut-over clones it to %s, then deletes it so that its name can be an alias.", p.Alias, p.Backup)
	}
	return nil
}

func (b *builder) defineTarget(context.Context) (err error) {
	p, mappings := b.Plan, b.mappings()
	if b.source, err = p.Behaviour(b.sources, b.to.Info.Engine); err != nil {
		return err
	}
	p.Origin, p.Target.Mappings = behaviour.Record(b.source), b.source.Serving.Mappings.Clone()
	p.Fields = RecordFields(p.Shape, mappings)
	for _, field := range slices.Sorted(maps.Keys(p.Fields.Unfed)) {
		b.note("Searches on %s will find less: copy_to fills it from %s, which the target leaves out.", field, words.List(p.Fields.Unfed[field], 3))
	}

	settings := maps.Clone(b.source.Serving.Settings)
	b.keepWhole(settings, p.Target.Mappings)
	const fieldLimit = "index.mapping.total_fields.limit"
	fields := mapping.Count(p.Target.Mappings, b.to.Info.Engine).Fields
	if len(p.Shape.Nest) > 0 && fields < mapping.DefaultFieldLimit/2 {
		delete(settings, fieldLimit)
	} else if fields > settings.Int(fieldLimit, mapping.DefaultFieldLimit) {
		settings[fieldLimit] = jsontree.NewInt(int64(fields + fields/10))
		b.note("The merged mapping has %s, so the target's field limit is raised. Consider --nest or --drop.", words.Count(fields, "field"))
	}
	p.Target.Settings = jsontree.NewObject()
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		p.Target.Settings.Set(name, settings[name])
	}
	return nil
}

func (b *builder) size(ctx context.Context) error {
	var shards []stored.Shard
	replicas := 0
	for _, index := range b.sources {
		shards = append(shards, index.AllShards()...)
		replicas = max(replicas, index.Settings.Int("index.number_of_replicas", 0))
	}
	points, err := b.client.SizedCheckpoints(ctx, shards)
	if err != nil {
		return err
	}
	health, err := b.to.AwaitHealth(ctx, b.healthIndex(), "", 0)
	if err != nil {
		return err
	}
	if b.Docs, err = b.client.CountDocs(ctx, b.Indices...); err != nil {
		return err
	}
	b.Before = Layout{Indices: len(b.sources), Shards: len(shards), Fields: countLeaves(slices.Collect(maps.Values(b.mappings()))...)}
	load := sizing.Load{Nodes: health.DataNodes}
	if disks, err := b.to.DiskUses(ctx); err == nil { // a user who may only plan does without
		load.Nodes = cmp.Or(len(cluster.DisksFor(disks, b.Plan.Target.FlatSettings())), load.Nodes)
	}
	for _, point := range points {
		b.Before.Bytes += point.Bytes
		load.Docs += point.Docs
	}
	b.Before.Bytes, load.Docs = int64(float64(b.Before.Bytes)*b.share()), int64(float64(load.Docs)*b.share())
	growth, nestedPerDoc := b.measureSamples()
	load.Bytes = int64(float64(b.Before.Bytes) * growth)
	load.Docs += int64(float64(b.Docs) * nestedPerDoc)

	layout, target := sizing.Shards(load, b.request.Limits), &b.Plan.Target
	target.Shards, target.Replicas, b.Reasons = layout.Primaries, layout.Replicas, layout.Reasons
	if kept := min(replicas, load.Nodes-1); kept > target.Replicas {
		target.Replicas = kept
		b.Reasons = append(b.Reasons, fmt.Sprintf("Raised to %s, as the source has.", words.Count(kept, "replica")))
	}
	if b.request.Shards > 0 {
		target.Shards = b.request.Shards
		b.Reasons = append(b.Reasons, fmt.Sprintf("Set to %s by %s.", words.Count(target.Shards, "shard"), cmp.Or(b.request.shardsBy, "--shards")))
	}
	if b.request.Replicas >= 0 {
		target.Replicas = b.request.Replicas
		b.Reasons = append(b.Reasons, fmt.Sprintf("Set to %s by %s.", words.Count(target.Replicas, "replica"), cmp.Or(b.request.replicasBy, "--replicas")))
	}
	if b.request.Adopt {
		adoptee, err := b.Plan.Adoptee(ctx, b.to)
		if err != nil {
			return err
		}
		target.Shards = adoptee.Shards()
		b.Reasons = []string{fmt.Sprintf("%s exists, and has that many.", target.Index)}
		b.note("%s is adopted: its documents that differ from the source's are overwritten, and those that the source lacks are deleted.", target.Index)
	}
	if b.Plan.Tenants != nil {
		b.sizeParts(load.Nodes)
	} else {
		b.fitSettings(load.Nodes)
	}
	b.After = Layout{Indices: len(b.Plan.Parts()), Shards: b.Plan.Shards(), Fields: countLeaves(target.Mappings), Bytes: load.Bytes}
	return nil
}

// healthIndex is one whose health tells the number of the target's data nodes, or "" for the whole cluster.
func (b *builder) healthIndex() string {
	if b.Plan.Across() {
		return ""
	}
	return b.Indices[0]
}

func countLeaves(mappings ...*jsontree.Node) int {
	leaves := map[string]bool{}
	for _, root := range mappings {
		for field := range mapping.Fields(root) {
			if !field.IsObject() {
				leaves[field.Path] = true
			}
		}
	}
	return len(leaves)
}

// review refuses now what run or cutover would refuse later.
func (b *builder) review(ctx context.Context) error {
	p := b.Plan
	if err := p.check(); err != nil {
		return err
	}
	change, err := p.CheckAliases(ctx, Catalogs{b.client, b.to}, b.sources)
	if err != nil {
		return err
	}
	for _, link := range change.Add {
		if slices.Contains(b.Aliases, link.Name) || p.IsTenants(link.Alias) {
			continue
		}
		b.Aliases = append(b.Aliases, link.Name)
		if link.Name != p.Alias {
			p.Fields.Aliases = append(p.Fields.Aliases, link.Name)
		}
	}
	if err := b.reviewReadAlias(ctx, change); err != nil {
		return err
	}
	if family := strings.TrimRight(b.Indices[0], "0123456789."); strings.HasPrefix(p.Target.Index, family) && p.Hide && p.Selection != nil {
		b.note("From the cut-over until the clean-up, a reader that searches %s* sees each document that moves twice. Choose another name if any does.", family)
	} else if strings.HasPrefix(p.Target.Index, family) && !p.Across() && !p.Hide {
		b.note("A reader that searches %s* would see the target too, and so each document twice. Choose another name if any does.", family)
	}
	if err := p.CheckVacant(ctx, b.to); err != nil {
		return err
	}
	if err := p.CheckAliasesVacant(ctx, b.client, b.Indices); err != nil {
		return err
	}
	return b.compare(ctx)
}
