package journal

import "esctl/internal/stored"

// VersionOfResizes is that of the records of a migration that reuses the source's segments. An older release
// would leave the clone behind, and would skip documents of a shrunk target.
const VersionOfResizes = 4

// Resize is how far the preflight has come in making the target from a clone of the source. It is empty if it never tried.
type Resize string

// The stages.
const (
	Cloning    Resize = "cloning"    // the clone may exist, and the source may be blocked
	Cloned     Resize = "cloned"     // the clone is whole, and the target may exist
	Resized    Resize = "resized"    // the target is whole
	Discarding Resize = "discarding" // the cluster could not do it, and either may still exist
	Discarded  Resize = "discarded"  // the documents are copied instead
)

// Clone names the clone. It starts with the target's name, so that it falls under the same roles.
func (j *Journal) Clone() string { return stored.HelperName(j.key.Target, "clone."+j.ID()) }

// UnderWay reports whether a step is left, and so whether there may be a clone.
func (r Resize) UnderWay() bool { return r == Cloning || r == Cloned || r == Discarding }
