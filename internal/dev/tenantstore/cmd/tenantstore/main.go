// Command tenantstore is the application in the walk-through of examples/tenants.
package main

import "esctl/internal/dev/tenantstore"

func main() { tenantstore.Main() }
