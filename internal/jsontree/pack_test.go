package jsontree

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestPackingKeepsEverything(t *testing.T) {
	var value func(t *rapid.T, depth int) *Node
	value = func(t *rapid.T, depth int) *Node {
		pos := func() Position {
			return Position{rapid.Int32Range(0, 1<<20).Draw(t, "line"), rapid.Int32Range(0, 1<<20).Draw(t, "column")}
		}
		n := &Node{Kind: Kind(rapid.IntRange(0, int(Object)).Draw(t, "kind")), Pos: pos()}
		for range rapid.IntRange(0, depth).Draw(t, "length") {
			switch n.Kind {
			case Array:
				n.Items = append(n.Items, value(t, depth-1))
			case Object:
				n.Members = append(n.Members, Member{rapid.String().Draw(t, "key"), pos(), value(t, depth-1)})
			default:
				n.Literal = rapid.String().Draw(t, "literal")
			}
		}
		return n
	}
	rapid.Check(t, func(t *rapid.T) {
		tree := value(t, 4)
		got := tree.Pack().Unpack(7)
		tree.EachPosition(func(pos *Position) { pos.Line += 7 })
		if diff := cmp.Diff(tree, got); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestEmbeddedJSONHasThePositionsOfItsFile(t *testing.T) {
	for _, e := range []Embedded{
		{Text: "{\n  \"a\": 1, \"b\": true\n}", Written: "    {\n      \"a\": 1, \"b\": true\n    }"},
		{Text: "{\"a\": 12, \"b\": true}", Written: "{\"a\": ${var.é}, \"b\": true}"},
		{Text: "{\n\"x\": 1,\n\"y\": 1,\n\"z\": 1,\n\"b\": true\n}", Written: "{\n%{ for k in ks ~}\n\"${k}\": 1,\n%{ endfor ~}\n\n\n\"b\": true\n}"},
	} {
		e.Start = Position{Line: 5, Column: 1}
		tree, err := e.Parse()
		if err != nil {
			t.Fatal(err)
		}
		pos := tree.Get("b").Pos
		if rest := string([]rune(strings.Split(e.Written, "\n")[pos.Line-5])[pos.Column-1:]); !strings.HasPrefix(rest, "true") {
			t.Errorf("%q: %v is at %q", e.Written, pos, rest)
		}
	}
}
