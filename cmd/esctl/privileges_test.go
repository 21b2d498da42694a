package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"esctl/internal/dev/roles"
	"esctl/internal/dev/testserver"
)

// securedShop is two indices behind an alias on a secured server, beside an index of someone else's.
type securedShop struct {
	admin        testserver.Server
	name, others string
	dir          string
}

const securedShopDocs = 40 // half of them red

func newSecuredShop(t *testing.T) securedShop {
	admin := testserver.Secured(t)
	s := securedShop{admin: admin, name: admin.Prefix(t), others: admin.Prefix(t), dir: t.TempDir()}
	var bulk strings.Builder
	for i := range securedShopDocs {
		fmt.Fprintf(&bulk, `{"index": {"_index": "%s-%d", "_id": "%d"}}`+"\n", s.name, 1+i%2, i)
		fmt.Fprintf(&bulk, `{"title": "Hat %d", "seller": %d, "attrs": {"color": %q, "cost": %d}}`+"\n", i, i%3, []string{"red", "blue"}[i/2%2], i)
	}
	for i := 1; i <= 2; i++ {
		admin.Must(t, "PUT", fmt.Sprintf("/%s-%d", s.name, i), fmt.Sprintf(`{"settings": {"number_of_replicas": 0}, "aliases": {%q: {"is_write_index": %t}}}`, s.name, i == 2))
	}
	admin.Must(t, "PUT", "/"+s.others, `{"settings": {"number_of_replicas": 0}}`)
	admin.Must(t, "POST", "/_bulk?refresh", bulk.String())
	s.file(t, "search.json", `{"size": 0, "query": {"term": {"attrs.color": "red"}}}`)
	return s
}

func (s securedShop) file(t *testing.T, name, text string) {
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func (s securedShop) role(t *testing.T, name string) roles.Role {
	return roles.Documented(t, s.admin, name, s.name)
}

func (s securedShop) user(t *testing.T, all ...roles.Role) testserver.Server {
	var bodies []string
	for _, role := range all {
		bodies = append(bodies, string(role))
	}
	return s.admin.NewUser(t, bodies...)
}

type outcome struct {
	code           int
	stdout, stderr string
}

func (o outcome) String() string { return fmt.Sprintf("exit %d\n%s%s", o.code, o.stdout, o.stderr) }

// says ignores where lines are wrapped.
func (o outcome) says(phrase string) bool {
	return strings.Contains(strings.Join(strings.Fields(o.stdout+" "+o.stderr), " "), phrase)
}

// esctl runs a command line, in which shop stands for the alias.
func (s securedShop) esctl(t *testing.T, as testserver.Server, line string) outcome {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "esctl", strings.Fields(strings.ReplaceAll(line, "shop", s.name))...)
	var stdout, stderr bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, &stdout, &stderr
	cmd.Env = append(as.Env(), "PATH="+os.Getenv("PATH"), "HOME="+s.dir, "GORACE="+os.Getenv("GORACE"))
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (s securedShop) want(t *testing.T, as testserver.Server, line string, code int, phrases ...string) outcome {
	t.Helper()
	got := s.esctl(t, as, line)
	if got.code != code {
		t.Fatalf("esctl %s: want exit %d, got %s", line, code, got)
	}
	for _, phrase := range phrases {
		if !got.says(strings.ReplaceAll(phrase, "shop", s.name)) {
			t.Errorf("esctl %s does not say %q: %s", line, phrase, got)
		}
	}
	return got
}
