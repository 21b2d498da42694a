package runbook

import (
	"fmt"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/sizing"
)

// TemplatePriority puts a template above Elasticsearch's built-in ones and Fleet's.
const TemplatePriority = 500

// Shards is the settings of a layout.
func Shards(primaries, replicas int) *jsontree.Node {
	return Object("index.number_of_shards", primaries, "index.number_of_replicas", replicas)
}

// CheckName refuses a name that is not plainly fit for a new index, or to start one's name.
func CheckName(name string) error {
	const plain = "abcdefghijklmnopqrstuvwxyz0123456789"
	if name == "" || len(name) > 100 || strings.IndexByte(plain, name[0]) < 0 || strings.Trim(name, plain+"-_.") != "" {
		return fmt.Errorf("%.100q cannot name an index; use up to 100 lower-case letters, digits, dots, - and _", name)
	}
	return nil
}

// SetReplicas changes an index's replicas.
func SetReplicas(index string, replicas int) Step {
	return Request("PUT", Path("/%s/_settings", index), Object("index.number_of_replicas", replicas))
}

// BlockWrites refuses writes to an index, and returns once those in flight have ended.
func BlockWrites(index string) Step { return Request("PUT", Path("/%s/_block/write", index), nil) }

// AllowWrites undoes BlockWrites.
func AllowWrites(index string) Step {
	return Request("PUT", Path("/%s/_settings", index), Object("index.blocks.write", nil))
}

// Alias is one action of an alias update. properties, such as a filter, may be nil.
func Alias(action, index, alias string, properties *jsontree.Node) *jsontree.Node {
	fields := Object("index", index, "alias", alias)
	for key, value := range properties.All() {
		fields.Set(key, value)
	}
	return Object(action, fields)
}

// UpdateAliases applies actions in batches, each of which is atomic. Pairs of actions stay together.
func UpdateAliases(actions []*jsontree.Node) []Step {
	var steps []Step
	for batch := range slices.Chunk(actions, 1000) {
		steps = append(steps, Request("POST", "/_aliases", Object("actions", jsontree.NewArray(batch...))))
	}
	return steps
}

// Resize is a shrink or a split of one index into a new one.
type Resize struct {
	Route               sizing.Route
	From, To            string
	Primaries, Replicas int
	// A shrink gathers the shards on Node. RequiredNode is what the index asked for before, if anything.
	Node, RequiredNode string
	KeepBlocked        bool // the new index refuses writes too
}

// Steps leave the new index ready for writes, and the old one as it was but for a write block.
func (r Resize) Steps() []Step {
	const requireNode = "index.routing.allocation.require._name"
	steps := []Step{Note("Writes to %q are refused from here on, and a pattern that also matches %q\n"+
		"finds each document twice. Stop at any request that fails. Until an alias names the new index,\n"+
		"you can give up by setting the old one's index.blocks.write to null.", r.From, r.To)}
	settings := Shards(r.Primaries, r.Replicas)
	if !r.KeepBlocked {
		settings.Set("index.blocks.write", nodeOf(nil))
	}
	var required any
	if r.RequiredNode != "" {
		required = r.RequiredNode
	}
	if r.Route == sizing.Shrink {
		settings.Set(requireNode, nodeOf(required))
		steps = []Step{
			Note("A shrink needs a copy of every shard on one node."),
			Request("PUT", Path("/%s/_settings", r.From), Object(requireNode, r.Node)),
			Request("GET", Path("/_cluster/health/%s?wait_for_events=languid&wait_for_no_relocating_shards=true&wait_for_no_initializing_shards=true&timeout=24h", r.From), nil),
			steps[0],
		}
	}
	resize := Request("POST", Path("/%s/_%s/%s", r.From, string(r.Route), r.To), Object("settings", settings))
	if !r.KeepBlocked {
		resize.Undo, resize.Creates = new(AllowWrites(r.From)), r.To
	}
	steps = append(steps,
		BlockWrites(r.From),
		resize,
		awaitPrimaries(r.To, r.Primaries),
	)
	if r.Route == sizing.Shrink {
		steps = append(steps, Request("PUT", Path("/%s/_settings", r.From), Object(requireNode, required)))
	}
	steps = append(steps, Note("Once an alias names the new index, keep the block on %q: a write to it would be lost.\n"+
		"If a request fails then, fix the cause and send the rest by hand.", r.From))
	// Once the old name is an alias, a second run would block the new index.
	return append([]Step{{Comment: "Run these requests only once.", Method: "GET", Path: Path("/%s", r.To), OnlyIfAbsent: true}}, steps...)
}

// An index is yellow while its primaries are first recovered, so the status alone says too little.
func awaitPrimaries(index string, primaries int) Step {
	const wait = "/_cluster/health/%s?wait_for_status=yellow&wait_for_no_initializing_shards=true&timeout=24h&wait_for_active_shards="
	return Request("GET", Path(wait, index)+nodeOf(primaries).Literal, nil)
}

// Backup names the clone that keeps the old index.
func (r Resize) Backup() string { return r.From + ".backup" }

// TakeOverName makes the old index's name an alias of the new one, so that its writers are no longer refused.
func (r Resize) TakeOverName(oldPrimaries int) []Step {
	swap := jsontree.NewArray(Object("remove_index", Object("index", r.From)), Alias("add", r.To, r.From, nil))
	return []Step{
		{
			Comment: fmt.Sprintf("Keep the old index as the hidden %q. Delete that once %q has proved itself.", r.Backup(), r.To),
			Method:  "POST", Path: Path("/%s/_clone/%s", r.From, r.Backup()), Body: Object("settings", Object("index.hidden", true, "index.number_of_replicas", r.Replicas)),
		},
		awaitPrimaries(r.Backup(), oldPrimaries),
		{
			Comment: fmt.Sprintf("In one step, delete %q and make its name an alias of the new index. Its writers then go on.", r.From),
			Method:  "POST", Path: "/_aliases", Body: Object("actions", swap), OnlyIfAllWell: true,
		},
	}
}
