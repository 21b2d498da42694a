package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// descendants lists the commands below cmd that its help shows, parents first.
func descendants(cmd *cobra.Command) (all []*cobra.Command) {
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			all = append(append(all, child), descendants(child)...)
		}
	}
	return all
}

func description(cmd *cobra.Command) string { return cmp.Or(cmd.Long, cmd.Short+".") }

func usage(cmd *cobra.Command) string {
	if cmd.HasAvailableSubCommands() {
		return cmd.CommandPath() + " COMMAND"
	}
	return cmd.UseLine()
}

// describeFlag lets pflag word the flag, because only it knows which defaults go without saying.
func describeFlag(flag *pflag.Flag) (spelling, meaning string) {
	var alone pflag.FlagSet
	alone.AddFlag(flag)
	spelling, meaning, _ = strings.Cut(strings.TrimSpace(alone.FlagUsages()), "  ")
	return spelling, strings.Join(strings.Fields(meaning), " ")
}
