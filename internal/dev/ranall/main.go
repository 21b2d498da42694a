// Command ranall reads the output of go test -json from runs on several engines,
// and fails if a test was skipped in some and ran in none.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	all := results{}
	for _, path := range os.Args[1:] {
		if err := all.readFile(path); err != nil {
			log.Fatalf("%s: %v", path, err)
		}
	}
	if len(all) == 0 {
		log.Fatal("No test ran. Usage: ranall RESULTS.json...")
	}
	if missed := all.neverRan(os.Getenv("ESCTL_CORPUS") != ""); len(missed) > 0 {
		log.Fatalf("These tests ran on no engine:\n%s", strings.Join(missed, "\n"))
	}
	fmt.Println("No test was skipped on every engine for want of a server or module.")
}

// results are by package and test name.
type results map[string]result

type result struct {
	ran        bool
	lastLogged string // for a skipped test, the reason
}

func (all results) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return all.read(file)
}

func (all results) read(events io.Reader) error {
	for decoder := json.NewDecoder(events); ; {
		var event struct{ Action, Package, Test, Output string }
		if err := decoder.Decode(&event); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if event.Test == "" {
			continue
		}
		name := event.Package + " " + event.Test
		test := all[name]
		test.ran = test.ran || event.Action == "pass" || event.Action == "fail"
		if line := strings.TrimSpace(event.Output); line != "" && !strings.HasPrefix(line, "---") && !strings.HasPrefix(line, "===") {
			test.lastLogged = line
		}
		all[name] = test
	}
}

// neverRan lists tests with the reasons they gave. The corpus is not part of the repository, so it may be absent.
func (all results) neverRan(haveCorpus bool) []string {
	var missed []string
	for name, test := range all {
		if !test.ran && (haveCorpus || !strings.Contains(test.lastLogged, "ESCTL_CORPUS")) {
			missed = append(missed, name+": "+test.lastLogged)
		}
	}
	slices.Sort(missed)
	return missed
}
