package resize

import (
	"maps"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/reshape"
	"esctl/internal/stored"
)

const (
	pinPrefix     = "index.routing.allocation.require._"
	pinSetting    = pinPrefix + "id"
	perNodeLimit  = "index.routing.allocation.total_shards_per_node"
	rebalancing   = "index.routing.rebalance.enable"
	resizedFrom   = "index.resize.source.name"
	shardsSetting = "index.number_of_shards"
)

// uninherited are the settings that a clone or a resize does not take from its source, on some engine.
var uninherited = []string{"index.replication.type", "index.routing.allocation.include._tier_preference"}

// IsFrom reports whether the engine says that it is making an index from the clone. It may forget that once the index has started.
func IsFrom(index stored.Index, clone string) bool { return index.Settings.Text(resizedFrom) == clone }

// GatheredOn is the id of the node that a clone has been sent to, or "".
func GatheredOn(clone stored.Index) string { return clone.Settings.Text(pinSetting) }

func restated(from stored.Index) stored.Settings {
	settings := stored.Settings{}
	for _, name := range uninherited {
		if from.Settings.Text(name) != "" {
			settings[name] = from.Settings[name]
		}
	}
	return settings
}

// CloneSettings keep the clone from readers' patterns and from lifecycle policies, and let it start beside the source
// and stay there. unmanaged are those that keep away a policy that goes by names.
func CloneSettings(source stored.Index, unmanaged stored.Settings) stored.Settings {
	settings := restated(source)
	for name := range source.Settings {
		if reshape.IsLifecycleSetting(name) {
			settings[name] = nil
		}
	}
	maps.Copy(settings, unmanaged)
	maps.Copy(settings, stored.Settings{
		stored.HiddenSetting: jsontree.NewBool(true), rebalancing: jsontree.NewString("none"), perNodeLimit: nil, pinSetting: nil,
		"index.number_of_replicas": jsontree.NewInt(0), "index.auto_expand_replicas": jsontree.NewString("false"),
	})
	return settings
}

// TargetSettings take from the target what is only the clone's: its blocks, its hiding and its tie to a node.
// Its shards all start where the clone is, and stay there until the comparison of behaviour restores the rest.
func TargetSettings(clone stored.Index, shards int, wanted stored.Settings) stored.Settings {
	settings := restated(clone)
	for name := range clone.Settings {
		if strings.HasPrefix(name, "index.blocks.") || strings.HasPrefix(name, pinPrefix) {
			settings[name] = nil
		}
	}
	settings[pinSetting], settings[shardsSetting] = nil, jsontree.NewInt(int64(shards))
	settings[stored.HiddenSetting] = wanted[stored.HiddenSetting]
	return settings
}
