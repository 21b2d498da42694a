package plan

import (
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
	"pgregory.net/rapid"

	"esctl/internal/jsontree"
	"esctl/internal/reshape"
)

func TestNamesSurviveYAML(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.OneOf(rapid.StringN(1, 40, -1), rapid.SampledFrom([]string{"null", "~", "1", "true", "a b", "100%", "#", "<<"}))
		var before, after struct{ Names Names }
		before.Names = rapid.SliceOfN(name, 1, 30).Draw(t, "names")
		text, err := yaml.Marshal(before)
		if err == nil {
			err = yaml.Unmarshal(text, &after)
		}
		if err != nil || !slices.Equal(before.Names, after.Names) {
			t.Fatalf("got %q, %v from\n%s", after.Names, err, text)
		}
	})
}

func TestASearchOnWhatADroppedFieldWasCopiedToIsRefused(t *testing.T) {
	source, _ := jsontree.Parse([]byte(`{"properties":{"title":{"type":"text","copy_to":["all","names"]},"story":{"type":"text","copy_to":"all"}}}`))
	p := Plan{Shape: reshape.Spec{Drop: []string{"story"}}}
	p.Fields = RecordFields(p.Shape, map[string]*jsontree.Node{"shop": source})
	match := func(field string) error {
		_, err := p.Rewriter().Filter(jsontree.NewObject().Set("match", jsontree.NewObject().Set(field, jsontree.NewString("oak"))))
		return err
	}
	if err := match("all"); err == nil || !strings.Contains(err.Error(), "all no longer gets the values of story") {
		t.Errorf("all: %v", err)
	}
	if err := match("names"); err != nil {
		t.Errorf("names: %v", err)
	}
}
