// Package shell runs a command line that the user has given.
package shell

import (
	"context"
	"os/exec"
	"runtime"
)

// Command runs line in the system's shell.
func Command(ctx context.Context, line string) *exec.Cmd {
	if runtime.GOOS == "windows" {
		return exec.CommandContext(ctx, "powershell", "-NoProfile", "-Command", line)
	}
	return exec.CommandContext(ctx, "sh", "-c", line)
}
