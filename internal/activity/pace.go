package activity

import (
	"math/rand/v2"
	"time"
)

// Pause is how long to wait for the next sample, if the last one took so long. It is the interval on
// average, but never in step with a client that sends on a timer. A cluster that is slow to answer is
// left alone for most of the time.
func Pause(interval, took time.Duration) time.Duration {
	return max(interval/2+rand.N(interval)-took, 3*took)
}
