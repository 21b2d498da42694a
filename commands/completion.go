package commands

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"esctl/internal/cluster"
	"esctl/internal/contexts"
)

// completionTimeout is the longest that a shell waits for the cluster's names.
const completionTimeout = 2 * time.Second

// addTargetCompletion offers the cluster's names wherever a usage line or a flag asks for a target.
func (a *app) addTargetCompletion(cmd *cobra.Command) {
	if strings.Contains(cmd.Use, "TARGET") || strings.Contains(cmd.Use, "SOURCE") {
		complete := a.completeTarget
		if strings.Contains(cmd.Use, "FILE | TARGET") {
			complete = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
				if !cmd.Flags().Changed("by") {
					return nil, cobra.ShellCompDirectiveDefault
				}
				return a.completeTarget(cmd, args, typed)
			}
		}
		cmd.ValidArgsFunction = firstArgument(complete)
	}
	for _, flag := range []string{"target", "into"} {
		_ = cmd.RegisterFlagCompletionFunc(flag, a.completeTarget) // most commands have no such flag
	}
	for _, child := range cmd.Commands() {
		a.addTargetCompletion(child)
	}
}

func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

// plainName matches the names that mean nothing to a shell.
var plainName = regexp.MustCompile(`^[\pL\pN._+@-]+$`)

// completeTarget completes the last name of a comma list. On any failure it offers nothing.
func (a *app) completeTarget(cmd *cobra.Command, _ []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
	start := strings.LastIndex(typed, ",") + 1
	names := a.namesFrom(cmd.Context(), typed[start:])
	offer := func(kind string, found []cluster.Named) {
		for _, named := range found {
			if plainName.MatchString(named.Name) {
				offers = append(offers, cobra.CompletionWithDesc(typed[:start]+named.Name, kind))
			}
		}
	}
	offer("alias", names.Aliases)
	offer("data stream", names.DataStreams)
	offer("index", names.Indices)
	return offers, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) namesFrom(ctx context.Context, prefix string) (names cluster.Names) {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	settings, _, err := a.chooseConnection(&a.connection)
	if err != nil || settings.RunsCommand() { // a prompt has no place in the middle of a command line
		return names
	}
	config, err := settings.Resolve(ctx, a.getenv)
	if err != nil {
		return names
	}
	config.Sniff = false
	if client, err := cluster.Connect(ctx, config); err == nil {
		names, _ = client.WithRetry(cluster.Retry{}).NamesFrom(ctx, prefix)
	}
	return names
}

func (a *app) completeContext(*cobra.Command, []string, string) (offers []string, _ cobra.ShellCompDirective) {
	if file, err := contexts.Load(contexts.Path(a.getenv)); err == nil {
		for _, name := range file.Names() {
			offers = append(offers, cobra.CompletionWithDesc(name, file.Contexts[name].Address()))
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}
