package validate

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	"esctl/internal/jsontree"
	"esctl/internal/mapping/schema"
	"esctl/internal/words"
)

func (c *checker) dateFormat(format *jsontree.Node, path string) {
	if !format.Is(jsontree.String) {
		return
	}
	// A leading 8 once asked for Java's patterns instead of Joda's.
	for part := range strings.SplitSeq(strings.TrimPrefix(format.Text(), "8"), "||") {
		fault := patternFault(part)
		if c.isNamedFormat(part) {
			continue
		}
		if fault == "" {
			c.misreadPattern(format, part, path)
			continue
		}
		var named []string
		for _, name := range c.candidates(schema.Named("date_formats")) {
			named = append(named, name, "strict_"+name)
		}
		c.report(InvalidValue, format.Pos, path, "The date format %q is not a built-in one, and as a pattern it %s", part, fault).
			suggest(part, named, func(closest string) string { return keyed("format")(strings.Replace(format.Text(), part, closest, 1)) })
	}
}

// misreadPattern finds the letters that mean something else in java.time than they seem to.
func (c *checker) misreadPattern(format *jsontree.Node, pattern, path string) {
	letters := []byte(pattern) // with quoted text blanked out
	for i, quoting := 0, false; i < len(letters); i++ {
		if letters[i] == '\'' {
			quoting = !quoting
		} else if quoting {
			letters[i] = ' '
		}
	}
	has := func(some string) bool { return bytes.ContainsAny(letters, some) }
	var meanings []string
	meant := []byte(pattern)
	for _, slip := range []struct {
		written, meant byte
		misread        bool
		meaning        string
	}{
		{'Y', 'y', has("MLdD") && !has("w"), "Y is the week-based year"},
		{'D', 'd', has("ML"), "D is the day of the year"},
		{'m', 'M', has("yYu") && has("dD") && !has("MLHhkK"), "m is the minute"},
		{'h', 'H', !has("aB"), "h is the hour from 1 to 12"},
	} {
		if slip.misread && has(string(slip.written)) {
			meanings = append(meanings, slip.meaning)
			for i := range letters {
				if letters[i] == slip.written {
					meant[i] = slip.meant
				}
			}
		}
	}
	if meanings != nil {
		c.report(Misread, format.Pos, path, "In the date format %q, %s.", pattern, words.List(meanings, 4)).
			fix("%s", keyed("format")(strings.Replace(format.Text(), pattern, string(meant), 1))).causedBy(pattern)
	}
}

func (c *checker) isNamedFormat(name string) bool {
	if name = strings.TrimSpace(name); c.Target.Meets(olderParser()) {
		name = snakeCase(name)
	}
	formats := schema.Named("date_formats")
	return formats.Lists(name, c.Target) || formats.Lists(strings.TrimPrefix(name, "strict_"), c.Target)
}

func snakeCase(camel string) string {
	var snake strings.Builder
	for _, r := range camel {
		if unicode.IsUpper(r) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(r))
	}
	return snake.String()
}

// patternLetters gives the most times that each letter of java.time's patterns can be repeated.
var patternLetters = map[byte]int{
	'G': 5, 'u': 19, 'y': 19, 'Y': 19, 'D': 3, 'M': 5, 'L': 5, 'd': 2, 'g': 19, 'Q': 5, 'q': 5, 'w': 2, 'W': 1,
	'E': 5, 'e': 5, 'c': 5, 'F': 1, 'a': 1, 'B': 5, 'h': 2, 'K': 2, 'k': 2, 'H': 2, 'm': 2, 's': 2, 'S': 9,
	'A': 19, 'n': 19, 'N': 19, 'V': 2, 'v': 4, 'z': 4, 'O': 4, 'X': 5, 'x': 5, 'Z': 5, 'p': 19,
}

// patternFault says why java.time would refuse a pattern, or returns "".
func patternFault(pattern string) string {
	if strings.TrimSpace(pattern) == "" {
		return "is empty"
	}
	optional := 0
	for rest := pattern; rest != ""; {
		letter := rest[0]
		run := len(rest) - len(strings.TrimLeft(rest, rest[:1]))
		switch most, known := patternLetters[letter]; {
		case letter == '\'':
			if run = strings.IndexByte(rest[1:], '\'') + 2; run == 1 {
				return "has a quote that is not closed"
			}
		case known && run > most:
			return fmt.Sprintf("repeats %c more than %d times", letter, most)
		case !known && letter < unicode.MaxASCII && unicode.IsLetter(rune(letter)), strings.IndexByte("{}#", letter) >= 0:
			return fmt.Sprintf("needs quotes around '%c'", letter)
		case letter == '[':
			optional += run
		case letter == ']':
			if optional -= run; optional < 0 {
				return "has a ] without a ["
			}
		}
		rest = rest[max(run, 1):]
	}
	return ""
}
