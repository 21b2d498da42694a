package commands

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"esctl/internal/migrate"
	"esctl/internal/migrate/hook"
)

// swapHooks are --before-block, --after-swap and their time limit.
type swapHooks struct{ hook.Commands }

func (h *swapHooks) addFlags(cmd *cobra.Command) {
	h.Timeout = hook.DefaultTimeout
	addParsedFlag(cmd, &h.BeforeBlock, "before-block", "run this shell `command` just before writes are blocked; if it fails, nothing moves", parseCommandLine)
	addParsedFlag(cmd, &h.AfterSwap, "after-swap", "run this shell `command` once the aliases have moved", parseCommandLine)
	addParsedFlag(cmd, &h.Timeout, "hook-timeout", "stop --before-block or --after-swap after this `time`", durationUpTo(longestWait))
}

// parseCommandLine refuses what an unset variable leaves, as the user counts on a command being run.
func parseCommandLine(line string) (string, error) {
	if strings.TrimSpace(line) == "" {
		return "", errors.New("the command is empty")
	}
	return line, nil
}

func (h swapHooks) in(a *app, command, planPath string, m openedMigration) migrate.Hooks {
	return h.In(hook.Setting{
		Command: command, Plan: m.Plan, PlanPath: planPath, Output: a.stderr.Out, SourceURL: m.ends.From.Address(), TargetURL: m.ends.To.Address(),
	})
}

// checkNone is for a command that moves only the read alias.
func (h swapHooks) checkNone(command string) error {
	if h.BeforeBlock+h.AfterSwap == "" {
		return nil
	}
	return fmt.Errorf("moving only the read alias blocks no writes, so it takes no --before-block or --after-swap; use: esctl migrate %s PLAN --reads && COMMAND", command)
}

// hasMoved reports whether a cut-over or rollback that ended with err has a result to show.
func hasMoved(err error) bool {
	_, onlyHook := errors.AsType[migrate.AfterSwapError](err)
	return err == nil || onlyHook
}
