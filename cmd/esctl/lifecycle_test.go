package main

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"esctl/internal/dev/testserver"
	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

// lifecycles stands before a server and plays ILM or ISM, which no test server has. It keeps their settings, which the
// server would refuse. Its replies and its rule for ism_template follow the source of OpenSearch's index-management plugin.
type lifecycles struct {
	mu       sync.Mutex
	settings map[string]map[string]string // by index; ISM's policy is among them
	ism      bool
	forbids  string
}

const ismPolicies = `{"policies": [
	{"_id": "keep", "policy": {"states": [{"name": "hot", "transitions": [{"state_name": "gone", "conditions": {"min_rollover_age": "30d"}}]}]}},
	{"_id": "purge", "policy": {"ism_template": [{"index_patterns": ["*"], "priority": 0}]}}], "total_policies": 2}`

func (l *lifecycles) of(index string) map[string]string {
	index, _, _ = strings.Cut(index, stored.HelperPrefix+"lease.")
	if l.settings[index] == nil {
		l.settings[index] = map[string]string{}
	}
	return l.settings[index]
}

// take moves the plugins' settings from a request to the indices that it names.
func (l *lifecycles) take(settings *jsontree.Node, indices string) {
	for name, value := range settings.Clone().All() {
		if strings.HasPrefix(name, "index.lifecycle.") || strings.Contains(name, ".index_state_management.") {
			for index := range strings.SplitSeq(indices, ",") {
				l.of(index)[name] = value.Text()
			}
			settings.Delete(name)
		}
	}
}

func (l *lifecycles) playISM(verb, indices string, body *jsontree.Node) string {
	explained := jsontree.NewObject()
	for index := range strings.SplitSeq(indices, ",") {
		switch settings := l.of(index); verb {
		case "policies":
			return ismPolicies
		case "explain":
			policy := &jsontree.Node{Kind: jsontree.Null}
			if id := settings[stored.ISMPolicySetting]; id != "" {
				policy = jsontree.NewString(id)
			}
			explained.Ensure(index).Set(stored.ISMPolicySetting, policy)
		default:
			settings[stored.ISMPolicySetting] = body.Get("policy_id").Text()
		}
	}
	return explained.Set("failed_indices", jsontree.NewArray()).String()
}

// answer returns its own reply, or changes the body that the server is to get.
func (l *lifecycles) answer(r *http.Request, body *jsontree.Node) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	parts := append(strings.Split(r.URL.Path[1:], "/"), "", "", "")
	switch made := parts[0]; {
	case l.ism && parts[1] == "_ism":
		return l.playISM(parts[2], parts[3], body)
	case parts[1] == "_settings":
		if l.take(body, parts[0]); body.Len() == 0 {
			return `{"acknowledged": true}`
		}
	case parts[1] == "_clone", parts[1] == "_split", r.Method == http.MethodPut && parts[1] == "":
		if parts[1] != "" {
			made = parts[2]
			maps.Copy(l.of(made), l.of(parts[0]))
			delete(l.of(made), stored.ISMPolicySetting)
		}
		l.take(body.Get("settings"), made)
		if l.ism && l.of(made)["index.plugins.index_state_management.auto_manage"] != "false" && made[0] != '.' {
			l.of(made)[stored.ISMPolicySetting] = "purge"
		}
	}
	return ""
}

func (l *lifecycles) show(response *http.Response) error {
	path := response.Request.URL.Path[1:]
	if response.Request.Method != http.MethodGet || response.StatusCode != http.StatusOK || path == "" || path[0] == '_' || strings.Contains(path, "/") {
		return nil
	}
	text, _ := io.ReadAll(response.Body)
	indices, err := jsontree.Parse(text)
	l.mu.Lock()
	defer l.mu.Unlock()
	for index, definition := range indices.All() {
		for name, value := range l.of(index) {
			if value != "" && name != stored.ISMPolicySetting {
				definition.Ensure("settings").Set(name, jsontree.NewString(value))
			}
		}
	}
	response.Header.Del("Content-Length")
	response.Body = io.NopCloser(strings.NewReader(indices.String()))
	return err
}

func (l *lifecycles) before(t *testing.T, server testserver.Server) workstation {
	upstream, err := url.Parse(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	proxy := &httputil.ReverseProxy{ModifyResponse: l.show, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(upstream)
		r.Out.Header.Del("Accept-Encoding")
	}}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text, _ := io.ReadAll(r.Body)
		l.mu.Lock()
		forbidden := l.forbids != "" && strings.Contains(r.URL.Path, l.forbids)
		l.mu.Unlock()
		if forbidden {
			http.Error(w, `{"error": {"type": "security_exception", "reason": "no permissions for [cluster:admin/opendistro/ism/managedindex/add]"}}`, http.StatusForbidden)
			return
		}
		body, _ := jsontree.Parse(text)
		if reply := l.answer(r, body); reply != "" {
			fmt.Fprint(w, reply)
			return
		}
		if r.Method == http.MethodPut && body.Is(jsontree.Object) && !strings.Contains(r.URL.Path, "/_doc/") {
			text = []byte(body.String())
		}
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(text)), int64(len(text))
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	return newWorkstation(t, "ESCTL_URL="+front.URL)
}

func (l *lifecycles) want(t *testing.T, setting string, pairs ...string) {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := 0; i < len(pairs); i += 2 {
		if got := l.of(pairs[i])[setting]; got != pairs[i+1] {
			t.Fatalf("%s of %s is %q, not %q", setting, pairs[i], got, pairs[i+1])
		}
	}
}

func TestAPolicyManagesOnlyTheSideThatServes(t *testing.T) {
	for _, plain := range []bool{false, true} {
		t.Run(fmt.Sprint("plain=", plain), func(t *testing.T) {
			server := testserver.Shared(t)
			alias := server.Prefix(t)
			source, old, target, aliases := alias+"-old", alias+"-old", alias+"_new", `"`+alias+`": {}`
			if plain {
				source, old, aliases = alias, alias+".backup", ""
			}
			server.Must(t, "PUT", "/"+source, `{"aliases": {`+aliases+`}}`)
			l := &lifecycles{settings: map[string]map[string]string{}, ism: server.Release(t).Engine == testserver.OpenSearch}
			policy, with := "index.lifecycle.name", "index.lifecycle.origination_date"
			value := server.Must(t, "GET", "/"+source, "").Get("*.settings.index.creation_date").Str
			if l.ism {
				policy, with, value = stored.ISMPolicySetting, "index.plugins.index_state_management.rollover_alias", "elsewhere"
				l.of(source)[with] = value
			}
			l.of(source)[policy] = "keep"

			w := l.before(t, server)
			w.exits(0, "migrate", "plan", alias, "--to", target, "--replicas", "0")
			w.exits(0, "migrate", "run", "plan.yaml")
			l.want(t, policy, source, "keep", target, "")
			if forbid := func(path string) { l.mu.Lock(); l.forbids = path; l.mu.Unlock() }; l.ism {
				forbid("/_ism/add/")
				w.exits(2, "migrate", "cutover", "plan.yaml", "--yes")
				// A hand-over that is cut short after the swap is finished by the next command.
				forbid("/_ism/add/" + target + stored.HelperPrefix + "lease.")
				if said := w.exits(2, "migrate", "cutover", "plan.yaml", "--yes"); !strings.Contains(said, "the next command on this plan will") {
					t.Errorf("the failure is not told:\n%s", said)
				}
				l.want(t, policy, target, "")
				forbid("")
			}
			for range 2 {
				w.exits(0, "migrate", "cutover", "plan.yaml", "--yes")
				l.want(t, policy, old, "", target, "keep")
				l.want(t, with, target, value)
				w.exits(0, "migrate", "rollback", "plan.yaml", "--yes")
				l.want(t, policy, old, "keep", target, "")
			}
		})
	}
}

func TestNoPolicyManagesACloneOrItsSplit(t *testing.T) {
	server := testserver.Shared(t)
	alias := server.Prefix(t)
	source, target := alias+"-old", alias+"_new"
	server.Must(t, "PUT", "/"+source, `{"aliases": {"`+alias+`": {}}}`)
	l := &lifecycles{settings: map[string]map[string]string{}, ism: server.Release(t).Engine == testserver.OpenSearch}
	policy := "index.lifecycle.name"
	if l.ism {
		policy = stored.ISMPolicySetting
	}
	l.of(source)[policy] = "keep"

	w := l.before(t, server)
	w.exits(0, "migrate", "plan", alias, "--to", target, "--shards", "2", "--replicas", "0")
	if said := w.exits(0, "migrate", "run", "plan.yaml", "--max-block", "2m"); !strings.Contains(said, "by a split") || strings.Contains(said, "is taken off") {
		t.Fatalf("the target was copied, or came with a policy:\n%s", said)
	}
	l.mu.Lock()
	for index, settings := range l.settings {
		if index != source && settings[policy] != "" {
			t.Errorf("%s has had the policy %s", index, settings[policy])
		}
	}
	l.mu.Unlock()
	w.exits(0, "migrate", "cutover", "plan.yaml", "--yes", "--max-block", "2m")
	l.want(t, policy, source, "", target, "keep")
}
