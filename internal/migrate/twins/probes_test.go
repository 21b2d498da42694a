package twins

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

func (m *migration) compare() {
	for _, probe := range []func(*side, answers){m.read, m.analyse, m.write, m.update, m.read, m.describe, m.rollOver} {
		got, want := answers{}, answers{}
		probe(m.migrated, got)
		probe(m.twin, want)
		questions := slices.AppendSeq(slices.Collect(maps.Keys(got)), maps.Keys(want))
		slices.Sort(questions)
		for _, q := range slices.Compact(questions) {
			if got[q].said != want[q].said {
				m.t.Errorf("%s\n  migrated: %s %.400s\n  twin:     %s %.400s", q, got[q].said, got[q].detail, want[q].said, want[q].detail)
			}
		}
		if m.t.Failed() {
			return
		}
	}
}

// serving is the index that takes a side's writes.
func (m *migration) serving(s *side) string {
	if s == m.migrated {
		return m.target
	}
	return m.writeIndex()
}

var queries = []string{
	`{"match_all": {}}`,
	`{"match": {"title": "RED"}}`, `{"match": {"title": "the"}}`, `{"term": {"title": "Hat"}}`, `{"match_phrase": {"title": "red hat"}}`,
	`{"term": {"title.exact": "The Red Hat"}}`, `{"term": {"title.late": "The Red Hat"}}`,
	`{"term": {"code": "ab-1"}}`, `{"term": {"code": "none"}}`, `{"exists": {"field": "code"}}`, `{"terms": {"code": ["AB-0", "AB-1", "x", "y", "z"]}}`,
	`{"range": {"price": {"gte": 3}}}`, `{"range": {"made": {"gte": "2024-01-03"}}}`, `{"term": {"sku": "AB-1"}}`, `{"match": {"all": "red"}}`,
	`{"exists": {"field": "extra"}}`, `{"exists": {"field": "stamp"}}`, `{"exists": {"field": "secret"}}`, `{"exists": {"field": "late"}}`,
	`{"match": {"new_text": "words"}}`, `{"term": {"new_text": "Some Words"}}`, `{"range": {"new_number": {"gte": 9}}}`,
	`{"bool": {"filter": [{"term": {"offers.seller": "s1"}}, {"range": {"offers.price": {"gte": 2}}}]}}`,
	`{"term": {"attrs.color": "red"}}`, `{"term": {"attrs.color.keyword": "Red"}}`, `{"term": {"attrs.color.late": "Red"}}`, `{"range": {"attrs.size": {"gte": 42}}}`,
	`{"match": {"attrs.note": "the"}}`, `{"match": {"attrs.note": "WOOL"}}`, `{"exists": {"field": "attrs.` + longAttribute + `"}}`,
	`{"bool": {"must_not": {"exists": {"field": "attrs.size"}}}}`,
}

// read sends searches, suggestions and routed reads.
func (m *migration) read(s *side, a answers) {
	s.must(request{"POST", "/" + own + "/_refresh", ""})
	var questions, lines []string
	ask := func(header, body string) {
		questions, lines = append(questions, header+" "+body), append(lines, header, s.search(body))
	}
	const whole = `{"index": "` + own + `"}`
	for _, query := range slices.Concat(queries, m.queries) {
		if !slices.ContainsFunc(m.gone, func(field string) bool { return strings.Contains(query, `"`+field) }) {
			ask(whole, `{"size": 40, "_source": false, "sort": "_doc", "query": `+query+`}`)
		}
	}
	ask(whole, `{"size": 0, "from": 0, "aggs": {"codes": {"terms": {"field": "code", "size": 40, "order": {"_key": "asc"}}}}}`)
	ask(whole, `{"size": 60, "_source": false}`)
	ask(whole, `{"size": 20000, "_source": false}`)
	for _, suggester := range m.suggesters {
		ask(whole, `{"size": 0, "_source": false, "suggest": {"s": `+suggester+`}}`)
	}
	for _, alias := range slices.Concat(m.aliasNames, m.readAliases) {
		ask(`{"index": "`+alias+`"}`, `{"size": 40, "_source": false}`)
	}
	ask(`{"index": "`+own+`", "routing": "t1"}`, `{"size": 40, "_source": false, "query": {"term": {"_routing": "t1"}}}`)

	_, reply := s.try("POST", "/_msearch", strings.Join(lines, "\n")+"\n")
	responses := reply.Get("responses").Array()
	if len(responses) != len(questions) || s == m.twin && responses[0].Get("hits.hits.#").Int() == 0 {
		m.t.Fatalf("the searches fail: %s", reply.Raw)
	}
	for i, response := range responses {
		var found []string
		for _, id := range response.Get("[hits.hits.#._id,suggest.s.0.options.#.text]|@flatten").Array() {
			found = append(found, id.Str)
		}
		slices.Sort(found)
		status := int(response.Get("status").Int())
		if response.Get("_shards.failed").Int() > 0 { // with one index, all shards fail or none
			status = 400
		}
		a.add(questions[i], status, response, fmt.Sprint(found, response.Get("aggregations.codes.buckets").Raw))
	}
	for _, routing := range []string{m.routing(0), ""} {
		if status, doc := s.try("GET", "/"+m.serving(s)+"/_doc/"+m.latestID()+routing, ""); routing != "" || !m.routed || m.routingRequired { // or the shard is a matter of luck
			a.add("get "+routing, status, doc, doc.Get("[_routing,_version]").Raw)
		}
	}
}

func (m *migration) analyse(s *side, a answers) {
	for _, by := range []string{``, `"field": "title", `, `"field": "code", `, `"analyzer": "words", `} {
		status, reply := s.try("POST", "/"+m.serving(s)+"/_analyze", `{`+by+`"text": "The Quick-Brown fox 42"}`)
		a.add("analyse "+by, status, reply, reply.Get("tokens.#.token").Raw)
	}
}

// write sends documents with new fields and bad values, and one through each alias, and reads back what is stored.
func (m *migration) write(s *side, a answers) {
	docs := []string{
		m.document(1),
		`{"new_text": "Some Words", "new_number": "10", "new_date": "2024/02/03", "new_day": "03.02.2024", "new_object": {"inner": 1.5}}`,
		`{"price": "many"}`, `{"price": "7"}`, `{"code": "` + strings.Repeat("long", 10) + `", "secret": 1}`, `{"late": "Some Words"}`,
		`{"a": {"b": {"c": {"d": {"e": {"f": 1}}}}}}`,
	}
	var actions []string
	for i := range docs {
		actions = append(actions, fmt.Sprintf(`{"index": {"_index": %q, "_id": "new-%d"%s}}`, own, i, m.bulkRouting(1)))
	}
	for _, alias := range slices.Concat([]string{own}, m.aliasNames, m.writeAliases) {
		docs, actions = append(docs, m.document(1)), append(actions, fmt.Sprintf(`{"index": {"_index": %q, "_id": "unrouted-%d"}}`, alias, len(actions)))
	}
	var bulk strings.Builder
	for i, doc := range s.documents(docs) {
		fmt.Fprintf(&bulk, "%s\n%s\n", actions[i], doc)
	}
	_, reply := s.try("POST", "/_bulk?refresh", bulk.String())
	for i, item := range reply.Get("items.#.index").Array() {
		a.add(actions[i], int(item.Get("status").Int()), item, "stored")
	}
	m.readBack(s, a)
}

// readBack leaves out the fields whose shape changes, which searches look at.
func (m *migration) readBack(s *side, a answers) {
	status, reply := s.try("POST", "/"+own+"/_search?size=40&_source_excludes="+strings.Join(append([]string{"attrs"}, m.gone...), ","), "")
	a.add("read back", status, reply, "read")
	for _, hit := range reply.Get("hits.hits").Array() {
		a.add("the stored document "+hit.Get("_id").Str, status, reply, sorted(hit.Get("[_routing,_source]")))
	}
}

// update changes parts of a document. A writer that has not taken up the new shape may be refused, but must erase nothing.
func (m *migration) update(s *side, a answers) {
	send := func(body string) (int, gjson.Result) {
		return s.try("POST", "/"+own+"/_update/"+m.latestID()+cmp.Or(m.routing(0), "?")+"&refresh", body)
	}
	for _, body := range []string{`{"doc": {"price": 9}}`, `{"doc": {"attrs": {}}}`} {
		status, reply := send(body)
		a.add("update "+body, status, reply, "updated")
	}
	change := `{"doc": {"attrs": {"size": 50}}}`
	if s == m.migrated && m.nests {
		for _, body := range []string{change, `{"doc": {"attrs": {"name": "Air"}}}`} {
			if status, _ := send(body); status != 400 {
				m.t.Errorf("the old-style update %s gets %d", body, status)
			}
		}
		change = s.transform(change)
	}
	if !m.nests || m.has("lang-painless") {
		status, reply := send(change)
		a.add("update an attribute", status, reply, "updated")
	}
	m.readBack(s, a)
}

// describe asks how the new fields were mapped, and for the settings that no request shows.
func (m *migration) describe(s *side, a answers) { m.describeIndex(s, a, m.serving(s), "new_*,late") }

func (m *migration) describeIndex(s *side, a answers, index, fields string) {
	status, reply := s.try("GET", "/"+index+"/_mapping/field/"+fields, "")
	a.add("the mapping of "+fields, status, reply, sorted(reply.Get("*.mappings")))
	status, reply = s.try("GET", "/"+index+"?flat_settings", "")
	a.add("_meta", status, reply, reply.Get("*.mappings._meta.owner").Raw)
	for _, name := range m.settingNames {
		a.add(name, status, reply, strings.TrimPrefix(reply.Get("*.settings."+gjson.Escape(name)).String(), "_none"))
	}
}

func (m *migration) rollOver(s *side, a answers) {
	if !m.rolls {
		return
	}
	status, reply := s.try("POST", "/"+own+"/_rollover", `{"settings": {"number_of_replicas": 0}}`)
	if a.add("roll over", status, reply, "rolled over"); status != 200 {
		return
	}
	status, written := s.try("PUT", "/"+own+"/_doc/rolled"+m.routing(1), `{"title": "Rolled", "price": 1}`)
	a.add("a write after the rollover", status, written, fmt.Sprint(written.Get("_index").Str == reply.Get("new_index").Str))
	m.describeIndex(s, a, reply.Get("new_index").Str, "title,code,price")
	m.read(s, a)
}
