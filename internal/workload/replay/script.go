package replay

import (
	"esctl/internal/cluster"
	"esctl/internal/workload"
)

// maxScriptBytes bounds the searches that are held. They are read before the clock starts, so that
// reading never delays sending.
const maxScriptBytes = 256 << 20

// Script is the searches to send, in order. Add suits searchfile.Stream.
type Script struct {
	Target  string // replaces the log's, unless it is ""
	NoCache bool   // bypass the request cache
	Most    int64  // searches to take; 0 takes all that fit

	Skipped int64 // searches that cannot be sent as they were
	Full    bool  // the rest of the log did not fit

	probes []cluster.Probe
	bytes  int
}

// Add appends s.
func (script *Script) Add(s *workload.Search) error {
	// Without its range, a search that is sent to more indices than logged it would read them whole.
	if s.Unsendable() != "" || s.Rewritten && script.Target != "" {
		script.Skipped++
		return nil
	}
	search := s.Clone()
	if err := search.Aim(script.Target); err != nil {
		return err
	}
	if script.NoCache {
		search.RequestCache = new(false)
	}
	script.probes = append(script.probes, search.Probe())
	script.bytes += len(search.Body) + len(search.Target) + 100
	script.Full = script.bytes > maxScriptBytes
	if script.Full || script.Len() == script.Most {
		return workload.ErrEnough
	}
	return nil
}

// Len is the number of searches.
func (script *Script) Len() int64 { return int64(len(script.probes)) }
