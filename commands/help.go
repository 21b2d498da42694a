package commands

import "github.com/spf13/cobra"

// Tree returns every command, to write the reference and the man pages from. They cannot be run.
func Tree() *cobra.Command { return newRoot(&app{}) }
