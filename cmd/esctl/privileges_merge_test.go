package main

import (
	"fmt"
	"strings"
	"testing"

	"esctl/internal/dev/roles"
	"esctl/internal/dev/testserver"
)

func TestMergingByMonthUnderRoles(t *testing.T) {
	s := newSecuredShop(t)
	for _, day := range []string{"01.01", "01.02", "02.01"} {
		s.admin.Must(t, "PUT", "/"+s.name+"-2024."+day+"/_doc/"+day+"?refresh", fmt.Sprintf(`{"at": "2024-%sT10:00:00Z"}`, strings.Replace(day, ".", "-", 1)))
	}
	const plan = "migrate plan shop-2024* --merge-by month --replicas 0 --accept roles:unread"
	role := s.role(t, "esctl_migrate")
	s.want(t, s.user(t, s.role(t, "esctl_review")), plan, 0)
	if s.admin.Release(t).Engine == testserver.OpenSearch {
		s.wantRefusal(t, s.user(t, role), "migrate run plan.yaml", "cluster:monitor/tasks/lists")
		role = roles.Role(strings.Replace(string(role), `"cluster:monitor/main"`, `"cluster:monitor/main", "cluster:monitor/tasks/lists"`, 1))
	}
	user := s.user(t, role)
	for _, line := range []string{"migrate run plan.yaml", cutOver, rollBack, "migrate abort plan.yaml --yes"} {
		s.want(t, user, line, 0)
	}

	// A reader whose role names one day must neither lose it nor gain the month unnoticed.
	s.user(t, roles.Documented(t, s.admin, "esctl_search", s.name+"-2024.01.02"))
	s.want(t, s.admin, plan, 0, "Stops the swap: role")
}
