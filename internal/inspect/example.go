package inspect

import (
	"bytes"
	_ "embed"
	"slices"

	"esctl/internal/capture"
	"esctl/internal/input"
)

// record-example.sh makes it.
//
//go:embed example.json.gz
var example []byte

// Example is a marketplace catalogue, as captured from a real server.
// It shows a layout, so that it holds no activity is no gap.
func Example() (*capture.Capture, error) {
	state, err := capture.Load(input.Stdin, bytes.NewReader(example))
	if err != nil {
		return nil, err
	}
	state.Gaps = slices.DeleteFunc(state.Gaps, func(gap capture.Gap) bool { return gap.Part == capture.PartNow })
	return state, nil
}
