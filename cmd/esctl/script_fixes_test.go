package main

import (
	"cmp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"
)

// runfix RULE|PATH PLACEHOLDER=VALUE... runs, in a shell, the fix of a rule's first finding in the last output, or the command at a path.
func runFix(ts *testscript.TestScript, _ bool, args []string) {
	output := gjson.Parse(ts.ReadFile("stdout"))
	fix := cmp.Or(output.Get(`findings.#(rule=="`+args[0]+`").fix`).Str, output.Get(args[0]).Str)
	if fix == "" {
		ts.Fatalf("no finding of %s has a fix", args[0])
	}
	for _, pair := range args[1:] {
		placeholder, value, _ := strings.Cut(pair, "=")
		fix = strings.ReplaceAll(fix, " "+placeholder+" ", " "+value+" ")
	}
	ts.Check(ts.Exec("sh", "-ec", fix))
}

// sendputs PATH sends the PUT requests that the last output lists at PATH, each with a path and a body.
func sendPuts(ts *testscript.TestScript, _ bool, args []string) {
	requests := gjson.Get(ts.ReadFile("stdout"), args[0]).Array()
	if len(requests) == 0 {
		ts.Fatalf("%s lists no request", args[0])
	}
	for _, request := range requests {
		_, err := serverOf(ts).Do("PUT", request.Get("path").Str, request.Get("body").Raw)
		ts.Check(err)
	}
}
