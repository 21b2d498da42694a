package translate

import (
	"regexp"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
	"esctl/internal/mapping/schema"
	"esctl/internal/mapping/validate"
)

// onlyInName reports whether To has a type of this name that answers less well than a plainer one would.
// OpenSearch's wildcard has no doc values by default, is miscounted by aggregations, and is missed by query strings.
func (t *translator) onlyInName(kind string) bool {
	return kind == "wildcard" && t.Switches() && t.To.Name == engine.OpenSearch
}

// namesake sees to a type that both engines have, but that does not behave alike on them.
func (t *translator) namesake(definition *jsontree.Node, kind string, at place) {
	scoresOne := engine.Since(engine.Elasticsearch, 7, 0).Or(engine.Since(engine.OpenSearch, 2, 19))
	switch {
	case kind == "wildcard" && t.To.Name == engine.Elasticsearch && definition.Get("doc_values") != nil: // OpenSearch always spells it out
		definition.Delete("doc_values")
		t.note(Same, at.fact+":doc_values", "%s has no doc_values parameter, as a wildcard on Elasticsearch always has them.", at.subject())
	case kind == "geo_point" && t.Switches() && t.To.Name == engine.OpenSearch && definition.Get("index").Text() == "false":
		definition.Delete("index")
		t.note(Minor, at.fact+":index", "OpenSearch does not keep index: false on a geo_point, so %s is indexed.", at.label)
	case kind == "match_only_text" && t.crosses(scoresOne):
		t.note(Loss, at.fact, "%s finds the same documents, but their scores change: only OpenSearch before 2.19 scores a match_only_text by how rare its words are.", at.subject()).
			Way = "Check any search that sorts its matches by score."
	case kind == "date_range" && t.crosses(newerDates()) && definition.Get("format").Text() != "epoch_millis":
		t.note(Loss, at.fact, "%s may cover other times. A gt or lte that gives only a day means its end from Elasticsearch 8.16 on, and its start elsewhere.", at.subject()).
			Way = "Nothing changes if the documents give those bounds to the millisecond."
	}
}

// newerDates are the engines that count weeks by the locale, and round up the bounds of a stored range.
func newerDates() engine.Set { return engine.Since(engine.Elasticsearch, 8, 16) }

var quotedText = regexp.MustCompile(`'[^']*'`)

// checkWeeks stops at a pattern that counts weeks. The built-in formats count ISO weeks everywhere.
func (t *translator) checkWeeks(format, fact string) {
	if !t.crosses(newerDates()) || !strings.ContainsAny(quotedText.ReplaceAllString(format, ""), "YwWec") {
		return
	}
	for _, e := range []engine.Engine{t.From, t.To} {
		if !schema.Named("date_formats").On(strings.TrimPrefix(validate.NameDateFormat(strings.TrimSpace(format), e), "strict_")).Empty() {
			return
		}
	}
	t.noteOnce(Loss, fact, "Use a built-in format such as week_date, or yyyy if the calendar's year is meant, in a file for --mapping.",
		"The date format %s counts weeks. By default they start on Sunday from Elasticsearch 8.16 on, and on Monday elsewhere, so the same text can be another date.", format)
}
