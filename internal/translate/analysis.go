package translate

import (
	"maps"
	"slices"
	"strings"

	"esctl/internal/engine"
	"esctl/internal/jsontree"
)

// renamed are the parts of analysis that have lost an older name.
var renamed = map[string]string{"nGram": "ngram", "edgeNGram": "edge_ngram"}

// lucene10 are the engines whose analysis has changed for some languages.
func lucene10() engine.Set {
	return engine.Since(engine.Elasticsearch, 9, 0).Or(engine.Since(engine.OpenSearch, 3, 0))
}

// restemmed are the built-in parts and the stemmers that give other terms from Lucene 10 on.
var restemmed = map[string][]string{
	"analyzer": {"persian", "romanian", "nori"}, "tokenizer": {"nori_tokenizer"}, "language": {"german", "german2", "romanian"},
}

func (t *translator) analysis() {
	for _, name := range slices.Sorted(maps.Keys(t.Settings)) {
		parts := strings.Split(name, ".") // index.analysis.KIND.NAME.OPTION
		if len(parts) != 5 || parts[1] != "analysis" {
			continue
		}
		value := t.Settings[name].Clone()
		for _, item := range value.List() {
			switch kind, option := parts[2], parts[4]; option {
			case "type":
				t.part(kind+"_type", item, "setting:"+name)
			case "tokenizer", "filter", "char_filter":
				t.reference(option, item, "setting:"+name)
			case "language", "name":
				t.part("language", item, "setting:"+name)
			}
		}
		t.Settings[name] = value
	}
	eachLeaf(t.Mappings, func(definition *jsontree.Node, _ bool) {
		for _, key := range []string{"analyzer", "search_analyzer", "search_quote_analyzer"} {
			if name := definition.Get(key); name != nil {
				t.reference("analyzer", name, "analyzer:"+name.Text())
			}
		}
	})
}

// reference checks a name that is a built-in part's, unless the index defines it.
func (t *translator) reference(kind string, name *jsontree.Node, fact string) {
	prefix := "index.analysis." + kind + "." + name.Text() + "."
	if t.Settings[prefix+"type"] == nil && t.Settings[prefix+"tokenizer"] == nil {
		t.part(kind, name, fact)
	}
}

func (t *translator) part(table string, name *jsontree.Node, fact string) {
	kind, old := strings.TrimSuffix(table, "_type"), name.Text()
	switch lacks := t.Lacks(table, old); {
	case lacks && renamed[old] != "":
		name.Literal = renamed[old]
		t.noteOnce(Same, fact, "", "The %s %s is called %s.", kind, old, name.Literal)
	case lacks:
		t.noteOnce(Loss, fact, "Define another in its place, in a file for --mapping.", "%s lacks the %s %s, and will refuse the index.", t.To, kind, old)
	case t.crosses(lucene10()) && slices.Contains(restemmed[kind], strings.ToLower(old)):
		t.noteOnce(Loss, fact, "Compare your searches in that language.",
			"The %s %s gives other terms from Elasticsearch 9 and OpenSearch 3 on, so some searches find other documents.", kind, old)
	}
}

// noteOnce is note for a fact that many places lead to. A loss outranks what was said before.
func (t *translator) noteOnce(effect Effect, fact, way, format string, args ...any) {
	at := slices.IndexFunc(t.Changes, func(c Change) bool { return c.Name == NamePrefix+fact })
	if at >= 0 && (effect != Loss || t.Changes[at].Effect == Loss) {
		return
	} else if at >= 0 {
		t.Changes = slices.Delete(t.Changes, at, at+1)
	}
	t.note(effect, fact, format, args...).Way = way
}
