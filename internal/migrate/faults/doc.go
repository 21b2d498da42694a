// Package faults tests migrations through the binary, on real servers, while things go wrong.
//
// A writer keeps its own ledger of acknowledged writes, and the result is compared with that ledger
// by code that shares nothing with esctl's. A command may fail only in a way that the test's own
// faults explain, and a kill or fault that does not land fails the test.
//
// The tests send signals and pass a pipe to child processes, so they run only on Unix.
package faults
