package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"esctl/internal/dev/testserver"
)

// Before OpenSearch 3.0 a role's pattern does not restrict a hidden index, so hiding one could show its readers more.
func TestASplitHidesNothingWhereThatCouldLiftARestriction(t *testing.T) {
	s := newGuardedShop(t, "-1")
	release := s.admin.Release(t)
	exposes := release.Engine == testserver.OpenSearch && !release.Is(testserver.OpenSearch, "3.0")
	s.file(t, "sizes.csv", "tenant,size\nred,1 MB\nblue,1 MB\ngreen,1 MB\n")
	s.want(t, s.admin, "plan tenants sizes.csv --nodes 1 --pools 1 --name shop --field attrs.team --out tenants.json", 0)
	plan := func(as testserver.Server, file, roles string) {
		t.Helper()
		got := s.esctl(t, as, "migrate plan shop --tenants tenants.json --replicas 0 --out "+file)
		written, err := os.ReadFile(filepath.Join(s.dir, file))
		if err != nil {
			t.Fatalf("with %s: %v after %s", roles, err, got)
		}
		if hides := strings.Contains(string(written), "\nhide: true\n"); hides == exposes || got.says("is not hidden from patterns") != exposes ||
			got.says("is hidden from patterns") == exposes {
			t.Errorf("with %s, the plan hides: %t, after %s", roles, hides, got)
		}
	}
	plan(s.user(t, s.role(t, "esctl_migrate")), "unread.yaml", "roles that cannot be read")

	restricted := s.admin.NewUser(t, filtered(`"shop*"`, `{"term": {"draft": false}}`, unaffected).role(t, s))
	saw := s.sees(restricted, "")
	if !strings.Contains(saw, "vtitle0") || strings.Contains(saw, "vtitle1") {
		t.Fatalf("the restricted reader sees %q", saw)
	}
	plan(s.admin, "plan.yaml", "a role that restricts documents")
	s.want(t, s.admin, "migrate run plan.yaml", 0)
	s.admin.Must(t, "POST", "/"+s.name+"-pool-0-v1/_refresh", "")
	if sees := s.sees(restricted, "-pool-0-v1"); sees != saw {
		t.Errorf("the restricted reader sees %q in the target, and %q in the source", sees, saw)
	}
	s.want(t, s.admin, "migrate abort plan.yaml --yes", 0)
}
