package runbook

import (
	_ "embed"
	"fmt"

	"esctl/internal/words"
)

//go:embed prelude.sh
var prelude string

// Shell spells steps as a POSIX shell script that stops at the first failure.
func Shell(steps []Step) string { return prelude + "\n" + spell(steps, shellRequest) }

func shellRequest(s Step) string {
	if s.OnlyIfAbsent {
		return words.Command("absent", s.Path) + " || { " + words.Command("echo", "failed: "+s.Path+" must not exist yet, and the cluster must answer") + " >&2; exit 1; }"
	}
	call := words.Command("request", s.Method, s.Path)
	if s.Body == nil {
		call += " </dev/null"
	} else {
		call += " <<'BODY'\n" + layOut(s.Body, "") + "\nBODY"
	}
	if s.Undo != nil {
		return fmt.Sprintf("(\n%s\n) || {\n! %s || %s\nexit 1\n}", call, words.Command("absent", Path("/%s", s.Creates)), shellRequest(*s.Undo))
	}
	return call
}
