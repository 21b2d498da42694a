package roles

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/behaviour"
	"esctl/internal/migrate/plan"
	"esctl/internal/reshape"
	"esctl/internal/stored"
)

// What users see under these roles is tested on secured servers, in cmd/esctl. Here is what no test server can show, and the wording.

func parse(t *testing.T, text string) *jsontree.Node {
	t.Helper()
	tree, err := jsontree.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return tree
}

// shop moves shop-1 and shop-2, which are behind shop and the filtered tenant-a, to shop_v2 with attrs nested.
func shop(t *testing.T, change func(*plan.Plan)) Move {
	mappings := parse(t, `{"properties": {"title": {"type": "keyword"}, "attrs": {"properties": {"color": {"type": "keyword"}, "cost": {"type": "long"}}}}}`)
	p := &plan.Plan{Alias: "shop", Target: plan.Target{Index: "shop_v2"}}
	p.Shape.Nest = []reshape.Nest{reshape.NewNest("attrs", []*jsontree.Node{mappings})}
	if change != nil {
		change(p)
	}
	var err error
	if p.Target.Mappings, err = p.Shape.Mapping(map[string]*jsontree.Node{"shop-1": mappings}); err != nil {
		t.Fatal(err)
	}
	index := stored.Index{Mappings: mappings, Aliases: map[string]stored.Alias{"shop": {}, "tenant-a": {Filter: parse(t, `{"term": {"title": "a"}}`)}}}
	m, err := moveTo(p.Target.Index, plan.Scene{Plan: p, Sources: map[string]stored.Index{"shop-1": index, "shop-2": index}})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func check(t *testing.T, m Move, role string) (d behaviour.Difference) {
	listed := cluster.Roles{Plugin: strings.Contains(role, "index_patterns"), Path: "/roles/", ByName: parse(t, `{"r": `+role+`}`)}
	if found := Check(listed, m); len(found) > 0 {
		d = found[0]
	}
	return d
}

func elastic(entries ...string) string {
	return `{"indices": [{"privileges": ["read"], ` + strings.Join(entries, `}, {"privileges": ["read"], `) + `}]}`
}

func filter(query string) string {
	return elastic(fmt.Sprintf(`"names": ["shop"], "query": %q`, query))
}

func TestAMendedRolePassesAndKeepsItsTemplates(t *testing.T) {
	earlier := byIndex("shop-0", parse(t, `{"match_none": {}}`), parse(t, `{"term": {"attrs.color": "red"}}`)).String()
	for role, kept := range map[string]string{
		filter(`{"template": {"source": {"term": {"attrs.color": "{{_user.username}}"}}}}`):                                    `attrs.entries.value_keyword\\\":\\\"{{_user.username}}\\\"`,
		filter(`{"template": {"source": "{\"terms\": {\"attrs.color\": {{#toJson}}_user.roles{{/toJson}} }}"}}`):               `attrs.entries.value_keyword\\\":{{#toJson}}_user.roles{{/toJson}}`,
		filter(`{"template": {"source": "{\"range\": {\"attrs.cost\": {\"lt\": {{_user.metadata.limit}} }}}", "params": {}}}`): `\\\"lt\\\":{{_user.metadata.limit}}`,
		filter(earlier): `shop-0`,
		elastic(`"names": ["tenant-a"], "query": {"term": {"attrs.color": "red"}}`):                            `"names":["tenant-a"]`,
		elastic(`"names": ["shop-1"]`, `"names": ["shop-2"]`):                                                  `"names":["shop-1","shop_v2"]`,
		`{"metadata": {"a": 1}, "transient_metadata": {}, "indices": [{"names": "shop-*", "privileges": []}]}`: `{"metadata":{"a":1},"indices"`,
	} {
		m := shop(t, nil)
		_, mended, found := strings.Cut(check(t, m, role).Way, "PUT /roles/r\n")
		if !found || !strings.Contains(mended, kept) {
			t.Errorf("%s: want %s in %+v", role, kept, check(t, m, role))
		} else if again := check(t, m, mended); again.Name != "" {
			t.Errorf("%s is still listed: %+v", mended, again)
		}
	}
}

func TestWhatIsSaidOfARoleThatHasNoMend(t *testing.T) {
	for role, phrase := range map[string]string{
		filter(`{"template": {"id": "stored"}}`):                                                   "stored template",
		filter(`{"template": {"source": "{\"term\": {\"{{_user.metadata.field}}\": 1}}"}}`):        "choose which field",
		filter(`{"template": {"source": "{ {{#a}}\"match_all\": {}{{/a}} }"}}`):                    "not JSON",
		filter(`{"term": {"_index": "shop-1"}}`):                                                   "_index",
		elastic(`"names": ["/shop<named>/"]`):                                                      "cannot read the pattern",
		elastic(`"names": ["tenant-a", "shop_v2"]`):                                                "would gain shop_v2",
		elastic(`"names": ["shop"], "query": {"term": {"title": "a"}}`, `"names": ["*_v2"]`):       "would gain shop_v2",
		elastic(`"names": ["shop"], "field_security": {"grant": ["*"], "except": ["attrs.cost"]}`): "--rename attrs.cost=cost",
		elastic(`"names": ["shop"], "field_security": {"grant": ["*"], "except": ["*_secret"]}`):   "attributes yet to come",
		`{"metadata": {"_reserved": true}, "indices": [{"names": ["shop-*"]}]}`:                    "built in",
		`{"index_permissions": [{"index_patterns": ["shop"], "masked_fields": ["attrs.*"]}]}`:      "share their slots",
		`{"index_permissions": [{"index_patterns": ["shop-${attr.jwt.part}"]}]}`:                   "if ${attr.jwt.part} is 1",
	} {
		if d := check(t, shop(t, nil), role); d.Fate != behaviour.Stops || strings.Contains(d.Way, "PUT") || !strings.Contains(d.What+d.Way, phrase) {
			t.Errorf("%s: want %q, got %+v", role, phrase, d)
		}
	}
}

func TestRolesThatGiveTheSameAreNotListed(t *testing.T) {
	for _, role := range []string{
		elastic(`"names": ["tenant-a"]`),
		elastic(`"names": ["shop-*"]`, `"names": ["shop_v2"]`),
		elastic(`"names": ["hr"], "query": {"template": {"id": "stored"}}`),
		`{"indices": [{"names": ["*"], "privileges": ["all"]}, {"names": ["shop-1"], "privileges": ["read"]}]}`,
		`{"index_permissions": [{"index_patterns": ["${user_name}"]}]}`,
		`{"index_permissions": [{"index_patterns": ["tenant-${attr.jwt.tenant}"]}]}`,
		`{"index_permissions": [{"index_patterns": ["shop"], "fls": ["~attrs"], "dls": "{\"term\": {\"title\": \"${user.name}\"}}"}]}`,
	} {
		if d := check(t, shop(t, nil), role); d.Name != "" {
			t.Errorf("%s: %+v", role, d)
		}
	}
}

func TestALeakThroughTheTargetsOwnNameStopsTheCopy(t *testing.T) {
	for pattern, late := range map[string]bool{"shop": true, "shop*": false} {
		if d := check(t, shop(t, nil), elastic(`"names": ["`+pattern+`"], "field_security": {"grant": ["*"], "except": ["attrs.cost"]}`)); d.Name == "" || d.Late != late {
			t.Errorf("%s: %+v", pattern, d)
		}
	}
}

func TestNoRestrictionCanBeFollowedThroughAProgram(t *testing.T) {
	m := shop(t, func(p *plan.Plan) { p.Shape = reshape.Spec{Edit: reshape.Edit{JQ: ".label = .title"}} })
	for _, role := range []string{filter(`{"term": {"title": "a"}}`), elastic(`"names": ["shop"], "field_security": {"grant": ["*"], "except": ["title"]}`)} {
		if d := check(t, m, role); !strings.Contains(d.What, "jq program") {
			t.Errorf("%s: %+v", role, d)
		}
	}
	if found := Check(cluster.Roles{Unread: errors.New("forbidden")}, m); len(found) != 1 || found[0].Fate != behaviour.Stops {
		t.Errorf("got %+v", found)
	}
}

func TestAKeyIsLimitedByItsOwnersRolesAsTheyWere(t *testing.T) {
	owners := []*jsontree.Node{parse(t, `{"readers": `+elastic(`"names": ["shop-*"]`)+`}`)}
	found := Check(cluster.Roles{Keys: []cluster.APIKey{
		{ID: "whole", Owner: "app", OwnersRoles: owners},
		{ID: "elsewhere", Own: parse(t, `{"only": `+elastic(`"names": ["hr"]`)+`}`), OwnersRoles: owners},
	}}, shop(t, nil))
	if len(found) != 1 || found[0].Name != "api-key:whole" || !strings.Contains(found[0].Way, "owner's role readers") {
		t.Errorf("got %+v", found)
	}
}
