package cluster

import (
	"context"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
)

// keySample is how many documents may show that no field is hidden.
const keySample = 20

// tryKeyView examines an Elasticsearch API key that has roles of its own. The roles of its owner limit
// it too, and the key may not read those.
func (s *Security) tryKeyView(ctx context.Context, index string) (Restriction, error) {
	name := escape(index)[0]
	documents, err := s.viewTrial(ctx, profiledSearch(name))
	if err != nil || documents == trialRestricted {
		return Restriction{Kind: HiddenDocuments}, err
	}
	managing, err := s.viewTrial(ctx, cloneOntoItself(name))
	if err != nil || managing == trialRestricted {
		return Restriction{Kind: HiddenFields}, err
	}
	if documents == trialForbidden {
		return Restriction{}, nil // nothing can be read, so nothing can be misread
	}

	// The owner may still have one role that manages the index, and another that reads only some fields.
	sample, err := s.sample(ctx, name, true)
	if IsNotFound(err) || err == nil && len(sample) == 0 {
		return Restriction{}, nil
	} else if err != nil {
		return Restriction{}, err
	}
	whole, err := s.isAsWritten(ctx, name, sample)
	if err == nil && !whole && managing == trialPassed {
		whole, err = s.showsEveryField(ctx, index, sample)
	}
	if err != nil || whole {
		return Restriction{}, err
	}
	return Restriction{Kind: Undetermined, Remedy: "the roles of this API key's owner may hide fields; use a user, or a key without role_descriptors"}, nil
}

// sample returns some documents' sources by id.
func (s *Security) sample(ctx context.Context, name string, source any) (map[string]string, error) {
	hits, err := s.client.hits(ctx, s.client.exactSearch([]string{name}, "esctl", object{"size": keySample, "sort": "_doc", "_source": source}), 1)
	sources := map[string]string{}
	for _, doc := range hits.Docs {
		sources[doc.ID] = doc.Source
	}
	return sources, err
}

// isAsWritten proves that no field is hidden, if it can. To hide fields, Elasticsearch takes every source
// apart and writes it anew, with the keys in an order of its own. It does the same for a _source filter
// with a wildcard. So a source that such a filter reorders has come to us as it was stored.
func (s *Security) isAsWritten(ctx context.Context, name string, sample map[string]string) (bool, error) {
	if s.client.Info.Engine.Since(engine.Elasticsearch, 9, 1) { // not known to work that way
		return false, nil
	}
	rewritten, err := s.sample(ctx, name, object{"excludes": []string{"*esctl_probe*"}})
	for id, source := range rewritten {
		if original, both := sample[id]; both {
			before, after := keysOf(original), keysOf(source)
			if !slices.Equal(before, after) && slices.Equal(distinct(before), distinct(after)) {
				return true, nil
			}
		}
	}
	return false, err
}

func keysOf(source string) (keys []string) {
	for key := range gjson.Parse(source).ForEach {
		keys = append(keys, key.Str)
	}
	return keys
}

// showsEveryField reports whether the sample has every field that the index can hold.
func (s *Security) showsEveryField(ctx context.Context, name string, sample map[string]string) (bool, error) {
	index, err := s.client.LookUp(ctx, name)
	if err != nil || index == nil {
		return false, err
	}
	var values []gjson.Result
	for source := range maps.Values(sample) {
		values = append(values, gjson.Parse(source))
	}
	return coversMapping(values, index.Mappings), nil
}

func coversMapping(values []gjson.Result, definition *jsontree.Node) bool {
	dynamic := definition.Get("dynamic").Text()
	if len(values) == 0 || dynamic == "false" || dynamic == "runtime" || definition.Get("enabled").Text() == "false" {
		return false
	}
	if definition.Get("properties") == nil { // the parts of a flattened object or a range can be hidden one by one
		return !slices.ContainsFunc(values, gjson.Result.IsObject)
	}
	for name, field := range definition.Get("properties").All() {
		var inner []gjson.Result
		for _, value := range values {
			inner = append(inner, value.Get(gjson.Escape(name)).Array()...)
		}
		if !coversMapping(inner, field) {
			return false
		}
	}
	return true
}
