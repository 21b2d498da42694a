//go:build unix

package faults

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"gopkg.in/yaml.v3"
)

func exampleJobCommand(t *testing.T) []string {
	var job struct {
		Spec struct {
			Template struct {
				Spec struct{ Containers []struct{ Command []string } }
			}
		}
	}
	text, err := os.ReadFile("../../../examples/kubernetes/job.yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &job)
	}
	if err != nil {
		t.Fatal(err)
	}
	return job.Spec.Template.Spec.Containers[0].Command
}

// startPod runs the example's command with an empty /tmp, and a plan beside which nothing can be saved.
func (o *operator) startPod(triggers ...trigger) *process {
	plan, command := o.elsewhere().plan, exampleJobCommand(o.t)
	// A read-only folder would not stop root, but a link that leads nowhere does.
	if err := os.Symlink("missing/state", plan+".state"); err != nil {
		o.t.Fatal(err)
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = []string{"PLAN=" + plan, "TMPDIR=" + o.t.TempDir(), "PATH=" + filepath.Dir(esctl) + ":" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // the script signals its whole group
	return startProcess(o.t, newProxy(o.server, o.far, o.history, calm, triggers), cmd)
}

func TestTheExampleJobIsEvictedAndRetried(t *testing.T) {
	o := quiet(t, layout{sources: 1})
	o.put("new", product{index: o.indices[0]})
	evicted := o.startPod(afterBlock)
	if !evicted.reaches() {
		t.Fatalf("the pod exited with %d before the block", evicted.wait())
	}
	evicted.signal(syscall.SIGTERM)
	evicted.expect(143, `Writes are not blocked`).release(pass)
	o.expectServing(oldSide)

	o.startPod().expect(0, `now serves`)
	o.startPod().expect(0, `already been cut over`)
	o.expectServing(newSide)
	o.audit(newSide)
}
