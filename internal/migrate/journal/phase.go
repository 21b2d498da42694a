package journal

import (
	"fmt"
	"slices"
)

// Phase is how far a migration has come.
type Phase string

// The phases.
const (
	Planned    Phase = "planned"   // nothing has been done
	Preflight  Phase = "preflight" // the target may exist, and a sample is being tried
	Copying    Phase = "copying"
	Copied     Phase = "copied" // all was copied once; later writes are caught up on
	CutOver    Phase = "cut-over"
	RolledBack Phase = "rolled-back"
	Aborting   Phase = "aborting"
	CleaningUp Phase = "cleaning-up"
	CleanedUp  Phase = "cleaned-up" // never stored: the journal is gone, and the target serves
	Incoming   Phase = "incoming"   // only in an annex: the journal is on the source's cluster
)

// transitions lists the phases that can follow each. Nothing follows the two that delete indices, so
// a request to delete one is right however late it arrives.
var transitions = map[Phase][]Phase{
	Planned:    {Preflight, Aborting},
	Preflight:  {Copying, Aborting},
	Copying:    {Copied, Aborting},
	Copied:     {CutOver, Aborting},
	CutOver:    {RolledBack, CleaningUp, Aborting}, // the last only if the target is gone
	RolledBack: {Copied, Aborting},
}

// CanBecome reports whether next can follow p, or is p.
func (p Phase) CanBecome(next Phase) bool { return p == next || slices.Contains(transitions[p], next) }

// HasCutOver reports whether the aliases have moved to the target, and not back.
func (p Phase) HasCutOver() bool { return p == CutOver || p == CleaningUp || p == CleanedUp }

// CanPause reports whether a run or a cut-over can come next, which are what a pause holds back.
func (p Phase) CanPause() bool { return !p.HasCutOver() && p != Aborting && p != Incoming }

func (p Phase) checkBecomes(next Phase) error {
	if !p.CanBecome(next) {
		return fmt.Errorf("a migration cannot go from the phase %s to %s", p, next)
	}
	return nil
}
