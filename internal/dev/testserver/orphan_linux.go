package testserver

import "syscall"

// dieWithParent keeps a test that panics or is interrupted from leaving its servers running.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
