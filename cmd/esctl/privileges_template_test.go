package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"esctl/internal/dev/roles"
	"esctl/internal/dev/testserver"
)

func TestTheRightsForATargetThatATemplateMatches(t *testing.T) {
	s := newSecuredShop(t)
	s.admin.Must(t, "PUT", "/_index_template/"+s.name, fmt.Sprintf(`{"index_patterns": ["%s_v*"], "template": {"aliases": {%[1]q: {}}}}`, s.name))
	role := s.role(t, "esctl_migrate")
	user := s.user(t, role)
	var lesser testserver.Server
	if onIndices, onJournals, isOpenSearch := strings.Cut(string(role), `"index_patterns": [".esctl.*"]`); isOpenSearch {
		onJournals = regexp.MustCompile(`,\s*"indices:(admin/resize|monitor/stats)"`).ReplaceAllString(onJournals, "")
		lesser = s.user(t, roles.Role(onIndices+`"index_patterns": [".esctl.*"]`+onJournals))
	}
	s.want(t, user, planShop, 0)
	if s.admin.Release(t).Engine == testserver.OpenSearch {
		s.wantRefusal(t, lesser, "migrate run plan.yaml", "indices:admin/resize on .esctl.*", "indices:monitor/stats on .esctl.*")
	}
	s.want(t, user, "migrate run plan.yaml", 0)
	s.want(t, user, "migrate abort plan.yaml --yes", 0)
}
