package pace

import (
	"testing"
	"time"

	"esctl/internal/cluster"
)

type silence struct{}

func (silence) Advance(string, int64, int64) {}
func (silence) Note(string, ...any)          {}

func TestWritersHalveUnderRejectionAndReturnOneByOne(t *testing.T) {
	p := New(8, 0, silence{})
	p.NoteFailure(&cluster.Error{Status: 502})
	if got := p.Writers(); got != 8 {
		t.Fatalf("%d writers after a failure that is no rejection", got)
	}
	for range 4 {
		p.NoteFailure(&cluster.Error{Status: 429})
	}
	for calm, want := range map[time.Duration]int{0: 1, calmInterval: 2, 3 * calmInterval: 4, time.Hour: 8} {
		if got := p.writersAt(p.rejected.Add(calm)); got != want {
			t.Errorf("%d writers after %s, want %d", got, calm, want)
		}
	}
}
