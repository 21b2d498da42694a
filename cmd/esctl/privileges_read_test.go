package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"esctl/internal/dev/roles"
	"esctl/internal/dev/testserver"
)

func TestTheDocumentedRolesRunTheirCommands(t *testing.T) {
	s := newSecuredShop(t)
	s.file(t, "log.ndjson", `{"index": "`+s.name+`", "body": {"size": 0, "query": {"term": {"seller": 1}}}}`+"\n")
	s.admin.Must(t, "PUT", "/_index_template/"+s.name, `{"index_patterns": ["`+s.name+`-new-*"], "template": {"settings": {"number_of_shards": 1}}}`)
	for role, lines := range map[string][]string{
		"esctl_inspect": {
			"inspect --sample --fail-on never", "inspect shop --fail-on never", "capture --out all.json", "capture shop --out one.json",
			"plan shards shop", "plan tenants shop --by seller", "cache report --fail-on never", "cache report shop -q search.json --fail-on never",
		},
		"esctl_search": {"profile shop -q search.json", "workload replay log.ndjson --count 3", "workload summary log.ndjson --target shop", "cache warm log.ndjson"},
		"esctl_watch":  {"top --once --interval 2s --fail-on never"},
		"esctl_lint":   {"lint --fail-on never"},
		"esctl_export": {"export shop", "export shop -o csv"},
	} {
		user := s.user(t, s.role(t, role))
		for _, line := range lines {
			got := s.want(t, user, line, 0)
			// Without the module, Elasticsearch takes _data_stream for the name of an index.
			text := strings.ReplaceAll(strings.Join(strings.Fields(got.stdout+got.stderr), " "), "GET /_data_stream is forbidden", "")
			if strings.Contains(text, "forbidden") {
				t.Errorf("esctl %s as %s: %s", line, role, got)
			}
		}
	}
}

func TestTheRoleForWatchingRecordsSearches(t *testing.T) {
	s := newSecuredShop(t)
	user := s.user(t, s.role(t, "esctl_watch"))
	for _, target := range []string{"", "shop"} {
		// Whether a search happens to be running, the samples must have been taken.
		got := s.esctl(t, user, "workload record --for 200ms "+target)
		if got.says("forbidden") || got.code != 0 && !got.says("no search with a text was running") {
			t.Errorf("workload record %s: %s", target, got)
		}
	}
}

func TestThePageOfPrivilegesHasEveryCommand(t *testing.T) {
	table, _, _ := strings.Cut(roles.Page(t), "\n## ")
	s := securedShop{dir: t.TempDir()}
	var visit func(command string)
	visit = func(command string) {
		if command != "" && (strings.Contains(table, "`"+command+"`") || strings.Contains(table, "`"+command+" -")) || command == "help" {
			return
		}
		_, below, _ := strings.Cut(s.want(t, testserver.Server{}, command+" --help", 0).stdout, "Available Commands:\n")
		below, _, _ = strings.Cut(below, "\n\n")
		if below == "" {
			t.Errorf("docs/privileges.md does not list %s", command)
		}
		for _, name := range regexp.MustCompile(`(?m)^  (\S+)`).FindAllStringSubmatch(below, -1) {
			visit(strings.TrimSpace(command + " " + name[1]))
		}
	}
	visit("")
}

func TestAUserLimitedToSomeIndicesIsToldOfTheRest(t *testing.T) {
	s := newSecuredShop(t)
	user := s.user(t, s.role(t, "esctl_inspect"))
	for _, target := range []string{"", "shop*," + s.others + "*"} {
		got := s.want(t, user, "inspect --fail-on never -o json "+target, 0)
		report := gjson.Parse(got.stdout)
		if names := report.Get("indices.#.name|@ugly").Raw; strings.Count(names, ",") != 1 || strings.Count(names, s.name) != 2 {
			t.Errorf("inspect %s lists %s", target, names)
		}
		if gap := report.Get(`not_checked.#(part=="indices").reason`).Str; !strings.HasPrefix(gap, "this user may not read ") || target != "" && !strings.HasSuffix(gap, s.others) {
			t.Errorf("inspect %s says %q of the other indices", target, gap)
		}
		if got.says("no mapping for") || got.says("no settings for") || target == "" && report.Get("nodes.0.shards").Int() < 3 {
			t.Errorf("inspect %s: %s", target, got)
		}
	}
	s.want(t, user, "capture --out all.json", 0)
	s.want(t, testserver.Server{}, "inspect --from all.json --fail-on never", 0, "this user may not read", "shop-1")
	s.want(t, user, "plan shards", 0, "this user may not read")
	s.want(t, user, "cache report --fail-on never", 0, "this user may not read")
	s.want(t, user, "inspect "+s.others, 2, "forbidden")
}
