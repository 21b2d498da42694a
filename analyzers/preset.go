package analyzers

import (
	"fmt"
	"strings"
	"time"

	"esctl/internal/sizing"
)

// Preset is a set of thresholds. Rules and plans share its shard limits, so that no rule faults a
// layout that a plan recommends.
type Preset struct {
	Name    string
	Shards  sizing.Limits
	Search  SearchLimits
	Profile ProfileLimits
	// NearFieldLimit is the share of the field limit from which a mapping counts as near it.
	NearFieldLimit float64
	Template       TemplateLimits
	LongSearch     time.Duration // from which a running search or job is reported
}

// SeriesLimits are the limits for time-based data: the preset's, or those for logs if they are wider.
func (p Preset) SeriesLimits() sizing.Limits {
	if p.Shards.MaxBytes < sizing.Logs.MaxBytes {
		return sizing.Logs
	}
	return p.Shards
}

// DefaultPreset suits indices that serve searches.
const DefaultPreset = "search"

// PresetNamed returns the thresholds for "search" or "logs".
func PresetNamed(name string) (Preset, error) {
	preset := Preset{Name: strings.ToLower(name), NearFieldLimit: 0.8, LongSearch: 5 * time.Second}
	preset.Search = SearchLimits{PageDepth: 1000, Terms: 1000}
	preset.Template = TemplateLimits{Shards: 12, AttributeFields: 50}
	preset.Profile = ProfileLimits{IdleShards: 8, FanOut: 20, LittleWork: 5 * time.Millisecond, Skew: 3, SkewAtLeast: 20 * time.Millisecond}
	switch preset.Name {
	case "search":
		preset.Shards = sizing.Search
	case "logs":
		preset.Shards = sizing.Logs
	default:
		return Preset{}, fmt.Errorf("unknown preset %q; use search or logs", name)
	}
	return preset, nil
}
