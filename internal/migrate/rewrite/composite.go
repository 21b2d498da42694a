package rewrite

import (
	"slices"

	"esctl/internal/query"
)

// locateComposite moves a composite aggregation whose sources all read one attribute, or whose only source reads an object array.
func (j *job) locateComposite(a *query.Aggregation) (place, bool) {
	at := siteOf(&a.Part)
	var places []place
	var name string
	for _, field := range a.Fields {
		if p, moved := j.locate(field.Name, a.Nested, at); moved {
			if _, ok := j.comparable(&p, field.Name, at); !ok {
				return p, false
			}
			places, name = append(places, p), field.Name
		}
	}
	if len(places) == 0 {
		return place{}, false
	}
	sources, p := query.CompositeSources(a.Body), places[0]
	problem := obstacle(a, p)
	if len(places) < len(sources) || len(pool(places)) > 1 || len(sources) > 1 && p.repeats() {
		problem = "a composite aggregation cannot pair its values with those of other fields"
	}
	for i, source := range sources[:min(len(places), len(sources))] {
		switch {
		case problem != "":
		case source.Get("missing_bucket").Text() == "true":
			problem = "a document without it has no object to put in the missing_bucket; count those with a missing aggregation instead"
		case source.Get("script") != nil || len(places[i].columns) > 1:
			problem = "a composite aggregation cannot read it through a script, nor in several types"
		default:
			source.Set("field", text(places[i].columns[0].field))
		}
	}
	if slices.ContainsFunc(places, func(p place) bool { return p.columns[0].family() != keywords }) {
		j.note(Answer, at, "if a document has several values of %s in one bucket, the counts may change: some engines count it once for each, but not in every search", name)
	}
	if problem != "" {
		j.refuse(at, "%s becomes nested, where %s", name, problem)
	} else if slices.Contains(p.levels, p.bag) {
		j.note(Response, at, "it now lies below a filter aggregation, which needs Elasticsearch 7.13 or OpenSearch 2.12")
	}
	return p, problem == ""
}
