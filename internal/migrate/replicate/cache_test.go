package replicate

import (
	"testing"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/verify"
	"esctl/internal/stored"
)

// The journal has no positions here, as after a run that was killed during its sample.
func TestACacheIsTrustedOnlyWhileAllItsSourcesAreThere(t *testing.T) {
	open := func(t *testing.T, dir string, uuids map[string]string) *Replicator {
		t.Helper()
		source := &verify.Side{Indices: map[string]stored.Index{}}
		for name, uuid := range uuids {
			settings := stored.Settings{"index.uuid": jsontree.NewString(uuid), "index.number_of_shards": jsontree.NewInt(1)}
			source.Indices[name] = stored.Index{Name: name, Settings: settings}
		}
		r, err := Open(Config{Link: &verify.Link{Source: source}, Folder: folder.At(dir)}, "token", nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(r.Close)
		return r
	}
	for name, c := range map[string]struct {
		now   map[string]string
		stale bool
	}{
		"the same":     {map[string]string{"a": "1", "b": "2"}, false},
		"one joined":   {map[string]string{"a": "1", "b": "2", "c": "3"}, false},
		"one is gone":  {map[string]string{"a": "1"}, true},
		"one replaced": {map[string]string{"a": "1", "b": "9"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			first := open(t, dir, map[string]string{"a": "1", "b": "2"})
			if err := first.Own("token"); err != nil {
				t.Fatal(err)
			}
			first.Close()
			if got := open(t, dir, c.now).Stale(); got != c.stale {
				t.Errorf("stale is %t", got)
			}
		})
	}
}
