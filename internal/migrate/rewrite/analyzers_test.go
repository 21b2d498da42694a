package rewrite

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"esctl/internal/dev/testserver"
)

func analyze(t *testing.T, server testserver.Server, key, name, source string) (tokens []string) {
	t.Helper()
	for _, token := range server.Must(t, "POST", "/_analyze", object(key, text(name)).Set("text", text(source)).String()).Get("tokens.#.token").Array() {
		tokens = append(tokens, token.Str)
	}
	return tokens
}

func TestWordsAreSplitAsTheServerDoes(t *testing.T) {
	server, random := testserver.Shared(t), rand.New(rand.NewPCG(1, 1))
	pieces := append(strings.Fields(`oak oak É ж β 3 42 . , : ; ' ’ - / & + ( " % € @ _ 椅`), " ", " ")
	split := 0
	for range 400 {
		var source string
		for range 2 + random.IntN(5) {
			source += pieces[random.IntN(len(pieces))]
		}
		if words, ok := splitWords(source); ok {
			if split++; !slices.Equal(words, analyze(t, server, "tokenizer", "standard", source)) {
				t.Errorf("%q is not split as %q", source, words)
			}
		}
	}
	if split < 150 {
		t.Errorf("only %d texts were split", split)
	}
}

func TestEnglishKeepsWhatIsNoStopWord(t *testing.T) {
	server := testserver.Shared(t)
	server.Needs(t, "analysis-common")
	english := (&job{Rewriter: &Rewriter{}}).describe("english")
	for _, word := range append(strings.Fields("It's THE from we you he i has were & oak's"), englishStopWords...) {
		if tokens := analyze(t, server, "analyzer", "english", word); english.keeps(word) != (len(tokens) > 0) {
			t.Errorf("%s becomes %q", word, tokens)
		}
	}
}
