package lint

import (
	"bytes"
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// unquoted reads an object that is written inside a JSON string, as elasticdump saves settings and analyzers.
func unquoted(text []byte) (object []byte, ok bool) {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte(`"{`)) {
		return nil, false
	}
	quoted, err := jsontree.Parse(text)
	return []byte(quoted.Text()), err == nil
}

// describeOneIndex reports whether several files are a server's replies about one index, such as its mapping and its settings.
func describeOneIndex(all []*mapping.Template) bool {
	return len(all) > 1 && !slices.ContainsFunc(all, func(t *mapping.Template) bool { return !t.Saved || t.Name != all[0].Name })
}
