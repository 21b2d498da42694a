package plan

import (
	"fmt"
	"slices"

	"esctl/internal/migrate/behaviour"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// periodEffects are what an alias cannot do in the place of an index. Every merge has them, so they count as asked for.
func periodEffects(p *Plan, sources map[string]stored.Index) behaviour.Differences {
	if p.Period == nil {
		return nil
	}
	old, merged := p.Period.Indices[0].Name, p.Target.Index
	asked := func(name, format string) behaviour.Difference {
		return behaviour.Difference{Name: "period:" + name, Fate: behaviour.Asked, What: fmt.Sprintf(format, old, merged)}
	}
	found := behaviour.Differences{
		asked("delete", "An old name such as %s can no longer be deleted as an index. Whatever deletes old indices by name must delete the new ones, such as %s."),
		asked("index-requests", "Closing or blocking %s, or changing its settings, does that to all of %s."),
		asked("patterns", "A pattern that matches %[2]s finds all its documents, even if it excludes an old name such as %[1]s."),
		asked("ids", "A late write to %s replaces any document of %s with the same id."),
	}
	if blocked := slices.DeleteFunc(sortedNames(sources), func(name string) bool { return !sources[name].WriteBlocked() }); len(blocked) > 0 {
		found = append(found, behaviour.Difference{Name: "period:write-block", Fate: behaviour.Stops, Late: true,
			What: fmt.Sprintf("The write block of %s is not carried over, so writes and deletes would be accepted there again.", words.List(blocked, 3)),
			Way:  "If you rely on such blocks, accept that, and set index.blocks.write on each merged index after the cut-over."})
	}
	return found
}
