package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"esctl/internal/dev/testserver"
)

// TestAcross runs the scripts that need two clusters. The source is the plain server, and the target the secured one.
func TestAcross(t *testing.T) {
	source, target := testserver.Shared(t), testserver.Secured(t)
	params := liveScripts(t, "across", source)
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		err := setup(env)
		env.Vars = slices.Concat(env.Vars, target.TargetEnv())
		env.Defer(func() { target.Remove(env.Getenv("P")) })
		return err
	}
	// [!] there METHOD PATH [BODY] is http for the target's cluster.
	params.Cmds["there"] = func(ts *testscript.TestScript, mustFail bool, args []string) {
		reply, err := target.Do(args[0], args[1], strings.ReplaceAll(strings.Join(args[2:], " "), "$P", ts.Getenv("P")))
		if (err != nil) != mustFail {
			ts.Fatalf("unexpected outcome: %v %s", err, reply.Raw)
		}
		_, err = ts.Stdout().Write([]byte(reply.Raw))
		ts.Check(err)
	}
	testscript.Run(t, params)
}
