package cluster

import "esctl/internal/stored"

// The values that calls take and return.
//
//nolint:revive // documented in stored
type (
	Doc         = stored.Doc
	Hits        = stored.Hits
	Shard       = stored.Shard
	Span        = stored.Span
	Checkpoint  = stored.Checkpoint
	Index       = stored.Index
	Alias       = stored.Alias
	AliasLink   = stored.AliasLink
	AliasChange = stored.AliasChange
	Settings    = stored.Settings
)

// WriteBlockSetting is the setting that stands for the write block.
const WriteBlockSetting = stored.WriteBlockSetting

// ErrPageTooLarge asks the caller to read fewer documents at once.
var ErrPageTooLarge = stored.ErrPageTooLarge
