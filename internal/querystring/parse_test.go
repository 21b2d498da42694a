package querystring

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// spell writes a tree much as Lucene does, with words in angle brackets and a pivot after an exclamation mark.
func spell(n *Node) string {
	if n == nil {
		return ""
	}
	var spelled string
	switch n.Kind {
	case Group:
		var clauses []string
		for _, c := range n.Clauses {
			clauses = append(clauses, map[bool]string{true: "!"}[c.Pivot]+map[Occur]string{Must: "+", MustNot: "-"}[c.Occur]+spell(c.Node))
		}
		spelled = "(" + strings.Join(clauses, " ") + ")"
	case Words:
		spelled = "<" + n.Text + ">"
	default:
		spelled = n.Source
	}
	if n.Field != "" {
		spelled = n.Field + ":" + spelled
	}
	if n.Boost != "" {
		spelled += "^" + n.Boost
	}
	return spelled
}

func TestParse(t *testing.T) {
	for _, c := range []struct {
		text  string
		occur Occur
		want  string
	}{
		{" ", Should, ""},
		{"red oak", Must, "<red oak>"},
		{"red oak AND chair", Should, "(<red> !+<oak> +<chair>)"},
		{"big red oak && chair", Should, "(<big red> !+<oak> +<chair>)"},
		{"a AND b OR c", Should, "(+<a> +<b> <c>)"},
		{"a AND b OR c", Must, "(+<a> !<b> <c>)"},
		{"a OR +b", Must, "(<a> <b>)"},
		{"-a AND b c d", Should, "(-<a> +<b> <c d>)"},
		{"NOT a", Should, "(-<a>)"},
		{"f:a b c", Should, "(f:<a> <b c>)"},
		{`f:(a g:b^2 "c d"~3)^1.5`, Should, `(f:<a> g:<b>^2 f:"c d"~3)^1.5`},
		{"a b *", Should, "(<a> <b> *)"},
		{`a\:b\u0041 - wi-fi ANDY`, Should, "(<a:bA> <-> <wi-fi ANDY>)"},
		{`a.\*:re* r?d a^2~1 /x\/y/`, Should, `(a.*:re* r?d a~1^2 /x\/y/)`},
		{`n:[1 TO *} d:{"a ]" TO b]^2 n:>=5`, Should, `(n:[1 TO *} d:{"a ]" TO b]^2 n:<>=5>)`},
		{"((a^2))^3", Should, "(<a>^2)^3"},
	} {
		if got, err := Parse(c.text, c.occur); err != nil || spell(got) != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.text, spell(got), err, c.want)
		}
	}
	for text, want := range map[string]string{
		"(a": "ends too soon", "a)": "at character 2", `é "b`: "at character 3", "AND a": "at character 1", "a AND": "ends too soon",
		"()": "at character 2", "a:b:c": "at character 4", "[1 5]": "at character 1", `a\`: "at character 2", "a^": "at character 2",
	} {
		if _, err := Parse(text, Should); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestParseSimple(t *testing.T) {
	for _, c := range [][3]string{
		{"red oak", "", "(<red> <oak>)"},
		{"a + b | c", "", "((+<a> !+<b>) <c>)"},
		{"a b + c", "", "(+(<a> <b>) +<c>)"},
		{"+a -b --c - d wi-fi", "", "(<a> (-<b>) <c> <d> <wi-fi>)"},
		{`"a \" b"~2+c`, "", `("a \" b"~2 <c>)`},
		{`a* \** a~ b~9 c~x *`, "", `(a* \** a~2 b~2 <c> <*>)`},
		{`(a "b) c`, "", "((<a> <b>) <c>)"},
		{"(a + () b", "", "(<a> <b>)"},
		{"a + ( ) b", "", "(+<a> +<b>)"},
		{"a b|c*", "OR", "(<a b> <c*>)"},
		{"a b+c", "1", "(+<a b> +<c>)"},
		{"a | b", "NONE", "<a | b>"},
		{"-a", "-1", "(-<a>)"},
		{` + "" \`, "", ""},
	} {
		if got, err := ParseSimple(c[0], c[1], Should); err != nil || spell(got) != c[2] {
			t.Errorf("%s: got %s, %v; want %s", c[0], spell(got), err, c[2])
		}
	}
}

func TestDeepTextsAreRefused(t *testing.T) {
	deep := strings.Repeat("(", 10_000) + "a"
	if _, err := Parse(deep, Should); !errors.Is(err, errTooDeep) {
		t.Error(err)
	}
	for _, text := range []string{deep, strings.Repeat("a + b | ", 10_000)} {
		if _, err := ParseSimple(text, "", Should); !errors.Is(err, errTooDeep) {
			t.Error(err)
		}
	}
}

func TestRenameFields(t *testing.T) {
	got, err := RenameFields(`a:a  "a:b" _exists_:a b:(a:[1 TO 2])`, strings.NewReplacer("a", "new name").Replace)
	if want := `new\ name:a  "a:b" _exists_:new\ name b:(new\ name:[1 TO 2])`; got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

// checkText holds for any text: each term reads the same by itself, and renaming changes only fields.
func checkText(t rapid.TB, text string) {
	same := func(n, alone *Node, err error) {
		if err != nil || alone == nil || alone.Kind != n.Kind || alone.Text != n.Text || alone.Distance != n.Distance {
			t.Fatalf("%q: the term %+v reads as %+v by itself: %v", text, n, alone, err)
		}
	}
	simple, _ := ParseSimple(text, "", Should)
	for n := range simple.Terms() {
		alone, err := ParseSimple(n.Source, "", Should)
		if n.Text != "" && strings.TrimSpace(n.Source) == n.Source {
			same(n, alone, err)
		}
	}
	root, err := Parse(text, Should)
	if err != nil {
		return
	}
	renamed, _ := RenameFields(text, func(field string) string { return field + " x" })
	other, err := Parse(renamed, Should)
	before, after := slices.Collect(root.Terms()), slices.Collect(other.Terms())
	if err != nil || len(before) != len(after) {
		t.Fatalf("%q became %q: %v", text, renamed, err)
	}
	for i, n := range before {
		alone, err := Parse(n.Source, Should)
		same(n, alone, err)
		if n.Field != "" && n.Field != ExistsField && (after[i].Field != n.Field+" x" || after[i].Source != n.Source) {
			t.Fatalf("%q became %q", text, renamed)
		}
	}
}

func TestAnyText(t *testing.T) {
	piece := rapid.SampledFrom(append(strings.Fields(`a b é f: _exists_: ( ) " \ * ? ~ ~1 ^2 + - ! | / >`), " ", " ", " ", " AND ", " OR ", "[1 TO 2]"))
	rapid.Check(t, func(t *rapid.T) {
		for i := range 20 {
			checkText(t, strings.Join(rapid.SliceOfN(piece, 1, 10).Draw(t, fmt.Sprint(i)), ""))
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(`f:(a OR "b c"~2)^3 AND NOT _exists_:g n:[1 TO *} r?d /x/ y~1`)
	f.Add(`(a | b*) + -"c d"~2 e~1 \+`)
	f.Fuzz(func(t *testing.T, text string) {
		if utf8.ValidString(text) {
			checkText(t, text)
		}
	})
}
