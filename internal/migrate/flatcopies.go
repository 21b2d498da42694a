package migrate

import (
	"context"
	"fmt"
	"strings"

	"esctl/internal/jsontree"
)

// MissingCopies are documents that a writer has stored with an attribute's entry, but without its flat copy.
// No mapping can refuse those, and searches on the attribute miss them.
type MissingCopies struct {
	Documents int64          `json:"documents"`
	Example   string         `json:"example_id"`
	Query     *jsontree.Node `json:"query"` // that finds them
}

// missingCopies is nil if there are none. Only writers can cause any, so it looks only after the cut-over.
func (m *Migration) missingCopies(ctx context.Context) (missing *MissingCopies, err error) {
	for _, query := range m.Plan.MissingCopyQueries() {
		hits, err := m.To.FirstMatch(ctx, strings.Join(m.Plan.TargetNames(), ","), query)
		if err != nil {
			return nil, fmt.Errorf("cannot check the flat copies in %s: %w", m.Plan.TargetLabel(), err)
		}
		if len(hits.Docs) > 0 {
			return &MissingCopies{hits.Total, hits.Docs[0].ID, query}, nil
		}
	}
	return missing, nil
}
