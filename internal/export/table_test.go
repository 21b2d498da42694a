package export

import (
	"bytes"
	"encoding/csv"
	"strings"
	"testing"

	"esctl/internal/stored"

	"pgregory.net/rapid"

	"esctl/internal/jsontree"
)

func TestCellsReadBackAndAreNeverFormulas(t *testing.T) {
	format, _ := newTable([]string{"text"}, nil, true)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("=+-@ \t\n\",;'a1é\u200b"))).Draw(t, "text")
		out, err := format.append(format.header(), stored.Doc{ID: text, Source: `{"text":` + jsontree.NewString(text).String() + `}`})
		if err != nil {
			t.Fatal(err)
		}
		rows, err := csv.NewReader(bytes.NewReader(out)).ReadAll()
		if err != nil || len(rows) != 2 {
			t.Fatalf("%q: %v", out, err)
		}
		for _, cell := range rows[1] {
			if cell != text && cell != "'"+text || strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
				t.Fatalf("%q became %q", text, cell)
			}
		}
	})
}

func TestValuesFindTheirColumns(t *testing.T) {
	format, _ := newTable([]string{"a.b", "n", "whole", unmappedColumn}, nil, true)
	for source, want := range map[string]string{
		`{"a": {"b": "x"}, "n": -0.10000000000000000555}`: `1,x,-0.10000000000000000555,,`,
		`{"a.b": true, "n": null, "empty": [null, {}]}`:   `1,true,,,`,
		`{"a": [{"b": 1}, {"b": 2}], "n": [ 3 ]}`:         `1,"[1,2]",[3],,`,
		`{"whole.part": 1}`:                               `1,,,"{""part"":1}",`,
		`{"a": {"c": [1]}, "z": "null"}`:                  `1,,,,"{""a.c"":[1],""z"":""null""}"`,
	} {
		if got, err := format.append(nil, stored.Doc{ID: "1", Source: source}); string(got) != want+"\r\n" || err != nil {
			t.Errorf("%s: got %q, %v; want %q", source, got, err, want)
		}
	}
	strict, _ := newTable([]string{"a"}, nil, true)
	if _, err := strict.append(nil, stored.Doc{Source: `{"b": 1}`}); err == nil {
		t.Error("a value with no column was dropped")
	}
}
