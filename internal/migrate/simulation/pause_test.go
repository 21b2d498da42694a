package simulation

import (
	"context"
	"strings"
	"time"

	"esctl/internal/migrate"
	"esctl/internal/migrate/journal"
)

// pauseAndResume is one more operator, who has no plan.
func (s *schedule) pauseAndResume(target journal.Key) {
	set := func(paused bool) migrate.Paused {
		p := &process{s: s, name: "P"}
		result, err := migrate.SetPaused(context.Background(), p.env(target), target, paused)
		s.locked(func() {
			s.log("P: paused %t: %+v, %v", paused, result, err)
			if err != nil && !strings.Contains(err.Error(), "is under way") && !strings.Contains(err.Error(), "nothing to pause") &&
				!strings.Contains(err.Error(), "no index, alias or data stream") { // an abort came between
				s.fail("nothing explains that pausing or resuming failed: %v", err)
			}
		})
		return result
	}
	// A pause is of most interest while a process is at work.
	for range 100 {
		time.Sleep(time.Duration(s.roll(int(lease/10/time.Millisecond))) * time.Millisecond)
		if j, err := journal.Open(context.Background(), s.observer(), target); err == nil && j.Record().Lease.Fresh() && s.roll(2) == 0 {
			break
		}
	}
	if result := set(true); result.Waiting {
		s.watchPause(target)
	}
	time.Sleep(time.Duration(s.roll(int(2*lease/time.Millisecond))) * time.Millisecond)
	set(false)
}

// watchPause checks that a process that says it waits has blocked no writer, and copies nothing.
func (s *schedule) watchPause(target journal.Key) {
	look := func() (token string, writes int64) {
		j, err := journal.Open(context.Background(), s.observer(), target)
		s.locked(func() {
			record := j.Record()
			if err != nil || record.Lease == nil || !record.Lease.Waiting {
				return
			}
			if token = record.Lease.Token; record.Swap != nil || len(record.Blocked()) > 0 {
				s.fail("%s waits in the middle of a swap", record.Lease.Command)
			}
			if i := s.far.indices[target.Target]; i != nil {
				for _, shard := range i.shards {
					writes += shard.next
				}
			}
		})
		return token, writes
	}
	token, before := look()
	time.Sleep(2 * lease)
	if again, after := look(); token != "" && again == token {
		s.locked(func() {
			if s.happened["paused a process"]++; after != before && !s.landedLate("bulk") && !s.landedLate("resize") {
				s.fail("%s took %d writes while its migration was paused", target, after-before)
			}
		})
	}
}
