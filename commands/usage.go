package commands

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"esctl/internal/input"
	"esctl/internal/words"
)

// arguments accepts from least to most arguments, and otherwise shows the usage.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("wrong number of arguments; usage: %s", cmd.UseLine())
		}
		return nil
	}
}

// optional is the argument that a command may be given, or "".
func optional(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}

// exclusive refuses two flags together.
func exclusive(first, second string) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed(first) && cmd.Flags().Changed(second) {
			return fmt.Errorf("give either --%s or --%s, not both", first, second)
		}
		return nil
	}
}

// checkStdin refuses "-" for two inputs, as the second would be empty.
func checkStdin(cmd *cobra.Command, args []string) error {
	paths := slices.Clone(args)
	for _, name := range []string{"query", "from", "against", "mapping", "previous", "warm"} {
		if flag := cmd.Flags().Lookup(name); flag == nil {
			continue
		} else if list, ok := flag.Value.(pflag.SliceValue); ok {
			paths = append(paths, list.GetSlice()...)
		} else {
			paths = append(paths, flag.Value.String())
		}
	}
	if first := slices.Index(paths, input.Stdin); first >= 0 && slices.Contains(paths[first+1:], input.Stdin) {
		return errors.New("standard input can be read only once; pass - for one input, and files for the others")
	}
	return nil
}

// refuseUnknownCommands makes help, and every command that only holds others, fail in one line on an
// unknown one. Left to cobra, most would print their help and exit 0.
func refuseUnknownCommands(cmd *cobra.Command) {
	switch {
	case cmd.HasSubCommands():
		cmd.Args = unknownCommand
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	case cmd.Name() == "help":
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			topic, rest, _ := cmd.Root().Find(args) // it fails only for a command without Args
			return unknownCommand(topic, rest)
		}
	}
	for _, child := range cmd.Commands() {
		refuseUnknownCommands(child)
	}
}

func unknownCommand(parent *cobra.Command, args []string) error {
	if len(args) == 0 || !parent.HasSubCommands() {
		return nil
	}
	var names []string
	for _, child := range parent.Commands() {
		if !child.Hidden {
			names = append(names, child.Name())
		}
	}
	return fmt.Errorf("unknown command %q%s", args[0], cmp.Or(words.DidYouMean(args[0], names), seeHelp(parent)))
}

// explainFlagError words pflag's errors like the rest.
func explainFlagError(cmd *cobra.Command, err error) error {
	if unknown := unknownCommand(cmd, cmd.Flags().Args()); unknown != nil {
		return unknown
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return fmt.Errorf("--%s cannot be %q: %w", invalid.GetFlag().Name, invalid.GetValue(), invalid.Unwrap())
	}
	hint := ""
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
		if unknown.GetSpecifiedName() == "out" && slices.Contains(names, "output") {
			hint = "; this command prints its result, so save it with > FILE"
		} else if closest := words.Closest(unknown.GetSpecifiedName(), names); closest != "" {
			hint = "; did you mean --" + closest + "?"
		}
	}
	return fmt.Errorf("%w%s", err, cmp.Or(hint, seeHelp(cmd)))
}

func seeHelp(cmd *cobra.Command) string { return "; see " + cmd.CommandPath() + " --help" }
