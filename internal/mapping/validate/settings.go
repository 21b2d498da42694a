package validate

import (
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/mapping/schema"
	"esctl/internal/words"
)

func (c *checker) ownSettings() {
	if c.Saved {
		return
	}
	known, private := schema.Named("settings"), schema.Named("private_settings")
	for _, setting := range mapping.ReadSettings(c.Block().Get("settings")) {
		name := listName(setting.Key)
		path := "index." + name
		switch on := known.On(name); {
		case known.Knows(name, c.Target) && !private.Lists(name, c.Target), known.Lists(name, c.Target):
			c.settingValue(setting, path)
		case !private.On(name).Empty():
			c.report(UnknownSetting, setting.Pos, path, "Only the server can set %q.", path).fix("# Remove it; it was probably copied from an existing index.")
		case !on.Empty():
			c.report(OtherEngine, setting.Pos, path, "%s does not have the setting %q; only %s does.", c.Target, path, on)
		default:
			c.unknownSetting(setting, path)
		}
	}
}

// listName takes the number off the name of a list's item: sort.field.0.
func listName(name string) string {
	if stem := strings.TrimRight(name, "0123456789"); stem != name && strings.HasSuffix(stem, ".") {
		return stem[:len(stem)-1]
	}
	return name
}

func (c *checker) unknownSetting(setting jsontree.Member, path string) {
	problem := c.report(UnknownSetting, setting.Pos, path, "Unknown setting %q", path)
	closest := words.Closest(setting.Key, c.candidates(schema.Named("settings")))
	if first, rest, _ := strings.Cut(setting.Key, "."); closest == "" && rest != "" {
		// The name of a whole family may be misspelled, or be wrapped in one level too many.
		if family := words.Closest(first, []string{"analysis", "similarity"}); family != "" {
			closest = family + "." + rest
		} else if rest = strings.TrimPrefix(rest, "index."); schema.Named("settings").On(rest).Meets(c.Target) {
			closest = rest
		}
	}
	if closest != "" {
		problem.Message += "; did you mean " + quoted("index."+closest) + "?"
		problem.Fix = pair("index."+closest, setting.Value)
		return
	}
	problem.Message += "."
	if !c.Target.Meets(schema.Described()) || schema.Named("growing_settings").On(setting.Key).Meets(c.Target) {
		problem.doubt("recent versions may have settings that this esctl does not know")
	}
}

// asSetting is a value as the server holds it. Settings are text, so 1.0 is no whole number.
func asSetting(value *jsontree.Node) *jsontree.Node {
	text := *value
	if text.Is(jsontree.Number) {
		text.Kind = jsontree.String
	}
	return &text
}

func (c *checker) settingValue(setting jsontree.Member, path string) {
	if setting.Value.Is(jsontree.Null) {
		return
	}
	text := asSetting(setting.Value)
	if expected, choices := schema.Named("settings").Expects(setting.Key, text, c.Target); expected != "" && (text.Text() != "" || setting.Key != "store.type") {
		c.report(InvalidValue, text.Pos, path, "%q must be %s, but is %s", path, expected, shown(setting.Value)).
			suggest(text.Text(), choices, keyed(path))
	}
	if setting.Key == "codec" {
		c.name(place{schema.Named("codec"), InvalidValue, "codec", ""}, text.Text(), text.Pos, path, keyed(path))
	}
}

// composedSettings checks the settings that depend on each other or on the mapping.
func (c *checker) composedSettings() {
	if c.Saved {
		return
	}
	shards := c.Settings.Int("number_of_shards", 0)
	routing := c.Settings.Int("number_of_routing_shards", 0)
	if shards > 0 && routing%shards != 0 {
		c.settingProblem(InvalidValue, "number_of_routing_shards", "must be a multiple of the %d shards", shards)
	}
	switch size := c.Settings.Int("routing_partition_size", 1); {
	case size <= 1 || c.Kind == mapping.Component || c.mode() == "time_series":
	case c.Root.Get("_routing", "required").Text() != "true":
		c.settingProblem(InvalidValue, "routing_partition_size", "needs a mapping that requires routing").fix(`"_routing": {"required": true}`)
	case c.Kind == mapping.Composable && !c.routesFromTheStart() && c.only(olderParser()):
		c.settingProblem(InvalidValue, "routing_partition_size", "needs the first mapping that is composed to require routing").fix(`# In the first component with a mapping:` + "\n" + `"_routing": {"required": true}`)
	case shards > 0 && size >= max(shards, routing) && c.Kind != mapping.Index:
		c.settingProblem(InvalidValue, "routing_partition_size", "must be below the %d shards", shards)
	}
	if threads, merges := c.Settings.Int("merge.scheduler.max_thread_count", 1), c.Settings.Int("merge.scheduler.max_merge_count", 0); merges > 0 && threads > merges {
		c.settingProblem(InvalidValue, "merge.scheduler.max_thread_count", "cannot be above the max_merge_count of %d", merges)
	}
	if codec := c.Settings.Get("codec").Text(); c.Settings.Get("codec.compression_level") != nil && !strings.HasPrefix(codec, "zstd") && !strings.HasPrefix(codec, "qat") && (codec != "" || c.Kind != mapping.Component) &&
		c.Target.Meets(engine.Every(engine.OpenSearch)) {
		c.settingProblem(InvalidValue, "codec.compression_level", "needs a zstd or qat codec")
	}
	c.sortOrder()
	c.dataStream()
}

// routesFromTheStart reports whether routing is required after each layer, as older engines check it then.
func (c *checker) routesFromTheStart() bool {
	for _, layer := range c.Layers {
		if root, _ := layer.Mapping(); root != nil {
			return root.Get("_routing", "required").Text() == "true" && c.Timestamp() == ""
		}
	}
	return true
}

// newIndex checks what stops an index from being created, or from taking its first document.
func (c *checker) newIndex() {
	if c.Saved {
		return
	}
	c.indexMode()
	if c.mode() != "time_series" {
		c.sortFields()
	}
	c.strictCopies()
	c.timestamp()
	c.pipeline("default_pipeline")
	c.pipeline("final_pipeline")
	for _, block := range []string{"blocks.write", "blocks.read_only", "blocks.read_only_allow_delete"} {
		if c.Settings.Get(block).Text() == "true" {
			c.settingProblem(FirstDocument, block, "blocks every write to a new index")
		}
	}
	if c.Settings.Get("soft_deletes.enabled").Text() == "false" && c.only(esSince(8, 0), engine.Since(engine.OpenSearch, 2, 0)) {
		c.settingProblem(FirstDocument, "soft_deletes.enabled", "cannot be false in a new index")
	}
	for _, name := range []string{"translog.retention.size", "translog.retention.age"} {
		if c.Settings.Get(name) != nil && c.only(esSince(8, 0)) {
			c.settingProblem(FirstDocument, name, "was removed in Elasticsearch 8").fix("# Remove it.")
		}
	}
}

func (c *checker) settingProblem(kind Kind, name, format string, args ...any) *Problem {
	pos := c.Body.Pos
	if items := c.Settings.List(name); len(items) > 0 {
		pos = items[0].Pos
	}
	return c.report(kind, pos, "index."+name, quoted("index."+name)+" "+format+".", args...)
}

func (c *checker) pipeline(setting string) {
	value := c.Settings.Get(setting)
	name, known := value.Text(), c.Library.Pipelines
	if value == nil || name == "_none" || known[name] {
		return
	}
	// Elasticsearch installs such pipelines itself, some only when they are first needed.
	if c.Managed() || !c.Library.Complete && (strings.Contains(name, "@") || strings.HasPrefix(name, ".")) {
		return
	}
	var names []string
	for other := range known {
		if names = append(names, other); !c.Library.Complete && mapping.UploadedAs(other, name) {
			return
		}
	}
	problem := c.report(MissingPipeline, value.Pos, "index."+setting, "Every document fails without the ingest pipeline %q, which was not found", name).causedBy(name)
	problem.fix("# Create it before the template is used, and lint its file, or a saved GET _ingest/pipeline, too.")
	switch misspelled := problem.suggest(name, names, keyed("index."+setting)) != ""; {
	case len(known) == 0 && !c.Library.Complete:
		problem.doubt("no pipelines were among the input")
	case c.Library.PipelinesUnnamed && !misspelled:
		problem.doubt("one of the pipelines among the files may be uploaded under that name")
	}
}
