// Package namepattern matches the names of indices and fields as the engines' roles do.
package namepattern

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2"
)

// Matcher reports whether a whole name fits a pattern. It fails if that takes too long to tell.
type Matcher func(name string) (bool, error)

// Expression returns what is between the slashes of a /regular expression/.
func Expression(pattern string) (source string, ok bool) {
	if len(pattern) < 2 || pattern[0] != '/' || !strings.HasSuffix(pattern, "/") {
		return "", false
	}
	return pattern[1 : len(pattern)-1], true
}

// Elasticsearch reads a pattern with * and ?, or one of Lucene's regular expressions.
func Elasticsearch(pattern string) (Matcher, error) {
	source, isExpression := Expression(pattern)
	if !isExpression {
		return wildcard(pattern), nil
	}
	whole, err := parseLucene(source)
	if err != nil {
		return nil, fmt.Errorf("cannot read the pattern %s: %w", pattern, err)
	}
	return func(name string) (bool, error) { return whole.matches(name), nil }, nil
}

// OpenSearch reads a pattern with * and ?, or one of Java's regular expressions.
func OpenSearch(pattern string) (Matcher, error) {
	source, isExpression := Expression(pattern)
	if !isExpression {
		return wildcard(strings.ReplaceAll(pattern, `\`, `\\`)), nil
	}
	if javaOnly.MatchString(source) {
		return nil, fmt.Errorf("cannot read the pattern %s: it has a part that only Java knows", pattern)
	}
	whole, err := regexp2.Compile(`\A(?:`+source+`)\z`, regexp2.None)
	if err != nil {
		return nil, fmt.Errorf("cannot read the pattern %s: %w", pattern, err)
	}
	whole.MatchTimeout = 5 * time.Second
	return whole.MatchString, nil
}

// javaOnly finds a character class inside another, which the library would read as plain characters.
var javaOnly = regexp.MustCompile(`\[[^\]]*(&&|[^\\]\[)|\[\[`)

// Wildcard knows *, ? and the backslash that makes either literal.
func Wildcard(pattern string) *regexp.Regexp {
	return regexp.MustCompile("(?s)^" + wildcardPart.ReplaceAllStringFunc(strings.ToValidUTF8(pattern, "?"), func(part string) string {
		switch part {
		case "*":
			return ".*"
		case "?":
			return "."
		}
		return regexp.QuoteMeta(strings.TrimPrefix(part, `\`))
	}) + "$")
}

var wildcardPart = regexp.MustCompile(`\\?.`)

func wildcard(pattern string) Matcher {
	if !strings.ContainsAny(pattern, `*?\`) {
		return func(name string) (bool, error) { return name == pattern, nil }
	}
	expression := Wildcard(pattern)
	return func(name string) (bool, error) { return expression.MatchString(name), nil }
}
