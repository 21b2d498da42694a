package journal

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"esctl/internal/cluster"
	"esctl/internal/stored"
)

const pauseID = "pause"

// Pause says who has asked a migration to wait.
type Pause struct {
	By    string    `json:"by"`
	Since time.Time `json:"since"`
}

type switchState struct {
	Pause *Pause `json:"pause,omitzero"`
}

// Switch pauses and resumes a migration. It is a document beside the record, since anyone may change it without the lease.
type Switch struct {
	cluster      Cluster
	index, alias string
}

// Switch is that of a journal that exists. It stays with that journal, and is safe for concurrent use.
func (j *Journal) Switch() Switch { return Switch{j.cluster, j.index, j.Link().Name} }

// Read returns nil unless the migration is paused.
func (s Switch) Read(ctx context.Context) (*Pause, error) {
	pause, _, err := s.fetch(ctx)
	return pause, err
}

func (s Switch) fetch(ctx context.Context) (*Pause, stored.Doc, error) {
	var state switchState
	doc, err := s.cluster.GetDoc(ctx, s.index, pauseID)
	if err == nil && doc.PrimaryTerm > 0 {
		err = json.Unmarshal([]byte(doc.Source), &state)
	}
	if err != nil {
		return nil, doc, fmt.Errorf("cannot read from the journal %s whether the migration is paused: %w", s.index, err)
	}
	return state.Pause, doc, nil
}

// Set pauses, or with nil resumes, unless that is so already. It returns the pause from then on. It writes by
// compare-and-swap, so a request that arrives late undoes nothing.
func (s Switch) Set(ctx context.Context, wanted *Pause) (pause *Pause, changed bool, err error) {
	for ; ; changed = true {
		pause, doc, err := s.fetch(ctx)
		if err != nil || (pause == nil) == (wanted == nil) {
			return pause, changed, err
		}
		source, err := json.Marshal(switchState{wanted})
		if err != nil {
			return nil, false, err
		}
		doc.ID, doc.Source = pauseID, string(source)
		if _, err := s.cluster.ReplaceDoc(ctx, s.alias, doc); !cluster.IsConflict(err) {
			return wanted, true, err
		}
	}
}
