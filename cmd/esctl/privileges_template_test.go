package main

import (
	"fmt"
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
	s.want(t, user, planShop, 0)
	if s.admin.Release(t).Engine == testserver.OpenSearch {
		s.wantRefusal(t, user, "migrate run plan.yaml", "indices:admin/resize and indices:monitor/stats on .esctl.*")
		user = s.user(t, roles.Role(strings.Replace(string(role), `"indices:data/read/get"`, `"indices:data/read/get", "indices:admin/resize", "indices:monitor/stats"`, 1)))
	}
	s.want(t, user, "migrate run plan.yaml", 0)
	s.want(t, user, "migrate abort plan.yaml --yes", 0)
}
