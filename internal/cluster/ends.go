package cluster

// Ends are the connections to the source and to the target of a migration.
type Ends struct{ From, To *Client }

// Alone has one cluster at both ends.
func Alone(c *Client) Ends { return Ends{c, c} }

// Across reports whether the ends are two clusters.
func (e Ends) Across() bool { return e.From.Info.UUID != e.To.Info.UUID }
