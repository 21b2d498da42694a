package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"esctl/internal/dev/roles"
	"esctl/internal/dev/testserver"
)

const (
	planShop = "migrate plan shop --to shop_v2 --nest attrs --replicas 0 --accept roles:unread"
	cutOver  = "migrate cutover plan.yaml --yes --max-block 2m"
	rollBack = "migrate rollback plan.yaml --yes --max-block 2m"
)

// written is all that a command could have changed: the shop's indices, their histories, and its journal.
func (s securedShop) written(t *testing.T) string {
	const sorted = `@pretty:{"sortKeys":true}`
	return s.admin.Must(t, "GET", "/"+s.name+"*?expand_wildcards=all", "").Get(sorted).Raw +
		s.admin.Must(t, "GET", "/"+s.name+"*/_stats?level=shards&expand_wildcards=all&filter_path=**.max_seq_no", "").Get(sorted).Raw +
		s.admin.Must(t, "GET", "/_cluster/state/blocks?filter_path=blocks.indices."+s.name+"*", "").Get(sorted).Raw +
		s.esctl(t, s.admin, "migrate status plan.yaml --sample 0 -o json").stdout
}

func (s securedShop) wantRefusal(t *testing.T, as testserver.Server, line string, phrases ...string) {
	t.Helper()
	before := s.written(t)
	s.want(t, as, line, 2, phrases...)
	if after := s.written(t); after != before {
		t.Fatalf("esctl %s refused, but changed\n%s\nto\n%s", line, before, after)
	}
}

func TestTheRoleForMigratingIsEnough(t *testing.T) {
	for _, source := range []string{"shop", "shop-1"} { // an alias, and a plain index
		t.Run(source, func(t *testing.T) {
			s := newSecuredShop(t)
			serving := strings.ReplaceAll(source, "shop", s.name)
			if serving != s.name {
				s.admin.Must(t, "DELETE", "/"+serving+"/_alias/"+s.name, "")
			}
			user, reviewer := s.user(t, s.role(t, "esctl_migrate")), s.user(t, s.role(t, "esctl_review"))
			if serving != s.name && s.admin.Release(t).Engine == testserver.Elasticsearch {
				user = s.admin.NewAPIKey(t, string(s.role(t, "esctl_migrate")))
			}
			s.want(t, reviewer, strings.Replace(planShop, "shop", source, 1)+" -q search.json --read-alias shop_read", 0)
			s.want(t, user, "migrate run plan.yaml", 0)
			s.want(t, user, "migrate pause plan.yaml", 0)
			s.want(t, reviewer, "migrate status plan.yaml", 0, "Paused since", "Others sent no search")
			s.want(t, user, "migrate resume shop_v2", 0)
			for _, line := range []string{"status plan.yaml --sample 0", "list", "verify plan.yaml", "compare plan.yaml --runs 0", "rewrite plan.yaml -q search.json"} {
				s.want(t, reviewer, "migrate "+line, 0)
			}
			if status, reply, _ := reviewer.Try("POST", "/"+s.name+"-1/_update/0", `{"doc": {"title": "Changed"}}`); status != 403 {
				t.Errorf("the reviewer may write: %d %s", status, reply)
			}
			s.want(t, user, cutOver+" --max-block 1ms", 2, "Writes are not blocked")
			s.admin.Must(t, "POST", "/"+s.name+"-1/_update/0", `{"doc": {"title": "Changed"}}`)
			s.want(t, user, cutOver, 0)
			visible := s.admin.Must(t, "GET", "/"+serving+"*/_count", "").Get("count").Int()
			if serving != s.name && visible != securedShopDocs/2 {
				t.Errorf("a search of %s* finds %d documents, so it sees the backup", source, visible)
			}
			s.want(t, s.user(t, s.role(t, "esctl_inspect")), "capture shop* --all --out capture.json", 0)
			if saved, err := os.ReadFile(filepath.Join(s.dir, "capture.json")); err != nil || !strings.Contains(string(saved), `"replaced"`) {
				t.Errorf("the role for inspecting does not show whose block it is (%v): %s", err, saved)
			}
			s.admin.Must(t, "PUT", "/"+serving+"/_doc/new", `{"title": "New", "added": 1}`)
			s.admin.Must(t, "DELETE", "/"+serving+"/_doc/0", "")
			s.want(t, user, rollBack, 0)
			s.want(t, user, "migrate unblock shop_v2", 0)
			if serving != s.name {
				s.want(t, user, "migrate abort plan.yaml --yes", 0)
				return
			}
			s.want(t, user, "migrate run plan.yaml", 0)
			s.want(t, user, cutOver, 0)
			s.want(t, user, "migrate cleanup plan.yaml --yes", 0)
		})
	}
}

func TestAMigrationNamesAnyOneRightThatIsMissing(t *testing.T) {
	s := newSecuredShop(t)
	// A target that a template matches takes the most rights.
	s.admin.Keep(t, "/_index_template/"+s.name, `{"index_patterns": ["`+s.name+`_v2"], "template": {"settings": {"max_result_window": 77}}}`)
	s.want(t, s.admin, planShop, 0)
	before, user := s.written(t), s.user(t, s.role(t, "esctl_migrate"))
	for _, lesser := range s.role(t, "esctl_migrate").Lesser() {
		named := strings.TrimSuffix(lesser.Lacks, "*")
		switch named {
		case "monitor": // even the first request needs it
			named = "cluster:monitor/main"
		case "write": // which is both
			named = "lacks index"
		}
		roles.Replace(t, s.admin, user, lesser.Role)
		if got := s.esctl(t, user, "migrate run plan.yaml"); got.code != 2 || !got.says(named) {
			t.Errorf("without %s: %s", lesser.Lacks, got)
			s.want(t, s.admin, "migrate abort plan.yaml --yes", 0)
		}
	}
	if after := s.written(t); after != before {
		t.Fatalf("the refusals changed\n%s\nto\n%s", before, after)
	}
	s.want(t, s.user(t, s.role(t, "esctl_migrate")), "migrate run plan.yaml", 0)
}

// OpenSearch checks the indices behind an alias, and Elasticsearch the alias's own name.
func TestWithNoRightOnTheAliasItselfTheCutoverIsWholeOrRefused(t *testing.T) {
	s := newSecuredShop(t)
	user := s.user(t, roles.Role(strings.Replace(string(s.role(t, "esctl_migrate")), s.name+`*"`, s.name+`-*", "`+s.name+`_v2*"`, 1)))
	s.want(t, s.admin, planShop, 0)
	s.want(t, s.admin, "migrate run plan.yaml", 0)
	if s.admin.Release(t).Engine == testserver.Elasticsearch {
		s.wantRefusal(t, user, cutOver, "GET /shop is forbidden")
		return
	}
	s.want(t, user, cutOver, 0)
	s.want(t, user, rollBack, 0)
	s.want(t, user, "migrate abort plan.yaml --yes", 0)
}

func TestNoBlockIsSetThatCouldNotBeLifted(t *testing.T) {
	s := newSecuredShop(t)
	role := s.role(t, "esctl_migrate")
	lesser := map[string]roles.Role{
		"manage": roles.Role(strings.Replace(string(role), `"manage"`,
			`"view_index_metadata", "monitor", "maintenance", "create_index", "indices:admin/block/add", "indices:admin/aliases"`, 1)),
		"lacks all on .esctl.*": roles.Role(strings.Replace(string(role), `"indices": [`, `"indices": [{"names": ["`+s.name+`*"], "privileges": ["all"]}, `, 1)),
	}
	if s.admin.Release(t).Engine == testserver.OpenSearch {
		lesser = map[string]roles.Role{"indices:admin/block/add[s]": roles.Role(strings.Replace(string(role), "block/add*", "block/add", 1))}
		for _, right := range []string{"indices:admin/settings/update", "indices:admin/aliases", "indices:admin/delete"} {
			lesser[right] = role.Without(right)
		}
	}
	s.want(t, s.admin, planShop, 0)
	s.want(t, s.admin, "migrate run plan.yaml", 0)
	for named, role := range lesser {
		s.wantRefusal(t, s.user(t, role), cutOver, named)
	}
}

// OpenSearch checks indices:admin/block/add[s] only once the block is set, on each index by itself.
func TestTheBlockIsRehearsedForEveryIndex(t *testing.T) {
	s := newSecuredShop(t)
	s.admin.NeedsEngine(t, testserver.OpenSearch, "2.0")
	full := s.role(t, "esctl_migrate")
	half := roles.Role(strings.Replace(string(full), "block/add*", "block/add", 1))
	allOn := func(patterns ...string) roles.Role {
		return roles.Role(`{"index_permissions": [{"index_patterns": ["` + strings.Join(patterns, `", "`) + `"], "allowed_actions": ["indices_all"]}]}`)
	}
	s.want(t, s.admin, planShop, 0)
	s.want(t, s.admin, "migrate run plan.yaml", 0)
	for _, more := range []roles.Role{allOn(".esctl.*"), allOn(s.name+"-1*", s.name+"_v2*"), allOn(".esctl.*", s.name+"-*")} {
		s.wantRefusal(t, s.user(t, half, more), cutOver, "indices:admin/block/add[s]")
	}
	s.want(t, s.user(t, half, allOn(s.name+"-1*", s.name+"-2*", s.name+"_v2*")), cutOver, 0)
	s.want(t, s.user(t, full, allOn(".esctl.*")), rollBack, 0)
	if left := s.admin.Must(t, "GET", "/"+s.name+"*.esctl.probe*/_alias?expand_wildcards=all", ""); len(left.Map()) > 0 {
		t.Errorf("a rehearsal left %s", left.Raw)
	}
}

func TestAPartialViewStopsEveryStep(t *testing.T) {
	s := newSecuredShop(t)
	users, plan := map[string]testserver.Server{}, planShop
	for _, restriction := range roles.Restrictions(t, s.admin) {
		users[restriction.Name] = s.user(t, s.role(t, "esctl_migrate").With(restriction))
		plan += " --accept role:" + users[restriction.Name].User + "-0"
	}
	refuse := func(lines ...string) {
		t.Helper()
		// OpenSearch shows a restricted user the journal as of its last refresh, and so may be a phase behind.
		s.admin.Must(t, "POST", "/"+s.name+"_v2*/_refresh?expand_wildcards=open,hidden", "")
		before := s.written(t)
		for kind, user := range users {
			for _, line := range lines {
				s.want(t, user, line, 2, "sees only a part of", kind)
			}
		}
		if after := s.written(t); after != before {
			t.Fatalf("%q refused, but changed\n%s\nto\n%s", lines, before, after)
		}
	}
	s.want(t, s.admin, plan, 0)
	refuse(planShop+" --out other.yaml", "migrate run plan.yaml")
	s.want(t, s.admin, "migrate run plan.yaml", 0)
	refuse("migrate run plan.yaml", "migrate verify plan.yaml", cutOver)
	s.want(t, s.admin, cutOver, 0)
	s.admin.Must(t, "PUT", "/"+s.name+"/_doc/new?refresh", `{"title": "New"}`)
	refuse(rollBack, "migrate verify plan.yaml", "migrate cleanup plan.yaml --yes")
}

// OpenSearch 2 applies a pattern's restriction only to the indices that exist, if any does.
func TestARestrictionThatShowsOnlyOnceTheTargetExistsLeavesNothing(t *testing.T) {
	s := newSecuredShop(t)
	s.admin.NeedsEngine(t, testserver.OpenSearch, "2.0")
	s.admin.Must(t, "PUT", "/"+s.name+"_v1", `{"settings": {"number_of_replicas": 0}}`)
	s.want(t, s.admin, planShop, 0)
	user := s.user(t, s.role(t, "esctl_migrate"), roles.Restricted(t, s.admin, s.name+"_v*", roles.HideField))
	s.wantRefusal(t, user, "migrate run plan.yaml", "sees only a part of shop_v2")
}

func TestAJournalThatIsForbiddenIsNotTakenForNone(t *testing.T) {
	s := newSecuredShop(t)
	s.want(t, s.admin, planShop, 0)
	s.want(t, s.admin, "migrate run plan.yaml", 0)
	filtered := s.user(t, s.role(t, "esctl_review").Without("read"), roles.Restricted(t, s.admin, ".esctl.j*", roles.HideDocuments))
	s.want(t, filtered, "migrate status plan.yaml", 2, "sees only a part of .esctl.*")
	user := s.user(t, roles.Role(strings.Replace(string(s.role(t, "esctl_migrate")), ".esctl.*", ".other", 1)))
	for _, line := range []string{"status plan.yaml", "verify plan.yaml", "abort plan.yaml --yes", "list", "unblock shop_v2"} {
		s.want(t, user, "migrate "+line, 2, ".esctl.")
	}
}

func TestAnAliasThatWasAddedLaterNeedsItsRightToo(t *testing.T) {
	s := newSecuredShop(t)
	s.admin.NeedsEngine(t, testserver.Elasticsearch, "7.17") // OpenSearch checks only the indices
	s.want(t, s.admin, planShop, 0)
	s.want(t, s.admin, "migrate run plan.yaml", 0)
	s.admin.Must(t, "PUT", fmt.Sprintf("/%s-*/_alias/%s-late", s.name, s.others), "")
	s.wantRefusal(t, s.user(t, s.role(t, "esctl_migrate")), cutOver, "lacks manage on "+s.others+"-late")
}
