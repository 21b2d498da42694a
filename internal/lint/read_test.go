package lint

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
)

func TestEachShapeIsRecognizedInAFolder(t *testing.T) {
	const mapping = `{"properties": {"a": {"type": "keyword"}}}`
	for text, want := range map[string]string{
		`{"index_patterns": "a*", "template": {}}`:    "composable f",
		`{"index_patterns": "a*", "mappings": {}}`:    "legacy f",
		`{"template": "a*", "mappings": {}}`:          "legacy f",
		`{"template": {"mappings": ` + mapping + `}}`: "component f",
		`{"mappings": ` + mapping + `}`:               "index f",
		`{"analysis": {"analyzer.a.type": "stop"}}`:   "index f",
		mapping:                      "mapping f",
		`{"place": ` + mapping + `}`: "mapping f",
		`{"index_templates": [{"name": "n", "index_template": {"index_patterns": "a*"}}]}`:                        "composable n",
		`{"name": "n", "component_template": {"template": {}}}`:                                                   "component n",
		`{"n": {"order": 0, "index_patterns": ["a*"]}}`:                                                           "legacy n",
		`{"n": {"mappings": ` + mapping + `}}`:                                                                    "index n",
		"# why\nPUT /n?pretty\n{\"mappings\": {\"_meta\": {\"a\": \"\"\"x\n\"y\" \"\"\"}}}\nPOST n/_bulk\n{}\n{}": "index n",

		`{"name": "app", "dependencies": {}}`:                                     "",
		`{"settings": {"editor.tabSize": 2, "mode": "dark"}}`:                     "",
		`{"$schema": "x", "type": "object", "properties": {"a": {"type": "ip"}}}`: "",
		`{"properties": {"a": {"type": "string"}, "b": {"type": "integer"}}}`:     "",
		`{"spec": {"template": {"metadata": {}}}}`:                                "",
		`{"mappings": [{"request": {}}]}`:                                         "",
		`{"index_patterns": ["a*"], "allowed_actions": ["read"]}`:                 "",
		`{"broken": `: "",
	} {
		f := file{path: filepath.Join(t.TempDir(), "f.json"), folder: "."}
		if err := os.WriteFile(f.path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		f.read(nil, nil)
		var got []string
		for _, found := range f.found {
			got = append(got, fmt.Sprint(found.Kind, " ", found.Name))
		}
		if strings.Join(got, ", ") != want || f.faults != nil {
			t.Errorf("%s: got %q (%v), want %q", text, got, f.faults, want)
		}
	}
}

func TestPlaceholdersAreFilledOrNamed(t *testing.T) {
	vars := map[string]string{"n": "3", "word": "a b"}
	for placeholder, want := range map[string]string{
		"{{ n }}": "3", "{{ .n }}": "3", "${n}": "3", "<%= @n %>": "3", "{{n | default(1)}}": "3",
		"{{ m | default(1) }}": "1", "${m:-2}": "2", "{{ m | default('x') | tojson }}": `"x"`, "{{ m | default(True) | tojson }}": "true",
		"{{ word | tojson }}": `"a b"`, "{# why #}3{{/* why */}}": "3",
		"{{ m }}": "pass --var m=VALUE", `"${m}"`: "pass --var m=VALUE", "$SHARDS": "pass --var SHARDS=VALUE",
		"{% if n %}1{% endif %}": "template logic {% if n %}", "{{ n + 1 }}": "template logic",
	} {
		in, err := readText(t.Context(), `{"settings": {"a": `+placeholder+`}}`, vars)
		if err != nil && (!strings.Contains(err.Error(), want) || len(want) <= 5) {
			t.Errorf("%s: got %v, want %s", placeholder, err, want)
		} else if err == nil && in.library.Templates[0].Whole().Body.Get("settings", "a").String() != want {
			t.Errorf("%s: got %s, want %s", placeholder, in.library.Templates[0].Whole().Body, want)
		}
	}
}

func TestColumnsAreThoseOfTheFileBeforeFilling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[a-zé]{0,20}`).Draw(t, "value")
		before := `{"mappings": {"_meta": {"é": "` + strings.Repeat("${v}", rapid.IntRange(0, 3).Draw(t, "count")) + `"}, `
		in, err := readText(t.Context(), "\n"+before+`"bogus": "${v}"}}`, map[string]string{"v": value})
		if err != nil {
			t.Fatal(err)
		}
		report, _ := Run(t.Context(), in, options(engine.Supported()))
		if f := report.Findings[0]; f.Line != 2 || f.Column != len([]rune(before))+1 {
			t.Fatalf("found at %d:%d", f.Line, f.Column)
		}
	})
}

func TestCostlyInputIsRefused(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	for want, text := range map[string]string{
		"aliases expand":       bomb,
		"limit of 1000 levels": strings.Repeat(`{"a":`, 5000),
		"with its dotted":      withFields(`"` + strings.Repeat("a.", 5000) + `": {}`),
		"1,000,000 values":     "[" + strings.Repeat("0,", maxValues+1) + "0]",
		"limit of 16 MB":       strings.Repeat(" ", maxFileBytes+1),
		"once expanded":        withFields(`"` + strings.Repeat("a", 1<<20) + `": {` + repeated(300, `"%d": 0`) + `}`),
	} {
		if _, err := readText(t.Context(), text, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.200v, want %q", err, want)
		}
	}
}

// Whatever a template holds, every finding must lie in its file.
func TestAnyEditsGiveFindingsWithAPlace(t *testing.T) {
	seeds := mustRead(t, "../../examples/lint/templates", "testdata/seeds.console")
	rapid.Check(t, func(t *rapid.T) {
		m := newMutator(rapid.Uint64().Draw(t, "seed"))
		original := pick(m, seeds.library.Templates).Whole()
		body := original.Body.Clone()
		for range 12 {
			m.mutate(body)
		}
		read := func(body *jsontree.Node) (*Input, error) { return readText(t.Context(), body.Indented(), nil) }
		in, err := read(body)
		if err != nil || len(in.library.Templates) != 1 || !alike(in.library.Templates[0], original) {
			return // it is no longer a template of its kind
		}
		settings := options(engine.Supported())
		settings.Against, _ = read(original.Body)
		report, err := Run(t.Context(), in, settings)
		if _, failed := Explain(in, in.library.Templates[0].Name, settings.Target); err != nil || failed != nil {
			t.Fatal(err, failed)
		}
		for _, f := range report.Findings {
			if f.Column < 1 || f.Column > len(report.SourceLine(f)) {
				t.Fatalf("%+v is not in\n%s", f, body.Indented())
			}
		}
	})
}
