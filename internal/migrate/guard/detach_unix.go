//go:build unix

package guard

import (
	"os/exec"
	"syscall"
)

// detach keeps a signal to this process's group or terminal from reaching the child.
func detach(child *exec.Cmd) { child.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
