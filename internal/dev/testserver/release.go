// Package testserver runs real Elasticsearch and OpenSearch nodes on loopback for tests, benchmarks and the demo.
package testserver

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Engine is Elasticsearch or OpenSearch, spelt as in their file names.
type Engine string

// The engines.
const (
	Elasticsearch Engine = "elasticsearch"
	OpenSearch    Engine = "opensearch"
)

// Release is one version of one engine.
type Release struct {
	Engine  Engine
	Version string // such as "8.19.7"
}

// Releases are those that the suite is run on.
var Releases = []Release{
	{OpenSearch, "1.3.20"}, {OpenSearch, "2.19.1"}, {OpenSearch, "3.5.0"},
	{Elasticsearch, "7.10.2"}, {Elasticsearch, "7.17.29"}, {Elasticsearch, "8.19.7"}, {Elasticsearch, "9.0.0"},
}

// Chosen is the release that is started: the one in ESCTL_TEST_VERSION, or OpenSearch 2.19.
func Chosen() Release { return ReleaseOf(cmp.Or(os.Getenv("ESCTL_TEST_VERSION"), "2.19")) }

// ReleaseOf completes a version such as "8.19" from Releases. The number tells the engine, as they share none.
func ReleaseOf(version string) Release {
	for _, known := range Releases {
		if strings.HasPrefix(known.Version, version+".") {
			return known
		}
	}
	if release := (Release{Elasticsearch, version}); release.AtLeast("7") {
		return release
	}
	return Release{OpenSearch, version}
}

func (r Release) String() string {
	if r.Engine == Elasticsearch {
		return "Elasticsearch " + r.Version
	}
	return "OpenSearch " + r.Version
}

// AtLeast compares the version with one such as "8" or "8.13", whatever the engine.
func (r Release) AtLeast(version string) bool {
	return slices.Compare(numbers(r.Version), numbers(version)) >= 0
}

// Is reports whether this is the engine, from that version on.
func (r Release) Is(engine Engine, since string) bool { return r.Engine == engine && r.AtLeast(since) }

// Securable reports whether a security plugin can be had for the release.
func (r Release) Securable() bool { return r.Is(Elasticsearch, "7.17") || r.hasMavenPlugins() }

// hasMavenPlugins is true where the security and k-NN plugins are fetched from Maven Central.
func (r Release) hasMavenPlugins() bool { return r.Is(OpenSearch, "2.19") && !r.AtLeast("3") }

// java is the newest long-term JDK that the release runs on.
func (r Release) java() int {
	if r.Is(OpenSearch, "2.12") || r.Is(Elasticsearch, "8.19") {
		return 21
	}
	return 17
}

func (r Release) fileName() string { return fmt.Sprintf("%s-%s", r.Engine, r.Version) }

func numbers(version string) []int {
	version, _, _ = strings.Cut(version, "-")
	var parts []int
	for part := range strings.SplitSeq(version, ".") {
		n, _ := strconv.Atoi(part) // a wrong version fails the download, which names it
		parts = append(parts, n)
	}
	return parts
}
