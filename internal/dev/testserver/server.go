package testserver

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// Server sends plain requests. It shares no code with esctl's client, so tests can check one with the other.
type Server struct {
	URL string
	// The rest is set only for a secured server: a user with a password, or an API key.
	CAFile, User, Password, APIKey string
}

// Env is the environment in which esctl connects as s does.
func (s Server) Env() []string {
	return slices.DeleteFunc([]string{
		"ESCTL_URL=" + s.URL, "ESCTL_CA_FILE=" + s.CAFile, "ESCTL_USERNAME=" + s.User, "ESCTL_PASSWORD=" + s.Password, "ESCTL_API_KEY=" + s.APIKey,
	}, func(variable string) bool { return strings.Index(variable, "=") == len(variable)-1 })
}

// transports keeps one pool of connections for each CA file.
var transports sync.Map

// Transport trusts the server's certificate. It sends no credentials.
func (s Server) Transport() (http.RoundTripper, error) {
	if known, ok := transports.Load(s.CAFile); ok {
		return known.(http.RoundTripper), nil
	}
	transport := &http.Transport{MaxIdleConnsPerHost: 32, DisableCompression: true}
	if s.CAFile != "" {
		authority, err := os.ReadFile(s.CAFile)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(authority)
	}
	transports.Store(s.CAFile, transport)
	return transport, nil
}

// Try sends one request and returns whatever comes back.
func (s Server) Try(method, path, body string) (status int, reply string, err error) {
	request, err := http.NewRequest(method, s.URL+path, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Content-Type", "application/json")
	if s.APIKey != "" {
		request.Header.Set("Authorization", "ApiKey "+s.APIKey)
	} else if s.User != "" {
		request.SetBasicAuth(s.User, s.Password)
	}
	transport, err := s.Transport()
	if err != nil {
		return 0, "", err
	}
	response, err := (&http.Client{Timeout: 10 * time.Minute, Transport: transport}).Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, string(data), err
}

// Do sends a request that must succeed, in every item if it is a bulk request.
func (s Server) Do(method, path, body string) (gjson.Result, error) {
	status, reply, err := s.Try(method, path, body)
	if err == nil && (status >= 300 || gjson.Get(reply, "errors").Bool()) {
		err = fmt.Errorf("%s %s: %d %.2000s", method, path, status, reply)
	}
	return gjson.Parse(reply), err
}

// Must is Do for tests.
func (s Server) Must(t testing.TB, method, path, body string) gjson.Result {
	t.Helper()
	reply, err := s.Do(method, path, body)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

// Cleaner runs functions when a test ends.
type Cleaner interface{ Cleanup(func()) }

// Prefix returns a name that no other test uses. Indices, data streams and templates that start
// with it are deleted when the test ends, so tests can share a server.
func (s Server) Prefix(t Cleaner) string {
	prefix := uniqueName()
	t.Cleanup(func() { s.Remove(prefix) })
	return prefix
}

// Remove deletes whatever starts with prefix, as far as it can.
func (s Server) Remove(prefix string) {
	remove := func(path string) { _, _, _ = s.Try("DELETE", path, "") }
	remove("/_data_stream/" + prefix + "*")
	// Elasticsearch 8 refuses to delete indices by wildcard.
	listed, _ := s.Do("GET", "/_cat/indices/"+prefix+"*?h=index&format=json&expand_wildcards=all", "")
	var names []string
	for _, name := range listed.Get("#.index").Array() {
		names = append(names, url.PathEscape(name.String()))
	}
	journals, _ := s.Do("GET", "/.esctl.journal.*/_alias?expand_wildcards=all", "")
	for journal := range journals.Map() {
		if record, _ := s.Do("GET", "/"+journal+"/_doc/record?_source_includes=target", ""); strings.HasPrefix(record.Get("_source.target").Str, prefix) {
			remove("/" + journal)
		}
	}
	for batch := range slices.Chunk(names, 50) {
		remove("/" + strings.Join(batch, ",") + "?ignore_unavailable=true") // a journal may have been listed too, by an alias
	}
	for _, kind := range []string{"_index_template", "_component_template", "_template", "_ingest/pipeline"} {
		remove("/" + kind + "/" + prefix + "*")
	}
}

// Repository registers a snapshot repository until the test ends, and returns its name.
// The settings are more JSON members, such as `"max_snapshot_bytes_per_sec": "1kb"`.
func (s Server) Repository(t testing.TB, settings ...string) string {
	t.Helper()
	if len(s.Must(t, "GET", "/_nodes/_local/settings", "").Get("nodes.*.settings.path.repo").Array()) == 0 {
		t.Skip("needs a server with path.repo")
	}
	name := uniqueName()
	s.Must(t, "PUT", "/_snapshot/"+name, fmt.Sprintf(`{"type": "fs", "settings": {%s}}`, strings.Join(append(settings, `"location": "`+name+`"`), ", ")))
	t.Cleanup(func() {
		_, _, _ = s.Try("DELETE", "/_snapshot/"+name+"/*", "") // this also stops a running snapshot
		_, _, _ = s.Try("DELETE", "/_snapshot/"+name, "")
	})
	return name
}

func uniqueName() string { return "t" + strings.ToLower(rand.Text()[:8]) }
