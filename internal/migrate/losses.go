package migrate

import (
	"crypto/sha256"
	"fmt"
	"os"

	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/journal"
	"esctl/internal/words"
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

// checkLosses refuses to serve a target that lacks documents, unless token accepts exactly those.
func (m *Migration) checkLosses(losses journal.Losses, token string) error {
	if losses.Rejected == 0 || losses.Token == token {
		return nil
	}
	first := losses.FirstRejected[0]
	return fmt.Errorf("the target refuses %s, listed in %s\nThe first is %q: %s\n"+
		"Fix or delete them in the source. To cut over without these documents, pass --accept-losses %s",
		words.Count(losses.Rejected, "document"), m.folder.Path(folder.RejectedFile), first.ID, first.Reason, losses.Token)
}

func rejectedIDs(all []journal.Rejection) (ids []string) {
	for _, rejection := range all {
		ids = append(ids, rejection.ID)
	}
	return ids
}
