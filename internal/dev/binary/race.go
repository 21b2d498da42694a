//go:build race

package binary

// Race is whether the tests were built with the race detector.
const Race = true
