package main

import (
	"fmt"
	"testing"
)

// With over a thousand tenants, the cut-over also makes a latch and the rollback leaves aliases to follow.
func TestTheRoleForMigratingIsEnoughToSplitByTenant(t *testing.T) {
	s := newSecuredShop(t)
	sizes := "0,11 GB\n"
	for id := 1; id < 1010; id++ {
		sizes += fmt.Sprint(id, ",1 MB\n")
	}
	s.file(t, "sizes.csv", sizes)
	user := s.user(t, s.role(t, "esctl_migrate"))
	s.want(t, user, "plan tenants sizes.csv --nodes 1 --pools 2 --name shop --field seller --out tenants.json", 0)
	s.want(t, user, "migrate plan shop --tenants tenants.json --replicas 0 --accept roles:unread", 0)
	s.want(t, user, "migrate run plan.yaml", 0)
	s.want(t, user, cutOver, 0, "Preparing 1,012 aliases")
	s.admin.Must(t, "PUT", "/"+s.name+"-tenant-999/_doc/new?require_alias=true", `{"seller": 999}`)
	s.want(t, user, "migrate status plan.yaml --sample 0", 0, "-own-0-v1")
	s.want(t, user, rollBack, 0)
	if index := s.admin.Must(t, "GET", "/"+s.name+"-tenant-999/_search", "").Get("hits.hits.0._index").Str; index != s.name+"-2" {
		t.Errorf("the tenant's alias finds its new document in %q", index)
	}
	s.want(t, user, "migrate abort plan.yaml --yes", 0)
}
