package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"esctl/internal/dev/catalogue"
	"esctl/internal/dev/tenantstore"
	"esctl/internal/dev/testserver"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"esctl": main, "tenantstore": tenantstore.Main})
}

// TestOffline runs the scripts that need no cluster.
func TestOffline(t *testing.T) { testscript.Run(t, scripts(t, "offline", func(*testscript.Env) {})) }

// TestLive runs the scripts that need one.
func TestLive(t *testing.T) { testscript.Run(t, liveScripts(t, "live", testserver.Shared(t))) }

// TestLiveWithSecurity runs some of them again, over TLS and as a user.
func TestLiveWithSecurity(t *testing.T) {
	params := liveScripts(t, "live", testserver.Secured(t))
	for _, name := range []string{"walkthrough", "migrate"} {
		params.Files = append(params.Files, filepath.Join(params.Dir, name+".txtar"))
	}
	params.Dir = ""
	testscript.Run(t, params)
}

type serverKey struct{}

func serverOf(ts *testscript.TestScript) testserver.Server {
	return ts.Value(serverKey{}).(testserver.Server)
}

// liveScripts gives each script the server's ESCTL_ variables, and its own name prefix in $P. Its conditions
// are such as [module:reindex], [opensearch], or [elasticsearch:8.3] for that version and later.
func liveScripts(t *testing.T, dir string, server testserver.Server) testscript.Params {
	params := scripts(t, dir, func(env *testscript.Env) {
		env.Vars, env.Values[serverKey{}] = append(env.Vars, server.Env()...), server
		env.Setenv("P", server.Prefix(scriptCleaner{env}))
	})
	release, modules := server.Release(t), server.Modules(t)
	params.Condition = func(condition string) (bool, error) {
		switch kind, value, _ := strings.Cut(condition, ":"); testserver.Engine(kind) {
		case "module":
			return slices.Contains(modules, value), nil
		case testserver.Elasticsearch, testserver.OpenSearch:
			return release.Is(testserver.Engine(kind), value), nil
		}
		return false, fmt.Errorf("unknown condition %q", condition)
	}
	return params
}

type scriptCleaner struct{ env *testscript.Env }

func (c scriptCleaner) Cleanup(f func()) { c.env.Defer(f) }

func scripts(t *testing.T, dir string, setup func(*testscript.Env)) testscript.Params {
	examples, err := filepath.Abs("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	return testscript.Params{
		Dir: filepath.Join("testdata", dir),
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", examples)
			setup(env)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "http": request, "json": jsonValue, "catalogue": loadCatalogue, "expand": expand,
			"runfix": runFix, "sendputs": sendPuts, "replace": replace,
		},
	}
}

// exits CODE PROGRAM ARG... runs a program that must end with that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exited, ok := err.(interface{ ExitCode() int })
		if !ok {
			ts.Fatalf("%v", err)
		}
		code = exited.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// [!] http METHOD PATH [BODY|@FILE] calls the server and prints its reply. $P in the body is the prefix.
func request(ts *testscript.TestScript, mustFail bool, args []string) {
	body := strings.Join(args[2:], " ")
	if file, ok := strings.CutPrefix(body, "@"); ok {
		body = ts.ReadFile(file)
	}
	reply, err := serverOf(ts).Do(args[0], args[1], strings.ReplaceAll(body, "$P", ts.Getenv("P")))
	if (err != nil) != mustFail {
		ts.Fatalf("unexpected outcome: %v %s", err, reply.Raw)
	}
	_, err = ts.Stdout().Write([]byte(reply.Raw))
	ts.Check(err)
}

// [!] json PATH VALUE checks a value in the last output. PATH is gjson's; arrays and objects are compact.
func jsonValue(ts *testscript.TestScript, mustDiffer bool, args []string) {
	output := ts.ReadFile("stdout")
	if !gjson.Valid(output) {
		ts.Fatalf("the output is not JSON")
	}
	value := gjson.Get(output, args[0])
	if value.Type == gjson.JSON {
		value = value.Get("@ugly")
	}
	if (value.String() != args[1]) != mustDiffer {
		ts.Fatalf("%s is %s", args[0], value)
	}
}

// catalogue ALIAS INDICES FIELDS PRODUCTS loads a marketplace catalogue.
func loadCatalogue(ts *testscript.TestScript, _ bool, args []string) {
	c := catalogue.Marketplace(args[0])
	for i, size := range []*int{&c.Indices, &c.Fields, &c.Products} {
		var err error
		*size, err = strconv.Atoi(args[i+1])
		ts.Check(err)
	}
	ts.Check(c.Load(serverOf(ts)))
}

// expand FILE... replaces $P in files with the prefix.
func expand(ts *testscript.TestScript, _ bool, args []string) {
	for _, file := range args {
		ts.Check(os.WriteFile(ts.MkAbs(file), []byte(strings.ReplaceAll(ts.ReadFile(file), "$P", ts.Getenv("P"))), 0o600))
	}
}

// replace FILE OLD NEW edits a file, as a user would a plan. In NEW, \n is a line break and $P the prefix.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	before, after, found := strings.Cut(ts.ReadFile(args[0]), args[1])
	if !found {
		ts.Fatalf("%s does not hold %q", args[0], args[1])
	}
	edit := strings.NewReplacer(`\n`, "\n", "$P", ts.Getenv("P")).Replace(args[2])
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(before+edit+after), 0o600))
}
