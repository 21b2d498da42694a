package shardplan

// StateOf is for the tests that also run the analyzers, which import this package.
var StateOf = stateOf
