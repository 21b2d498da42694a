package validate

import (
	"slices"
	"strings"
	"unicode"

	"esctl/internal/jsontree"
	"esctl/internal/mapping/schema"
)

// synonyms checks a synonym filter against what comes before it. The server runs each term of each
// rule through that part of the chain, and needs one token in each position.
func (a analysisChecker) synonyms(analyzer, filter part, at *jsontree.Node, before []part) {
	if filter.Settings.Get("synonym_analyzer") != nil {
		return
	}
	for _, earlier := range before {
		if schema.Named("not_before_synonyms").Lists(earlier.typeName, a.Target) || earlier.typeName == "cjk_bigram" && earlier.Settings.Get("output_unigrams").Text() == "true" {
			a.refuse(analyzer, at.Pos, "has the synonym filter %q after %q, which cannot be used to read synonyms", filter.Name, earlier.Name).
				fix("# Move %q before %q.", filter.Name, earlier.Name)
			return
		}
	}
	rules, lenient := filter.Settings.Get("synonyms"), filter.Settings.Get("lenient").Text()
	if lenient == "" && a.Target.Meets(esSince(8, 16)) {
		lenient = filter.Settings.Get("updateable").Text()
	}
	if !rules.Is(jsontree.Array) || filter.Settings.Get("format").Text() == "wordnet" {
		return
	}
	dropped := a.dropper(analyzer, before)
	for _, rule := range rules.Items {
		if strings.HasPrefix(rule.Text(), "#") || strings.ContainsAny(rule.Text(), "\\\n") {
			continue
		}
		if strings.Count(rule.Text(), "=>") > 1 {
			a.refuse(filter, rule.Pos, "has the rule %s, with more than one =>", shown(rule))
			continue
		}
		for term := range strings.SplitSeq(strings.ReplaceAll(rule.Text(), "=>", ","), ",") {
			if term = strings.TrimSpace(term); lenient != "true" && term != "" && dropped(term) {
				a.refuse(filter, rule.Pos, "has the term %q, but the analyzer %q removes it, or a word of it, before that filter", term, analyzer.Name).
					fix("# Remove the term, or skip such terms with this in the filter:\n\"lenient\": true")
				return
			}
		}
	}
}

// dropper tells whether a chain surely leaves nothing of a term, or leaves a gap in it.
func (a analysisChecker) dropper(analyzer part, filters []part) func(term string) bool {
	tokenizer := a.resolve("tokenizer", analyzer.Settings.Get("tokenizer").Text()).typeName
	if tokenizer != "standard" && tokenizer != "whitespace" || len(analyzer.Settings.List("char_filter")) > 0 {
		return func(string) bool { return false }
	}
	var stops []func(word string) bool
	lowered := false
	for _, filter := range filters {
		if filter.typeName == "stop" {
			stops = append(stops, a.stopper(filter, lowered))
		} else if lowered = lowered || filter.typeName == "lowercase"; filter.typeName != "lowercase" && filter.typeName != "asciifolding" {
			break
		}
	}
	stopped := func(word string) bool {
		return slices.ContainsFunc(stops, func(stop func(string) bool) bool { return stop(word) })
	}
	return func(term string) bool {
		if tokenizer == "standard" && !strings.ContainsFunc(term, func(r rune) bool { return r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			return true
		}
		words := strings.Fields(term)
		for len(words) > 0 && stopped(words[len(words)-1]) { // a gap at the end does no harm
			words = words[:len(words)-1]
		}
		return len(words) == 0 || slices.ContainsFunc(words, stopped)
	}
}

func (a analysisChecker) stopper(filter part, lowered bool) func(word string) bool {
	if filter.Settings.Get("stopwords_path") != nil || filter.Settings.Get("remove_trailing").Text() == "false" {
		return func(string) bool { return false }
	}
	listed := map[string]bool{"_english_": filter.Settings.Get("stopwords") == nil && filter.Settings.Get("stopwords.0") == nil}
	for _, word := range filter.Settings.List("stopwords") {
		listed[word.Text()] = true
	}
	return func(word string) bool {
		if lowered || filter.Settings.Get("ignore_case").Text() == "true" {
			word = strings.ToLower(word)
		}
		return listed[word] || listed["_english_"] && schema.Named("english_stop_words").Lists(word, a.Target)
	}
}

// updateable finds a filter that can be reloaded in an analyzer that indexes, which must stay as it is.
func (a analysisChecker) updateable(name *jsontree.Node, path string) {
	for _, used := range a.defined["analyzer"][name.Text()].Settings.List("filter") {
		if filter := a.resolve("filter", used.Text()); strings.HasPrefix(filter.typeName, "synonym") && filter.Settings.Get("updateable").Text() == "true" {
			a.report(InvalidField, name.Pos, path, "%q is indexed with the analyzer %q, but its filter %q is updateable, and so only for searches.", path, name.Text(), used.Text()).
				fix(`"analyzer": "standard", "search_analyzer": %s`, name)
		}
	}
}
