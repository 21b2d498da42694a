package main

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/binary"
	"esctl/internal/dev/testserver"
)

func openShop(t *testing.T) *shop {
	server := testserver.Shared(t)
	prefix := server.Prefix(t)
	s := &shop{t: t, server: server, alias: prefix, readAlias: prefix + "_read", acknowledged: map[string]Product{}}
	server.Must(t, "PUT", "/"+prefix+"-1", `{"settings": {"number_of_shards": 2, "number_of_replicas": 0}, "aliases": {"`+prefix+`": {}},
		"mappings": {"dynamic_templates": [{"attrs": {"path_match": "attrs.*", "match_mapping_type": "string", "mapping": {"type": "keyword"}}}]}}`)
	var err error
	if s.writer, err = NewWriter(t.Context(), server.URL+"/"+prefix); err != nil {
		t.Fatal(err)
	}
	for n := range anchors {
		s.put(Product{ID: fmt.Sprint("anchor/", n), Title: "Anchor", Attrs: map[string]string{"color": "red"}})
	}
	server.Must(t, "POST", "/"+prefix+"/_refresh", "")
	return s
}

// The steps are those of docs/migration-readers.md.
func TestAWholeMigrationGivesNoWrongAnswerAndLosesNoWrite(t *testing.T) {
	s, esctl, plan := openShop(t), binary.Build(t), filepath.Join(t.TempDir(), "plan.yaml")
	migrate := func(args ...string) gjson.Result {
		t.Helper()
		run := binary.Measure(t, esctl, append(append([]string{"migrate"}, args...), "--url", s.server.URL, "-o", "json")...)
		if run.Exit != 0 {
			t.Fatalf("%v: %s%s", args, run.Stderr, run.Stdout)
		}
		return gjson.Parse(run.Stdout)
	}
	swap := func(verb string) { migrate(verb, plan, "--yes", "--max-block", "1m") }
	searchesOfTheSource := func() gjson.Result { return migrate("status", plan).Get("source_searches.per_second") }
	defer s.repeat(s.write)()
	stopFirst, stopSecond := s.reader(false), s.reader(false)

	migrate("plan", s.alias, "--nest", "attrs", "--keep-flat", "attrs.color", "--to", s.alias+"_new", "--read-alias", s.readAlias, "--replicas", "0", "--out", plan)
	follower := exec.CommandContext(t.Context(), esctl, "migrate", "run", plan, "--follow", "--url", s.server.URL)
	follower.Stderr = t.Output()
	if err := follower.Start(); err != nil {
		t.Fatal(err)
	}
	s.await("it follows", func() bool { return migrate("status", plan, "--sample", "0").Get("following").Bool() })
	migrate("cutover", plan, "--reads", "--yes")

	for _, nested := range []bool{true, false, true} { // one reader moves, goes back, and moves again
		stopFirst()
		stopFirst = s.reader(nested)
		s.expectFresh(nested)
	}
	s.await("status shows the reader that has not moved", func() bool { return searchesOfTheSource().Float() > 0 })
	stopSecond()
	stopSecond = s.reader(true)
	if rate := searchesOfTheSource(); rate.Raw != "0" {
		t.Errorf("only the follower searches the source, but status counts %s", rate.Raw)
	}

	swap("cutover")
	if err := follower.Wait(); err != nil {
		t.Errorf("the follower: %v", err)
	}
	s.expectFresh(true)
	s.audit(true)
	migrate("status", plan, "--sample", "0") // which fails if a flat copy is missing

	stopFirst()
	stopSecond()
	swap("rollback")
	if status, reply, _ := s.server.Try("GET", "/"+s.readAlias+"/_search", ""); status != http.StatusNotFound {
		t.Errorf("a reader that has not gone back gets %d %s", status, reply)
	}
	stopFirst = s.reader(false)
	s.expectFresh(false)
	s.audit(false)

	stopFirst()
	swap("cutover")
	s.reader(true)
	migrate("cleanup", plan, "--yes")
	late := `{"id": "late", "attrs": {"color": "late"}}`
	if err := run(t.Context(), s.server.URL+"/"+s.alias, strings.NewReader(late)); err != nil {
		t.Fatalf("a writer that starts after the swap: %v", err)
	}
	s.mu.Lock()
	s.acknowledged["late"] = Product{Attrs: map[string]string{"color": "late"}}
	s.mu.Unlock()
	s.audit(true)
}

func TestAProductThatNeitherShapeFitsIsAnError(t *testing.T) {
	s := openShop(t)
	err := s.writer.Put(t.Context(), Product{ID: "1", Attrs: map[string]string{"color.inside": "a keyword"}})
	if err == nil || !strings.Contains(err.Error(), "1 is refused (400)") || s.writer.shape.Load().nested {
		t.Errorf("got %v", err)
	}
}
