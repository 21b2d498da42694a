//go:build unix

package shell

import (
	"os/exec"
	"syscall"
	"time"
)

// grace is how long a command has to clean up after it is asked to end.
const grace = 2 * time.Second

// RunAsGroup runs a command away from the terminal. If its context ends, so does all that it has started.
func RunAsGroup(command *exec.Cmd) error {
	stopped := false
	command.SysProcAttr, command.WaitDelay = &syscall.SysProcAttr{Setsid: true}, grace
	command.Cancel = func() error {
		stopped = true
		return syscall.Kill(-command.Process.Pid, syscall.SIGTERM)
	}
	err := command.Run()
	if stopped {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) // most often none is left
	}
	return err
}
