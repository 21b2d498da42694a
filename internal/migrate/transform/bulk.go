package transform

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/rewrite"
)

var (
	bulkActions = []string{"index", "create", "update", "delete"}
	actionKeys  = []string{
		"_id", "_index", "_type", "routing", "pipeline", "version", "version_type", "if_seq_no", "if_primary_term",
		"retry_on_conflict", "require_alias", "require_data_stream", "dynamic_templates", "list_executed_pipelines", "_source", "op_type",
	}
)

// action is a line of a _bulk file that says what to do with the next.
type action struct {
	kind      string
	index     string // the source index whose types apply
	elsewhere bool   // it is for an index that the migration does not touch
}

// bulk converts the lines of a _bulk file in turn.
type bulk struct {
	*converters
	reach   func(index string) rewrite.Reach
	pending *action // that waits for its body
}

func isBulkAction(object string) (is bool) {
	gjson.Parse(object).ForEach(func(key, value gjson.Result) bool {
		if is = slices.Contains(bulkActions, key.Str) && value.IsObject() && len(object) == len(key.Raw)+len(value.Raw)+len("{:}"); is {
			value.ForEach(func(key, _ gjson.Result) bool {
				is = slices.Contains(actionKeys, key.Str)
				return is
			})
		}
		return false
	})
	return is
}

func (b *bulk) appendLine(out []byte, line, index string) ([]byte, error) {
	a := b.pending
	b.pending = nil
	switch {
	case a == nil:
		return b.appendAction(out, line, index)
	case a.elsewhere:
		return append(out, line...), nil
	case a.kind == "update":
		return b.appendUpdate(out, line, a.index)
	}
	return b.appendDocument(out, line, a.index)
}

// appendAction sends a write for an old index to the alias, as the old indices are blocked after the cut-over.
func (b *bulk) appendAction(out []byte, line, index string) ([]byte, error) {
	if !isBulkAction(line) {
		return nil, errors.New("a _bulk action (index, create, update or delete) must come here")
	}
	tree, err := jsontree.Parse([]byte(line))
	if err != nil {
		return nil, err
	}
	details := tree.Members[0].Value
	named := details.Get("_index").Text()
	a := &action{kind: tree.Members[0].Key, index: index, elsewhere: b.reach(named) == rewrite.Unrelated}
	if a.kind != "delete" {
		b.pending = a
	}
	if a.elsewhere {
		b.tally.Elsewhere++
		return append(out, line...), nil
	}
	for path := range details.Get("dynamic_templates").All() {
		if b.plan.Shape.Moves(path) {
			return nil, fmt.Errorf("its dynamic_templates name %s, which the new shape holds elsewhere; take that out", path)
		}
	}
	if slices.Contains(b.plan.Fields.Indices, named) {
		a.index = named
		details.Set("_index", jsontree.NewString(b.plan.Alias))
	}
	return tree.AppendJSON(out), nil
}
