package resize

import (
	"fmt"
	"strings"
	"testing"

	"esctl/internal/cluster"
	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

const gb = 1 << 30

// sixShards has 10 GB in each: three on the node a, two on b, and one on c. Each node has 200 GB of room.
func sixShards() Source {
	s := Source{Index: stored.Index{Name: "shop", Settings: stored.Settings{shardsSetting: jsontree.NewInt(6)}}, Primaries: map[stored.Shard]stored.Checkpoint{}}
	for i, node := range "aaabbc" {
		s.Primaries[stored.Shard{Index: "shop", Number: i}] = stored.Checkpoint{Node: string(node), Bytes: 10 * gb, Docs: 1000}
	}
	for _, node := range []string{"a", "b", "c"} {
		s.Disks = append(s.Disks, cluster.DiskUse{Total: 1000 * gb, Free: 300 * gb, Roles: []string{"data"}, Attributes: map[string]string{"_id": node, "_name": node}})
	}
	return s
}

func TestWhatKeepsAnIndexFromBeingResized(t *testing.T) {
	set := func(name, value string) func(*Source) {
		return func(s *Source) { s.Settings[name] = jsontree.NewString(value) }
	}
	room := func(gigabytes ...int64) func(*Source) {
		return func(s *Source) {
			for i, room := range gigabytes {
				s.Disks[i].Free, s.Disks[i].Thresholds = (100+room)*gb, map[string]string{"cluster.routing.allocation.disk.watermark.low": "90%"}
			}
		}
	}
	nearlyFull := func(setting, value string) func(*Source) { // the node c, at 87%
		return func(s *Source) {
			s.Disks[2].Free, s.Disks[2].Thresholds = 130*gb, map[string]string{"cluster.routing.allocation.disk." + setting: value}
		}
	}
	billionEach := func(s *Source) {
		for shard, primary := range s.Primaries {
			primary.Docs = 1e9
			s.Primaries[shard] = primary
		}
	}
	for name, c := range map[string]struct {
		change     func(*Source)
		shards     int
		want, node string
	}{
		"a split":                      {room(61, 41, 21), 12, "", ""},
		"a shrink":                     {room(), 2, "", "a"},
		"no divisor":                   {room(), 4, "cannot shrink the 6 shards of shop into 4; it can make 3 and 12", ""},
		"no power of two":              {room(), 18, "it can make 12 and 24", ""},
		"its own routing shards":       {func(s *Source) { s.RoutingShards = 18 }, 18, "", ""},
		"no routing shards left":       {func(s *Source) { s.RoutingShards = 6 }, 12, "it can make 3", ""},
		"too few for its partitions":   {set("index.routing_partition_size", "2"), 2, "it can make 3", ""},
		"routed by fields":             {set("index.routing_path", "host"), 12, "cannot split", ""},
		"under Lucene's limit":         {billionEach, 3, "", "a"},
		"over Lucene's limit":          {billionEach, 2, "Lucene's limit", ""},
		"a tiny result window":         {set("index.max_result_window", "5"), 1, "index.max_result_window", ""},
		"made by this major version":   {set("index.version.created", "136407927"), 12, "", ""},
		"made by OpenSearch 1":         {set("index.version.created", "135249527"), 12, "older major version", ""},
		"made by Elasticsearch 7":      {set("index.version.created", "7100299"), 12, "older major version", ""},
		"no room for a split's merges": {room(59), 12, "the node a may need", ""},
		"room to gather on a lesser":   {room(119), 1, "", "b"},
		"no room to gather":            {room(119, 119, 119), 1, "on one node", ""},
		"past the low watermark":       {nearlyFull("threshold_enabled", "true"), 12, "the node c is past the low watermark", ""},
		"below a raised low watermark": {nearlyFull("watermark.low", "88%"), 12, "", ""},
		"watermarks turned off":        {nearlyFull("threshold_enabled", "false"), 12, "", ""},
		"a primary that is told to go": {set("index.routing.allocation.exclude._name", "c"), 12, "allocation filters", ""},
		"disks that may not be read":   {func(s *Source) { s.Disks = nil }, 1, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := sixShards()
			c.change(&s)
			err := s.Check(c.shards, engine.Engine{Name: engine.OpenSearch, Major: 2, Minor: 19})
			if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
				t.Fatalf("got %v, want %q", err, c.want)
			}
			if node, _ := s.Place(c.shards); err == nil && node != c.node {
				t.Errorf("it is gathered on %q, not %q", node, c.node)
			}
		})
	}
}

func TestOnlyOpenSearchExemptsALoneNodeFromTheLowWatermark(t *testing.T) {
	s := sixShards()
	s.Disks = s.Disks[:1]
	s.Disks[0].Thresholds = map[string]string{"cluster.routing.allocation.disk.watermark.low": "60%"}
	for shard := range s.Primaries {
		s.Primaries[shard] = stored.Checkpoint{Node: "a"}
	}
	if err := s.Check(12, engine.Engine{Name: engine.OpenSearch, Major: 2, Minor: 19}); err != nil {
		t.Error(err)
	}
	if err := s.Check(12, engine.Engine{Name: engine.Elasticsearch, Major: 8, Minor: 19}); !strings.Contains(fmt.Sprint(err), "low watermark") {
		t.Errorf("Elasticsearch gave %v", err)
	}
}

func TestTheCloneHasNoPolicyAndTheTargetNoTie(t *testing.T) {
	made := func(from stored.Index, settings stored.Settings) stored.Index {
		for name, value := range from.Settings {
			if _, restated := settings[name]; !restated {
				settings[name] = value
			}
		}
		return stored.Index{Settings: settings}
	}
	source := stored.Index{Settings: stored.Settings{}}
	for _, name := range []string{"index.lifecycle.name", "index.plugins.index_state_management.policy_id", pinPrefix + "name", stored.WriteBlockSetting} {
		source.Settings[name] = jsontree.NewString("true")
	}
	clone := made(source, CloneSettings(source, nil))
	if clone.Settings["index.lifecycle.name"] != nil || clone.Settings["index.plugins.index_state_management.policy_id"] != nil || !clone.WriteBlocked() {
		t.Errorf("the clone has %v", clone.Settings)
	}
	for name, value := range made(clone, TargetSettings(clone, 1, nil)).Settings {
		if value != nil && !strings.HasSuffix(name, "_replicas") && name != shardsSetting && name != rebalancing {
			t.Errorf("the target has %s", name)
		}
	}
}
