package testserver

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Options shape a cluster. The zero value is one plain node of the chosen release, with a 1 GB heap.
type Options struct {
	Release Release
	Nodes   int
	Heap    string // such as "4g"
	// Brief starts faster and suits a short life, at the cost of peak speed. Never benchmark with it.
	Brief bool
	// Secured turns on TLS and authentication.
	Secured bool
	// Settings go into every node's configuration, and NodeSettings[i] into that of node i.
	Settings     Settings
	NodeSettings []Settings
}

// Settings are node settings by their flat names.
type Settings map[string]any

// Cluster is a set of running nodes.
type Cluster struct {
	Nodes []*Node
	dir   string
}

// Own starts a cluster that a test may break or reconfigure, with a small heap, and stops it when the test ends.
func Own(t testing.TB, options Options) *Cluster {
	t.Helper()
	if os.Getenv(ownServersVariable) == "" {
		t.Skip("starts servers of its own, which make test does unless ESCTL_TEST_URL is set")
	}
	if release := cmp.Or(options.Release, Chosen()); options.Secured && !release.Securable() {
		t.Skipf("there is no security plugin for %s", release)
	}
	options.Heap, options.Brief = cmp.Or(options.Heap, "512m"), true
	cluster, err := Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Stop)
	return cluster
}

// Start starts a cluster and waits until all its nodes have joined.
func Start(options Options) (*Cluster, error) {
	options.Release = cmp.Or(options.Release, Chosen())
	installed, err := install(options.Release, options.Secured)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "esctl-server-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir}
	if err := c.start(installed, options); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// Server is the first node, as the administrator if the cluster is secured.
func (c *Cluster) Server() Server { return c.Nodes[0].Server }

func (c *Cluster) start(installed installation, options Options) error {
	if err := c.configure(installed, options); err != nil {
		return err
	}
	if err := handOver(c.dir); err != nil {
		return err
	}
	for _, node := range c.Nodes {
		if err := node.Start(); err != nil {
			return err
		}
	}
	return c.Wait()
}

func (c *Cluster) configure(installed installation, options Options) error {
	count := max(options.Nodes, 1)
	ports, err := freePorts(2 * count)
	if err != nil {
		return err
	}
	var names, seeds []string
	for i := range count {
		names = append(names, fmt.Sprintf("node-%d", i+1))
		seeds = append(seeds, fmt.Sprintf("127.0.0.1:%d", ports[count+i]))
	}
	shared := c.settings(options.Release, names, seeds)
	scheme, access := "http", security{settings: installed.plain}
	if options.Secured {
		if access, err = newSecurity(options.Release, c.dir); err != nil {
			return err
		}
		scheme = "https"
	}
	for i, name := range names {
		node := &Node{Server: access.admin, Name: name, release: options.Release, installed: installed, dir: filepath.Join(c.dir, name)}
		node.URL = fmt.Sprintf("%s://127.0.0.1:%d", scheme, ports[i])
		c.Nodes = append(c.Nodes, node)

		settings := Settings{"http.port": ports[i], "transport.port": ports[count+i]}
		for _, more := range []Settings{shared, access.settings, options.Settings} {
			maps.Copy(settings, more)
		}
		if i < len(options.NodeSettings) {
			maps.Copy(settings, options.NodeSettings[i])
		}
		if err := node.configure(settings, access.files, options); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) settings(release Release, names, seeds []string) Settings {
	settings := Settings{
		"cluster.name":         "esctl-test",
		"network.host":         "127.0.0.1",
		"path.repo":            []string{filepath.Join(c.dir, "snapshots")},
		"discovery.seed_hosts": seeds,
		"cluster.routing.allocation.disk.threshold_enabled": false,
	}
	if release.Is(OpenSearch, "2") {
		settings["cluster.initial_cluster_manager_nodes"] = names
	} else {
		settings["cluster.initial_master_nodes"] = names
	}
	if release.Is(Elasticsearch, "7.17") {
		settings["xpack.security.enabled"] = false
		settings["xpack.license.self_generated.type"] = "trial" // for synthetic source, and document and field security
	}
	return settings
}

// Wait returns once every node answers as part of the whole cluster.
func (c *Cluster) Wait() error {
	deadline := time.After(5 * time.Minute)
	for _, node := range c.Nodes {
		for !node.ready(len(c.Nodes)) {
			select {
			case <-node.exited:
				return node.failure("exited")
			case <-deadline:
				return node.failure("did not start in time")
			case <-time.After(200 * time.Millisecond):
			}
		}
	}
	return nil
}

// Stop kills the nodes and deletes their data.
func (c *Cluster) Stop() {
	for _, node := range c.Nodes {
		node.Kill()
	}
	_ = os.RemoveAll(c.dir) // what is left is in the temporary folder
}

func freePorts(count int) ([]int, error) {
	var ports []int
	for range count {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}
