package shardplan_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"esctl/analyzers"
	"esctl/internal/capture"
	"esctl/internal/shardplan"
	"esctl/internal/sizing"
	"esctl/internal/tenants"
)

const hugeDisk = 1 << 55

func drawPreset(t *rapid.T) analyzers.Preset {
	preset, _ := analyzers.PresetNamed(rapid.SampledFrom([]string{"search", "logs"}).Draw(t, "preset"))
	return preset
}

// drawLoad is from 100 MB to that many bytes, with every order of magnitude as likely.
func drawLoad(t *rapid.T, most int64) (bytes, docs int64) {
	const least = 100 << 20
	bytes = int64(least * math.Pow(float64(most/least), float64(rapid.IntRange(0, 1000).Draw(t, "size"))/1000))
	return bytes, bytes / rapid.SampledFrom([]int64{50, 2000}).Draw(t, "document size")
}

// inspectFindsNothing runs all of inspect's rules. Those about nodes judge the placement, which the engine makes.
func inspectFindsNothing(t *rapid.T, state *capture.Capture, preset analyzers.Preset) {
	slices.SortFunc(state.Indices, func(a, b *capture.Index) int { return strings.Compare(a.Name, b.Name) })
	state.Target = "*"
	findings, _ := analyzers.Diagnose(state, preset)
	for _, f := range findings {
		t.Fatalf("%s: %s: %s", f.Rule, f.Subject, f.Message)
	}
}

func TestInspectAcceptsAPlannedIndex(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		preset, nodes := drawPreset(t), rapid.IntRange(1, 40).Draw(t, "nodes")
		bytes, docs := drawLoad(t, 5000*sizing.GB)
		index := capture.Index{Name: "products", Primaries: rapid.IntRange(1, 100).Draw(t, "primaries"), PrimaryBytes: bytes, LuceneDocs: docs}
		result, err := shardplan.Make(shardplan.Goal{Limits: preset.Shards}, shardplan.Facts{State: shardplan.StateOf(nodes, hugeDisk, new(index))})
		if err != nil {
			t.Fatal(err)
		}
		index.Primaries, index.Replicas = result.Plans[0].Primaries, result.Plans[0].Replicas
		inspectFindsNothing(t, shardplan.StateOf(nodes, hugeDisk, &index), preset)
	})
}

func TestInspectAcceptsAPlannedStream(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		preset, nodes := drawPreset(t), rapid.IntRange(1, 20).Draw(t, "nodes")
		bytes, docs := drawLoad(t, 500*sizing.GB)
		r := sizing.TimeBased(sizing.Load{Bytes: bytes, Docs: docs, Nodes: nodes}, rapid.IntRange(1, 100).Draw(t, "days"), preset.Shards)
		stream := capture.DataStream{Name: "logs"}
		var indices []*capture.Index
		for i := range r.Indices {
			stream.Indices = append(stream.Indices, fmt.Sprintf(".ds-logs-%06d", i))
			indices = append(indices, &capture.Index{
				Name: stream.Indices[i], DataStream: "logs", Primaries: r.Primaries, Replicas: r.Replicas,
				PrimaryBytes: int64(float64(bytes) * r.EveryDays), LuceneDocs: int64(float64(docs) * r.EveryDays),
			})
		}
		state := shardplan.StateOf(nodes, hugeDisk, indices...)
		state.DataStreams = []capture.DataStream{stream}
		inspectFindsNothing(t, state, preset)
	})
}

func TestInspectAcceptsPlannedTenants(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		preset, nodes := drawPreset(t), rapid.IntRange(2, 20).Draw(t, "nodes")
		bytes, docs := drawLoad(t, 500*sizing.GB)
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		list := make([]tenants.Tenant, rapid.IntRange(1, 500).Draw(t, "tenants"))
		for i := range list {
			share := math.Pow(1000, -random.Float64())
			list[i] = tenants.Tenant{ID: strconv.Itoa(i), Bytes: int64(share * float64(bytes)), Docs: int64(share * float64(docs))}
		}
		plan, err := tenants.Lay(list, tenants.Rule{
			Policy: tenants.Policy{Prefix: "shop", Assign: tenants.ByHash, Replicas: 1}, Limits: preset.Shards, Cluster: sizing.Cluster{Nodes: nodes},
		}, nil)
		if err != nil {
			t.Fatal(err)
		}
		var indices []*capture.Index
		for _, x := range plan.Indices {
			indices = append(indices, &capture.Index{Name: x.Name, Primaries: x.Primaries, Replicas: 1, PrimaryBytes: x.Bytes, LuceneDocs: x.Docs})
		}
		state := shardplan.StateOf(nodes, hugeDisk, indices...)
		for i, x := range plan.Indices {
			for _, id := range x.Routed { // from an even share of every shard to all on one
				number, _ := strconv.Atoi(id)
				home := sizing.NewRouter(x.Primaries, false).Shard(sizing.RoutingHash(id))
				for at := range indices[i].Shards {
					shard, share := &indices[i].Shards[at], -1/float64(x.Primaries)
					if shard.Number == home {
						share++
					}
					shard.Bytes += int64(share * float64(list[number].Bytes))
					shard.Docs += int64(share * float64(list[number].Docs))
				}
			}
		}
		inspectFindsNothing(t, state, preset)
	})
}
