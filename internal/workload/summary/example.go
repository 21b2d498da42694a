package summary

import (
	"errors"
	"fmt"
	"strings"

	"esctl/internal/query"
	"esctl/internal/workload"
)

// Example is the slowest search of the shape with that id, ready to be sent again. A digest with only
// one shape needs no id.
func (d *Digest) Example(id string) (*workload.Search, error) {
	ranked := d.ranked(ByTotal)
	for _, g := range ranked {
		if !strings.EqualFold(query.ShapeID(g.shape), id) && (id != "" || len(ranked) > 1) {
			continue
		}
		if reason := g.example.Unsendable(); reason != "" {
			return nil, fmt.Errorf("the search at %s cannot be sent again: %s", g.example.Place, reason)
		}
		return &g.example, nil
	}
	var message strings.Builder
	if id == "" {
		message.WriteString("there is more than one shape of search; pick one with --shape. The costliest are:")
	} else {
		fmt.Fprintf(&message, "no search has the shape %q. The costliest shapes are:", id)
	}
	for _, g := range ranked[:min(len(ranked), 5)] {
		fmt.Fprintf(&message, "\n  %s  %.100s", query.ShapeID(g.shape), g.shape)
	}
	return nil, errors.New(message.String())
}
