package main

import (
	"strings"
	"testing"
)

func TestTheRoleForMigratingIsEnoughToLeaveAPool(t *testing.T) {
	s := newSecuredShop(t)
	pool, tenant := "/"+s.name+"-pool", "/"+s.name+"-acme"
	s.admin.Must(t, "PUT", pool, strings.ReplaceAll(`{"settings": {"number_of_replicas": 0}, "mappings": {"properties": {"tenant": {"type": "keyword"}}},
		"aliases": {"shop-acme": {"filter": {"term": {"tenant": "acme"}}, "routing": "acme"}, "shop-bolt": {"filter": {"term": {"tenant": "bolt"}}}}}`, "shop", s.name))
	const doc = `{"tenant": "acme"}`
	s.admin.Must(t, "PUT", tenant+"/_doc/1?refresh", doc)
	user, reviewer := s.user(t, s.role(t, "esctl_migrate")), s.user(t, s.role(t, "esctl_review"))

	s.want(t, reviewer, "migrate plan shop-acme --to shop_own --shards 2 --replicas 0 --accept roles:unread", 0)
	s.want(t, user, "migrate run plan.yaml", 0)
	s.want(t, user, cutOver, 0)
	s.admin.Must(t, "PUT", pool+"/_doc/2?routing=acme", doc)
	s.want(t, reviewer, "migrate status plan.yaml --sample 0", 1, "can be carried over")
	s.admin.Must(t, "PUT", tenant+"/_doc/3", doc)
	s.want(t, user, rollBack, 0, "Carried over 1 write", "1 write carried back")
	s.want(t, user, cutOver, 0)
	s.want(t, user, "migrate cleanup plan.yaml --yes", 0, "removed 3 old copies")
}
