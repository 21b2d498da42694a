package stored

import "fmt"

// Shard is one numbered shard of an index.
type Shard struct {
	Index  string
	Number int
}

func (s Shard) String() string { return fmt.Sprintf("shard %d of %s", s.Number, s.Index) }

// Span is the sequence numbers from From up to, but not including, To.
type Span struct{ From, To int64 }

// Checkpoint is how far a primary shard's history has come. Both bounds are exclusive.
type Checkpoint struct {
	Written int64  // every operation so far is below this
	Safe    int64  // operations below this are on every copy, and no failover can undo them
	History string // changes when the shard is restored or reset, and its numbers are reused
	Docs    int64  // Lucene documents, so nested objects count
	Bytes   int64
	Reads   int64  // searches and gets of all copies, since each started
	Node    string // the id of the one that holds the primary
}
