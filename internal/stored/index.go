package stored

import (
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// Index is the definition of one index.
type Index struct {
	Name       string           `json:"-"`
	Aliases    map[string]Alias `json:"aliases"`
	Mappings   *jsontree.Node   `json:"-"`
	RawMapping jsontext.Value   `json:"mappings"`
	Settings   Settings         `json:"settings"`
	DataStream string           `json:"data_stream"`
}

// Settings are index settings under their full dotted names. A nil value resets a setting.
type Settings map[string]*jsontree.Node

// Text is a setting's value, or "" if it is not set.
func (s Settings) Text(name string) string { return s[name].Text() }

// Int is a setting's value, or fallback if it is not set.
func (s Settings) Int(name string, fallback int) int {
	if n, err := strconv.Atoi(s.Text(name)); err == nil {
		return n
	}
	return fallback
}

// ParseMapping fills in Mappings, which must be cloned before it is changed.
func (i *Index) ParseMapping() error {
	root, err := jsontree.Parse(i.RawMapping)
	i.Mappings = mapping.ShareLeaves(root)
	return err
}

// UUID tells an index from an earlier one of the same name.
func (i Index) UUID() string { return i.Settings.Text("index.uuid") }

// Shards is the number of primaries.
func (i Index) Shards() int { return i.Settings.Int("index.number_of_shards", 1) }

// TombstoneLife is how long the index remembers the version of a deleted document.
func (i Index) TombstoneLife() time.Duration {
	text, unit := strings.ToLower(strings.TrimSpace(i.Settings.Text("index.gc_deletes"))), time.Duration(1)
	switch days, inDays := strings.CutSuffix(text, "d"); {
	case text == "-1":
		return 0
	case inDays:
		text, unit = days+"h", 24
	}
	life, err := time.ParseDuration(strings.NewReplacer("nanos", "ns", "micros", "us", " ", "").Replace(text))
	if err != nil {
		return time.Minute
	}
	return life * unit
}

// AllShards lists the index's shards.
func (i Index) AllShards() []Shard {
	shards := make([]Shard, i.Shards())
	for n := range shards {
		shards[n] = Shard{i.Name, n}
	}
	return shards
}

// ResultWindow is the most hits that one search of the index may ask for.
func (i Index) ResultWindow() int { return i.Settings.Int("index.max_result_window", 10_000) }

// WriteBlockSetting is the setting that stands for the write block.
const WriteBlockSetting = "index.blocks.write"

// SettingValue turns a setting that was read as text back into a value; "" means that it was not set.
func SettingValue(text string) *jsontree.Node {
	if text == "" {
		return nil
	}
	return jsontree.NewString(text)
}

// WriteBlocked reports whether the index has the write block.
func (i Index) WriteBlocked() bool { return i.Settings.Text(WriteBlockSetting) == "true" }

// HasFinalPipeline reports whether the index passes every write through a pipeline that none can skip.
func (i Index) HasFinalPipeline() bool {
	pipeline := i.Settings.Text("index.final_pipeline")
	return pipeline != "" && pipeline != "_none"
}
