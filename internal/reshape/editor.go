package reshape

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// editor applies an Edit to the documents of one source index, and undoes it.
type editor struct {
	program       *jqProgram
	forward, back []func(document string) (string, error)
	original      func(path string) string
	broken        error // the edit does not fit this index
}

// editor also returns the index's mapping after the edit.
func (e Edit) editor(source *jsontree.Node) (editor, *jsontree.Node) {
	edited, err := e.Edited(source)
	ed := editor{original: e.Original, broken: err}
	if e.JQ != "" && err == nil {
		ed.program, ed.broken = compileJQ(e.JQ)
	}
	renaming := func(from, to string) func(string) (string, error) {
		return func(document string) (string, error) { return renameField(document, from, to) }
	}
	converting := func(path string, definition *jsontree.Node) func(string) (string, error) {
		return func(document string) (string, error) { return convertField(document, path, definition) }
	}
	var namedBack []func(string) (string, error)
	for _, from := range e.OldNames() {
		to := e.Rename[from]
		ed.forward = append(ed.forward, renaming(from, to))
		// An index that has only ever had the new name keeps it.
		if mapping.Find(source, from) != nil || mapping.Find(source, to) == nil {
			namedBack = append(namedBack, renaming(to, from))
		}
	}
	for _, path := range slices.Sorted(maps.Keys(e.Convert)) {
		ed.forward = append(ed.forward, converting(path, e.Convert[path]))
		for _, name := range []string{e.Original(path), path} {
			if old := mapping.Find(source, name); old != nil {
				ed.back = append(ed.back, converting(path, old))
				break
			}
		}
	}
	ed.back = append(ed.back, namedBack...)
	return ed, edited
}

// Edit applies the first stage alone: the jq program, the renames and the conversions.
func (c *Converter) Edit(source string) (edited string, err error) {
	if c.editor.broken != nil {
		return "", c.editor.broken
	}
	if c.editor.program != nil {
		if source, err = c.editor.program.run(source); err != nil {
			return "", err
		}
	}
	return applySteps(c.editor.forward, source)
}

// Convert appends source, which must be a valid JSON object, as the target holds it, or says why it cannot.
func (c *Converter) Convert(out []byte, source string) ([]byte, error) {
	edited, err := c.Edit(source)
	if err != nil {
		return out, err
	}
	start := len(out)
	out = c.Append(out, edited)
	if c.editor.program == nil || len(c.bags) == 0 {
		return out, nil
	}
	for path := range c.Unmapped(string(out[start:])) {
		if !HoldsField(source, c.editor.original(path)) {
			return out[:start], fmt.Errorf("--jq makes the attribute %s, which has no type and so could not be searched; give it one with --type", path)
		}
	}
	return out, nil
}

// Revert gives a document in the new shape its old one back, or says why it cannot.
func (c *Converter) Revert(document string) (string, error) {
	if c.editor.program != nil {
		return "", errors.New("the plan's jq program cannot be run backwards")
	}
	flat, err := c.revertShape(document)
	if err != nil {
		return "", err
	}
	return applySteps(c.editor.back, flat)
}

func applySteps(steps []func(string) (string, error), document string) (_ string, err error) {
	for _, step := range steps {
		if document, err = step(strings.TrimSpace(document)); err != nil {
			return "", err
		}
	}
	return document, nil
}

// CheckPartial refuses the partial document of an update if, once edited, it would not do what it did.
func (e Edit) CheckPartial(partial string) error {
	if e.JQ != "" {
		return errors.New("the plan's jq program needs a whole document, and this is a part of one; send the whole")
	}
	// The engines merge only objects. Any other value replaces all that was below it, which a rename changes.
	for _, from := range e.OldNames() {
		to := e.Rename[from]
		for _, path := range []string{from, to} {
			for above := mapping.Parent(path); above != "" && (!isWithin(from, above) || !isWithin(to, above)); above = mapping.Parent(above) {
				if replaces(partial, above) {
					return fmt.Errorf("it replaces all of %s, which holds other fields once %s is renamed to %s; name the fields one by one", above, from, to)
				}
			}
		}
	}
	return nil
}

// replaces reports whether a partial document has anything but an object at path.
func replaces(partial, path string) (found bool) {
	_, _ = editField(partial, path, func(value string, below bool) (string, error) { // this edit cannot fail
		found = found || !below && !isRawObject(value)
		return value, nil
	})
	return found
}
