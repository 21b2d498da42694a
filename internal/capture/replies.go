package capture

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"esctl/internal/activity"
	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

// state is a capture in the making. Each reader replaces only its own fields, so they can run
// side by side and start again.
type state struct {
	Capture
	settings      map[string]Settings
	mappings      map[string]*Mapping
	stats         map[string]indexStats
	shards        map[string][]Shard
	everyShard    bool // shards reaches beyond the target
	hiddenStreams map[string]bool
	shardFailures stored.ShardSummary
	nodeFailures  nodeSummary
	nodeInfo      map[string]nodeInfo
	health        health
	silentInTasks []activity.Failure
}

func (s *state) reader(part stored.Part) func(io.Reader) error {
	return map[stored.Part]func(io.Reader) error{
		stored.PartSettings:           s.readSettings,
		stored.PartMappings:           s.readMappings,
		stored.PartAliases:            s.readAliases,
		stored.PartDataStreams:        s.readDataStreams,
		stored.PartIndexStats:         s.readIndexStats,
		stored.PartShards:             s.readShards,
		stored.PartNodes:              s.readNodes,
		stored.PartClusterSettings:    s.readClusterSettings,
		stored.PartIndexTemplates:     s.readIndexTemplates,
		stored.PartComponentTemplates: s.readComponentTemplates,
		stored.PartLegacyTemplates:    s.readLegacyTemplates,
		stored.PartNodeInfo:           s.readNodeInfo,
		stored.PartHealth:             s.readHealth,
		stored.PartTasks:              s.readTasks,
		stored.PartPendingTasks:       s.readPendingTasks,
		stored.PartHealthReport:       s.readHealthReport,
		stored.PartLifecycle:          s.readLifecycle,
		stored.PartRunningSnapshots:   s.readRunningSnapshots,
		stored.PartSnapshotPolicies:   s.readSnapshotPolicies,
		PartAllocation:                s.readExplanation,
	}[part]
}

func (s *state) readSettings(r io.Reader) error {
	s.settings = map[string]Settings{}
	return decode(r, new(members[*jsontree.Node](func(index string, entry *jsontree.Node) {
		if tree := entry.Get("settings"); tree != nil {
			s.settings[index] = Settings{}
			s.settings[index].add(tree, "", func(name string) bool { return !strings.HasPrefix(name, "index.analysis.") })
		}
	})))
}

// keptSettings start the names of the cluster settings that are kept. Others can hold paths, hosts or secrets.
var keptSettings = []string{
	"cluster.routing.", "cluster.max_shards_per_node", "cluster.blocks.",
	"indices.breaker.", "indices.fielddata.", "indices.queries.cache.", "indices.requests.cache.",
	"search.max_open_", "search.default_search_timeout",
}

func (s *state) readClusterSettings(r io.Reader) error {
	var reply *jsontree.Node
	if err := decode(r, &reply); err != nil {
		return err
	}
	s.Settings = Settings{}
	for _, layer := range []string{"defaults", "persistent", "transient"} {
		s.Settings.add(reply.Get(layer), "", func(name string) bool {
			return slices.ContainsFunc(keptSettings, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		})
	}
	return nil
}

// add takes in the wanted settings of a tree, flat or nested. A list is joined with commas.
func (s Settings) add(tree *jsontree.Node, prefix string, wanted func(name string) bool) {
	for key, value := range tree.All() {
		if name := prefix + key; value.Is(jsontree.Object) {
			s.add(value, name+".", wanted)
		} else if wanted(name) && len(value.List()) > 0 {
			var texts []string
			for _, item := range value.List() {
				texts = append(texts, item.Text())
			}
			s[name] = strings.Join(texts, ",")
		}
	}
}

func (s *state) readAliases(r io.Reader) error {
	type entry struct {
		Aliases map[string]stored.Alias `json:"aliases"`
	}
	byName := map[string][]Member{}
	err := decode(r, new(members[entry](func(index string, e entry) {
		for name, alias := range e.Aliases {
			if stored.IsHelper(name) {
				continue
			}
			byName[name] = append(byName[name], Member{
				Index: index, Filtered: alias.Filter != nil, SearchRouting: alias.SearchRouting,
				Write: alias.IsWriteIndex != nil && *alias.IsWriteIndex,
			})
		}
	})))
	s.Aliases = nil
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		s.Aliases = append(s.Aliases, Alias{name, byName[name]})
	}
	return err
}

func (s *state) readDataStreams(r io.Reader) error {
	type entry struct {
		Name     string `json:"name"`
		Template string `json:"template"`
		Hidden   bool   `json:"hidden"`
		Indices  []struct {
			Name string `json:"index_name"`
		} `json:"indices"`
	}
	s.DataStreams, s.hiddenStreams = nil, map[string]bool{}
	return decode(r, &struct {
		Streams items[entry] `json:"data_streams"`
	}{func(e entry) {
		stream := DataStream{Name: e.Name, Template: e.Template}
		for _, index := range e.Indices {
			stream.Indices = append(stream.Indices, index.Name)
		}
		s.DataStreams, s.hiddenStreams[e.Name] = append(s.DataStreams, stream), e.Hidden
	}})
}

func (s *state) readShards(r io.Reader) error {
	type row struct {
		Index       string `json:"index"`
		Shard       number `json:"shard"`
		Kind        string `json:"prirep"`
		State       string `json:"state"`
		Docs        number `json:"docs"`
		Store       number `json:"store"`
		Node        string `json:"node"`
		Reason      string `json:"unassigned.reason"`
		ShortReason string `json:"ur"`
	}
	s.shards = map[string][]Shard{}
	return decode(r, new(items[row](func(row row) {
		node, _, _ := strings.Cut(row.Node, " -> ") // a moving shard names both nodes
		s.shards[row.Index] = append(s.shards[row.Index], Shard{
			Number: int(row.Shard), Primary: row.Kind == "p", State: row.State, Node: node,
			Reason: cmp.Or(row.Reason, row.ShortReason), Bytes: int64(row.Store), Docs: int64(row.Docs),
		})
	})))
}

// number is a whole number as the _cat APIs spell it: in a string, or null.
type number int64

func (n *number) UnmarshalJSON(data []byte) error {
	text := strings.Trim(string(data), `"`)
	if text == "null" || text == "" {
		return nil
	}
	value, err := strconv.ParseInt(text, 10, 64)
	*n = number(value)
	return err
}

type namedTemplate struct {
	Name      string         `json:"name"`
	Index     *jsontree.Node `json:"index_template"`
	Component *jsontree.Node `json:"component_template"`
}

func (s *state) readIndexTemplates(r io.Reader) error {
	s.Templates.Index = map[string]*jsontree.Node{}
	return decode(r, &struct {
		List items[namedTemplate] `json:"index_templates"`
	}{func(t namedTemplate) { s.Templates.Index[t.Name] = t.Index }})
}

func (s *state) readComponentTemplates(r io.Reader) error {
	s.Templates.Component = map[string]*jsontree.Node{}
	return decode(r, &struct {
		List items[namedTemplate] `json:"component_templates"`
	}{func(t namedTemplate) { s.Templates.Component[t.Name] = t.Component }})
}

func (s *state) readLegacyTemplates(r io.Reader) error {
	s.Templates.Legacy = map[string]*jsontree.Node{}
	return decode(r, new(members[*jsontree.Node](func(name string, body *jsontree.Node) { s.Templates.Legacy[name] = body })))
}
