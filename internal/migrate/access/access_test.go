package access_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"esctl/internal/cluster"
	"esctl/internal/dev/roles"
	"esctl/internal/dev/testserver"
	"esctl/internal/migrate/access"
)

// shop is two indices behind an alias, and a target that does not exist.
type shop struct {
	admin testserver.Server
	name  string
	role  roles.Role
}

func newShop(t *testing.T, admin testserver.Server) shop {
	s := shop{admin: admin, name: admin.Prefix(t)}
	s.role = roles.Documented(t, admin, "esctl_migrate", s.name)
	for _, index := range []string{"-1", "-2"} {
		admin.Must(t, "PUT", "/"+s.name+index, `{"settings": {"number_of_replicas": 0}, "aliases": {"`+s.name+`": {}}}`)
		admin.Must(t, "PUT", "/"+s.name+index+"/_doc/1?refresh", `{"title": "Hat", "attrs": {"color": "red", "cost": 3}, "stock": 1}`)
	}
	return s
}

func (s shop) names() access.Names {
	return access.Names{Source: s.name, Alias: s.name, Target: s.name + "_v2"}
}

func (s shop) user(t *testing.T, all ...roles.Role) testserver.Server {
	var bodies []string
	for _, role := range all {
		bodies = append(bodies, string(role))
	}
	return s.admin.NewUser(t, bodies...)
}

// check also counts the requests that it took.
func check(t *testing.T, as testserver.Server, needs []access.Need) (requests int64, err error) {
	t.Helper()
	var sent atomic.Int64
	config := cluster.Config{URL: as.URL, Username: as.User, Password: as.Password, APIKey: as.APIKey, Log: func(string, ...any) { sent.Add(1) }}
	if as.CAFile != "" {
		if config.CA, err = os.ReadFile(as.CAFile); err != nil {
			t.Fatal(err)
		}
	}
	client, err := cluster.Connect(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	sent.Store(0)
	err = access.Check(t.Context(), client, needs)
	return sent.Load(), err
}

func allowed(t *testing.T, as testserver.Server, needs []access.Need) {
	t.Helper()
	if _, err := check(t, as, needs); err != nil {
		t.Error(err)
	}
}

func refused(t *testing.T, as testserver.Server, needs []access.Need, phrases ...string) string {
	t.Helper()
	_, err := check(t, as, needs)
	if _, ok := errors.AsType[*access.Refusal](err); !ok {
		t.Fatalf("want a refusal that says %q, got %v", phrases, err)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("the refusal does not say %q:\n%v", phrase, err)
		}
	}
	return err.Error()
}

func TestWithoutSecurityItOnlyAsksWhoTheUserIs(t *testing.T) {
	server := testserver.Shared(t)
	needs := access.For(access.Run, newShop(t, server).names())
	if requests, err := check(t, server, needs); err != nil || requests > 2 {
		t.Errorf("%d requests: %v", requests, err)
	}
	server.User, server.Password = "proxy", "password" // as behind a proxy, where only trying can tell
	allowed(t, server, needs)
}

func TestTheDocumentedRoleIsEnoughAndNothingChanges(t *testing.T) {
	s := newShop(t, testserver.Secured(t))
	for i := range 10 {
		s.admin.Must(t, "PUT", fmt.Sprintf("/%s-more-%d", s.name, i), `{"settings": {"number_of_replicas": 0}, "aliases": {"`+s.name+`": {}}}`)
	}
	state := func() string {
		return s.admin.Must(t, "GET", "/"+s.name+"*?expand_wildcards=all", "").Get(`@pretty:{"sortKeys":true}`).Raw +
			s.admin.Must(t, "GET", "/"+s.name+"*/_stats?level=shards&filter_path=**.max_seq_no", "").Get(`@pretty:{"sortKeys":true}`).Raw +
			s.admin.Must(t, "GET", "/_cluster/state/blocks?filter_path=blocks.indices."+s.name+"*", "").Raw
	}
	before, user := state(), s.user(t, s.role)
	for command := access.Plan; command <= access.Cleanup; command++ {
		requests, err := check(t, user, access.For(command, s.names()))
		if t.Logf("command %d: %d requests", command, requests); err != nil || requests > 3*12+50 {
			t.Errorf("command %d took %d requests: %v", command, requests, err)
		}
	}
	allowed(t, s.admin, access.For(access.Run, s.names()))
	if after := state(); after != before {
		t.Errorf("the indices changed from\n%s\nto\n%s", before, after)
	}
}

func TestAPartialViewIsRefused(t *testing.T) {
	s := newShop(t, testserver.Secured(t))
	for _, restriction := range roles.Restrictions(t, s.admin) {
		t.Run(restriction.Name, func(t *testing.T) {
			user := s.user(t, s.role.With(restriction))
			for _, command := range []access.Command{access.Plan, access.Verify, access.Run, access.Cutover, access.Rollback} {
				refused(t, user, access.For(command, s.names()), restriction.Name, s.name+"-1", s.name+"-2")
			}
			allowed(t, user, access.For(access.Abort, s.names()))
		})
	}
}

// On OpenSearch a restriction in any role applies. On Elasticsearch any role that reads without one lifts it.
func TestFieldsHiddenOnlyThroughTheAliasAreRefused(t *testing.T) {
	s := newShop(t, testserver.Secured(t))
	s.admin.NeedsEngine(t, testserver.Elasticsearch, "7.10")
	role := fmt.Sprintf(`{"cluster": ["monitor"], "indices": [{"names": ["%[1]s-*"], "privileges": ["all"]},
		{"names": ["%[1]s"], "privileges": ["all"], "field_security": {"grant": ["*"], "except": ["attrs.cost"]}}]}`, s.name)
	refused(t, s.admin.NewUser(t, role), access.For(access.Plan, s.names()), "field-level security")
}

func TestASecondRoleRestrictsOneSide(t *testing.T) {
	s := newShop(t, testserver.Secured(t))
	needs := access.For(access.Run, s.names())
	patterns, main := map[string]string{s.name + "-2": s.name + "-2", s.name + "_v*": s.name + "_v2"}, []roles.Role{s.role}
	if s.admin.Release(t).Engine == testserver.OpenSearch {
		patterns[s.name] = s.name + "-1" // an alias
	} else {
		allowed(t, s.user(t, s.role, roles.Restricted(t, s.admin, s.name+"-?", roles.HideDocuments)), needs)
		patterns["/"+s.name+"-[2-9]/"] = s.name + "-2"
		main = []roles.Role{s.role.Without("read"), roles.Role(`{"indices": [{"names": ["` + s.name + `-1", ".esctl.*"], "privileges": ["read"]}]}`)}
	}
	for pattern, index := range patterns {
		for _, restriction := range []roles.Restriction{roles.HideDocuments, roles.HideField} {
			refused(t, s.user(t, append(main, roles.Restricted(t, s.admin, pattern, restriction))...), needs, "only a part of "+index)
		}
	}
	allowed(t, s.user(t, s.role, roles.Restricted(t, s.admin, "other-"+s.name, roles.HideDocuments)), needs)
}

func TestAnAPIKeyIsLimitedByItsOwnRoleAndItsOwners(t *testing.T) {
	t.Parallel() // the server takes a second over each key
	admin := testserver.Secured(t)
	admin.NeedsEngine(t, testserver.Elasticsearch, "7.17")
	s := newShop(t, admin)
	needs := access.For(access.Run, s.names())
	const makesKeys = `{"cluster": ["manage_own_api_key"]}`
	allowed(t, s.user(t, s.role, makesKeys).NewAPIKey(t, string(s.role)), needs)
	refused(t, admin.NewAPIKey(t, string(s.role.Without("write"))), needs, "lacks")
	admin.Must(t, "PUT", "/"+s.name+"_v2", "")
	for _, restriction := range roles.Restrictions(t, admin) {
		refused(t, admin.NewAPIKey(t, string(s.role.With(restriction))), needs, restriction.Name, s.name+"-1", s.name+"_v2")
		// The hardest case: only the owner's searches are restricted.
		owner := s.user(t, s.role.Without("read"), roles.Restricted(t, admin, s.name+"*", restriction), makesKeys)
		refused(t, owner.NewAPIKey(t, string(s.role)), access.For(access.Plan, s.names()), s.name+"-1")
	}

	// Either proof that no field is hidden will do: the keys come as written, or every field is there.
	key := admin.NewAPIKey(t, string(s.role))
	admin.Must(t, "PUT", "/"+s.name+"-1/_mapping", `{"properties": {"unused": {"type": "keyword"}}}`)
	admin.Must(t, "PUT", "/"+s.name+"-3/_doc/1?refresh", `{"only": 1}`)
	allowed(t, key, access.For(access.Plan, access.Names{Source: s.name + "-*"}))
	admin.Must(t, "PUT", "/"+s.name+"-3/_mapping", `{"properties": {"unused": {"type": "keyword"}}}`)
	refused(t, key, access.For(access.Plan, access.Names{Source: s.name + "-*"}), "cannot tell whether it sees all of "+s.name+"-3")
}

func TestAnIndexThatAPatternHidesIsNamed(t *testing.T) {
	s := newShop(t, testserver.Secured(t))
	user := s.user(t, roles.Role(strings.Replace(string(s.role), s.name+"*", s.name+"-1*", 1)))
	said := refused(t, user, access.For(access.Plan, access.Names{Source: s.name + "-*"}), s.name+"-2")
	if strings.Contains(said, s.name+"-1") {
		t.Errorf("it blames an index that the user may read:\n%s", said)
	}
}

func TestEveryNameNeedsItsRights(t *testing.T) {
	s := newShop(t, testserver.Secured(t))
	instead := func(pattern, others string) testserver.Server {
		named := strings.NewReplacer("shop", s.name)
		return s.user(t, roles.Role(strings.Replace(string(s.role), named.Replace(pattern), named.Replace(others), 1)))
	}
	needs := access.For(access.Run, s.names())
	refused(t, instead(`".esctl.*"`, `".other"`), needs, " on .esctl.*")
	refused(t, instead(`"shop*"`, `"shop-*", "shop"`), needs, " on "+s.name+"_v2")
	refused(t, instead(`"shop*"`, `"shop-1", "shop-2", "shop", "shop_v2"`), needs, s.name+"-1.esctl.*")
	user := s.user(t, s.role)
	refused(t, user, access.For(access.Run, access.Names{Source: s.name, Alias: "new-" + s.name, Target: s.name + "_v2"}), " on new-"+s.name)
	plain := access.Names{Source: s.name + "-1", Alias: s.name + "-1", Target: s.name + "_v2", Backup: "backup-" + s.name}
	refused(t, user, access.For(access.Run, plain), " on backup-"+s.name)
}

func TestAnAliasMayNotCarryMoreRightsThanTheTarget(t *testing.T) {
	admin := testserver.Secured(t)
	admin.NeedsEngine(t, testserver.Elasticsearch, "7.17")
	s := newShop(t, admin)
	user := s.user(t, s.role, roles.Role(`{"indices": [{"names": ["`+s.name+`"], "privileges": ["all"]}]}`))
	refused(t, user, access.For(access.Run, s.names()), "lacks all on", s.name+"_v2")
	if status, reply, _ := user.Try("PUT", "/"+s.name+"-1/_alias/"+s.name, ""); status != 403 {
		t.Errorf("the server allows it after all: %d %s", status, reply)
	}
}

func TestARightThatLacksItsLaterStepsIsNamed(t *testing.T) {
	admin := testserver.Secured(t)
	admin.NeedsEngine(t, testserver.OpenSearch, "2.0")
	s := newShop(t, admin)
	for _, action := range []string{"indices:admin/block/add", "indices:admin/refresh", "indices:admin/flush", "indices:data/write/bulk"} {
		user := s.user(t, roles.Role(strings.Replace(string(s.role), action+"*", action, 1)))
		refused(t, user, access.For(access.Run, s.names()), action+"[s]")
	}
	if blocks := admin.Must(t, "GET", "/_cluster/state/blocks", "").Raw; strings.Contains(blocks, s.name) {
		t.Errorf("a block is left: %s", blocks)
	}
}

func TestAViewThatCannotBeEstablishedIsRefused(t *testing.T) {
	admin := testserver.Secured(t)
	admin.NeedsEngine(t, testserver.OpenSearch, "2.0")
	s := newShop(t, admin)
	needs := access.For(access.Plan, s.names())
	refused(t, s.user(t, s.role.Without("indices:admin/resize")), needs, "cannot tell", "indices:admin/resize")
	updates := roles.Role(strings.Replace(string(s.role), "indices:admin/resize", "indices:data/write/update", 1))
	allowed(t, s.user(t, updates), needs)
	refused(t, s.user(t, updates.With(roles.MaskField)), needs, "masking")
}

// Amazon's domains are set up so: a search or a call for statistics leaves forbidden indices out, and succeeds.
func TestRightsAreFoundWhereForbiddenIndicesAreSkippedSilently(t *testing.T) {
	testserver.Secured(t).NeedsEngine(t, testserver.OpenSearch, "2.0")
	admin := testserver.Own(t, testserver.Options{Secured: true, Settings: testserver.Settings{
		"plugins.security.unsupported.restapi.allow_securityconfig_modification": "true",
	}}).Server()
	admin.Must(t, "PATCH", "/_plugins/_security/api/securityconfig", `[
		{"op": "add", "path": "/config/dynamic/do_not_fail_on_forbidden", "value": true},
		{"op": "add", "path": "/config/dynamic/do_not_fail_on_forbidden_empty", "value": true}]`)
	s := newShop(t, admin)
	needs := access.For(access.Run, s.names())
	allowed(t, s.user(t, s.role), needs)
	refused(t, s.user(t, s.role.With(roles.HideField)), needs, "only a part")
	for _, action := range []string{"indices:data/read/search", "indices:monitor/stats", "indices:admin/aliases/get"} {
		elsewhere := `{"index_permissions": [{"index_patterns": ["` + s.name + `-1", "` + s.name + `_v2", ".esctl.*"], "allowed_actions": ["` + action + `"]}]}`
		refused(t, s.user(t, s.role.Without(action), roles.Role(elsewhere)), needs, "lacks "+action+" on ", s.name+"-2")
	}
	for _, action := range []string{"indices:admin/aliases/get", "indices:data/read/get"} {
		refused(t, s.user(t, s.role.Without(action)), needs, "lacks "+action+" on ")
	}
}
