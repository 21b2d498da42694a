package verify

import (
	"testing"

	"esctl/internal/jsontree"
)

func TestOnlyAVectorsDigitsMayBeRounded(t *testing.T) {
	written, _ := jsontree.Parse([]byte(`{"o":{"v":[0.123456789012,3]},"ids":[100000001],"s":"a"}`))
	for held, want := range map[string]bool{
		`{"s":"a","ids":[100000001],"o":{"v":[0.12345679,3.0]}}`: true,
		`{"s":"a","ids":[100000001],"o":{"v":[0.1235,3]}}`:       false,
		`{"s":"a","ids":[100000002],"o":{"v":[0.12345679,3]}}`:   false,
		`{"s":"b","ids":[100000001],"o":{"v":[0.12345679,3]}}`:   false,
		`{"t":"a","ids":[100000001],"o":{"v":[0.12345679,3]}}`:   false,
		`{"s":"a","ids":[100000001],"o":{}}`:                     false,
	} {
		tree, _ := jsontree.Parse([]byte(held))
		if got := alike(written, tree, "", func(path string) bool { return path == "o.v" }); got != want {
			t.Errorf("%s: got %t", held, got)
		}
	}
}
