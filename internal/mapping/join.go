package mapping

import (
	"slices"

	"esctl/internal/engine"
)

// Join lays the parts of one index's description over each other, in order.
func (l *Library) Join(parts []*Template, target engine.Set) *Composed {
	return (&Composed{Template: parts[len(parts)-1], Library: l, Target: target, Sources: Sources{Layers: slices.Clone(parts)}}).compose()
}
