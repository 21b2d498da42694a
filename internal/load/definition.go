package load

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/reshape"
	"esctl/internal/stored"
	"esctl/internal/translate"
)

// engineKey is where in a saved mapping's _meta its engine is named. Anywhere else, a server would refuse the file.
const engineKey = "esctl_engine"

// Definition is the body of the request that makes an index.
type Definition struct {
	Settings stored.Settings `json:"settings"`
	Mappings *jsontree.Node  `json:"mappings"`
}

// Describe defines one index that takes the documents of all those behind target, on any cluster.
func Describe(ctx context.Context, client *cluster.Client, target string) (Definition, error) {
	indices, err := client.Indices(ctx, target)
	if err != nil {
		return Definition{}, err
	}
	if len(indices) == 0 {
		return Definition{}, fmt.Errorf("no index matches %q", target)
	}
	for _, name := range slices.Sorted(maps.Keys(indices)) {
		if stored.SourceModeOf(indices[name].Mappings) == stored.SourceFiltered {
			return Definition{}, fmt.Errorf("%s keeps some fields out of _source, so an import would lose them; "+
				"load the new index from where the data came from, or export what is stored without --mapping", name)
		}
	}
	if err := reshape.CheckAnalysis(indices); err != nil {
		return Definition{}, err
	}
	source, err := behaviour.Combine(indices, target, reshape.Spec{}.Mapping)
	if err != nil {
		return Definition{}, err
	}
	settings := source.Serving.Settings
	maps.DeleteFunc(settings, func(name string, value *jsontree.Node) bool { // the first name this cluster's nodes, and the rest this engine
		return strings.HasPrefix(name, "index.routing.allocation.") || translate.IsUnspoken(name, value)
	})
	written, _ := client.Info.Engine.MarshalText() // which cannot fail
	source.Admitting.Ensure("_meta").Set(engineKey, jsontree.NewString(string(written)))
	for _, name := range []string{"index.number_of_shards", "index.number_of_replicas"} {
		settings[name] = indices[source.Leader.Index].Settings[name]
	}
	return Definition{settings, source.Admitting}, nil
}

// Write writes the definition as JSON that people can edit.
func (d Definition) Write(w io.Writer) error {
	return json.MarshalEncode(jsontext.NewEncoder(w, jsontext.WithIndent("  ")), d, json.Deterministic(true))
}
