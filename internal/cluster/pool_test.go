package cluster

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"esctl/internal/stored"

	"esctl/internal/dev/testserver"
)

// fakeNode greets as a member of a cluster, and counts its other requests.
type fakeNode struct {
	*httptest.Server
	cluster  atomic.Value
	requests atomic.Int64
}

func newFakeNode(t *testing.T, handler http.HandlerFunc) *fakeNode {
	n := new(fakeNode)
	n.cluster.Store("ours")
	n.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			fmt.Fprintf(w, `{"cluster_uuid": %q, "version": {"number": "8.19.0"}}`, n.cluster.Load())
			return
		}
		if n.requests.Add(1); handler != nil {
			handler(w, r)
		}
	}))
	t.Cleanup(n.Close)
	return n
}

func mustConnect(t *testing.T, config Config, urls ...string) *Client {
	t.Helper()
	config.URL = strings.Join(urls, ",")
	client, err := Connect(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func searchTimes(t *testing.T, client *Client, times int) {
	t.Helper()
	for range times {
		if _, err := client.Search(t.Context(), stored.Search{Target: "goods"}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRequestsGoRoundAndSkipADeadNode(t *testing.T) {
	a, b, c := newFakeNode(t, nil), newFakeNode(t, nil), newFakeNode(t, nil)
	once := mustConnect(t, Config{}, a.URL, b.URL, c.URL).WithRetry(Retry{})
	searchTimes(t, once, 9)
	if a.requests.Load() != 3 || b.requests.Load() != 3 {
		t.Errorf("uneven: %d and %d of 9", a.requests.Load(), b.requests.Load())
	}
	b.Close()
	once.pool.nodes[1].transport.CloseIdleConnections()
	searchTimes(t, once, 10)
	if a.requests.Load() < 7 || c.requests.Load() < 7 {
		t.Errorf("uneven: %d and %d of 16", a.requests.Load(), c.requests.Load())
	}
	if shared := once.WithoutAddresses("cannot reach " + b.URL); shared != "cannot reach the cluster" {
		t.Error(shared)
	}
}

func TestARequestThatMayHaveArrivedIsLeftToTheRetryPolicy(t *testing.T) {
	for name, fault := range map[string]http.HandlerFunc{
		"cut": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"502": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
	} {
		t.Run(name, func(t *testing.T) {
			a, b := newFakeNode(t, fault), newFakeNode(t, fault)
			patient := mustConnect(t, Config{}, a.URL, b.URL).WithRetry(Retry{Patience: time.Minute})
			_, err := (&scroll{client: patient, id: "id"}).Next(t.Context(), 1)
			if sent := a.requests.Load() + b.requests.Load(); !IsTransient(err) || sent != 1 {
				t.Errorf("the scroll was sent %d times: %v", sent, err)
			}

			faulty := newFakeNode(t, fault)
			searchTimes(t, mustConnect(t, Config{}, faulty.URL, newFakeNode(t, nil).URL), 6)
			if faulty.requests.Load() != 1 {
				t.Errorf("the faulty node got %d searches", faulty.requests.Load())
			}
		})
	}
}

func TestAHungNodeDoesNotHoldUpTheStart(t *testing.T) {
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer hung.Close()
	var notes string
	started := time.Now()
	client := mustConnect(t, Config{Note: func(format string, args ...any) { notes += fmt.Sprintf(format, args...) }}, hung.URL, newFakeNode(t, nil).URL)
	searchTimes(t, client, 4)
	if time.Since(started) > DefaultTimeout/2 || !strings.Contains(notes, hung.URL+" is slow") {
		t.Errorf("after %s: %s", time.Since(started), notes)
	}
}

func TestANodeReturnsOnlyAsAMemberOfTheCluster(t *testing.T) {
	a, b := newFakeNode(t, nil), newFakeNode(t, nil)
	client := mustConnect(t, Config{}, a.URL, b.URL)
	returning := client.pool.nodes[1]
	returning.setUp(false)
	returning.recheck = time.Now()
	for deadline := time.Now().Add(recheckAfter * 4); b.requests.Load() == 0; searchTimes(t, client, 1) {
		if time.Now().After(deadline) {
			t.Fatal("the node was not taken back")
		}
	}

	returning.setUp(false)
	b.cluster.Store("theirs")
	a.Close()
	if _, err := client.Search(t.Context(), stored.Search{Target: "goods"}); !IsTransient(err) || b.requests.Load() != 1 {
		t.Errorf("another cluster got %d searches: %v", b.requests.Load()-1, err)
	}
}

func TestSniffingSkipsManagersAndStrangers(t *testing.T) {
	authorized := func(_ http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ops" || password != "s3cret" {
			t.Error("a node got no credentials")
		}
	}
	data, coordinator, manager, stranger := newFakeNode(t, authorized), newFakeNode(t, authorized), newFakeNode(t, nil), newFakeNode(t, nil)
	stranger.cluster.Store("theirs")
	seed := newFakeNode(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"nodes": {
			"a": {"roles": ["master", "data_hot"], "http": {"publish_address": "localhost/%s"}},
			"b": {"roles": [], "http": {"publish_address": "%s"}},
			"c": {"roles": ["cluster_manager", "remote_cluster_client"], "http": {"publish_address": "%[3]s"}},
			"d": {"roles": ["master", "voting_only"], "http": {"publish_address": "%[3]s"}},
			"e": {"roles": ["data"], "http": {"publish_address": "%s"}},
			"f": {"roles": ["data"]}}}`, data.Listener.Addr(), coordinator.Listener.Addr(), manager.Listener.Addr(), stranger.Listener.Addr())
	})
	client := mustConnect(t, Config{Sniff: true}, strings.Replace(seed.URL, "//", "//ops:s3cret@", 1))
	searchTimes(t, client, 6)
	got := fmt.Sprint(data.requests.Load(), coordinator.requests.Load(), manager.requests.Load(), stranger.requests.Load(), seed.requests.Load())
	if got != "3 3 0 0 1" {
		t.Errorf("requests by node: %s", got)
	}

	// What is handed to another process works without the URL that was given.
	seed.Close()
	handed, err := Connect(t.Context(), client.Config())
	if err != nil {
		t.Fatal(err)
	}
	if searchTimes(t, handed, 4); stranger.requests.Load() != 0 {
		t.Error("another cluster was searched")
	}
}

func TestSniffingAThreeNodeClusterThatLosesOne(t *testing.T) {
	servers := testserver.Own(t, testserver.Options{Nodes: 3})
	lost, second, third := servers.Nodes[0], servers.Nodes[1], servers.Nodes[2]
	server := testserver.Server{URL: second.URL}
	server.Must(t, "PUT", "/goods?wait_for_active_shards=all&timeout=2m", `{"settings": {"number_of_replicas": 2}}`)

	var mu sync.Mutex
	answered := map[string]int{}
	client := mustConnect(t, Config{Sniff: true, Log: func(format string, args ...any) {
		mu.Lock()
		defer mu.Unlock()
		line := fmt.Sprintf(format, args...)
		if address, _, found := strings.Cut(strings.Fields(line)[1], "/goods/"); found && strings.HasSuffix(line, ": 200") {
			answered[address]++
		}
	}}, lost.URL)
	probe := func(times int) {
		clear(answered)
		for range times {
			if _, err := client.Probe(t.Context(), Probe{Target: "goods", Body: "{}"}); err != nil {
				t.Fatal(err)
			}
		}
	}
	if probe(30); !maps.Equal(answered, map[string]int{lost.URL: 10, second.URL: 10, third.URL: 10}) {
		t.Errorf("with three nodes: %v", answered)
	}
	lost.Kill()
	if probe(30); answered[second.URL] < 10 || answered[third.URL] < 10 {
		t.Errorf("with two nodes: %v", answered)
	}
	t.Log(answered)

	client = mustConnect(t, Config{}, lost.URL, second.URL, third.URL)
	probe(4)
}
