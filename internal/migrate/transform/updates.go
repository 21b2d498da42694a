package transform

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

var updateKeys = []string{"doc", "script", "upsert", "doc_as_upsert", "scripted_upsert", "detect_noop", "_source", "if_seq_no", "if_primary_term"}

// isUpdate reports whether an object is meant as the body of an _update: it has a doc or a script, and no field of this index.
func (c *converters) isUpdate(object string) bool {
	parsed := gjson.Parse(object)
	if !parsed.Get("doc").IsObject() && !parsed.Get("script").Exists() {
		return false
	}
	for key := range parsed.ForEach {
		name := c.plan.Shape.Renamed(key.Str)
		if _, _, isAttribute := c.plan.Shape.Attribute(name); isAttribute || mapping.Find(c.plan.Target.Mappings, name) != nil {
			return false
		}
	}
	return true
}

// appendUpdate converts the body of an _update.
func (c *converters) appendUpdate(out []byte, text, index string) ([]byte, error) {
	body, err := jsontree.Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	if err := c.checkUpdate(body); err != nil {
		return nil, err
	}
	if upsert := body.Get("upsert"); upsert != nil {
		converted, err := c.convertTree(upsert, index)
		if err != nil {
			return nil, fmt.Errorf("its upsert: %w", err)
		}
		body.Set("upsert", converted)
	}
	if body.Get("doc") != nil {
		if err := c.convertPartial(body, index); err != nil {
			return nil, err
		}
	}
	return body.AppendJSON(out), nil
}

func (c *converters) checkUpdate(body *jsontree.Node) error {
	for key, value := range body.All() {
		switch {
		case !slices.Contains(updateKeys, key):
			return fmt.Errorf("%q is not a key of an _update body; take it out, or say what the input is with --as partial or --as documents", key)
		case (key == "doc" || key == "upsert") && !value.Is(jsontree.Object):
			return fmt.Errorf("its %s is %s, not an object", key, value.Kind)
		case (key == "doc_as_upsert" || key == "detect_noop") && value.Text() != "true" && value.Text() != "false":
			return fmt.Errorf("its %s is neither true nor false", key)
		}
	}
	source := body.Get("_source")
	for _, filter := range []*jsontree.Node{source, source.Get("includes"), source.Get("excludes")} {
		for _, item := range filter.List() {
			if name := item.Text(); item.Is(jsontree.String) && c.plan.Shape.Moves(name) {
				return fmt.Errorf("its _source names %s, which the new shape holds elsewhere; ask for the whole _source", name)
			}
		}
	}
	script := body.Get("script")
	switch {
	case (script == nil) == (body.Get("doc") == nil):
		return errors.New("an _update has either a doc or a script")
	case script == nil:
		return nil
	}
	if err := c.plan.Shape.CheckUpdateScript(script); err != nil {
		return fmt.Errorf("%w; send the change as a doc, or rewrite the script by hand", err)
	}
	return nil
}

// convertPartial replaces a doc that names attributes with a script, since the engines would replace the whole list.
func (c *converters) convertPartial(body *jsontree.Node, index string) error {
	partial := body.Get("doc")
	if err := c.plan.Shape.CheckPartial(partial.String()); err != nil {
		return err
	}
	converted, err := c.convertTree(partial, index)
	if err != nil {
		return err
	}
	detectNoop := cmp.Or(body.Get("detect_noop").Text(), "true") == "true"
	edited, _ := c.converter(index).Edit(partial.String()) // it has just been converted
	script, err := c.converter(index).UpdateScript(edited, converted.String(), detectNoop)
	if script == nil {
		body.Set("doc", converted)
		return err
	}
	if body.Get("doc_as_upsert").Text() == "true" {
		body.Set("upsert", converted)
	}
	for _, key := range []string{"doc", "doc_as_upsert", "scripted_upsert", "detect_noop"} {
		body.Delete(key)
	}
	body.Set("script", script)
	return nil
}

func (c *converters) convertTree(document *jsontree.Node, index string) (*jsontree.Node, error) {
	converted, err := c.appendDocument(nil, document.String(), index)
	if err != nil {
		return nil, err
	}
	return jsontree.Parse(converted)
}
