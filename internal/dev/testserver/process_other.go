//go:build !unix

package testserver

import "os/exec"

func handOver(string) error { return nil }

func isolate(*exec.Cmd) {}

func kill(process *exec.Cmd) error { return process.Process.Kill() }
