package rewrite

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/query"
)

// translate puts a search that is written for the new shape into the words of the target's engine.
func (j *job) translate() {
	if j.Engines.Alike() {
		return
	}
	outline := query.Walk(j.Body)
	for _, part := range outline.Parts() {
		j.checkSearchable(part)
	}
	for _, a := range outline.Aggregations {
		j.translateAggregation(a)
	}
	for _, s := range outline.Sorts {
		j.translateSort(s)
	}
	for _, c := range slices.Backward(outline.Clauses) { // a filter before the knn that holds it
		j.checkFlattenedKeys(c)
		j.translateClause(c)
	}
	if j.Engines.Lacks("search_sections", "knn") {
		j.dissolveKNNSection()
	}
	for _, m := range j.Body.Members {
		if j.Engines.Lacks("search_sections", m.Key) || m.Key == "ext" && j.Engines.Switches() {
			j.refuse(site{m.Key, m.Pos}, "%s has no %s; write this search for it by hand", j.Engines.To, m.Key)
		}
	}
	j.checkVectorScripts()
}

func (j *job) checkSearchable(part *query.Part) {
	for _, field := range part.Fields {
		if lost := within(field.Name, j.Unsearchable); lost != "" {
			j.refuse(siteOf(part), "%s has no translation for %s, so no search finds it", j.Engines.To, lost)
		}
	}
}

// checkFlatKeys refuses to read the values of one key of a flat_object, where OpenSearch gives those of all.
func (j *job) checkFlatKeys(part *query.Part) {
	for _, field := range part.Fields {
		if holder := j.flatHolder(field.Name, "flat_object"); holder != "" {
			j.refuse(siteOf(part), "%s is a flat_object, which can be searched but not sorted on or aggregated; map %s as a field of its own", holder, field.Name)
		}
	}
}

// checkFlattenedKeys refuses the queries that a flat_object takes on its keys, and a flattened field does not.
func (j *job) checkFlattenedKeys(c *query.Clause) {
	for _, field := range c.Fields {
		hasBound := func(keys ...string) bool {
			return slices.ContainsFunc(keys, func(key string) bool {
				return field.Options.Get(key).Text() != "" && !field.Options.Get(key).Is(jsontree.Null)
			})
		}
		what := "a " + c.Type + " query"
		if c.Type == "range" && (!hasBound("gt", "gte", "from") || !hasBound("lt", "lte", "to")) {
			what = "a range with one bound"
		} else if !slices.Contains([]string{"wildcard", "regexp", "fuzzy"}, c.Type) {
			continue
		}
		if holder := j.flatHolder(mapping.Parent(field.Name), "flattened"); holder != "" {
			j.refuse(siteOf(&c.Part), "%s is flattened, whose keys do not take %s; map %s as a field of its own", holder, what, field.Name)
		}
	}
}

// flatHolder is the field of a type at or above path, if the move is between engines, and otherwise "".
func (j *job) flatHolder(path, kind string) string {
	for ; path != "" && j.Engines.Switches(); path = mapping.Parent(path) {
		if mapping.Find(j.Mapping, path).Get("type").Text() == kind {
			return path
		}
	}
	return ""
}

// dropsOldSyntax reports whether the target has lost what Elasticsearch 7 deprecated.
func (j *job) dropsOldSyntax() bool { return j.Engines.To.Since(engine.Elasticsearch, 8, 0) }

func (j *job) translateClause(c *query.Clause) {
	at := siteOf(&c.Part)
	switch other := map[string]string{"shape": "xy_shape", "xy_shape": "shape"}[c.Type]; {
	case c.Type == "knn" && c.AcrossShards: // goes with its section
	case j.Engines.Lacks("search_clauses", c.Type) && other != "" && !j.Engines.Lacks("search_clauses", other):
		*c.Node = *object(other, c.Body)
	case j.Engines.Lacks("search_clauses", c.Type):
		j.refuse(at, "%s has no %s query; write this search for it by hand", j.Engines.To, c.Type)
	case c.Type == "knn" && j.Engines.Switches() && len(c.Fields) == 1:
		j.translateKNN(c)
	case !j.dropsOldSyntax():
	case c.Type == "geo_bounding_box" && c.Body.Get("type").Is(jsontree.String): // which had no effect
		c.Body.Delete("type")
	case c.Body.Get("cutoff_frequency") != nil, len(c.Fields) == 1 && c.Fields[0].Options.Get("cutoff_frequency") != nil:
		j.refuse(at, "%s has no cutoff_frequency, and without it the search finds more; take it out", j.Engines.To)
	}
}

var calendarInterval = regexp.MustCompile(`^(1[smhdwMqy]|second|minute|hour|day|week|month|quarter|year)$`)

func (j *job) translateAggregation(a *query.Aggregation) {
	if j.checkFlatKeys(&a.Part); j.Engines.Lacks("search_aggregations", a.Type) {
		j.refuse(siteOf(&a.Part), "%s has no %s aggregation; write this search for it by hand", j.Engines.To, a.Type)
	}
	if !j.dropsOldSyntax() {
		return
	}
	if a.Type == "date_histogram" {
		nameInterval(a.Body)
	}
	for _, source := range a.Body.Get("sources").List() {
		for _, definition := range source.All() {
			nameInterval(definition.Get("date_histogram"))
		}
	}
	for _, order := range a.Body.Get("order").List() {
		for i, m := range order.Members {
			if m.Key == "_term" || m.Key == "_time" {
				order.Members[i].Key = "_key"
			}
		}
	}
}

// nameInterval says which kind a date histogram's interval is, as the older engines guess it.
func nameInterval(histogram *jsontree.Node) {
	interval := histogram.Get("interval")
	if interval == nil {
		return
	}
	switch histogram.Delete("interval"); {
	case interval.Is(jsontree.Number):
		histogram.Set("fixed_interval", jsontree.NewString(interval.Text()+"ms"))
	case calendarInterval.MatchString(interval.Text()):
		histogram.Set("calendar_interval", interval)
	default:
		histogram.Set("fixed_interval", interval)
	}
}

func (j *job) translateSort(s *query.Sort) {
	if j.checkFlatKeys(&s.Part); !j.dropsOldSyntax() {
		return
	}
	if len(s.Fields) == 1 && s.Fields[0].Name == "_id" && !j.Engines.From.Since(engine.Elasticsearch, 8, 0) {
		j.refuse(siteOf(&s.Part), "%s does not sort on _id by default; sort on a keyword field that holds the id", j.Engines.To)
	}
	if path := s.Body.Get("nested_path"); path != nil {
		nested := object("path", path)
		if filter := s.Body.Get("nested_filter"); filter != nil {
			nested.Set("filter", filter)
		}
		s.Body.Delete("nested_path")
		s.Body.Delete("nested_filter")
		s.Body.Set("nested", nested)
	}
}

var vectorFunction = regexp.MustCompile(`\b(cosineSimilarity|dotProduct|l1[nN]orm|l2norm|l2Squared|hamming|knn_score|vectorValue)\b`)

func (j *job) checkVectorScripts() {
	visit(j.Body, nil, func(path []string, m *jsontree.Member) {
		if !j.Engines.Switches() || !strings.HasSuffix(m.Key, "script") || inScriptParameters(path) {
			return
		}
		if name := vectorFunction.FindString(cmp.Or(m.Value.Get("source"), m.Value.Get("inline"), m.Value).Text()); name != "" {
			j.refuse(siteAt(path, m.Pos), "the script uses %s, and the two engines' scripts read vectors differently; write it for %s by hand", name, j.Engines.To)
		}
	})
}
