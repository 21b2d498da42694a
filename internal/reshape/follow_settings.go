package reshape

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/stored"
)

// Loss is something that the source does and the new shape cannot.
type Loss struct {
	Name string // of the setting
	Why  string
}

// FollowSettings takes the settings that name fields to where those go, in place. sources are the mappings that the
// settings were written for, and target is what Mapping made of them.
func (s Spec) FollowSettings(settings stored.Settings, sources map[string]*jsontree.Node, target *jsontree.Node, e engine.Engine) (lost []Loss, err error) {
	before, reasons := maps.Clone(settings), map[string][]string{}
	for _, index := range slices.Sorted(maps.Keys(sources)) {
		f, followed := s.router().follower(sources[index]), maps.Clone(before)
		walk(f.follow).settings(followed)
		f.checkFollowed(target)
		for _, b := range f.broken {
			if b.use == reads {
				return nil, errors.New(f.refusal(b))
			}
			if why := "it " + b.why; !slices.Contains(reasons[b.holder], why) {
				reasons[b.holder] = append(reasons[b.holder], why)
			}
		}
		for name, value := range followed {
			if value != before[name] && value.Len() >= settings[name].Len() {
				settings[name] = value
			}
		}
	}
	if settings[sortSetting].List() != nil && hasNested(target) && !sortsBesideNested(e) {
		reasons[sortSetting] = []string{"an index with nested fields can be sorted only from Elasticsearch 8.15 and OpenSearch 3.2"}
	}
	if reasons[sortSetting] != nil {
		maps.DeleteFunc(settings, func(name string, _ *jsontree.Node) bool { return strings.HasPrefix(name, "index.sort.") })
	}
	for _, name := range slices.Sorted(maps.Keys(reasons)) {
		lost = append(lost, Loss{name, strings.Join(reasons[name][:min(len(reasons[name]), 3)], "; ")})
	}
	return lost, nil
}

func sortsBesideNested(e engine.Engine) bool {
	return e.Since(engine.Elasticsearch, 8, 15) || e.Since(engine.OpenSearch, 3, 2)
}

func hasNested(root *jsontree.Node) bool {
	for field := range mapping.Fields(root) {
		if field.Type() == "nested" {
			return true
		}
	}
	return false
}
