package migrate

import (
	"crypto/sha256"
	"fmt"
	"os"

	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/journal"
)

const shownDocs = 10

// Losses are the documents that the target refuses.
type Losses struct {
	journal.Losses
	RejectedFile string `json:"rejected_file,omitzero"` // if this machine has the list
}

// sumUp takes rejections in order of id.
func sumUp(all []journal.Rejection) journal.Losses {
	if len(all) == 0 {
		return journal.Losses{}
	}
	digest := sha256.New()
	for _, rejection := range all {
		fmt.Fprintf(digest, "%q", rejection.ID)
	}
	return journal.Losses{Rejected: len(all), FirstRejected: all[:min(len(all), shownDocs)], Token: fmt.Sprintf("%d-%x", len(all), digest.Sum(nil)[:6])}
}

func (m *Migration) losses(summary journal.Losses) Losses {
	losses, path := Losses{Losses: summary}, m.folder.Path(folder.RejectedFile)
	if _, err := os.Stat(path); err == nil && summary.Rejected > 0 {
		losses.RejectedFile = path
	}
	return losses
}

func rejectedIDs(all []journal.Rejection) (ids []string) {
	for _, rejection := range all {
		ids = append(ids, rejection.ID)
	}
	return ids
}
