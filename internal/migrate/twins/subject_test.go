package twins

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"esctl/internal/dev/testserver"
	"esctl/internal/jsontree"
)

const (
	docsPerSource = 4
	longAttribute = "the_material_of_the_inner_lining"
)

// host is what the server can do.
type host struct {
	testserver.Release
	modules []string
}

func (h host) has(module string) bool { return slices.Contains(h.modules, module) }

// subject is some indices, what happens to them during their migration, and how they are migrated.
type subject struct {
	host
	random *rand.Rand
	traits []string

	sources, shards, targetShards int
	plain, rolls                  bool
	routed, routingRequired       bool
	body, newest                  *jsontree.Node // of every source, and what the write index has besides
	extraFields                   []string       // members of every document
	before, after, midRun         []request      // before the sources are made, after that, and between the copy and the cut-over
	writes                        []request      // after the changes in mid-run
	follows                       bool           // the copy catches up between the two, as under --follow

	target string
	flags  []string
	nests  bool
	gone   []string // fields that are left out

	// What the probes ask about besides the usual.
	aliasNames, settingNames, queries, suggesters []string
	readAliases, writeAliases                     []string // that only readers, or only writers, use
	causes                                        []string // that a refusal may name
}

func (s *subject) String() string {
	return fmt.Sprintf("%d sources to %s %s: %s", s.sources, s.target, s.flags, strings.Join(s.traits, "; "))
}

func generate(seed int, h host) *subject {
	s := &subject{host: h, random: rand.New(rand.NewPCG(uint64(seed), 15)), newest: jsontree.NewObject()}
	s.body = parse(`{"settings": {"index.number_of_replicas": 0}, "mappings": {"properties": {
		"title": {"type": "text"}, "code": {"type": "keyword"}, "tenant": {"type": "keyword"}, "price": {"type": "integer"}, "made": {"type": "date"},
		"offers": {"properties": {"seller": {"type": "keyword"}, "price": {"type": "long"}}}, "attrs": {"dynamic": true, "properties": {}}}}}`)
	s.sources, s.shards, s.targetShards = pick(s, 1, 1, 2, 2, 3), pick(s, 1, 1, 1, 2), pick(s, 1, 1, 2)
	s.plain = s.sources == 1 && s.oneIn(3)
	s.rolls = !s.plain && s.oneIn(3)
	if s.target = pick(s, own+"_v2", own+"-v2"); s.rolls {
		s.target = own + "-v2-000001"
	}
	s.flags = []string{"--no-nest"}
	if !s.rolls || s.oneIn(15) { // a new shape needs a new template for the indices to come, so that is mostly refused
		s.chooseShape()
	}
	for _, t := range traits {
		if s.oneIn(t.rarity) && (t.fits == nil || t.fits(s)) {
			s.traits = append(s.traits, t.name)
			t.apply(s)
		}
	}
	return s
}

func (s *subject) chooseShape() {
	if s.rolls {
		s.causes = append(s.causes, "rollover")
	}
	if s.nests = s.oneIn(2); s.nests {
		s.flags = []string{"--nest", "attrs"}
	}
	if s.oneIn(6) {
		s.flags = append(s.flags, "--nested", "offers")
	}
	if s.oneIn(8) {
		s.flags, s.gone = append(s.flags, "--drop", "made"), []string{"made"}
	}
}

func (s *subject) reshapes() bool { return s.nests || len(s.flags) > 1 }

func (s *subject) oneIn(n int) bool { return s.random.IntN(n) == 0 }

func pick[T any](s *subject, choices ...T) T { return choices[s.random.IntN(len(choices))] }

func parse(text string) *jsontree.Node {
	tree, err := jsontree.Parse([]byte(text))
	if err != nil {
		panic(fmt.Sprintf("%s: %v", text, err))
	}
	return tree
}

func merge(into, more *jsontree.Node) *jsontree.Node {
	for key, value := range more.All() {
		if value.Is(jsontree.Object) {
			merge(into.Ensure(key), value)
		} else {
			into.Set(key, value)
		}
	}
	return into
}

// definition notes what a probe should ask for, and a refusal may name, in a part of an index's definition.
func (s *subject) definition(text string) *jsontree.Node {
	tree := parse(text)
	s.traits[len(s.traits)-1] += " " + tree.String()
	for name := range tree.Get("settings").All() {
		s.settingNames, s.causes = append(s.settingNames, name), append(s.causes, strings.TrimPrefix(name, "index."))
	}
	for name := range tree.Get("aliases").All() {
		s.aliasNames, s.causes = append(s.aliasNames, name), append(s.causes, name)
	}
	for name, value := range tree.Get("mappings").All() {
		if name != "properties" {
			s.causes = append(s.causes, name)
		}
		for field := range value.All() {
			s.causes = append(s.causes, field)
		}
	}
	return tree
}

func (s *subject) source(n int) string {
	if s.plain {
		return own
	}
	if s.rolls {
		return fmt.Sprintf("%s-%06d", own, n)
	}
	return fmt.Sprintf("%s-part%d", own, n)
}

func (s *subject) writeIndex() string { return s.source(s.sources) }

// latestID is that of a document in the write index, with the tenant t0.
func (s *subject) latestID() string { return fmt.Sprint((s.sources - 1) * docsPerSource) }

func (s *subject) routing(n int) string {
	if !s.routed {
		return ""
	}
	return fmt.Sprintf("?routing=t%d", n%2)
}

func (s *subject) bulkRouting(n int) string {
	if !s.routed {
		return ""
	}
	return fmt.Sprintf(`, "routing": "t%d"`, n%2)
}

func (s *subject) document(n int) string {
	code := []string{`"AB-0"`, `"AB-1"`, `null`, `"a-rather-long-code"`}[n%4]
	attributes := []string{
		`"color": "Red", "size": 41, "note": "the Wool"`, `"color": "Red", "size": [42, 43], "` + longAttribute + `": "silk"`,
		`"color": "blue"`, `"color": "red", "note": "Cotton"`,
	}[n%4]
	return fmt.Sprintf(`{"title": %q, "code": %s, "tenant": "t%d", "price": %d, "made": "2024-01-%02d", "offers": [{"seller": "s%[3]d", "price": 1}, {"seller": "s9", "price": 2}], "attrs": {%[6]s}%s}`,
		[]string{"The Red Hat", "red Scarf", "A blue Hat"}[n%3], code, n%2, n, n+1, attributes, strings.Join(append([]string{""}, s.extraFields...), ", "))
}

// setUp makes the sources and their documents.
func (s *subject) setUp() []request {
	requests := slices.Clone(s.before)
	var bulk strings.Builder
	for n := 1; n <= s.sources; n++ {
		body := s.body.Clone()
		body.Ensure("settings").Set("index.number_of_shards", jsontree.NewInt(int64(s.shards)))
		if !s.plain {
			body.Ensure("aliases").Ensure(own).Set("is_write_index", jsontree.NewBool(n == s.sources))
		}
		if n == s.sources {
			merge(body, s.newest)
		}
		requests = append(requests, request{"PUT", "/" + s.source(n), body.String()})
		for id := (n - 1) * docsPerSource; id < n*docsPerSource; id++ {
			fmt.Fprintf(&bulk, "{\"index\": {\"_index\": %q, \"_id\": \"%d\"%s}}\n%s\n", s.source(n), id, s.bulkRouting(id), s.document(id))
		}
	}
	return slices.Concat(requests, []request{{"POST", "/_bulk?refresh", bulk.String()}}, s.after)
}
