package bring

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"esctl/internal/cluster"
	"esctl/internal/dev/testserver"
	"esctl/internal/jsontree"
)

func connect(t *testing.T, s testserver.Server) *cluster.Client {
	t.Helper()
	authority, _ := os.ReadFile(s.CAFile) // a plain server has none
	client, err := cluster.Connect(t.Context(), cluster.Config{URL: s.URL, Username: s.User, Password: s.Password, CA: authority})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func wantFates(t *testing.T, l *Luggage, prefix, want string) {
	t.Helper()
	var got []string
	for _, d := range l.Differences {
		got = append(got, strings.ReplaceAll(d.Name, prefix, "")+" "+string(d.Fate))
	}
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %q\n%+v", got, want, l.Differences)
	}
}

func TestTheDocumentedRightsBringWhatCanBeFollowed(t *testing.T) {
	plain, secured := testserver.Shared(t), testserver.Secured(t)
	plain.Needs(t, "ingest-common", "search-pipeline-common")
	p := plain.Prefix(t)
	t.Cleanup(func() { secured.Remove(p) })
	// The first two call each other.
	plain.Must(t, "PUT", "/_ingest/pipeline/"+p+"a", fmt.Sprintf(`{"processors": [{"pipeline": {"name": "%sb"}}, {"pipeline": {"name": "%[1]sc"}}]}`, p))
	plain.Must(t, "PUT", "/_ingest/pipeline/"+p+"b", fmt.Sprintf(`{"processors": [{"pipeline": {"name": "%sa"}}, {"pipeline": {"name": "by-{{kind}}"}}]}`, p))
	plain.Must(t, "PUT", "/_ingest/pipeline/"+p+"c", `{"description": "ours", "processors": []}`)
	secured.Must(t, "PUT", "/_ingest/pipeline/"+p+"c", `{"description": "theirs", "version": 3, "processors": []}`)
	survey := func(rights string) *Luggage {
		user := secured.NewUser(t, `{"cluster_permissions": ["cluster:monitor/main"`+rights+`]}`)
		l, err := Survey(t.Context(), connect(t, plain), connect(t, user), []Ref{{cluster.IngestPipeline, p + "a"}, {cluster.StoredScript, p}, {cluster.SearchPipeline, p}})
		if err != nil {
			t.Fatal(err)
		}
		return l
	}
	wantFates(t, survey(""), p, "copy:pipeline:a stops, copy:script: stops, copy:search-pipeline: stops")
	l := survey(`, "cluster:admin/ingest/pipeline/*", "cluster:admin/search/pipeline/*", "cluster:admin/script/*"`)
	wantFates(t, l, p, "copy:pipeline:b:needs stops, copy:pipeline:b carried, copy:pipeline:a carried")
	if _, err := l.Bring(t.Context()); err != nil {
		t.Fatal(err)
	}
	if held := secured.Must(t, "GET", "/_ingest/pipeline/"+p+"*", ""); len(held.Map()) != 3 || held.Get(p+"c.description").Str != "theirs" {
		t.Errorf("the other cluster has %s", held.Raw)
	}
}

func TestDataIsNotTakenForAScript(t *testing.T) {
	pipeline, _ := jsontree.Parse([]byte(`{"processors": [{"script": {"id": "a", "if": {"id": "b"}, "params": {"script": {"id": "no"}}}},
		{"set": {"value": {"script": {"id": "no"}}}}, {"foreach": {"processor": {"script": {"id": "c"}}}}]}`))
	if got, want := Scripts(pipeline), []Ref{{cluster.StoredScript, "a"}, {cluster.StoredScript, "b"}, {cluster.StoredScript, "c"}}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
