package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"gopkg.in/yaml.v3"

	"esctl/internal/dev/testserver"
	"esctl/internal/jsontree"
)

// fate is what esctl must say of a role.
type fate string

const (
	unaffected fate = "nothing"
	mended     fate = "a mended role"
	unmendable fate = "a way forward"
)

// reader is one entry of a role, as each engine spells it after the patterns. "" is for an engine that has no such thing.
type reader struct {
	patterns                  string
	elasticsearch, openSearch string
	fate                      fate
}

const onEither = " "

func filtered(patterns, filter string, f fate) reader {
	return reader{patterns, fmt.Sprintf(`, "query": %q`, filter), fmt.Sprintf(`, "dls": %q`, filter), f}
}

func hiding(patterns, field string, f fate) reader {
	return reader{patterns, `, "field_security": {"grant": ["*"], "except": ["` + field + `"]}`, `, "fls": ["~` + field + `"]`, f}
}

func showing(patterns, fields string, f fate) reader {
	return reader{patterns, `, "field_security": {"grant": [` + fields + `]}`, `, "fls": [` + fields + `]`, f}
}

func plain(patterns string, f fate) reader { return reader{patterns, onEither, onEither, f} }

func (r reader) role(t *testing.T, s securedShop) string {
	format, rest := `{"indices": [{"names": [%s], "privileges": ["read"]%s}]}`, r.elasticsearch
	if s.admin.Release(t).Engine == testserver.OpenSearch {
		format, rest = `{"index_permissions": [{"index_patterns": [%s], "allowed_actions": ["read"]%s}]}`, r.openSearch
	}
	if rest == "" {
		return ""
	}
	return strings.ReplaceAll(fmt.Sprintf(format, r.patterns, rest), "shop", s.name)
}

// newGuardedShop has documents in which every value is a word that no other has, so a reply shows what its reader sees.
func newGuardedShop(t *testing.T, indices ...string) securedShop {
	admin := testserver.Secured(t)
	s := securedShop{admin: admin, name: admin.Prefix(t), dir: t.TempDir()}
	var bulk strings.Builder
	for i, index := range indices {
		aliases := fmt.Sprintf(`{%q: {"is_write_index": %t}}`, s.name, i == 0)
		if index == "" {
			aliases = "{}"
		}
		admin.Must(t, "PUT", "/"+s.name+index, `{"settings": {"number_of_replicas": 0}, "aliases": `+aliases+`,
			"mappings": {"dynamic_templates": [{"words": {"match_mapping_type": "string", "mapping": {"type": "keyword"}}}]}}`)
		for id := 3 * i; id < 3*i+3; id++ {
			fmt.Fprintf(&bulk, `{"index": {"_index": %q, "_id": "%d"}}`+"\n"+`{"title": "vtitle%[2]d", "note": "n%[2]d", "margin": "vmargin%[2]d", "draft": %[3]t, `+
				`"attrs": {"color": "vcolor%[2]d", "cost": "vcost%[2]d", "team": %[4]q}, "offers": [{"seller": "vseller%[2]d", "rank": 1}, {"seller": "other", "rank": 2}]}`+"\n",
				s.name+index, id, id == 1, []string{"red", "blue", "green"}[id%3])
		}
	}
	admin.Must(t, "POST", "/_bulk?refresh", bulk.String())
	return s
}

var guardedValue = regexp.MustCompile(`\bv[a-z]+\d\b`)

// sees lists the values that a user can read through any of the names, by searching and by id.
func (s securedShop) sees(user testserver.Server, suffixes ...string) string {
	var values []string
	for _, suffix := range suffixes {
		for _, path := range []string{"/_search", "/_doc/0", "/_doc/1"} {
			if reply, err := user.Do("GET", "/"+s.name+suffix+path, ""); err == nil {
				values = append(values, guardedValue.FindAllString(reply.Raw, -1)...)
			}
		}
	}
	slices.Sort(values)
	return strings.Join(slices.Compact(values), " ")
}

// holder is a user or an API key, and what it saw at first.
type holder struct {
	testserver.Server
	about, difference string
	mend              bool // or else accept
	fate              fate
	saw               string
}

func (s securedShop) holders(t *testing.T, readers []reader) (all []*holder) {
	for _, r := range readers {
		role := r.role(t, s)
		for _, mend := range []bool{false, true} {
			if role != "" && (!mend || r.fate == mended) {
				user := s.admin.NewUser(t, role)
				all = append(all, &holder{Server: user, about: role, difference: "role:" + user.User + "-0", mend: mend, fate: r.fate})
			}
		}
	}
	return all
}

var mendingRequest = regexp.MustCompile(`(?m)^PUT (/\S+)\n(.*)$`)

// settle checks what the plan says of each holder, sends the mends, and returns the flags that accept the rest.
func (s securedShop) settle(t *testing.T, plan string, holders []*holder) (accept string) {
	got := s.esctl(t, s.admin, plan+" -o json")
	if got.code > 1 {
		t.Fatal(got)
	}
	for _, h := range holders {
		d := gjson.Get(got.stdout, `differences.#(name=="`+h.difference+`")`)
		request, said := mendingRequest.FindStringSubmatch(d.Get("way_forward").Str), unaffected
		if request != nil {
			said = mended
		} else if d.Exists() {
			said = unmendable
		}
		switch {
		case said != h.fate:
			t.Fatalf("for %s, want %s, got %s", h.about, h.fate, d.Raw)
		case h.mend:
			s.admin.Must(t, "PUT", request[1], request[2])
		case d.Exists():
			accept += " --accept " + h.difference
		}
	}
	return accept
}

// migrateAndWatch lets the server judge: exactly those holders whose difference was accepted come to see something else.
func (s securedShop) migrateAndWatch(t *testing.T, plan string, holders []*holder, old, kept []string) {
	for _, h := range holders {
		h.saw = s.sees(h.Server, old...)
	}
	changed := map[*holder]string{}
	watch := func(when string, serving ...string) {
		for _, h := range holders {
			for _, names := range [][]string{serving, slices.Concat(serving, kept, []string{"_v2"})} {
				if sees := s.sees(h.Server, names...); sees != h.saw && changed[h] == "" {
					changed[h] = fmt.Sprintf("%s sees %q through %q", when, sees, names)
				}
			}
		}
	}
	accept := s.settle(t, plan, holders)
	s.want(t, s.admin, "migrate run plan.yaml"+accept, 0)
	watch("during the copy", old...)
	s.want(t, s.admin, cutOver, 2, strings.Fields(accept)...)
	s.want(t, s.admin, cutOver+accept, 0)
	watch("after the cut-over", "", "_v2")
	s.want(t, s.admin, rollBack+accept, 0)
	watch("after the rollback", old...)
	for _, h := range holders {
		if accepted := h.fate != unaffected && !h.mend; accepted != (changed[h] != "") {
			t.Errorf("%s, mended %t, saw %q, and %s", h.about, h.mend, h.saw, cmp.Or(changed[h], "still does"))
		}
	}
	if len(changed) == 0 {
		t.Error("no role made any difference")
	}
}

func TestNobodySeesMoreOrLessOfANewShape(t *testing.T) {
	s := newGuardedShop(t, "-1", "-2")
	holders := s.holders(t, []reader{
		plain(`"shop"`, unaffected),
		plain(`"shop-*"`, mended),
		plain(`"shop-1"`, unmendable),
		plain(`"shop_*"`, unmendable),
		{`"/shop.*&~(shop(_v2)?)/"`, onEither, "", mended},
		{`"/shop(?!_|$).*/"`, "", onEither, mended},
		filtered(`"shop*"`, `{"term": {"draft": false}}`, unaffected),
		filtered(`"shop"`, `{"term": {"attrs.team": "red"}}`, mended),
		filtered(`"shop*"`, `{"bool": {"must_not": {"term": {"attrs.team": "red"}}}}`, mended),
		filtered(`"shop-*"`, `{"bool": {"filter": [{"term": {"offers.seller": "vseller0"}}, {"term": {"offers.rank": 2}}]}}`, mended),
		filtered(`"shop"`, `{"bool": {"must_not": {"term": {"note": "n1"}}}}`, unmendable),
		hiding(`"shop"`, "attrs.*", unaffected),
		hiding(`"shop*"`, "attrs.cost", unmendable),
		showing(`"shop"`, `"title", "attrs.color"`, unmendable),
		showing(`"shop"`, `"title", "attrs.*", "offers.seller"`, unaffected),
		{`"shop"`, "", `, "masked_fields": ["attrs.cost"]`, unmendable},
	})
	s.migrateAndWatch(t, "migrate plan shop --to shop_v2 --nest attrs --nested offers --drop note --replicas 0", holders, []string{"", "-1", "-2"}, []string{"-1", "-2"})
}

func TestNobodySeesMoreOrLessOfAPlainIndexWithRenamedFields(t *testing.T) {
	s := newGuardedShop(t, "")
	holders := s.holders(t, []reader{
		plain(`"shop*"`, unaffected),
		plain(`"shop.*"`, unmendable),
		filtered(`"shop"`, `{"bool": {"must_not": {"term": {"attrs.cost": "vcost1"}}}}`, mended),
		hiding(`"shop"`, "margin", mended),
		hiding(`"shop"`, "attrs.cost", mended),
		hiding(`"shop"`, "pro*", unmendable),
		showing(`"shop"`, `"title", "margin"`, mended),
		{`"shop"`, "", `, "masked_fields": ["margin"]`, mended},
		{`"shop*"`, "", `, "fls": ["~title"]`, mended}, // which does not hold for the hidden backup
	})
	s.migrateAndWatch(t, "migrate plan shop --to shop_v2 --rename margin=profit --rename attrs.cost=cost --nest attrs --replicas 0", holders, []string{""}, []string{".backup"})
}

func TestAttributesOfTheUserInARole(t *testing.T) {
	s := newGuardedShop(t, "-1")
	s.admin.NeedsEngine(t, testserver.OpenSearch, "2.0")
	holders := s.holders(t, []reader{
		filtered(`"shop"`, `{"term": {"attrs.team": "${attr.internal.team}"}}`, mended),
		filtered(`"shop"`, `{"bool": {"must_not": {"terms": {"attrs.team": [${attr.internal.teams}]}}}}`, mended),
		plain(`"shop-${attr.internal.part}"`, unmendable),
	})
	for _, h := range holders {
		s.admin.Must(t, "PATCH", "/_plugins/_security/api/internalusers/"+h.User,
			`[{"op": "add", "path": "/attributes", "value": {"team": "red", "teams": "\"red\", \"blue\"", "part": "1"}}]`)
	}
	s.migrateAndWatch(t, planShop, holders, []string{"", "-1"}, []string{"-1"})
}

func TestAnAPIKeyHasRolesOfItsOwn(t *testing.T) {
	s := newGuardedShop(t, "-1")
	s.admin.NeedsEngine(t, testserver.Elasticsearch, "8.5")
	role := filtered(`"shop"`, `{"bool": {"must_not": {"term": {"attrs.team": "red"}}}}`, mended).role(t, s)
	var holders []*holder
	for _, mend := range []bool{false, true} {
		key := s.admin.NewAPIKey(t, role)
		id := key.Must(t, "GET", "/_security/_authenticate", "").Get("api_key.id").Str
		holders = append(holders, &holder{Server: key, about: "a key with " + role, difference: "api-key:" + id, mend: mend, fate: mended})
	}
	s.migrateAndWatch(t, planShop, holders, []string{"", "-1"}, []string{"-1"})
}

func TestARollbackStopsForARoleThatSuitsOnlyTheTarget(t *testing.T) {
	s := newGuardedShop(t, "-1")
	for _, line := range []string{planShop, "migrate run plan.yaml", cutOver} {
		s.want(t, s.admin, line, 0)
	}
	const notRed = `{"bool": {"must_not": {"nested": {"path": "attrs.entries", "ignore_unmapped": true, "query": {"term": {"attrs.entries.value_keyword": "red"}}}}}}`
	holders := s.holders(t, []reader{filtered(`"shop"`, notRed, unmendable), plain(`"shop_v2"`, unmendable)})
	stopped := s.want(t, s.admin, rollBack, 2, holders[0].difference, "as only the new shape has it", holders[1].difference)
	request := regexp.MustCompile(`(?m)^ *PUT (/\S+)\n(.*)$`).FindStringSubmatch(stopped.stderr)
	if request == nil {
		t.Fatal(stopped)
	}
	saw := s.sees(holders[1].Server, "", "_v2")
	s.admin.Must(t, "PUT", request[1], request[2])
	s.want(t, s.admin, rollBack+" --accept "+holders[0].difference, 0)
	if sees := s.sees(holders[1].Server, "", "-1"); sees != saw || saw == "" {
		t.Errorf("the mended role saw %q, and sees %q", saw, sees)
	}
}

func TestAMendedRoleHoldsAfterARollover(t *testing.T) {
	s := newGuardedShop(t, "-000001")
	holder := s.holders(t, []reader{filtered(`"shop-0*"`, `{"bool": {"must_not": {"term": {"attrs.team": "red"}}}}`, mended)})[1:]
	before := s.sees(holder[0].Server, "-0*")
	s.settle(t, "migrate plan shop --to shop_v2-000001 --nest attrs --replicas 0", holder)
	plan, err := os.ReadFile(filepath.Join(s.dir, "plan.yaml"))
	var planned struct {
		Target struct{ Mappings *jsontree.Node }
	}
	if err := cmp.Or(err, yaml.Unmarshal(plan, &planned)); err != nil {
		t.Fatal(err)
	}
	next := "/" + s.name + "_v2-000002"
	s.admin.Must(t, "PUT", next, `{"settings": {"number_of_replicas": 0}, "mappings": `+planned.Target.Mappings.String()+`}`)
	for id, team := range []string{"red", "blue"} {
		s.admin.Must(t, "PUT", fmt.Sprintf("%s/_doc/%d?refresh", next, id), fmt.Sprintf(`{"title": "v%s1", "attrs": {"entries": [{"name": "team", "value_keyword": %[1]q}]}}`, team))
	}
	if old, sees := s.sees(holder[0].Server, "-0*"), s.sees(holder[0].Server, "_v2-000002"); old != before || before == "" || sees != "vblue1" {
		t.Errorf("it saw %q; it sees %q of the old index, and %q of the next", before, old, sees)
	}
}

func TestAFilterOnAFieldOfAnotherTypeHasNoMend(t *testing.T) {
	s := newGuardedShop(t, "-1")
	s.settle(t, "migrate plan shop --to shop_v2 --no-nest --rename title=name --type name=text --type margin=text", s.holders(t, []reader{
		filtered(`"shop"`, `{"term": {"title": "Hat"}}`, unmendable),
		filtered(`"shop"`, `{"term": {"margin": "Low"}}`, unmendable),
		filtered(`"shop"`, `{"term": {"note": "Any"}}`, unaffected),
	}))
}

func TestAMaskDoesNotHoldForANumber(t *testing.T) {
	s := newGuardedShop(t, "-1")
	s.admin.NeedsEngine(t, testserver.OpenSearch, "2.0")
	s.admin.Must(t, "POST", "/"+s.name+"/_update/0?refresh", `{"doc": {"card": "4111", "pin": "12"}}`)
	s.settle(t, "migrate plan shop --to shop_v2 --no-nest --type card=long --rename pin=code --type code=long --type margin=text", s.holders(t, []reader{
		{`"shop"`, "", `, "masked_fields": ["card"]`, unmendable},
		{`"shop"`, "", `, "masked_fields": ["pin"]`, unmendable},
		{`"shop"`, "", `, "masked_fields": ["margin"]`, unaffected},
		hiding(`"shop"`, "card", unaffected),
	}))
}

func TestRolesThatCannotBeReadStopOnlyAChangeOfFields(t *testing.T) {
	s := newGuardedShop(t, "-1")
	user := s.user(t, s.role(t, "esctl_migrate"))
	s.want(t, user, "migrate plan shop --to shop_v2 --no-nest --replicas 0", 0, "roles:unread")
	s.want(t, user, "migrate plan shop --to shop_v2 --nest attrs --replicas 0", 0, "roles:unread")
	s.want(t, user, "migrate run plan.yaml", 0)
	s.want(t, user, cutOver, 2, "--accept roles:unread")
	s.want(t, user, cutOver+" --accept roles:unread", 0)
	if s.admin.Release(t).Is(testserver.Elasticsearch, "8.5") {
		s.want(t, s.user(t, s.role(t, "esctl_migrate"), s.role(t, "esctl_roles")), rollBack, 0)
	}
}
