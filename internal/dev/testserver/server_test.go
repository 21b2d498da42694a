package testserver_test

import (
	"strings"
	"testing"

	"esctl/internal/dev/testserver"
)

func TestTheServerReportsItsModules(t *testing.T) {
	server := testserver.Shared(t)
	if !server.Has(t, "transport-netty4") || server.Has(t, "transport") {
		t.Error("Has must match whole names from the server's own list")
	}
	if got, want := server.Release(t).Version, server.Must(t, "GET", "/", "").Get("version.number").String(); !strings.HasPrefix(want, got) {
		t.Errorf("the release is %s, but GET / says %s", got, want)
	}
}

func TestSnapshotsCanBeTaken(t *testing.T) {
	server := testserver.Shared(t)
	index := server.Prefix(t)
	server.Must(t, "PUT", "/"+index+"/_doc/1", `{}`)
	reply := server.Must(t, "PUT", "/_snapshot/"+server.Repository(t)+"/one?wait_for_completion=true", `{"indices": "`+index+`", "include_global_state": false}`)
	if reply.Get("snapshot.state").String() != "SUCCESS" {
		t.Error(reply.Raw)
	}
}

func TestAUserHasExactlyTheGivenRole(t *testing.T) {
	admin := testserver.Secured(t)
	index := admin.Prefix(t)
	admin.Must(t, "PUT", "/"+index+"/_doc/1", `{"team": "red"}`)
	admin.Must(t, "PUT", "/"+index+"/_doc/2?refresh=true", `{"team": "blue"}`)

	readers := map[string]testserver.Server{}
	if admin.Release(t).Engine == testserver.Elasticsearch {
		role := `{"indices": [{"names": ["` + index + `"], "privileges": ["read"], "query": {"term": {"team": "red"}}}]}`
		readers["user"], readers["API key"] = admin.NewUser(t, role), admin.NewAPIKey(t, role)
	} else {
		readers["user"] = admin.NewUser(t, `{"index_permissions": [{"index_patterns": ["`+index+`"], "allowed_actions": ["read"], "dls": "{\"term\": {\"team\": \"red\"}}"}]}`)
	}
	for name, reader := range readers {
		if count := reader.Must(t, "GET", "/"+index+"/_count", "").Get("count").Int(); count != 1 {
			t.Errorf("the %s sees %d documents, want 1", name, count)
		}
		for _, request := range [][2]string{{"GET", "/"}, {"DELETE", "/" + index}} {
			if status, reply, err := reader.Try(request[0], request[1], ""); status != 403 {
				t.Errorf("%v as the %s: %d %s %v, want 403", request, name, status, reply, err)
			}
		}
	}
	if status, _, err := (testserver.Server{URL: admin.URL, CAFile: admin.CAFile}).Try("GET", "/", ""); status != 401 {
		t.Errorf("without credentials: %d %v, want 401", status, err)
	}
}
