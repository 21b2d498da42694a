package journal

import (
	"context"
	"fmt"

	"esctl/internal/cluster"
)

// The layout says where each tenant's alias goes, for one who has no plan. It grows with the tenants, so it is a
// document beside the record, and is read only while aliases trail a swap.
const layoutID = "layout"

// Layout gives "" if none has been saved.
func (j *Journal) Layout(ctx context.Context) (string, error) {
	doc, err := j.cluster.GetDoc(ctx, j.index, layoutID)
	if err != nil {
		return "", fmt.Errorf("cannot read the tenants' layout from the journal %s: %w", j.index, err)
	}
	return doc.Source, nil
}

// SaveLayout takes a JSON object. It writes by compare-and-swap, so a request that arrives late undoes nothing.
func (j *Journal) SaveLayout(ctx context.Context, layout string) error {
	for {
		doc, err := j.cluster.GetDoc(ctx, j.index, layoutID)
		if err != nil || doc.Source == layout {
			return err
		}
		doc.ID, doc.Source = layoutID, layout
		if _, err := j.cluster.ReplaceDoc(ctx, j.Link().Name, doc); !cluster.IsConflict(err) {
			return err
		}
	}
}
