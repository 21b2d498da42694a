// Package behaviour finds every way in which the index that takes over the aliases would behave unlike the
// indices that leave them. It is pure: it never sees a cluster.
//
// Each difference was asked for, is carried over, or stops the swap until it is mended or accepted by name.
package behaviour

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/words"
)

// Fate is what becomes of a difference.
type Fate string

// The fates, from the one that matters most.
const (
	Stops    Fate = "stops"
	Accepted Fate = "accepted" // it would stop, but the user has named it
	Asked    Fate = "asked"    // the plan says so, or it follows from what the plan says
	Carried  Fate = "carried"  // esctl sees to it that nothing changes
)

var fates = []Fate{Stops, Accepted, Asked, Carried}

// Difference is one way in which the two sides differ, or would if nothing were done.
type Difference struct {
	// Name is KIND:SUBJECT, such as setting:index.codec. Users accept by it, so it is the same on every run.
	Name string `json:"name"`
	Fate Fate   `json:"fate"`
	What string `json:"what"`                 // whole sentences
	Way  string `json:"way_forward,omitzero"` // whole sentences on how to mend it; accepting is offered without being said here
	// Firm says that it cannot be accepted.
	Firm bool `json:"firm,omitzero"`
	// Late says that it can be mended while documents are copied, so it stops only the swap.
	Late bool `json:"late,omitzero"`
}

// Advice is the way forward from a difference that stops.
func (d Difference) Advice() string {
	if d.Firm {
		return d.Way
	}
	return strings.TrimSpace(d.Way + "\nTo go on with this difference: " + words.Command("--accept", d.Name))
}

// Differences are all that one comparison found.
type Differences []Difference

// Settle puts the differences in order, and accepts those that are named. Of several with one name the
// first stands, so whoever knows more of a difference comes before the general comparison.
func (all Differences) Settle(accepted []string) Differences {
	settled, seen := Differences{}, map[string]bool{}
	for _, d := range all {
		if d.Fate == Stops && !d.Firm && slices.Contains(accepted, d.Name) {
			d.Fate = Accepted
		}
		if !seen[d.Name] {
			settled, seen[d.Name] = append(settled, d), true
		}
	}
	slices.SortStableFunc(settled, func(a, b Difference) int {
		return cmp.Compare(slices.Index(fates, a.Fate), slices.Index(fates, b.Fate))
	})
	return settled
}

// Stage is when a comparison is made.
type Stage int

// The stages. A rollback has the last two.
const (
	Planning Stage = iota // nothing is written yet
	Created               // the target exists, and the copy is about to begin or go on
	BeforeBlock
	UnderBlock
)

// Err is a Stopped if any difference stops a migration at this stage.
func (all Differences) Err(stage Stage) error {
	stopping := slices.DeleteFunc(slices.Clone(all), func(d Difference) bool { return d.Fate != Stops || d.Late && stage < BeforeBlock })
	if len(stopping) == 0 {
		return nil
	}
	return Stopped(stopping)
}

// Stopped is the error that lists the differences that stop a migration.
type Stopped Differences

func (s Stopped) Error() string {
	const most = 30
	text := fmt.Sprintf("the index would not behave as before, because of %s:", words.Count(len(s), "difference"))
	for _, d := range s[:min(len(s), most)] {
		text += fmt.Sprintf("\n  %s\n    %s", d.Name, strings.ReplaceAll(d.What+"\n"+d.Advice(), "\n", "\n    "))
	}
	if len(s) > most {
		text += fmt.Sprintf("\n  and %s more", words.Number(len(s)-most))
	}
	return text
}

// Early makes the differences stop a migration before the copy.
func (all Differences) Early() Differences {
	early := slices.Clone(all)
	for i := range early {
		early[i].Late = false
	}
	return early
}
