package moves

import (
	"strings"
	"testing"

	"esctl/internal/dev/binary"
	"esctl/internal/dev/testserver"
)

// The two shared servers are two clusters with the same modules, and one of them has roles.
func TestPipelinesAndScriptsGoAlong(t *testing.T) {
	plain, secured := testserver.Shared(t), testserver.Secured(t)
	plain.Needs(t, "ingest-common", "lang-painless", "search-pipeline-common")
	m := newMove(t, binary.Build(t), plain, secured)
	t.Cleanup(func() {
		for _, path := range strings.Fields("/_scripts/$P-double /_scripts/$P-big /_scripts/$P-score /_search/pipeline/$P") {
			_, _, _ = plain.Try("DELETE", m.named(path), "")
			_, _, _ = secured.Try("DELETE", m.named(path), "")
		}
	})
	script := func(name, source string) {
		m.send(plain, "PUT", "/_scripts/$P-"+name, `{"script": {"lang": "painless", "source": "`+source+`"}}`)
	}
	const theirs = `{"processors": [{"set": {"field": "last", "value": "theirs"}}]}`
	script("double", "ctx.stamp = 42")
	script("big", "doc['stamp'].value > 10")
	script("score", "doc['stamp'].value")
	m.send(plain, "PUT", "/_ingest/pipeline/$P-inner", `{"processors": [{"script": {"id": "$P-double"}}]}`)
	m.send(plain, "PUT", "/_ingest/pipeline/$P-outer", `{"processors": [{"fail": {"message": "x", "on_failure": [{"pipeline": {"name": "$P-inner"}}]}}, {"pipeline": {"name": "$P-last"}}]}`)
	m.send(plain, "PUT", "/_ingest/pipeline/$P-last", `{"processors": [{"set": {"field": "last", "value": "ours"}}]}`)
	m.send(secured, "PUT", "/_ingest/pipeline/$P-last", theirs)
	m.send(plain, "PUT", "/_search/pipeline/$P", `{"request_processors": [{"filter_query": {"query": {"match_all": {}}}}]}`)
	m.stock(`"number_of_replicas": 0, "default_pipeline": "$P-outer", "search.default_pipeline": "$P"`, nil)
	m.send(plain, "PUT", "/$P-old/_alias/$P-big", `{"filter": {"script": {"script": {"id": "$P-big"}}}}`)
	m.write("scored.json", `{"size": 50, "query": {"script_score": {"query": {"match_all": {}}, "script": {"id": "$P-score"}}}}`)

	reader := secured.NewUser(t, m.named(`{"index_permissions": [{"index_patterns": ["$P"], "fls": ["~stamp"], "allowed_actions": ["read"]}]}`))
	roles := m.plan(0, "-q scored.json", "copy:pipeline:$P-last", "roles:other-cluster").Get(`#(name=="roles:other-cluster").what`).Str
	if _, hiding, _ := strings.Cut(roles, "are hidden by"); !strings.Contains(hiding, reader.User) || !strings.Contains(roles, "On the old cluster, anyone") {
		t.Errorf("of roles, the plan says: %s", roles)
	}
	if status, _, _ := secured.Try("GET", m.named("/_ingest/pipeline/$P-outer"), ""); status != 404 {
		t.Errorf("after only a plan, the pipeline answers %d", status)
	}
	m.migrate(0, "run plan.yaml")
	m.stopsAt("cutover plan.yaml --yes --accept roles:other-cluster", "copy:pipeline:$P-last")
	m.migrate(0, "cutover plan.yaml --yes --max-block 2m --accept roles:other-cluster --accept copy:pipeline:$P-last")
	m.send(secured, "PUT", "/$P/_doc/new?refresh", `{}`)
	found := m.send(secured, "GET", "/$P-big/_search?q=_id:new", "").Get("hits.hits.0._source")
	if found.Get("stamp").Int() != 42 || found.Get("last").Str != "theirs" {
		t.Errorf("a new document is %s", found.Raw)
	}

	m.send(secured, "PUT", "/_ingest/pipeline/$P-later", `{"processors": [{"set": {"field": "stamp", "value": 7}}, {"pipeline": {"name": "$P-last"}}]}`)
	m.send(secured, "PUT", "/$P/_settings", `{"default_pipeline": "$P-later"}`)
	m.stopsAt("rollback plan.yaml --yes", "copy:pipeline:$P-last")
	m.migrate(0, "rollback plan.yaml --yes --max-block 2m --accept copy:pipeline:$P-last")
	m.send(plain, "PUT", "/$P/_doc/newer", `{}`)
	if found := m.send(plain, "GET", "/$P/_doc/newer", "").Get("_source"); found.Get("stamp").Int() != 7 || found.Get("last").Str != "ours" {
		t.Errorf("after the rollback, a new document is %s", found.Raw)
	}
}
