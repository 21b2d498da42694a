package capture

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"esctl/internal/stored"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"esctl/internal/cluster"
	"esctl/internal/engine"
	"esctl/internal/mapping"
)

// FieldUse is what each field of an index costs, and how often searches have read it.
type FieldUse struct {
	Bytes int64 `json:"bytes"` // of the shards that were measured, one copy of each
	// Since is when the shard copy that has counted for the shortest time began. A copy starts anew when it moves.
	Since  time.Time   `json:"since"`
	Fields []FieldCost `json:"fields"` // the largest first
}

// FieldCost is a leaf with its multi-fields. Its values in _source are not counted.
type FieldCost struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
	Uses  int64  `json:"uses"` // searches of a shard that read it
}

// measureFields takes one index at a time, as the server reads all its files.
func (c *Capture) measureFields(ctx context.Context, client *cluster.Client, indices []*Index) error {
	if e := c.Cluster.Engine; !e.Since(engine.Elasticsearch, 7, 15) {
		c.Gaps = append(c.Gaps, Gap{Part: PartFieldUse, Reason: e.String() + " reports neither the size nor the use of fields; " +
			"esctl workload summary LOG --target INDEX finds unused fields in a slow log"})
		return nil
	}
	for _, index := range indices {
		if err := index.measureFields(ctx, client); err != nil {
			c.Gaps = append(c.Gaps, Gap{PartFieldUse, "cannot measure " + index.Name + ": " + gapReason(client, err), true})
			break
		}
	}
	return context.Cause(ctx)
}

func (i *Index) measureFields(ctx context.Context, client *cluster.Client) error {
	var usage, disk gjson.Result
	read := func(part stored.Part, into *gjson.Result) error {
		return client.ReadPart(ctx, part, cluster.Scope{Target: i.Name}, func(r io.Reader) (err error) {
			*into, err = wholeEntry(r, i.Name)
			return err
		})
	}
	if err := read(stored.PartFieldUsage, &usage); err != nil {
		return err
	}
	if err := read(stored.PartDiskUsage, &disk); err != nil {
		return err
	}
	i.FieldUse = newFieldUse(i.Mapping, usage, disk)
	return nil
}

// wholeEntry is what a reply says of an index, if every shard answered. One that did not may be the one that is searched.
func wholeEntry(r io.Reader, index string) (gjson.Result, error) {
	var reply map[string]jsontext.Value
	if err := decode(r, &reply); err != nil {
		return gjson.Result{}, err
	}
	if gjson.GetBytes(reply["_shards"], "failed").Int() > 0 || reply[index] == nil {
		return gjson.Result{}, refusal("not every shard answered")
	}
	return gjson.ParseBytes(reply[index]), nil
}

func newFieldUse(m *Mapping, usage, disk gjson.Result) *FieldUse {
	costs := map[string]*FieldCost{}
	for path := range m.Fields.Leaves() {
		costs[path] = &FieldCost{Path: path}
	}
	// The engine names Lucene's fields: multi-fields, and hidden ones such as title._index_prefix.
	leafOf := func(name string) *FieldCost {
		for name != "" && costs[name] == nil {
			name = mapping.Parent(name)
		}
		return cmp.Or(costs[name], &FieldCost{})
	}
	use := &FieldUse{Bytes: disk.Get("store_size_in_bytes").Int()}
	for name, field := range disk.Get("fields").ForEach {
		leafOf(name.Str).Bytes += field.Get("total_in_bytes").Int()
	}
	for _, shard := range usage.Get("shards").ForEach {
		if started := time.UnixMilli(shard.Get("tracking_started_at_millis").Int()).UTC(); started.After(use.Since) {
			use.Since = started
		}
		for name, field := range shard.Get("stats.fields").ForEach {
			leafOf(name.Str).Uses += field.Get("any").Int()
		}
	}
	for _, cost := range costs {
		use.Fields = append(use.Fields, *cost)
	}
	slices.SortFunc(use.Fields, func(a, b FieldCost) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), strings.Compare(a.Path, b.Path))
	})
	return use
}
