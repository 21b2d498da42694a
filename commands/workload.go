package commands

import "github.com/spf13/cobra"

// logHelp ends the help of every command that reads logs.
const logHelp = `

A LOG is a search slow log, as text or JSON, or a query log with one JSON object a line:
  {"time": "2026-03-01T12:00:00Z", "user": "u1", "index": "products", "body": {...}}
Only the body is required. Logs may be gzipped, and - is standard input. A folder, a search
body, console text or an _msearch body will do too.`

func newWorkload(a *app) *cobra.Command {
	return group("workload", "Record, summarise and replay the searches of a cluster", newWorkloadRecord(a), newWorkloadSummary(a), newWorkloadReplay(a))
}
