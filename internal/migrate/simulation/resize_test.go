package simulation

import (
	"context"
	"maps"
	"testing"
	"time"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/plan"
	"esctl/internal/stored"
)

func TestSchedulesThatReuseSegments(t *testing.T) {
	runSchedules(t, *schedules/5, (*schedule).runResize, map[int][]string{
		100: {"split landed", "shrink landed", "resize refused", "clone " + string(killedLate), "resize " + string(asleep), "rollback done"},
	})
}

// runResize splits or shrinks one index, on a cluster that may refuse to.
func (s *schedule) runResize() {
	s.started, s.lateness = time.Now(), []time.Duration{20 * time.Millisecond, 300 * time.Millisecond, 2 * lease}[s.roll(3)]
	s.openCluster(s.roll(4) > 0)
	s.shop.open(true)
	mappings, _ := jsontree.Parse([]byte(mapping))
	source, settings := s.world.indices[alias], jsontree.NewObject()
	if remembered := source.Settings["index.gc_deletes"]; remembered != nil {
		settings.Set("index.gc_deletes", remembered)
	}
	p := plan.Plan{
		Source: alias, Alias: alias, Backup: "shop.backup", ReuseSegments: true,
		Target: plan.Target{Index: "new", Shards: 3 - source.Shards(), Settings: settings, Mappings: mappings},
	}
	s.finish(s.compete(&p, &p))
}

func (*link) RoutingShards(context.Context, string) (int, error) { return 0, nil }

func (*link) Merges(context.Context, string) (none cluster.Merges, _ error) { return none, nil }

// ResizeIndex keeps each document's sequence number, so that after a shrink they are shared.
func (p *link) ResizeIndex(ctx context.Context, source stored.Index, name string, settings stored.Settings) error {
	return p.change(ctx, "resize", func(w *world) error {
		original := w.indices[source.Name]
		if original == nil || !original.WriteBlocked() || p.s.random.IntN(5) == 0 {
			p.s.happened["resize refused"]++
			return refusal(400, "%s cannot be resized", source.Name)
		}
		all := maps.Clone(original.Settings)
		maps.Copy(all, settings)
		resized, err := w.create(name, all, original.RawMapping, nil)
		if resized == nil {
			return err
		}
		for _, from := range original.shards {
			for _, to := range resized.shards {
				to.next = max(to.next, from.next)
			}
			for id, doc := range from.live {
				doc.Index = name
				resized.shardOf(id).live[id] = doc
			}
		}
		resized.refresh()
		p.s.happened[map[bool]string{true: "shrink landed", false: "split landed"}[len(resized.shards) < len(original.shards)]]++
		return nil
	})
}

// PutMapping only signs a clone. No schedule changes a field.
func (p *link) PutMapping(ctx context.Context, name string, fields *jsontree.Node) error {
	if fields.Get("_meta") == nil {
		return nil
	}
	return p.change(ctx, "mapping", func(w *world) error {
		w.changes++
		return w.each([]string{name}, func(i *index) { i.RawMapping = []byte(fields.String()) })
	})
}
