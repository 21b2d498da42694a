package rewrite

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// analyzer is what can be told of a search analyzer without running it.
type analyzer struct {
	name string // "" for a field that takes a text as one value
	// wordwise is set if it splits as the standard tokenizer does, and then looks at each word by itself.
	wordwise   bool
	lowercases bool // and does nothing else to a fuzzy term in ASCII
	// stopWords are the words that a wordwise analyzer drops. With dropsAny, they are not known.
	stopWords []string
	dropsAny  bool
}

var (
	englishStopWords = strings.Fields("a an and are as at be but by for if in into is it no not of on or such that the their then there " +
		"these they this to was will with")
	wordwiseLanguages = strings.Fields("basque brazilian bulgarian catalan czech danish dutch estonian finnish french galician german greek " +
		"hungarian indonesian irish italian latvian lithuanian norwegian portuguese romanian russian spanish swedish turkish")
	wordwiseFilters = strings.Fields("lowercase asciifolding stop stemmer stemmer_override porter_stem kstem snowball keyword_marker elision")
)

// analyzerOf finds the analyzer with which a clause searches a column.
func (j *job) analyzerOf(c column, options *jsontree.Node, phrase bool) analyzer {
	var forced, own string
	if phrase {
		forced, own = options.Get("quote_analyzer").Text(), c.definition.Get("search_quote_analyzer").Text()
	}
	forced = cmp.Or(forced, options.Get("analyzer").Text())
	if forced == "" && c.family() != prose {
		return analyzer{}
	}
	fallback := "default"
	if j.component("analyzer", "default_search") != nil {
		fallback = "default_search"
	}
	return j.describe(cmp.Or(forced, own, c.definition.Get("search_analyzer").Text(), c.definition.Get("analyzer").Text(), fallback))
}

// component gathers the options of an analyzer, tokenizer or filter that the index defines. It is nil for any other.
func (j *job) component(kind, name string) (options *jsontree.Node) {
	for key, value := range j.Settings {
		if option, found := strings.CutPrefix(key, "index.analysis."+kind+"."+name+"."); found {
			options = cmp.Or(options, jsontree.NewObject()).Set(option, value)
		}
	}
	return options
}

func (j *job) describe(name string) analyzer {
	defined, kind := j.component("analyzer", name), name
	if defined != nil {
		kind = cmp.Or(defined.Get("type").Text(), "custom")
	}
	a := analyzer{name: name, dropsAny: cmp.Or(defined.Get("stopwords"), defined.Get("stopwords_path")) != nil}
	switch {
	case kind == "default" || kind == "standard":
		a.wordwise, a.lowercases = defined.Get("max_token_length") == nil, true
	case kind == "english":
		a.wordwise, a.lowercases, a.stopWords = true, true, englishStopWords
	case slices.Contains(wordwiseLanguages, kind):
		a.wordwise, a.dropsAny = true, true
	case kind == "custom" && defined.Get("char_filter").Len() == 0 && defined.Get("char_filter").Text() == "":
		a.wordwise = defined.Get("tokenizer").Text() == "standard" && j.component("tokenizer", "standard") == nil
		known := true
		for _, filter := range textsOf(defined.Get("filter")) {
			filter = cmp.Or(j.component("filter", filter).Get("type").Text(), filter)
			known = known && slices.Contains(wordwiseFilters, filter)
			a.lowercases, a.dropsAny = a.lowercases || filter == "lowercase", a.dropsAny || filter == "stop"
		}
		a.wordwise, a.lowercases = a.wordwise && known, a.lowercases && known
	}
	return a
}

const (
	letter = `[\p{Latin}\p{Greek}\p{Cyrillic}]`
	// Unicode's word rules let these stand between two letters, or between two digits.
	plainWord = `^(?:` + letter + `+(?:['’.:]` + letter + `+)*|[0-9]+(?:['’.,;][0-9]+)*)+$`
)

var isPlainWord = regexp.MustCompile(plainWord).MatchString

// splitWords splits a text as the standard tokenizer does. It gives up on the scripts and spellings whose rules it lacks.
func splitWords(text string) (words []string, ok bool) {
	separates := func(r rune) bool { return strings.ContainsRune(" \t\n\r-/\\&+()[]{}<>=!?|~^\"%$€£@", r) }
	for _, word := range strings.FieldsFunc(text, separates) {
		if word = strings.Trim(word, ".,:;'’"); word == "" {
			continue
		}
		if !isPlainWord(word) {
			return nil, false
		}
		words = append(words, word)
	}
	return words, true
}

// keeps reports whether the analyzer is sure to leave something of a text.
func (a analyzer) keeps(text string) bool {
	switch {
	case a.name == "":
		return true
	case !a.wordwise || a.dropsAny:
		return false
	case a.stopWords == nil:
		return strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
	}
	words, _ := splitWords(strings.ToLower(text))
	return slices.ContainsFunc(words, func(word string) bool {
		return !slices.Contains(a.stopWords, strings.TrimSuffix(strings.TrimSuffix(word, "'s"), "’s"))
	})
}

// stayingColumns finds the mapped fields that a name or pattern stands for, of those that have not moved.
func (j *job) stayingColumns(field string) (columns []column) {
	pattern, _, _ := strings.Cut(field, "^")
	if !isPattern(pattern) {
		if found := mapping.Resolve(j.Mapping, pattern); found.Definition != nil && !found.IsObject() {
			columns = append(columns, column{pattern, found.Definition})
		}
		return columns
	}
	for leaf := range mapping.Leaves(j.Mapping) {
		if j.isInNewNested(leaf.Path) {
			continue
		}
		columns = append(columns, column{leaf.Path, leaf.Definition})
		for name, definition := range leaf.Definition.Get("fields").All() {
			columns = append(columns, column{leaf.Path + "." + name, definition})
		}
	}
	return slices.DeleteFunc(columns, func(c column) bool { return !mapping.Match(pattern, c.field) || !c.takesText() })
}

func (j *job) columnsOf(list fieldList) (columns []column) {
	for _, field := range list.staying {
		columns = append(columns, j.stayingColumns(field)...)
	}
	for _, m := range list.moved {
		if !m.guessed {
			columns = append(columns, m.columns...)
		}
	}
	return columns
}
