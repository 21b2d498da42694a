package main

import (
	"fmt"
	"strings"
	"testing"

	"esctl/internal/dev/roles"
	"esctl/internal/dev/testserver"
)

func TestExportNeedsOnlyTheRightToSearch(t *testing.T) {
	s := newSecuredShop(t)
	searchers := []roles.Role{roles.Role(fmt.Sprintf(`{"cluster": ["cluster:monitor/main"], "indices": [{"names": [%q], "privileges": ["read"]}]}`, s.name))}
	searchers = append(searchers, roles.Role(strings.Replace(string(searchers[0]), `"read"`, `"read", "view_index_metadata"`, 1)))
	if s.admin.Release(t).Engine == testserver.OpenSearch {
		searchers = []roles.Role{"readall_and_monitor"}
	}
	table := s.want(t, s.admin, "export shop -o csv", 0)
	for _, role := range searchers {
		user := s.user(t, role)
		if got := s.want(t, user, "export shop", 0, "Exported 40 documents"); got.says("partial") {
			t.Errorf("nothing is hidden: %s", got)
		}
		s.want(t, user, "export shop* -q search.json", 0, "Exported 20 documents")
		s.want(t, user, "export shop --fields attrs.*", 0, `"cost":39`)
		s.want(t, user, "export shop -o csv", 0, strings.Fields(table.stdout)[0], "blue,39,0,Hat 39")
		s.want(t, user, "export shop-none*", 2, "no open index matches")
		s.wantNoOpenViews(t)
	}
}

func (s securedShop) wantNoOpenViews(t *testing.T) {
	t.Helper()
	if open := s.admin.Must(t, "GET", "/"+s.name+"/_stats/search", "").Get("_all.total.search.open_contexts"); open.Raw != "0" {
		t.Errorf("%s views are left open", open.Raw)
	}
}

func TestExportFreesScrollsThatItMayNotClear(t *testing.T) {
	s := newSecuredShop(t)
	s.admin.NeedsEngine(t, testserver.OpenSearch, "2.0") // Elasticsearch's read includes the right
	user := s.user(t, s.role(t, "esctl_export").Without("indices:data/read/scroll/clear").Without("indices:data/read/point_in_time/create"))
	s.want(t, user, "export shop", 0, "Exported 40 documents")
	s.wantNoOpenViews(t)
}

func TestExportSaysWhenItIsAPartialView(t *testing.T) {
	s := newSecuredShop(t)
	for _, restriction := range roles.Restrictions(t, s.admin) {
		documents, phrase := "40", "partial view"
		if restriction == roles.HideDocuments {
			documents, phrase = "20", "is a partial view: the user sees shop-1 and shop-2 through document-level security"
		}
		s.want(t, s.user(t, s.role(t, "esctl_export").With(restriction)), "export shop", 0, "Exported "+documents+" documents", phrase)
	}
	searcher := s.user(t, roles.Restricted(t, s.admin, s.name, roles.HideDocuments), s.role(t, "esctl_export").OnlyCluster())
	s.want(t, searcher, "export shop", 0, "Exported 20 documents", "is a partial view")
	s.want(t, searcher, "export shop*", 0, "Exported 20 documents", "a partial view") // Elasticsearch 7 does not resolve a pattern for a mere reader
}
