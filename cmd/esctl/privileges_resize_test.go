package main

import (
	"strings"
	"testing"

	"esctl/internal/dev/roles"
	"esctl/internal/dev/testserver"
)

func TestTheRoleForMigratingIsEnoughToReuseSegments(t *testing.T) {
	s := newSecuredShop(t)
	s.admin.Must(t, "DELETE", "/"+s.name+"-1", "")
	user, reviewer := s.user(t, s.role(t, "esctl_migrate")), s.user(t, s.role(t, "esctl_review"))
	s.want(t, reviewer, "migrate plan shop --no-nest --to shop_v2 --shards 4 --replicas 0 --accept roles:unread", 0, "Only the number of shards changes")
	s.want(t, user, "migrate run plan.yaml --max-block 2m", 0, "made by a split")
	s.want(t, user, cutOver, 0)
	s.want(t, user, "migrate cleanup plan.yaml --yes", 0)

	s.want(t, reviewer, "migrate plan shop --no-nest --to shop_v3 --shards 2 --replicas 0 --accept roles:unread --out fewer.yaml", 0)
	s.want(t, user, "migrate run fewer.yaml --max-block 2m", 0, "made by a shrink")
	s.want(t, user, "migrate abort fewer.yaml --yes", 0)
	if s.admin.Release(t).Engine == testserver.Elasticsearch { // whose right to resize is part of manage
		return
	}
	// Either action lets esctl see that no document is hidden from the user.
	role := roles.Role(strings.ReplaceAll(string(s.role(t, "esctl_migrate")), "indices:admin/resize", "indices:data/write/update"))
	s.want(t, s.user(t, role), "migrate run fewer.yaml", 0, "copied instead", "lacks indices:admin/resize")
	s.want(t, user, "migrate abort fewer.yaml --yes", 0)
}
