package plan

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"esctl/internal/stored"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
)

// A migration that is under way holds this digest, so it must never change for the same plan.
const version1Digest = "535d78c2ecde38522e4603ed5ea056b4a3e283feaabf8167899fc467ba0441dd"

func TestAVersion1PlanOpensAndSurvivesSaving(t *testing.T) {
	p, err := Load("testdata/version-1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "plan.yaml")
	if err := p.Save(path); err != nil {
		t.Fatal(err)
	}
	again, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	if p.Digest() != version1Digest || again.Digest() != version1Digest {
		t.Errorf("the digests are %s and %s", p.Digest(), again.Digest())
	}
}

func TestABadEditIsNamed(t *testing.T) {
	text, err := os.ReadFile("testdata/version-1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range [][3]string{
		{"version: 1", "version: 4", "upgrade esctl"},
		{"version: 1", "", "not a migration plan"},
		{"shards: 1", "shard: 1", "field shard not found"},
		{"shards: 1", "shards: 0", "at least 1 shard"},
		{"index: shop_nested", "index: shop*", "cannot name the target"},
		{"source: shop", "source: shop*", "see documents twice"},
		{"shape:", "shape:\n  drop: [attrs]", "also left out"},
	} {
		edited := strings.Replace(string(text), c[0], c[1], 1)
		if _, err := parse([]byte(edited)); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: got %v, want %q", c[1], err, c[2])
		}
	}
}

func withSettings(pairs ...string) stored.Index {
	index := stored.Index{Settings: stored.Settings{}}
	for i := 0; i < len(pairs); i += 2 {
		index.Settings["index."+pairs[i]] = jsontree.NewString(pairs[i+1])
	}
	return index
}

// The settings are those that the engines' documentation gives; no test server has these features.
func TestSourcesThatCannotBeReadFaithfullyAreRefused(t *testing.T) {
	vectors, _ := jsontree.Parse([]byte(`{"properties":{"v":{"type":"dense_vector"}}}`))
	disabled, _ := jsontree.Parse([]byte(`{"_source":{"mode":"disabled"}}`))
	recent := engine.Engine{Name: engine.Elasticsearch, Major: 9, Minor: 4}
	for want, index := range map[string]stored.Index{
		"rebuilt from the index": withSettings("mode", "logsdb"),
		"not what was written":   withSettings("mapping.source.mode", "SYNTHETIC"),
		"no sequence numbers":    withSettings("disable_sequence_numbers", "true"),
		"does not store _source": {Mappings: disabled},
	} {
		if err := CheckSource(index, recent); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	index := stored.Index{Mappings: vectors}
	if err := CheckSource(index, recent); err != nil {
		t.Errorf("vectors can be asked for: %v", err)
	}
	if err := CheckTarget(index, recent); err == nil || !strings.Contains(err.Error(), "exclude_source_vectors") {
		t.Errorf("a target that leaves vectors out: %v", err)
	}
	if index.Settings = KeepWhole(nil, vectors, recent); CheckTarget(index, recent) != nil {
		t.Errorf("%v do not make a fit target", index.Settings)
	}
}

func TestAPlanOfTooManyValuesIsRefusedUnparsed(t *testing.T) {
	for _, value := range []string{"a,", "[],", "\n- a", "\n-\r", "\na: b"} {
		data := []byte("version: 1\nqueries: [" + strings.Repeat(value, maxPlanValues))
		if _, err := parse(data); err == nil || !strings.Contains(err.Error(), "more than the limit of 1,500,000 values") {
			t.Errorf("%q: %v", value, err)
		}
	}
}
