package cluster

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"esctl/internal/stored"

	"esctl/internal/jsontree"
)

func TestOnlyTheDisksThatAnIndexMayUseCount(t *testing.T) {
	node := func(name, zone string, roles ...string) DiskUse {
		return DiskUse{Roles: roles, Attributes: map[string]string{"_name": name, "zone": zone}}
	}
	disks := []DiskUse{node("hot-1", "a", "data_hot", "data_content"), node("hot-2", "b", "data_hot", "data_content"), node("warm-1", "a", "data_warm")}
	for filters, want := range map[string]string{
		`{}`: "hot-1 hot-2",
		`{"include._tier_preference": "data_cold,data_warm,data_hot"}`: "warm-1",
		`{"include._tier_preference": "data_frozen"}`:                  "",
		`{"require.zone": "b"}`:                                        "hot-2",
		`{"require.rack": "*"}`:                                        "",
		`{"exclude._name": "x, hot-2"}`:                                "hot-1",
		`{"exclude._name": ["hot-1"]}`:                                 "hot-2",
		`{"include.zone": "b", "include._name": "*-1"}`:                "hot-1 hot-2",
		`{"include.zone": "", "require.zone": null, "enable": "all"}`:  "hot-1 hot-2",
	} {
		tree, err := jsontree.Parse([]byte(filters))
		if err != nil {
			t.Fatal(err)
		}
		settings := stored.Settings{}
		for name, value := range tree.All() {
			settings["index.routing.allocation."+name] = value
		}
		var names []string
		for _, disk := range DisksFor(disks, settings) {
			names = append(names, disk.Attributes["_name"])
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s: got %q, want %q", filters, got, want)
		}
	}
}

func TestADiskHasTheThresholdsThatAreInForce(t *testing.T) {
	const prefix = "cluster.routing.allocation.disk."
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := `{"version":{"number":"2.19.1","distribution":"opensearch"}}`
		switch {
		case strings.HasPrefix(r.URL.Path, "/_nodes"):
			reply = `{"nodes":{"a":{"roles":["data"]}}}`
		case r.URL.Query().Has("include_defaults"):
			reply = `{"persistent":{"~watermark.low":"70%"},"transient":{"~watermark.low":"60%"},"defaults":{"~threshold_enabled":"false","cluster.name":"shop"}}`
		}
		_, _ = w.Write([]byte(strings.ReplaceAll(reply, "~", prefix)))
	}))
	defer server.Close()
	disks, err := mustConnect(t, Config{}, server.URL).DiskUses(t.Context())
	want := map[string]string{prefix + "watermark.low": "60%", prefix + "threshold_enabled": "false"}
	if err != nil || len(disks) != 1 || !maps.Equal(disks[0].Thresholds, want) {
		t.Errorf("got %v, %v", disks, err)
	}
}
