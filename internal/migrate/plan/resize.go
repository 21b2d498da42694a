package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/resize"
	"esctl/internal/reshape"
	"esctl/internal/sizing"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// versionOfResizes is that of a plan that reuses segments, which an older release must refuse.
const versionOfResizes = 3

// Method is how the target gets its documents.
type Method struct {
	Route sizing.Route `json:"route"` // a split, a shrink, or else a migration's copy
	Why   string       `json:"why"`
}

// Resizable returns the source whose segments can make the target. If there is none, the error is a resize.Obstacle.
func (p *Plan) Resizable(ctx context.Context, c resize.Catalog, e engine.Engine, intent *behaviour.Intent) (resize.Source, error) {
	index, err := p.onlyResharded(intent, e)
	if err != nil {
		return resize.Source{}, err
	}
	source, err := resize.Read(ctx, c, index)
	if err != nil {
		return source, err
	}
	return source, source.Check(p.Target.Shards, e)
}

// onlyResharded returns the source if the target differs from it only in its shards, and in what an open index can be given.
func (p *Plan) onlyResharded(intent *behaviour.Intent, e engine.Engine) (source stored.Index, err error) {
	sources := intent.Source.Indices
	source = sources[sortedNames(sources)[0]]
	switch {
	case p.Shape.Reshapes() || p.Shape.Mappings != nil:
		return source, resize.Because("the documents or their mapping change")
	case p.Across():
		return source, resize.Because("the target is on another cluster")
	case p.Adopt:
		return source, resize.Because("the target exists already")
	case p.Selection != nil || p.Tenants != nil || p.Period != nil:
		return source, resize.Because("the documents are regrouped into other indices")
	case len(sources) > 1:
		return source, resize.Because("%s become one", words.Count(len(sources), "index"))
	case source.Shards() == p.Target.Shards:
		return source, resize.Because("the number of shards stays the same")
	case CheckTarget(source, e) != nil:
		return source, resize.Because("%s does not store its documents whole, and the target must", source.Name)
	}
	planned := p.Target.FlatSettings()
	for _, name := range slices.Sorted(maps.Keys(planned)) {
		if !reshape.IsCarried(name, planned[name]) && !reshape.IsLifecycleSetting(name) { // so no comparison would miss it
			return source, resize.Because("the plan sets %s", name)
		}
	}
	gaps, found := intent.Compare(behaviour.Of(source), behaviour.Taking)
	var fixed []string
	for _, d := range found {
		fixed = append(fixed, d.Name)
	}
	for _, g := range gaps {
		if name, isSetting := strings.CutPrefix(g.Name(), "setting:"); !isSetting || !isDynamic(name) {
			fixed = append(fixed, g.Name())
		}
	}
	if fixed != nil {
		return source, resize.Because("the target also differs from the source in %s", words.List(fixed, 3))
	}
	return source, nil
}

// chooseMethod reuses the segments wherever that can be done.
func (b *builder) chooseMethod(ctx context.Context) error {
	p := b.Plan
	source, err := p.Resizable(ctx, b.client, b.client.Info.Engine, p.Intent(p.Origin, b.source))
	if err == nil && b.request.Reindex {
		err = resize.Because("--reindex asks for that")
	}
	if obstacle, found := errors.AsType[resize.Obstacle](err); found {
		b.Method = Method{sizing.Migrate, fmt.Sprintf("Every document is indexed again, because %s.", obstacle)}
		return nil
	} else if err != nil {
		return err
	}
	route := resize.Route(source.Shards(), p.Target.Shards)
	p.Version, p.ReuseSegments = versionOfResizes, true
	b.Method = Method{route, fmt.Sprintf("Only the number of shards changes, so no document is indexed again. "+
		"The run refuses writes to %s for a moment to clone it, and then %ss the clone. To copy instead, without that block, plan with --reindex.", source.Name, route)}
	return nil
}
