// Package hook runs the user's own commands around a swap.
package hook

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"esctl/internal/migrate"
	"esctl/internal/migrate/plan"
	"esctl/internal/shell"
	"esctl/internal/words"
)

// DefaultTimeout is how long each command may take.
const DefaultTimeout = 5 * time.Minute

// Commands are what the user has given. A plan cannot hold them, as a plan may come from someone else.
type Commands struct {
	BeforeBlock, AfterSwap string
	Timeout                time.Duration
}

// Setting is what the commands run in.
type Setting struct {
	Command  string // cutover or rollback
	Plan     *plan.Plan
	PlanPath string
	// SourceURL and TargetURL are without credentials.
	SourceURL, TargetURL string
	Output               io.Writer
}

// In makes the hooks that run the commands.
func (c Commands) In(s Setting) migrate.Hooks {
	return migrate.Hooks{BeforeBlock: c.hook(s, "before-block", c.BeforeBlock), AfterSwap: c.hook(s, "after-swap", c.AfterSwap)}
}

func (c Commands) hook(s Setting, name, line string) func(context.Context) error {
	if line == "" {
		return nil
	}
	return func(ctx context.Context) error {
		tooLong := fmt.Errorf("it was stopped after --hook-timeout (%s)", words.Duration(c.Timeout))
		ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, tooLong)
		defer cancel()
		command := shell.Command(ctx, line)
		command.Stdout, command.Stderr = s.Output, s.Output
		// Names go in variables, where the shell cannot take them for code.
		command.Env = append(os.Environ(), "ESCTL_HOOK="+name, "ESCTL_MIGRATION_COMMAND="+s.Command, "ESCTL_MIGRATION_PLAN="+s.PlanPath,
			"ESCTL_MIGRATION_SOURCE="+s.Plan.Source, "ESCTL_MIGRATION_TARGET="+strings.Join(s.Plan.TargetNames(), ","),
			"ESCTL_MIGRATION_ALIAS="+s.Plan.Alias, "ESCTL_MIGRATION_READ_ALIAS="+s.Plan.ReadAlias,
			"ESCTL_MIGRATION_SOURCE_URL="+s.SourceURL, "ESCTL_MIGRATION_TARGET_URL="+s.TargetURL)
		err := shell.RunAsGroup(command)
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	}
}
