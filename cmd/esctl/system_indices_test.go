package main

import (
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/testserver"
)

func TestSystemIndicesAreLeftAlone(t *testing.T) {
	t.Parallel()
	admin := testserver.Secured(t)
	admin.NeedsEngine(t, testserver.Elasticsearch, "7.17")
	admin.NewUser(t, `{"indices": [{"names": ["a"], "privileges": ["read"]}, {"names": ["b"], "privileges": ["read"]}]}`) // which fills .security-7
	index := admin.Prefix(t)
	admin.Must(t, "PUT", "/"+index+"/_doc/1?refresh", `{}`)

	address, _ := url.Parse(admin.URL)
	proxy := httputil.NewSingleHostReverseProxy(address)
	var err error
	if proxy.Transport, err = admin.Transport(); err != nil {
		t.Fatal(err)
	}
	proxy.ModifyResponse = func(response *http.Response) error {
		if warning := strings.Join(response.Header.Values("Warning"), "\n"); strings.Contains(warning, "system") {
			t.Errorf("%s: %s", response.Request.URL, warning)
		}
		return nil
	}
	w := newWorkstation(t, "ESCTL_URL="+plainGateway(t, proxy.ServeHTTP), "ESCTL_USERNAME="+admin.User, "ESCTL_PASSWORD="+admin.Password)
	inspect := func(args ...string) gjson.Result {
		output, err := w.command(append([]string{"inspect", "--fail-on", "never", "-o", "json"}, args...)...).Output()
		if err != nil {
			t.Fatalf("%v: %v", args, err)
		}
		return gjson.ParseBytes(output)
	}
	for _, args := range [][]string{{}, {index + "*"}, {"*"}, {".*", "--all"}, {"--all", "--sample"}} {
		report := inspect(args...)
		if said := report.Get("[findings,not_checked]").Raw; strings.Contains(said, ".security") {
			t.Errorf("%v: %s", args, said)
		}
	}
	if !inspect("--all").Get(`indices.#(name==".security-7").docs`).Exists() {
		t.Error("--all does not list the system index")
	}
	if output := w.exits(0, "export", index+",.sec*", "--all"); strings.Contains(output, ".security") {
		t.Errorf("a wildcard exported users and roles: %s", output)
	}
}
