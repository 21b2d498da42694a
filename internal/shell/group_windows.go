package shell

import "os/exec"

// RunAsGroup runs a command. If its context ends, only the shell is ended.
func RunAsGroup(command *exec.Cmd) error { return command.Run() }
