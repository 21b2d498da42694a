package commands

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"esctl/internal/config"
	"esctl/internal/engine"
	"esctl/internal/lint"
	"esctl/internal/mapping"
	"esctl/internal/migrate/plan"
)

// mappingOptions name the template that a migration's target takes its mapping and settings from.
type mappingOptions struct {
	paths, vars []string
	template    string
}

func (o *mappingOptions) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&o.paths, "mapping", nil, "take the mapping and settings from these `paths`: any files or folders that lint reads")
	flags.StringVar(&o.template, "template", "", "the `name` of the template in --mapping (default the one that applies to the source)")
	flags.StringArrayVar(&o.vars, "var", nil, "fill a placeholder in --mapping, or set a Terraform variable: `name=value`")
}

// read reads the files at once. They are composed when the cluster's version and the source's name are known.
func (o *mappingOptions) read(ctx context.Context, a *app, settings config.Config) (plan.Template, error) {
	if len(o.paths) == 0 {
		if o.template != "" || len(o.vars) > 0 {
			return nil, errors.New("--template or --var needs --mapping, which names the files")
		}
		return nil, nil //nolint:nilnil // none is asked for
	}
	reading, err := a.templateReading(settings, o.vars)
	if err != nil {
		return nil, err
	}
	in, err := lint.Read(ctx, o.paths, reading)
	if err != nil {
		return nil, fmt.Errorf("--mapping: %w", err)
	}
	return func(index string, target engine.Set) (*mapping.Composed, error) {
		return in.Compose(o.template, index, target)
	}, nil
}
