// Package simulation holds only tests. They run whole migrations against a cluster in memory, on a
// simulated clock, with processes that compete, crash, sleep past their lease and lose their disk.
// They add to the tests on real servers in package faults, which show that the engines behave as the
// cluster here does.
package simulation
