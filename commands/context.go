package commands

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"esctl/internal/contexts"
	"esctl/internal/render"
	"esctl/internal/view"
	"esctl/internal/words"
)

func newContext(a *app) *cobra.Command {
	return group("context", "Save connections under a name, and choose between them",
		newContextAdd(a), newContextUse(a), newContextList(a), newContextRemove(a))
}

func newContextAdd(a *app) *cobra.Command {
	var replace bool
	cmd := &cobra.Command{
		Use:   "add NAME (--url URL | --cloud-id ID)",
		Short: "Save the connection that the flags describe",
		Long: `Save the connection that the flags describe. The first context becomes the current one.

A context is a saved connection. It holds no secret, only where to read it: env:NAME, file:PATH or command:LINE.`,
		Example: `  esctl context add local --url http://localhost:9200
  esctl context add prod --url https://es1:9200,https://es2:9200 --ca-file ca.pem \
      --username ops --password-from 'command:pass show es/prod'
  esctl context add cloud --cloud-id "$CLOUD_ID" --api-key-from env:CLOUD_KEY
  esctl context add aws --url "$DOMAIN_URL" --aws-region eu-west-1`,
		Args:              arguments(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(_ *cobra.Command, args []string) error {
			name, current := args[0], false
			err := contexts.Update(contexts.Path(a.getenv), func(file *contexts.File) error {
				err := file.Add(name, a.connection.flags, replace)
				current = file.Current == name
				return err
			})
			switch {
			case err != nil:
				return err
			case current:
				a.noteCurrentContext(name)
			default:
				a.stderr.Line("Saved %s. To make it current: %s", name, words.Command("esctl", "context", "use", name))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&replace, "replace", false, "overwrite a context of the same name")
	return cmd
}

func newContextUse(a *app) *cobra.Command {
	var none bool
	cmd := &cobra.Command{
		Use:               "use (NAME | --none)",
		Short:             "Choose the context for commands that name no cluster",
		Example:           "  esctl context use prod",
		Args:              arguments(0, 1),
		ValidArgsFunction: firstArgument(a.completeContext),
		RunE: func(_ *cobra.Command, args []string) error {
			name := optional(args)
			if none == (name != "") {
				return errors.New("give either a context's name or --none")
			}
			if err := contexts.Update(contexts.Path(a.getenv), func(file *contexts.File) error { return file.Use(name) }); err != nil {
				return err
			}
			a.noteCurrentContext(name)
			return nil
		},
	}
	cmd.Flags().BoolVar(&none, "none", false, "leave no context current")
	return cmd
}

func (a *app) noteCurrentContext(name string) {
	if name == "" {
		a.stderr.Line("No context is current.")
		return
	}
	a.stderr.Line("The current context is %s.", name)
	for _, variable := range []string{"ESCTL_URL", "ESCTL_CLOUD_ID", "ESCTL_CONTEXT"} {
		if a.getenv(variable) != "" {
			a.stderr.Line("%s is set, and wins over it until you unset it.", variable)
		}
	}
}

func newContextList(a *app) *cobra.Command {
	var format render.Format
	cmd := &cobra.Command{
		Use:               "list",
		Short:             "List the saved contexts",
		Example:           "  esctl context list",
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			path := contexts.Path(a.getenv)
			file, err := contexts.Load(path)
			if err != nil {
				return err
			}
			return render.Print(a.stdout, format, view.NewContextList(path, file), view.Contexts)
		},
	}
	addOutputFlag(cmd, &format)
	return cmd
}

func newContextRemove(a *app) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:               "remove NAME",
		Short:             "Delete a saved context",
		Example:           "  esctl context remove staging",
		Args:              arguments(1, 1),
		ValidArgsFunction: firstArgument(a.completeContext),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, path := args[0], contexts.Path(a.getenv)
			file, err := contexts.Load(path)
			if err != nil {
				return err
			}
			settings, err := file.Get(name)
			if err != nil {
				return err
			}
			if err := a.confirm(cmd.Context(), yes, fmt.Sprintf("Forget the context %s (%s)?", name, settings.Address())); err != nil {
				return err
			}
			if err := contexts.Update(path, func(file *contexts.File) error { return file.Remove(name) }); err != nil {
				return err
			}
			a.stderr.Line("Removed %s.", name)
			return nil
		},
	}
	addYesFlag(cmd, &yes)
	return cmd
}
