package main

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"esctl/internal/dev/testserver"
)

// to are the flags that name a secured server as the target's, with its user in the URL.
func to(t *testing.T, server testserver.Server) string {
	address, err := url.Parse(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	address.User = url.UserPassword(server.User, server.Password)
	return fmt.Sprintf(" --to-url %s --to-ca-file %s", address, server.CAFile)
}

const planAcross = "migrate plan shop --no-nest --replicas 0 --accept roles:other-cluster --to "

func TestTheRoleForMigratingIsEnoughOnEitherCluster(t *testing.T) {
	s, plain := newSecuredShop(t), testserver.Shared(t)
	t.Cleanup(func() { plain.Remove(s.name) })
	user, reviewer := s.user(t, s.role(t, "esctl_migrate")), s.user(t, s.role(t, "esctl_review"))

	// The target's name is outside the role, which holds only on the source's cluster.
	away := plain.Prefix(t)
	out := " --to-url " + plain.URL
	s.want(t, reviewer, planAcross+away+out, 0)
	s.want(t, reviewer, "migrate run plan.yaml"+out, 2, "on the source's cluster, the user "+reviewer.User)
	for _, line := range []string{"migrate run plan.yaml", cutOver, rollBack, cutOver, "migrate cleanup plan.yaml --yes"} {
		s.want(t, user, line+out, 0)
	}

	back := strings.Replace(planAcross, "plan shop", "plan shop --out back.yaml", 1) + "shop-3"
	s.want(t, plain, back+to(t, reviewer), 0)
	s.want(t, plain, "migrate run back.yaml"+to(t, reviewer), 2, "on the target's cluster, the user "+reviewer.User)
	for _, line := range []string{"migrate run plan.yaml", cutOver, rollBack, "migrate abort plan.yaml --yes"} {
		if got := s.want(t, plain, strings.Replace(line, "plan.yaml", "back.yaml", 1)+to(t, user), 0); got.says(user.Password) {
			t.Errorf("the password is shown: %s", got)
		}
	}
}
