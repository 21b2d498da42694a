package journal

import "time"

// VersionOfPools is that of the records of a migration out of a pool. An older release would drop their Remains.
const VersionOfPools = versionAcross

// Remains is what a cut-over has left in a pool that stays open. With it, any machine can tell which side has changed a
// document since. The record's positions say how far the pool has been looked through.
type Remains struct {
	// Target is where the target's history ended at the swap. A document below that is as it was verified.
	Target Sources `json:"target"`
	// Docs is how many selected documents the pool should hold below its positions. If it holds fewer, some were changed or deleted.
	Docs int64 `json:"docs"`
	// Stragglers are all that are open, and the latest of the rest.
	Stragglers []Straggler `json:"stragglers,omitzero"`
	// Unlisted says that the pool may hold documents that are new since the swap and are not among those.
	Unlisted bool `json:"unlisted,omitzero"`
	// Returning has a checksum of each of a rollback's last writes to the pool.
	Returning []uint64 `json:"returning,omitzero"`
	// Replacing are the documents that those writes replace or delete. Each leaves Docs once it is seen to be gone.
	Replacing []Replaced `json:"replacing,omitzero"`
	// Creating are the documents that those writes create. Each stays until it is seen, or is known to be gone or never made.
	Creating []Created `json:"creating,omitzero"`
	// Unanswered is when those writes were sent, until it is known how they ended.
	Unanswered time.Time `json:"unanswered,omitzero"`

	// Accounted is the time before which a delete from the pool needs no report: the swap, a rollback's last write, or the user's word.
	Accounted time.Time `json:"accounted,omitzero"`
	// Neighbours is how many other documents the pool held at the swap, if that is known and is still the time above.
	Neighbours *int64 `json:"neighbours,omitzero"`
}

// Created is a document that a rollback means to create in the pool.
type Created struct {
	Index   string `json:"index"`
	ID      string `json:"id"`
	Routing string `json:"routing,omitzero"`
}

// Replaced is one write of a document in the pool that a rollback means to replace, or to delete.
type Replaced struct {
	ID      string `json:"id"`
	SeqNo   int64  `json:"seq_no"`
	Deletes bool   `json:"deletes,omitzero"`
}

// Straggler is a document that was written to a pool, or deleted from it, after the swap.
type Straggler struct {
	ID string `json:"id"`
	// Pooled says that the pool had it when it was last seen, and SeqNo by which write.
	Pooled bool  `json:"pooled,omitzero"`
	SeqNo  int64 `json:"seq_no,omitzero"`
	// Open says that this change has not reached the target, nor been given up.
	Open bool `json:"open,omitzero"`
	// Unsure says that the change is a delete which may not have been a writer's, and Noted is when it was found.
	Unsure bool      `json:"unsure,omitzero"`
	Noted  time.Time `json:"noted,omitzero"`

	// The rest is how the target was when the two last agreed: whether it had a copy, the checksum of one that was
	// written after the swap, and the version of that or of its tombstone.
	Copied   bool   `json:"copied,omitzero"`
	Checksum uint64 `json:"checksum,omitzero"`
	Version  int64  `json:"version,omitzero"`
}
