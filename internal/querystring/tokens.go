package querystring

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

type tokenKind int

const (
	end tokenKind = iota
	and
	or
	not // also -
	plus
	bareOperator // +, - or ! before a space, which is a word
	opening
	closing
	colon
	star
	boost
	quoted
	word
	tilde
	prefix
	wildcard
	pattern
	interval
)

type token struct {
	kind  tokenKind
	text  string
	start int
}

const (
	spaces    = " \t\n\r\u3000"
	space     = `[ \t\n\r\x{3000}]`
	wordStart = `(?:[^ \t\n\r\x{3000}+\-!():^\[\]"{}~*?\\/]|\\.)`
	wordPart  = `(?:` + wordStart + `|[+\-])`
	bound     = `(?:"(?:[^"]|\\")+"|[^ \]}]+)`
)

// lexicon has the tokens of Lucene's classic parser. The longest match wins, and of equals the first.
var lexicon = []struct {
	kind  tokenKind
	shape *regexp.Regexp
}{
	{and, longest(`AND|&&`)},
	{or, longest(`OR|\|\|`)},
	{not, longest(`NOT|!|-`)},
	{plus, longest(`\+`)},
	{bareOperator, longest(`[+\-!]` + space)},
	{opening, longest(`\(`)},
	{closing, longest(`\)`)},
	{colon, longest(`:`)},
	{star, longest(`\*`)},
	{boost, longest(`\^\d+(?:\.\d+)?`)},
	{quoted, longest(`"(?:[^"\\]|\\.)*"`)},
	{word, longest(wordStart + wordPart + `*`)},
	{tilde, longest(`~` + wordPart + `*`)},
	{prefix, longest(wordStart + wordPart + `*\*`)},
	{wildcard, longest(`(?:` + wordStart + `|[*?])(?:` + wordPart + `|[*?])*`)},
	{pattern, longest(`/(?:[^/]|\\/)*/`)},
	{interval, regexp.MustCompile(`(?s)^[\[{] *` + bound + ` +TO +` + bound + ` *[\]}]`)},
}

func longest(expression string) *regexp.Regexp {
	compiled := regexp.MustCompile(`(?s)^(?:` + expression + `)`)
	compiled.Longest()
	return compiled
}

func tokenize(text string) (tokens []token, err error) {
	for rest := strings.TrimLeft(text, spaces); rest != ""; {
		next := token{start: len(text) - len(rest)}
		for _, entry := range lexicon {
			// Read as a stream, since on a string the matcher's cost grows with all that is left of it.
			if match := entry.shape.FindReaderIndex(strings.NewReader(rest)); match != nil && match[1] > len(next.text) {
				next.kind, next.text = entry.kind, rest[:match[1]]
			}
		}
		if next.text == "" {
			return nil, unexpected(text, next.start)
		}
		tokens, rest = append(tokens, next), strings.TrimLeft(rest[len(next.text):], spaces)
	}
	return tokens, nil
}

func unexpected(text string, at int) error {
	if at == len(text) {
		return fmt.Errorf("it ends too soon, after %d characters", utf8.RuneCountInString(text))
	}
	return fmt.Errorf("%.12q is out of place at character %d", text[at:], utf8.RuneCountInString(text[:at])+1)
}
