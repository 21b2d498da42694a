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

// Documented returns the named role for the server's engine, on indices that start with prefix in place of shop.
func Documented(t testing.TB, server testserver.Server, name, prefix string) Role {
	t.Helper()
	path := "/_security/role/"
	if server.Release(t).Engine == testserver.OpenSearch {
		path = "/_plugins/_security/api/roles/"
	}
	found := regexp.MustCompile(`(?ms)^PUT ` + path + name + `\n(.*?^})`).FindStringSubmatch(Page(t))
	if found == nil {
		t.Fatalf("docs/privileges.md has no PUT %s%s", path, name)
	}
	return Role(strings.ReplaceAll(found[1], `"shop`, `"`+prefix))
}

// Rights lists the role's privileges or actions, on the cluster and on indices.
func (r Role) Rights() (rights []string) {
	const lists = "[cluster,cluster_permissions,indices.#.privileges,index_permissions.#.allowed_actions]|@flatten:{\"deep\":true}"
	for _, right := range gjson.Get(string(r), lists).Array() {
		rights = append(rights, right.Str)
	}
	return rights
}

// Without is the role less one of its rights.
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
