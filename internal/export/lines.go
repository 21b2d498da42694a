package export

import (
	"strconv"

	"esctl/internal/jsontree"
	"esctl/internal/reshape"
	"esctl/internal/stored"
)

// lines writes NDJSON. Fields are chosen here, as the server would respell the numbers in them.
type lines struct{ source *reshape.Converter }

func newLines(keep, drop []string) lines {
	return lines{reshape.Spec{Keep: keep, Drop: drop}.Converter(nil)}
}

func (lines) header() []byte { return nil }

func (lines) broken() string { return Incomplete + "\n" }

func (l lines) append(out []byte, doc stored.Doc) ([]byte, error) {
	out = jsontree.AppendString(append(out, `{"_index":`...), doc.Index)
	out = jsontree.AppendString(append(out, `,"_id":`...), doc.ID)
	if doc.Routing != "" {
		out = jsontree.AppendString(append(out, `,"_routing":`...), doc.Routing)
	}
	out = strconv.AppendInt(append(out, `,"_version":`...), doc.Version, 10)
	out = l.source.Append(append(out, `,"_source":`...), doc.Source)
	return append(out, "}\n"...), nil
}
