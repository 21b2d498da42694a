package main

import (
	"testing"
	"time"

	"esctl/internal/dev/binary"
	"esctl/internal/dev/catalogue"
	"esctl/internal/dev/slowlink"
	"esctl/internal/dev/testserver"
)

// BenchmarkCutoverAcross is BenchmarkCutover to a second cluster, with a round trip of 30 ms to each.
// Writers wait for blocked-s and the user's command. refused-s adds esctl's tidying up, which that command does not wait for.
func BenchmarkCutoverAcross(b *testing.B) {
	const roundTrip = 30 * time.Millisecond
	other, err := testserver.Start(testserver.Options{Heap: "2g"})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(other.Stop)
	race := loadCopyRace(b, binary.Build(b), testserver.Shared(b), 1, func(*catalogue.Catalogue) {})
	race.arrival = other.Server()
	race.connection = []string{"--url", slowlink.To(b, race.server.URL, roundTrip), "--to-url", slowlink.To(b, race.arrival.URL, roundTrip)}
	race.makePlan()
	race.migrate("run", race.plan)
	race.cutOverUnderLoad(3)
}
