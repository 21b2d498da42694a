package load

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/go-json-experiment/json"

	"esctl/internal/input"
)

const stateVersion = 1

// state is how far an import has come. Every document up to Line is in the index, or among Refused.
type state struct {
	Version   int       `json:"version"`
	IndexUUID string    `json:"index_uuid"`
	Line      int64     `json:"line"`
	Digest    uint64    `json:"digest,string"` // of the documents up to Line
	Refused   []Refusal `json:"refused"`
}

// readState finds the import into this very index that path records. One into any other counts as none.
func readState(path, indexUUID string) (s state, found bool, err error) {
	fresh := state{Version: stateVersion, IndexUUID: indexUUID}
	if path == "" {
		return fresh, false, nil
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fresh, false, nil
	} else if err != nil {
		return s, false, input.Unreadable(path, err)
	}
	switch err := json.Unmarshal(data, &s); {
	case s.Version > stateVersion:
		return s, false, fmt.Errorf("%s has version %d, but this esctl reads up to %d; upgrade esctl", path, s.Version, stateVersion)
	case err != nil || s.Version < 1 || s.IndexUUID == "":
		return s, false, fmt.Errorf("%s is not the state of an import; name another file with --state", path)
	case s.IndexUUID != indexUUID:
		return fresh, false, nil
	}
	return s, true, nil
}

func (s state) save(path string) error {
	if path == "" {
		return nil
	}
	if err := input.Save(path, func(w io.Writer) error { return json.MarshalWrite(w, s) }); err != nil {
		return fmt.Errorf("%w; name another place for it with --state", err)
	}
	return nil
}
