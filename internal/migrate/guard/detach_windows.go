package guard

import (
	"os/exec"
	"syscall"
)

// detach keeps Ctrl-C in this console from reaching the child.
func detach(child *exec.Cmd) {
	child.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
