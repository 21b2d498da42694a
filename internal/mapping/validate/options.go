package validate

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/mapping/schema"
	"esctl/internal/words"
)

// part is one definition under index.analysis or index.similarity.
type part struct {
	mapping.Group
	kind, typeName string
}

func (p part) path() string {
	if p.kind == "similarity" {
		return "index.similarity." + p.Name
	}
	return "index.analysis." + p.kind + "." + p.Name
}

func (a analysisChecker) refuse(p part, pos jsontree.Position, format string, args ...any) *Problem {
	return a.report(InvalidValue, pos, p.path(), "The %s %q "+format+".", append([]any{p.kind, p.Name}, args...)...)
}

// options checks what the server checks when it builds a definition, whether or not anything uses it.
func (a analysisChecker) options(p part) {
	if p.typeName == "BM25" {
		for _, option := range p.Settings {
			a.member(place{schema.Named("BM25"), UnknownParameter, "option", " of a BM25 similarity"}, option, p.path())
		}
	}
	table := schema.Named(p.kind + "." + p.typeName)
	for _, option := range p.Settings {
		key := listName(option.Key)
		switch {
		case table != nil && !table.On(key).Empty():
			a.optionValue(p, table, option)
		case p.kind == "analyzer" && p.typeName != "custom" && slices.Contains([]string{"tokenizer", "filter", "char_filter"}, key):
			a.report(Ignored, option.Pos, p.path(), "The analyzer %q has the type %s, so its %q is ignored.", p.Name, p.typeName, key).
				fix(`# Remove it, or give the analyzer "type": "custom" and a tokenizer.`)
		case table != nil && !strings.HasPrefix(key, "_"): // such a key is a comment
			a.report(Ignored, option.Pos, p.path(), "The %s %q has no option %q, and ignores it", p.kind, p.Name, key).
				suggest(key, a.candidates(table), func(closest string) string { return pair(closest, option.Value) })
		}
	}
	if p.typeName != "synonym" && p.typeName != "synonym_graph" {
		a.required(p)
	}
	a.spreads(p)
	a.lists(p)
	if words := p.Settings.Get("stopwords"); words.Is(jsontree.String) && schema.Named("snowball").Lists(words.Text(), a.Target) {
		a.report(Misread, words.Pos, p.path(), "The only stop word of %q is the word %s. The built-in list has underscores.", p.Name, words).
			fix(`"stopwords": "_%s_"`, words.Text())
	}
	if language := cmp.Or(p.Settings.Get("language"), p.Settings.Get("name")); p.typeName == "stemmer" && language != nil && schema.Named("stemmer").On(strings.ToLower(language.Text())).Empty() {
		a.name(place{schema.Named("stemmer"), InvalidValue, "stemmer", ""}, language.Text(), language.Pos, p.path(), keyed("language"))
	}
}

func (a analysisChecker) optionValue(p part, table *schema.Table, option jsontree.Member) {
	if expected, choices := table.Expects(option.Key, asSetting(option.Value), a.Target); expected != "" && !option.Value.Is(jsontree.Null) {
		a.report(InvalidValue, option.Value.Pos, p.path(), "In the %s %q, %q must be %s, but is %s", p.kind, p.Name, option.Key, expected, shown(option.Value)).
			suggest(option.Value.Text(), choices, keyed(option.Key))
	}
}

// requiredOptions gives, for a type, the options that it needs: each in place, or by _path and the like.
var requiredOptions = map[string][]string{
	"filter.synonym": {"synonyms"}, "filter.synonym_graph": {"synonyms"}, "char_filter.mapping": {"mappings"},
	"filter.pattern_replace": {"pattern"}, "char_filter.pattern_replace": {"pattern"}, "filter.pattern_capture": {"patterns"},
	"filter.keep": {"keep_words"}, "filter.keep_types": {"types"}, "filter.keyword_marker": {"keywords"},
	"filter.stemmer_override": {"rules"}, "filter.dictionary_decompounder": {"word_list"}, "filter.truncate": {"length"},
	"filter.hyphenation_decompounder": {"word_list", "hyphenation_patterns"}, "filter.elision": {"articles"},
	"filter.common_grams": {"common_words"}, "filter.condition": {"script", "filter"}, "filter.predicate_token_filter": {"script"},
	"similarity.DFR": {"basic_model", "after_effect", "normalization"}, "similarity.DFI": {"independence_measure"},
	"similarity.IB": {"distribution", "lambda", "normalization"}, "similarity.scripted": {"script"},
}

func (a analysisChecker) required(p part) {
	spellings := func(option string) (found []string) {
		for _, m := range p.Settings {
			key, _, _ := strings.Cut(m.Key, ".")
			if rest, fits := strings.CutPrefix(key, option); fits && slices.Contains([]string{"", "_path", "_set", "_pattern"}, rest) && !slices.Contains(found, key) {
				found = append(found, key)
			}
		}
		return found
	}
	for _, option := range requiredOptions[p.kind+"."+p.typeName] {
		switch found := spellings(option); {
		case found == nil:
			a.refuse(p, p.Pos, "needs %q", option)
		case len(found) > 1 && (p.typeName == "keep" || slices.Contains(found, "keywords_pattern")):
			a.refuse(p, p.Pos, "can have only one of %s", words.List(found, 3))
		}
	}
	if p.typeName == "hunspell" && cmp.Or(p.Settings.Get("locale"), p.Settings.Get("language"), p.Settings.Get("lang")) == nil {
		a.refuse(p, p.Pos, `needs "locale"`)
	}
}

// spreads checks the sizes of n-grams and shingles against the settings that bound them.
func (a analysisChecker) spreads(p part) {
	spread := func(found int, setting string, fallback int) {
		if allowed := a.Settings.Int(setting, fallback); found > allowed {
			a.report(OverLimit, p.Pos, p.path(), "The %s %q spans %d sizes beyond its smallest, but index.%s allows %d.", p.kind, p.Name, found, setting, allowed).
				fix(`"index.%s": %d`, setting, found)
		}
	}
	switch options := p.Settings; p.typeName {
	case "ngram", "nGram":
		spread(options.Int("max_gram", 2)-options.Int("min_gram", 1), "max_ngram_diff", 1)
	case "shingle":
		sizes := options.Int("max_shingle_size", 2) - options.Int("min_shingle_size", 2)
		if options.Get("output_unigrams").Text() != "false" {
			sizes++
		}
		spread(sizes, "max_shingle_diff", 3)
	}
}

// lists checks the entries of the options that have a syntax of their own.
func (a analysisChecker) lists(p part) {
	rules := func(option string, fault func(from, to string) string) {
		for _, rule := range p.Settings.Get(option).List() {
			at := strings.LastIndex(rule.Text(), "=>")
			problem := "needs the form \"from => to\""
			if at >= 0 {
				problem = fault(strings.TrimSpace(rule.Text()[:at]), strings.TrimSpace(rule.Text()[at+2:]))
			}
			if problem != "" && rule.Text() != "" && (rule.Text()[0] != '#' || at >= 0) {
				a.refuse(p, rule.Pos, "has the rule %s, which %s", shown(rule), problem)
			}
		}
	}
	switch p.typeName {
	case "mapping":
		seen := map[string]bool{}
		rules("mappings", func(from, _ string) (fault string) {
			if from == "" || seen[from] {
				fault = "maps nothing, or the same text as an earlier one"
			}
			seen[from] = true
			return fault
		})
	case "stemmer_override":
		rules("rules", func(string, string) string { return "" })
	case "word_delimiter", "word_delimiter_graph":
		rules("type_table", func(_, to string) string {
			if types := []string{"ALPHA", "ALPHANUM", "DIGIT", "LOWER", "SUBWORD_DELIM", "UPPER"}; !slices.Contains(types, to) {
				return "must end in one of " + strings.Join(types, ", ")
			}
			return ""
		})
	case "ngram", "edge_ngram", "char_group":
		a.characterClasses(p)
	}
}

func (a analysisChecker) characterClasses(p part) {
	if p.kind != "tokenizer" {
		return
	}
	classes, option := schema.Named("token_chars"), "token_chars"
	if p.typeName == "char_group" {
		option = "tokenize_on_chars"
	}
	for _, item := range p.Settings.List(option) {
		switch name := strings.ToLower(strings.TrimSpace(item.Text())); {
		case p.typeName == "char_group" && (utf8.RuneCountInString(name) <= 1 || name[0] == '\\'):
		case name == "custom" && p.Settings.Get("custom_token_chars") == nil:
			a.refuse(p, item.Pos, `needs "custom_token_chars" for the class custom`)
		case classes.On(name).Empty():
			a.name(place{classes, InvalidValue, "class of characters", ""}, item.Text(), item.Pos, p.path(), quoted)
		}
	}
}

// inUse checks what the server notices only once an analyzer uses the definition.
func (a analysisChecker) inUse(p part) {
	if a.used[p.path()] {
		return
	}
	a.used[p.path()] = true
	if table := schema.Named(p.kind + "." + p.typeName + ".used"); table != nil {
		for _, option := range p.Settings {
			if plain, _ := schema.Named(p.kind+"."+p.typeName).Expects(option.Key, asSetting(option.Value), a.Target); plain == "" {
				a.optionValue(p, table, option)
			}
		}
	}
	ordered := func(least, most string, low, high int) {
		if low, high = p.Settings.Int(least, low), p.Settings.Int(most, high); low > high {
			a.refuse(p, p.Pos, "has a %s of %d, above its %s of %d", least, low, most, high)
		}
	}
	switch p.typeName {
	case "ngram", "edge_ngram":
		ordered("min_gram", "max_gram", 1, 2)
	case "shingle":
		ordered("min_shingle_size", "max_shingle_size", 2, 2)
	case "length":
		ordered("min", "max", 0, 1<<31-1)
	case "synonym", "synonym_graph":
		a.required(p)
	case "snowball":
		if language := cmp.Or(p.Settings.Get("language"), p.Settings.Get("name")); language != nil && schema.Named("snowball").On(strings.ToLower(language.Text())).Empty() {
			a.name(place{schema.Named("snowball"), InvalidValue, "snowball language", ""}, language.Text(), language.Pos, p.path(), keyed("language"))
		}
	case "multiplexer":
		for _, branch := range p.Settings.List("filters") {
			for name := range strings.SplitSeq(branch.Text(), ",") {
				a.use("filter", &jsontree.Node{Kind: jsontree.String, Pos: branch.Pos, Literal: strings.TrimSpace(name)}, p.path(), quoted)
			}
		}
	}
}
