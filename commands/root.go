// Package commands is the command line: each command parses flags, calls a package and renders its result.
package commands

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"esctl/internal/render"
)

// The exit codes.
const (
	exitOK     = 0
	exitFailed = 1 // findings, a missed budget or a difference
	exitError  = 2 // the job could not be done
)

// errFailed ends a command with exit code 1. Its result has already said why.
var errFailed = errors.New("a check failed")

// Main runs esctl on the process's arguments and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	a := &app{
		stdin:  os.Stdin,
		stdout: render.NewPrinter(os.Stdout, os.Getenv),
		stderr: render.NewPrinter(os.Stderr, os.Getenv),
		getenv: os.Getenv,
		now:    time.Now,
	}
	switch err := newRoot(a).ExecuteContext(ctx); {
	case err == nil:
		return exitOK
	case errors.Is(err, errFailed):
		return exitFailed
	default:
		for line := range strings.Lines("esctl: " + err.Error()) {
			a.stderr.Line("%s", strings.TrimRight(strings.ReplaceAll(line, "\t", "  "), "\n"))
		}
		return exitError
	}
}

func newRoot(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "esctl",
		Short: "Find out why an Elasticsearch or OpenSearch cluster is slow, and fix it",
		Long: `Find out why an Elasticsearch or OpenSearch cluster is slow, and fix it.

Name the cluster with --url or ESCTL_URL, or save it with esctl context add. With a URL,
credentials come from ESCTL_USERNAME and ESCTL_PASSWORD, ESCTL_API_KEY or ESCTL_TOKEN.

Exit codes: 0 done, 1 findings or a difference, 2 the job could not be done.`,
		Example: `  esctl inspect --example
  esctl inspect products --url http://localhost:9200
  esctl migrate plan products --to catalogue --out plan.yaml`,
		Version:           buildVersion(),
		PersistentPreRunE: checkStdin,
		SilenceErrors:     true,
		SilenceUsage:      true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout.Out)
	root.SetErr(a.stderr.Out)
	root.SetFlagErrorFunc(explainFlagError)
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", fmt.Sprintf(".FlagUsagesWrapped %d ", a.stdout.Width)))
	root.Flags().Bool("version", false, "print esctl's version") // cobra would add -v, which reads as --verbose
	a.addConnectionFlags(root)

	root.AddCommand(newInspect(a), newTop(a), newCapture(a), newProfile(a), newLint(a), newRules(a), newPlan(a), newMigrate(a),
		newExport(a), newImport(a), newWorkload(a), newCache(a), newContext(a), newVersion(a))
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	refuseUnknownCommands(root)
	a.addTargetCompletion(root)
	return root
}

// group is a command that only holds others.
func group(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short}
	cmd.AddCommand(children...)
	return cmd
}
