package reshape

import (
	_ "embed"
	"regexp"
	"strings"

	"esctl/internal/jsontree"
)

//go:embed update.painless
var commentedScript string

// updateScript is the same for every update, so a cluster compiles it once.
var updateScript = strings.Join(strings.Fields(regexp.MustCompile(`//.*`).ReplaceAllString(commentedScript, "")), " ")

// UpdateScript is the script that does in the new shape what a partial document did in the old, given that
// document before and after its conversion. It is nil if the converted document does so by itself.
func (c *Converter) UpdateScript(partial, converted string, detectNoop bool) (*jsontree.Node, error) {
	original, err := jsontree.Parse([]byte(partial))
	if err != nil {
		return nil, err
	}
	rest, places, err := c.parseConverted(converted)
	if err != nil {
		return nil, err
	}
	updates := jsontree.NewArray()
	for _, p := range places {
		// The engines merge only objects. A null, an empty array and all that lies in an array replace what was there.
		emptied := len(p.entries()) == 0 && original.Get(p.way...).Get(p.key).Is(jsontree.Array)
		if !p.inArray && !emptied && !p.value().Is(jsontree.Null) {
			updates.Items = append(updates.Items, p.takeUpdate())
		}
	}
	if updates.Len() == 0 {
		return nil, nil //nolint:nilnil // no script is needed
	}
	params := jsontree.NewObject().Set("doc", rest).Set("attributes", updates).Set("detect_noop", jsontree.NewBool(detectNoop))
	return jsontree.NewObject().Set("params", params).Set("source", jsontree.NewString(updateScript)), nil
}

// takeUpdate moves the entries out of a partial document, into the script's parameters.
func (p place) takeUpdate() *jsontree.Node {
	path, list, entries, copies := jsontree.NewArray(), p.key, jsontree.NewArray(p.entries()...), jsontree.NewArray()
	for _, key := range p.way {
		path.Items = append(path.Items, jsontree.NewString(key))
	}
	for name := range p.value().Get(p.bag.Flat).All() {
		copies.Items = append(copies.Items, jsontree.NewString(name))
	}
	if p.bag.List == "" {
		p.holder.Delete(p.key)
	} else {
		path.Items, list = append(path.Items, jsontree.NewString(p.key)), p.bag.List
		p.holder.Set(p.key, jsontree.NewObject())
	}
	update := jsontree.NewObject().Set("path", path).Set("list", jsontree.NewString(list)).Set("entries", entries)
	if p.bag.Flat != "" {
		update.Set("flat", jsontree.NewString(p.bag.Flat)).Set("copies", copies)
	}
	return update
}
