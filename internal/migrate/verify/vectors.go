package verify

import (
	"math"
	"strconv"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/stored"
)

// sameButForRounding reports whether a document that a rollback wrote came back as written, but for the digits of its
// vectors. An old index may rebuild those from the floats that it searches; a target never does.
func (l *Link) sameButForRounding(source, held stored.Doc) bool {
	mappings := l.Target.Indices[held.Index].Mappings
	if !l.IsReversed() || mappings == nil {
		return false
	}
	written, err := l.Change.Append(nil, source, held.Index)
	if err != nil {
		return false
	}
	want, wantErr := jsontree.Parse(written)
	got, gotErr := jsontree.Parse([]byte(held.Source))
	if wantErr != nil || gotErr != nil {
		return false
	}
	return alike(want, got, "", func(path string) bool {
		return strings.Contains(mapping.Find(mappings, path).Get("type").Text(), "_vector")
	})
}

func alike(a, b *jsontree.Node, path string, isVector func(path string) bool) bool {
	switch {
	case a == nil || b == nil || a.Kind != b.Kind || a.Len() != b.Len():
		return false
	case a.Is(jsontree.Number) && a.Literal != b.Literal:
		const rounding = 1e-6 // a few steps of a float, which a normalised vector can lose
		x, xErr := strconv.ParseFloat(a.Literal, 64)
		y, yErr := strconv.ParseFloat(b.Literal, 64)
		return xErr == nil && yErr == nil && math.Abs(x-y) <= rounding*math.Abs(x) && isVector(path)
	}
	for i, item := range a.Items {
		if !alike(item, b.Items[i], path, isVector) {
			return false
		}
	}
	for key, value := range a.All() {
		if !alike(value, b.Get(key), mapping.Join(path, key), isVector) {
			return false
		}
	}
	return a.Literal == b.Literal
}
