package plan

import (
	"os"
	"strings"
	"testing"
)

const editKeys = `shape:
  jq: |-
    .a = "x: y" # and
    | .b = 1.10
  rename: {qty: stock}
  mappings: {properties: {note: {type: keyword, ignore_above: 10, null_value: "1e3"}}}
  settings: {index.refresh_interval: "5"}
  convert: {stock: {type: scaled_float, scaling_factor: 1e2}}`

func planWith(t *testing.T, shape string) (*Plan, error) {
	text, err := os.ReadFile("testdata/version-1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return parse([]byte(strings.Replace(string(text), "shape:", shape, 1)))
}

func TestAnEditSurvivesSavingAndEveryPartIsInTheDigest(t *testing.T) {
	p, err := planWith(t, editKeys)
	if err != nil {
		t.Fatal(err)
	}
	var saved strings.Builder
	if err := p.write(&saved); err != nil {
		t.Fatal(err)
	}
	if again, err := parse([]byte(saved.String())); err != nil || again.Digest() != p.Digest() {
		t.Fatalf("the plan changed when it was saved: %v\n%s", err, &saved)
	}
	for _, part := range [][2]string{{"1.10", "1.1"}, {"qty", "count"}, {"above: 10", "above: 11"}, {`"5"`, `"6"`}, {"1e2", "10"}} {
		if other, err := planWith(t, strings.Replace(editKeys, part[0], part[1], 1)); err != nil || other.Digest() == p.Digest() {
			t.Errorf("%s is not in the digest: %v", part[0], err)
		}
	}
}

func TestAnEditThatWasSpoiledByHandIsRefused(t *testing.T) {
	for shape, want := range map[string]string{
		"jq: .a = now":                     "cannot use now",
		"rename: {a: b, b: c}":             "overlaps",
		"convert: {a: long}":               "cannot be converted to object",
		"convert: {a: }":                   "cannot be converted to object",
		"mappings: [1]":                    "keys with values",
		"mappings: {properties: {a: 1}}":   "keys with values",
		"settings: index.refresh_interval": "keys with values",
	} {
		if _, err := planWith(t, "shape:\n  "+shape); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", shape, err)
		}
	}
}
