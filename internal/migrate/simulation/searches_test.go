package simulation

import "context"

// AwaitSearches has nothing to wait for, as a simulated search takes no time.
func (p *process) AwaitSearches(context.Context, ...string) error { return nil }
