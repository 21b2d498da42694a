// Package roles reads the roles in docs/privileges.md, so that tests use exactly what users paste.
package roles

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/testserver"
)

// Role is the body of a request to an engine's role API.
type Role string

// Page is the text of docs/privileges.md.
func Page(t testing.TB) string {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	page, err := os.ReadFile(filepath.Join(filepath.Dir(here), "..", "..", "..", "docs", "privileges.md"))
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func rolePath(t testing.TB, server testserver.Server) string {
	t.Helper()
	if server.Release(t).Engine == testserver.OpenSearch {
		return "/_plugins/_security/api/roles/"
	}
	return "/_security/role/"
}

// Replace changes the first role of a user from NewUser, which takes the server less time than a new user.
func Replace(t testing.TB, admin, user testserver.Server, role Role) {
	t.Helper()
	admin.Keep(t, rolePath(t, admin)+user.User+"-0", string(role))
}

// Documented returns the named role for the server's engine, on indices that start with prefix in place of shop.
func Documented(t testing.TB, server testserver.Server, name, prefix string) Role {
	t.Helper()
	path := rolePath(t, server)
	found := regexp.MustCompile(`(?ms)^PUT ` + path + name + `\n(.*?^})`).FindStringSubmatch(Page(t))
	if found == nil {
		t.Fatalf("docs/privileges.md has no PUT %s%s", path, name)
	}
	return Role(strings.ReplaceAll(found[1], `"shop`, `"`+prefix))
}

// Lesser are the roles that lack just one entry of one of this role's lists of rights.
func (r Role) Lesser() (lesser []Lesser) {
	text := string(r)
	for _, list := range regexp.MustCompile(`"(?:cluster|cluster_permissions|privileges|allowed_actions)": (\[[^\]]*\])`).FindAllStringSubmatchIndex(text, -1) {
		before, rights, after := text[:list[2]], text[list[2]:list[3]], text[list[3]:]
		for _, right := range gjson.Parse(rights).Array() {
			lesser = append(lesser, Lesser{Role(before) + Role(rights).Without(right.Str) + Role(after), right.Str})
		}
	}
	return lesser
}

// Lesser is a role, and the right that it lacks.
type Lesser struct {
	Role  Role
	Lacks string
}

// Without is the role less a right, in every list.
func (r Role) Without(right string) Role {
	quoted := regexp.QuoteMeta(`"` + right + `"`)
	return Role(regexp.MustCompile(quoted+`,\s*|(,\s*)?`+quoted+`(\s*\])`).ReplaceAllString(string(r), "$2"))
}

// Restricted is a role that reads the indices of one pattern, through a restriction.
func Restricted(t testing.TB, server testserver.Server, pattern string, restriction Restriction) Role {
	t.Helper()
	if server.Release(t).Engine == testserver.OpenSearch {
		return Role(`{"index_permissions": [{"index_patterns": ["` + pattern + `"], "allowed_actions": ["read"], ` + restriction.OpenSearch + `}]}`)
	}
	return Role(`{"indices": [{"names": ["` + pattern + `"], "privileges": ["read"], ` + restriction.Elasticsearch + `}]}`)
}

// With is the role with a restriction on its first list of indices.
func (r Role) With(restriction Restriction) Role {
	const elasticsearch, openSearch = `"privileges":`, `"allowed_actions":`
	text := strings.Replace(string(r), elasticsearch, restriction.Elasticsearch+", "+elasticsearch, 1)
	return Role(strings.Replace(text, openSearch, restriction.OpenSearch+", "+openSearch, 1))
}

// Restriction is the members of a role that hide something, for each engine that can.
type Restriction struct{ Name, Elasticsearch, OpenSearch string }

// The restrictions, for documents with the fields attrs.color and attrs.cost.
var (
	HideDocuments = Restriction{"document-level security", `"query": {"term": {"attrs.color": "red"}}`, `"dls": "{\"term\": {\"attrs.color\": \"red\"}}"`}
	HideField     = Restriction{"field-level security", `"field_security": {"grant": ["*"], "except": ["attrs.cost"]}`, `"fls": ["~attrs.cost"]`}
	MaskField     = Restriction{"field masking", "", `"masked_fields": ["attrs.color"]`}
)

// Restrictions are those that the server's engine has.
func Restrictions(t testing.TB, server testserver.Server) []Restriction {
	t.Helper()
	if server.Release(t).Engine == testserver.OpenSearch {
		return []Restriction{HideDocuments, HideField, MaskField}
	}
	return []Restriction{HideDocuments, HideField}
}

// OnlyCluster is the role without its rights on indices.
func (r Role) OnlyCluster() Role {
	return Role(gjson.Get(string(r), "{cluster,cluster_permissions}").Raw)
}
