package twins

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/testserver"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/plan"
	"esctl/internal/migrate/rewrite"
)

// own stands for a side's name in requests and replies. It is the alias, and starts every other name.
const own = "OWN"

type request struct{ method, path, body string }

// side is the migrated indices, or their twin, as the clients of each use them.
type side struct {
	t      *testing.T
	server testserver.Server
	name   string

	// Clients of an index whose shape has changed go through these.
	rewriter  *rewrite.Rewriter
	transform func(text string) string
}

func (s *side) named(text string) string { return strings.ReplaceAll(text, own, s.name) }

func (s *side) must(r request) {
	s.server.Must(s.t, r.method, s.named(r.path), s.named(r.body))
	if strings.HasPrefix(r.path, "/_search/pipeline/") {
		s.t.Cleanup(func() { _, _, _ = s.server.Try("DELETE", s.named(r.path), "") })
	}
}

func (s *side) try(method, path, body string) (status int, reply gjson.Result) {
	status, text, err := s.server.Try(method, s.named(path), s.named(body))
	if err != nil {
		s.t.Fatal(err)
	}
	return status, gjson.Parse(strings.ReplaceAll(text, s.name, own))
}

// adopt has the side's clients take up the new shape.
func (s *side) adopt(dir string, command func(stdin string, args ...string) (string, string, int)) {
	p, err := plan.Load(filepath.Join(dir, "plan.yaml"))
	if err != nil {
		s.t.Fatal(err)
	}
	if !p.Shape.Reshapes() {
		return
	}
	s.rewriter = p.Rewriter().AnyElement()
	s.transform = func(text string) string {
		converted, said, code := command(text, "transform", "plan.yaml")
		if code != 0 {
			s.t.Fatalf("transform exits %d: %s", code, said)
		}
		return converted
	}
}

func (s *side) search(body string) string {
	tree, err := jsontree.Parse([]byte(body))
	if err != nil {
		s.t.Fatal(err)
	}
	if s.rewriter == nil {
		return tree.String()
	}
	result, err := s.rewriter.Search(tree)
	if err != nil {
		s.t.Fatalf("%s: %v", body, err)
	}
	return result.Body.String()
}

func (s *side) documents(docs []string) []string {
	if s.transform == nil {
		return docs
	}
	return strings.Split(strings.TrimSpace(s.transform(strings.Join(docs, "\n"))), "\n")
}

// answers are what a side said to each question.
type answers map[string]struct{ said, detail string }

// add compares only the status of a refusal, whose words name shards and indices.
func (a answers) add(question string, status int, reply gjson.Result, said string) {
	detail := ""
	if status >= 300 {
		said, detail = fmt.Sprint(status), reply.Get("[error,_shards.failures]").Raw
	}
	a[question] = struct{ said, detail string }{said, detail}
}

func sorted(value gjson.Result) string {
	return value.Get(`@pretty:{"sortKeys":true}|@ugly`).Raw
}
