package reshape

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

func renaming(from, to string) Edit { return Edit{Rename: map[string]string{from: to}} }

func retyping(t rapid.TB, definition string) Edit {
	if !strings.HasPrefix(definition, "{") {
		definition = `{"type":"` + definition + `"}`
	}
	return Edit{Convert: map[string]*jsontree.Node{"a.v": tree(t, definition)}}
}

// outcome is a converted document, or "! " and why there is none.
func outcome(e Edit, document string) string {
	converted, err := Spec{Edit: e}.Converter(nil).Convert(nil, document)
	if err != nil {
		return "! " + err.Error()
	}
	return string(converted)
}

func expectOutcome(t *testing.T, e Edit, document, want string) {
	t.Helper()
	got := outcome(e, document)
	if reason, refused := strings.CutPrefix(want, "! "); got != want && (!refused || !strings.HasPrefix(got, "! ") || !strings.Contains(got, reason)) {
		t.Errorf("%s\n got %s\nwant %s", document, got, want)
	}
}

func TestRename(t *testing.T) {
	for _, c := range [][4]string{
		{"a", "b", `{"x":1.10,"a":1e3,"y":"\u00e9"}`, `{"x":1.10,"b":1e3,"y":"\u00e9"}`},
		{"a", "b", ` { "x" : 1 }`, `{ "x" : 1 }`},
		{"a", "b", `{"a":null,"ab":1,"x":{"a":1}}`, `{"b":null,"ab":1,"x":{"a":1}}`},
		{"a", "b", `{"a":{"x":1},"a.y":2,"a.z.":3}`, `{"b":{"x":1},"b.y":2,"b.z":3}`},
		{"No", "number", `{"No.":7}`, `{"number":7}`},
		{"o.p", "o.q", `{"o":[{"p":1},[{"p":2,"r":3}],null,{}]}`, `{"o":[{"q":1},[{"q":2,"r":3}],null,{}]}`},
		{"o.p", "o.q", `{"o.p":1}`, `{"o.q":1}`},
		{"a.b.c", "a.b.d", `{"a.b":[{"c":1}],"a":{"b.c":2}}`, `{"a.b":[{"d":1}],"a":{"b.d":2}}`},
		{"a", "x.y.z", `{"a":[1,2],"x":{"k":0}}`, `{"x":{"k":0,"y":{"z":[1,2]}}}`},
		{"a", "x.y", `{"a":1,"x":null}`, `{"x":{"y":1}}`},
		{"x.y", "a", `{"x":{"y":1},"k":0}`, `{"k":0,"a":1}`},
		{"x.y", "a", `{"x":{"y":1,"k":0}}`, `{"x":{"k":0},"a":1}`},
		{"a", "b", `{"b":1}`, `{"b":1}`},
		{"a", "b", `{"a":1,"b":null}`, `{"b":1}`},
		{"a", "b", `{"a":[],"b":1}`, `{"b":1}`},
		{"a", "b", `{"a":1,"b":"null"}`, `! it has both a and b`},
		{"a", "b", `{"a":1,"b.c":2}`, `! it has both a and b`},
		{"o.p", "p", `{"o":[{"p":1},{"p":2}]}`, `! o is an array`},
		{"p", "o.p", `{"p":1,"o":[{},{}]}`, `! o is not one object`},
		{"o.p", "q", `{"o":{"p":1},"o.p":2}`, `! has it twice`},
	} {
		expectOutcome(t, renaming(c[0], c[1]), c[2], c[3])
	}
}

func TestRenamesMustStandApart(t *testing.T) {
	for _, renames := range []map[string]string{
		{"a": "b", "b": "a"}, {"a": "b", "b": "c"}, {"a": "c", "b": "c"}, {"a": "a.b"}, {"a.b": "a"}, {"a": "x", "a.b": "y"}, {"a": "a"},
		{"a": ""}, {"a": "b..c"}, {"a*": "b"}, {"_id": "id"}, {"a": "_source"},
	} {
		if (Edit{Rename: renames}).CheckEdit() == nil {
			t.Errorf("%v is accepted", renames)
		}
	}
}

// drawDocument spells a document in any mix of objects, arrays and dotted keys.
func drawDocument(t *rapid.T, depth int) string {
	var members []string
	keys := rapid.SampledFrom([]string{"a", "b", "c", "a.b", "b.c", "a.b.c", "n"})
	for _, key := range rapid.SliceOfNDistinct(keys, 0, 4, rapid.ID).Draw(t, "keys") {
		value := rapid.SampledFrom([]string{`1.10`, `1e3`, `-0`, `123456789012345678901234567890`, `"\u00e9\ud800"`, `true`, `[1,2.50]`}).Draw(t, "value")
		switch kind := rapid.IntRange(0, 3).Draw(t, "kind"); {
		case depth == 0:
		case kind == 0:
			value = "[" + drawDocument(t, depth-1) + "," + drawDocument(t, depth-1) + "]"
		case kind < 3:
			value = drawDocument(t, depth-1)
		}
		members = append(members, strconv.Quote(key)+":"+value)
	}
	return "{" + strings.Join(members, ",") + "}"
}

// indexed is what a server would index of a document: the values under each path. It shares no code with the editor.
func indexed(t *rapid.T, document string, rename func(string) string) string {
	values := map[string][]string{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, member := range value {
				walk(strings.TrimPrefix(path+"."+key, "."), member)
			}
		case []any:
			for _, item := range value {
				walk(path, item)
			}
		default:
			values[rename(path)] = append(values[rename(path)], fmt.Sprintf("%#v", value))
		}
	}
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	var decoded any
	if err := decoder.Decode(&decoded); err != nil {
		t.Fatalf("%s: %v", document, err)
	}
	walk("", decoded)
	for list := range maps.Values(values) {
		slices.Sort(list)
	}
	return fmt.Sprint(values)
}

func TestARenameMovesEveryValueAndCanBeUndone(t *testing.T) {
	same := func(path string) string { return path }
	rapid.Check(t, func(t *rapid.T) {
		from := rapid.SampledFrom([]string{"a", "b", "a.b", "a.c", "b.c", "a.b.c"}).Draw(t, "from")
		to := rapid.SampledFrom([]string{"x", "a.x", "x.y", "a.b.x", "c.x.y"}).Draw(t, "to")
		document, edit := drawDocument(t, 2), renaming(from, to)
		renamed := outcome(edit, document)
		if edit.CheckEdit() != nil || strings.HasPrefix(renamed, "! ") {
			return
		}
		if got, want := indexed(t, renamed, same), indexed(t, document, edit.Renamed); got != want {
			t.Fatalf("%s became %s\n got %s\nwant %s", document, renamed, got, want)
		}
		if again := outcome(edit, renamed); again != renamed {
			t.Fatalf("%s changed again, to %s", renamed, again)
		}
		back, err := Spec{Edit: edit}.Converter(nil).Revert(renamed)
		if err == nil && indexed(t, back, same) != indexed(t, document, same) {
			t.Fatalf("%s came back as %s", document, back)
		}
		if err != nil && !strings.Contains(document, "[") && !strings.Contains(strings.Join(slices.Collect(maps.Keys(edit.Rename)), "")+to, ".") {
			t.Fatalf("%s cannot come back: %v", renamed, err)
		}
	})
}

func TestConversions(t *testing.T) {
	for typeName, cases := range map[string][][2]string{
		"long": {
			{`"42"`, `42`}, {`1e3`, `1000`}, {`"42.00"`, `42`}, {`-0`, `0`}, {`true`, `1`}, {`null`, `null`}, {`["1",[2],null]`, `[1,[2],null]`},
			{`"9223372036854775807"`, `9223372036854775807`}, {`-9223372036854775808`, `-9223372036854775808`},
			{`1.5`, `! not a whole number`}, {`"1.5"`, `! not a whole number`}, {`9223372036854775808`, `! out of range`},
			{`1e999999999999999999999`, `! out of range`}, {`1e-999999999`, `! out of range`}, {`{"x":1}`, `! an object`}, {`[1,"abc"]`, `! "abc"`},
			{`""`, `! not a plain number`}, {`"01234"`, `! not a plain number`}, {`" 1"`, `! not a plain number`}, {`"1,000"`, `! not a plain number`},
		},
		"byte":          {{`127`, `127`}, {`-128`, `-128`}, {`128`, `! out of range`}, {`-129`, `! out of range`}},
		"unsigned_long": {{`"18446744073709551615"`, `18446744073709551615`}, {`-1`, `! out of range`}},
		"double": {
			{`"1.10"`, `1.10`}, {`1e3`, `1e3`}, {`1e300`, `1e300`}, {`9007199254740992`, `9007199254740992`},
			{`9007199254740993`, `! more digits`}, {`1e309`, `! out of range`}, {`1e-400`, `! out of range`}, {`"NaN"`, `! not a plain number`},
		},
		"float":      {{`0.1`, `0.1`}, {`3.14159265358979`, `3.14159265358979`}, {`16777217`, `! more digits`}, {`1e39`, `! out of range`}, {`0`, `0`}},
		"half_float": {{`65504`, `65504`}, {`2049`, `! more digits`}, {`70000`, `! out of range`}},
		`{"type":"scaled_float","scaling_factor":100}`: {{`"19.99"`, `19.99`}, {`1e17`, `! out of range`}},
		"keyword": {{`1.10`, `"1.10"`}, {`123456789012345678901234567890`, `"123456789012345678901234567890"`}, {`false`, `"false"`}, {`"\u00e9"`, `"\u00e9"`}, {`{}`, `! an object`}},
		"boolean": {{`"true"`, `true`}, {`0`, `false`}, {`"1"`, `true`}, {`"yes"`, `! not true, false`}, {`""`, `! not true, false`}, {`2`, `! not true, false`}},
		"date":    {{`"2024-01-02"`, `"2024-01-02"`}, {`1.50`, `1.50`}},
	} {
		for _, c := range cases {
			for _, spelling := range []string{`{"k":1.0,"a":{"v":%s}}`, `{"a.v":%s,"v":"x"}`, `{"a":[{},{"v":%s}]}`} {
				want := c[1]
				if !strings.HasPrefix(want, "! ") {
					want = fmt.Sprintf(spelling, want)
				}
				expectOutcome(t, retyping(t, typeName), fmt.Sprintf(spelling, c[0]), want)
			}
		}
	}
}

// numbers are spelled in every way, and many lie at the edge of a type.
func numbers() *rapid.Generator[string] {
	return rapid.OneOf(
		rapid.StringMatching(`-?(0|[1-9][0-9]{0,20})(\.[0-9]{1,3})?([eE][+-]?[0-9]{1,2})?`),
		rapid.Custom(func(t *rapid.T) string {
			edge := big.NewInt(rapid.SampledFrom([]int64{-1, 1}).Draw(t, "sign"))
			edge.Lsh(edge, rapid.SampledFrom([]uint{0, 7, 11, 15, 16, 24, 31, 53, 63, 64}).Draw(t, "bits"))
			return edge.Add(edge, big.NewInt(rapid.Int64Range(-2, 2).Draw(t, "offset"))).String()
		}),
	)
}

func TestANumberKeepsItsValueOrIsRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		typeName := rapid.SampledFrom([]string{"byte", "short", "integer", "long", "unsigned_long", "float", "double", "keyword"}).Draw(t, "type")
		spelled := numbers().Draw(t, "number")
		value, _ := new(big.Rat).SetString(spelled)

		var fits bool
		switch bits := map[string]int{"byte": 8, "short": 16, "integer": 32, "long": 64, "float": 32, "double": 64}[typeName]; typeName {
		case "keyword":
			fits = true
		case "unsigned_long":
			_, err := strconv.ParseUint(value.RatString(), 10, 64)
			fits = err == nil
		case "float", "double":
			rounded, err := strconv.ParseFloat(spelled, bits)
			shown, _ := new(big.Rat).SetString(strconv.FormatFloat(rounded, 'g', -1, bits))
			fits = err == nil && (math.Abs(rounded) >= map[int]float64{32: 0x1p-126, 64: 0x1p-1022}[bits] || value.Sign() == 0) && (!value.IsInt() || shown.Cmp(value) == 0 || new(big.Rat).SetFloat64(rounded).Cmp(value) == 0)
		default:
			_, err := strconv.ParseInt(value.RatString(), 10, bits)
			fits = err == nil
		}
		if rapid.Bool().Draw(t, "quoted") {
			spelled = `"` + spelled + `"`
		}
		got := outcome(retyping(t, typeName), `{"a.v":`+spelled+`}`)
		if refused := strings.HasPrefix(got, "! "); refused == fits {
			t.Fatalf("%s as %s gives %s", spelled, typeName, got)
		} else if refused {
			return
		}
		converted := tree(t, got).Get("a.v")
		if kept, _ := new(big.Rat).SetString(converted.Text()); kept.Cmp(value) != 0 || converted.Is(jsontree.String) != (typeName == "keyword") {
			t.Fatalf("%s as %s gives %s", spelled, typeName, got)
		}
	})
}

func TestJQ(t *testing.T) {
	for _, c := range [][3]string{
		{`.n += 1 | .new = .z`, `{"z":1.10,"n":1,"a":[1e3,123456789012345678901234567890]}`, `{"z":1.10,"n":2,"a":[1e3,123456789012345678901234567890],"new":1.10}`},
		{`.id += 1`, `{"id":9007199254740993}`, `{"id":9007199254740994}`},
		{`del(.b) | .a |= ascii_downcase`, `{"b":1,"a":"É\"X"}`, `{"a":"É\"x"}`},
		{`.now = .env | .a = "now"`, `{"env":1}`, `{"env":1,"a":"now","now":1}`},
		{`select(.a > 1)`, `{"a":1}`, `! no result`},
		{`., .`, `{}`, `! several results`},
		{`repeat(.)`, `{}`, `! several results`},
		{`.a`, `{"a":[1]}`, `! gives [1], not a document`},
		{`.a |= tonumber`, `{"a":"abc"}`, `! the jq program fails`},
		{`._id = .sku`, `{"sku":"a"}`, `! the jq program sets _id`},
		{`.a = nan`, `{}`, `! JSON cannot hold`},
		{`.a = infinite`, `{}`, `! JSON cannot hold`},
		{`until(false; .)`, `{}`, `! limit of steps`},
		{`try until(false; .) catch {}`, `{}`, `! limit of steps`},
		{`.a = reduce range(60) as $i (1; [., .])`, `{}`, `! of output`},
		{`.a = reduce range(2000) as $i (1; [.])`, `{}`, `! levels of nesting`},
	} {
		expectOutcome(t, Edit{JQ: c[0]}, c[1], c[2])
	}
}

func TestAJQProgramCannotTakeAllMemory(t *testing.T) {
	program, err := compileJQ(`("x" * 1000000) as $s | {n: [range(1000) | $s + "y"] | length}`)
	if err != nil {
		t.Fatal(err)
	}
	budget := newJQBudget(0)
	budget.memory = 16 << 20
	program.code.RunWithContext(budget, nil).Next()
	if err := context.Cause(budget); !errors.Is(err, ErrJQLimit) || !strings.Contains(err.Error(), "memory") {
		t.Errorf("got %v", err)
	}
}

func TestAJQProgramDependsOnTheDocumentAlone(t *testing.T) {
	for _, program := range []string{
		`.at = now`, `.home = env.HOME`, `.home = $ENV.HOME`, `. + input`, `[inputs]`, `.at |= localtime`, `.at |= strflocaltime("%H")`,
		`def f: now; .at = f`, `.a = "at \(now)"`, `if .a then {b: [now]} end`, `reduce .[] as {(now | tostring): $x} (.; .)`, `.[now:]`,
		`import "a" as a; .`, `include "a"; .`, `debug`, `input_filename`, `halt`, `$unknown`, `.a |`,
	} {
		if (Edit{JQ: program}).CheckEdit() == nil {
			t.Errorf("%s is accepted", program)
		}
	}
}

func TestJQLeavesWhatItDoesNotTouchAsItWasSpelled(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		document := drawDocument(t, 2)
		program := rapid.SampledFrom([]string{`.`, `.x = 1 | del(.x)`, `with_entries(.)`, `walk(.)`, `to_entries | reverse | from_entries`}).Draw(t, "program")
		if got := outcome(Edit{JQ: program}, document); got != document {
			t.Fatalf("%s became %s", document, got)
		}
	})
}

func TestTheStepsComeInOrderAndAreUndoneInReverse(t *testing.T) {
	source := tree(t, `{"properties":{"n":{"type":"keyword"},"attrs":{"properties":{"colour":{"type":"keyword"},"size":{"type":"keyword"}}}}}`)
	spec := Spec{Edit: Edit{
		Rename:  map[string]string{"n": "count", "attrs.colour": "attrs.color"},
		Convert: map[string]*jsontree.Node{"count": tree(t, `{"type":"long"}`), "attrs.size": tree(t, `{"type":"long"}`)},
	}}
	edited, err := spec.Edited(source)
	if err != nil {
		t.Fatal(err)
	}
	spec.Nest = []Nest{NewNest("attrs", []*jsontree.Node{edited})}
	const old = `{"n":"7","attrs":{"colour":"red","size":"42"}}`
	converted, err := spec.Converter(source).Convert(nil, old)
	if want := `{"count":7,"attrs":{"entries":[{"name":"color","value_keyword":"red"},{"name":"size","value_long":42}]}}`; string(converted) != want {
		t.Fatalf("got %s, %v", converted, err)
	}
	if back, err := spec.Converter(source).Revert(string(converted)); back != old {
		t.Errorf("it came back as %s, %v", back, err)
	}

	spec.JQ = `.n += "0"`
	if converted, _ := spec.Converter(source).Convert(nil, old); !strings.HasPrefix(string(converted), `{"count":70,`) {
		t.Errorf("got %s", converted)
	}
	if _, err := spec.Converter(source).Revert(string(converted)); err == nil {
		t.Error("a jq program was undone")
	}
	spec.JQ = `.attrs.made = 1`
	if _, err := spec.Converter(source).Convert(nil, old); err == nil || errors.Is(err, ErrJQLimit) {
		t.Errorf("an attribute with no type gives %v", err)
	}
}

func TestEditedMappings(t *testing.T) {
	const source = `{"dynamic":"false","properties":{"a":{"type":"text","copy_to":"all","fields":{"raw":{"type":"keyword"}}},"all":{"type":"text"},
		"o":{"type":"nested","properties":{"p":{"type":"long"}}}}}`
	for name, c := range map[string]struct {
		edit Edit
		want string // a part of the target's mapping, or of the refusal
	}{
		"a leaf's old name is an alias":    {renaming("a", "b"), `"a":{"path":"b","type":"alias"}`},
		"inside a nested object too":       {renaming("o.p", "o.q"), `"p":{"path":"o.q","type":"alias"},"q":{"type":"long"}`},
		"an object's old name is closed":   {renaming("o", "offers"), `"o":{"dynamic":"strict","type":"object"},"offers":{"properties"`},
		"copy_to follows":                  {renaming("all", "any"), `"copy_to":"any"`},
		"nothing leaves a nested object":   {renaming("o.p", "p"), `border of the nested field o`},
		"nothing enters one":               {renaming("all", "o.all"), `border of the nested field o`},
		"nothing goes below a leaf":        {renaming("all", "a.all"), `a is mapped as text`},
		"a new type keeps multi-fields":    {Edit{Convert: map[string]*jsontree.Node{"a": tree(t, `{"type":"keyword"}`)}}, `"a":{"fields":{"raw":{"type":"keyword"}},"type":"keyword"}`},
		"a template replaces a leaf whole": {Edit{Mappings: tree(t, `{"properties":{"a":{"type":"keyword"}}}`)}, `{"dynamic":"false","properties":{"a":{"type":"keyword"},"all"`},
		"and adds to an object":            {Edit{Mappings: tree(t, `{"properties":{"o":{"properties":{"r":{"type":"ip"}}}}}`)}, `"p":{"type":"long"},"r":{"type":"ip"}},"type":"nested"`},
	} {
		target, err := Spec{Edit: c.edit}.Mapping(map[string]*jsontree.Node{"one": tree(t, source)})
		if got := fmt.Sprint(target.Canonical(), err); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestAnAnalyzerIsReplacedWhole(t *testing.T) {
	text := jsontree.NewString
	edit := Edit{Settings: tree(t, `{"index.analysis.analyzer.a.tokenizer":"standard","index.codec":null}`)}
	got := edit.EditSettings(stored.Settings{
		"index.analysis.analyzer.a.filter": text("stop"), "index.analysis.analyzer.b.type": text("simple"), "index.codec": text("best_compression"),
	})
	if want := []string{"index.analysis.analyzer.a.tokenizer", "index.analysis.analyzer.b.type"}; !slices.Equal(slices.Sorted(maps.Keys(got)), want) {
		t.Errorf("got %v", got)
	}
}

func TestAPartialDocumentMustMeanTheSameAfterTheEdit(t *testing.T) {
	for _, c := range []struct {
		edit    Edit
		partial string
		fine    bool
	}{
		{renaming("o.p", "o.q"), `{"o":null}`, true},
		{renaming("o.p", "q"), `{"o":{"p":null}}`, true},
		{renaming("o.p", "q"), `{"o":null}`, false},
		{renaming("q", "o.p"), `{"o":[]}`, false},
		{Edit{JQ: "."}, `{}`, false},
	} {
		if err := c.edit.CheckPartial(c.partial); (err == nil) != c.fine {
			t.Errorf("%s under %v: %v", c.partial, c.edit, err)
		}
	}
}

// BenchmarkEdit converts a document of 1 KB.
func BenchmarkEdit(b *testing.B) {
	document := `{"qty":"12","title":"` + strings.Repeat("word ", 140) + `","a":{"v":"1.10"},"offers":[` + strings.Repeat(`{"seller":"abc","cost":10},`, 9) + `{}]}`
	for name, edit := range map[string]Edit{"none": {}, "rename": renaming("qty", "stock"), "type": retyping(b, "double"), "jq": {JQ: `.qty |= tonumber`}} {
		b.Run(name, func(b *testing.B) {
			converter, out := Spec{Edit: edit}.Converter(nil), []byte(nil)
			b.SetBytes(int64(len(document)))
			for b.Loop() {
				var err error
				if out, err = converter.Convert(out[:0], document); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
