package schema

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"esctl/internal/jsontree"
	"esctl/internal/words"
)

// value is what may stand under a name.
type value struct {
	description string
	choices     []string
	accepts     func(*jsontree.Node) bool
}

// parseValue reads the value column: a kind, then its bounds or choices.
func parseValue(terms []string) value {
	if len(terms) == 0 {
		return value{accepts: func(*jsontree.Node) bool { return true }}
	}
	matching := func(description string, pattern func() *regexp.Regexp) value {
		return value{description, nil, func(n *jsontree.Node) bool { return pattern().MatchString(n.Text()) }}
	}
	switch kind, rest := terms[0], terms[1:]; kind {
	case "bool":
		return value{"true or false", nil, func(n *jsontree.Node) bool { return n.Text() == "true" || n.Text() == "false" }}
	case "int", "number":
		return numeric(kind == "int", rest)
	case "one":
		return value{"", rest, func(n *jsontree.Node) bool { return slices.Contains(rest, n.Text()) }}
	case "anycase":
		return value{"", rest, func(n *jsontree.Node) bool { return slices.Contains(rest, strings.ToLower(n.Text())) }}
	case "time":
		return matching("a time with a unit, such as 30s", timePattern).between(rest, timeUnits)
	case "bytes":
		return matching("a size with a unit, such as 512mb", bytesPattern).between(rest, byteUnits)
	case "wholebytes":
		return matching("a whole number with a unit, such as 1536mb", wholeSizePattern).between(rest, byteUnits)
	case "replicas":
		return value{"false, or a range such as 0-1 or 0-all", nil, isReplicaRange}
	case "null":
		return value{accepts: func(n *jsontree.Node) bool { return n.Is(jsontree.Null) }}
	case "absent":
		return value{"left out, as it is no longer supported", nil, func(*jsontree.Node) bool { return false }}
	case "character":
		return value{"one character", nil, func(n *jsontree.Node) bool { return utf8.RuneCountInString(n.Text()) == 1 }}
	case "regex":
		return value{"a regular expression", nil, func(n *jsontree.Node) bool {
			return !slices.ContainsFunc(n.List(), func(item *jsontree.Node) bool { return RegexFault(item.Text()) != "" })
		}}
	case "flags":
		return matching("Java's flags joined by |, such as CASE_INSENSITIVE|DOTALL", flagsPattern)
	case "tiers":
		return matching("a list of data_content, data_hot, data_warm and data_cold", tiersPattern)
	case "addresses":
		return matching("a list of IP addresses", addressesPattern)
	case "date":
		return matching("a date, such as 2025-01-31T00:00:00Z", datePattern)
	case "text":
		return value{"a string", nil, func(n *jsontree.Node) bool { return !n.Is(jsontree.Null) && !n.Is(jsontree.Object) }}
	case "object":
		return value{"an object", nil, func(n *jsontree.Node) bool { return n.Is(jsontree.Object) }}
	case "optional":
		return value{"an object", nil, func(n *jsontree.Node) bool { return n.Is(jsontree.Object) || n.Is(jsontree.Null) }}
	case "fields":
		return value{"an object", nil, func(n *jsontree.Node) bool { return n.Is(jsontree.Object) || n.Is(jsontree.Array) && n.Len() == 0 }}
	case "array":
		return value{"an array", nil, func(n *jsontree.Node) bool { return n.Is(jsontree.Array) }}
	case "names":
		return value{"a string or an array of strings", nil, func(n *jsontree.Node) bool {
			return !n.Is(jsontree.Null) && !slices.ContainsFunc(n.List(), func(item *jsontree.Node) bool { return item.Kind == jsontree.Null || item.Kind >= jsontree.Array })
		}}
	}
	panic("schema: bad value " + terms[0])
}

func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	// A capital M is refused, as it could mean months.
	timePattern      = lazily(`^\s*(-0*1|0+|-0*1\s*(?i:ms|micros|nanos)|\+?\d+\s*(m|(?i:nanos|micros|ms|s|h|d)))\s*$`)
	bytesPattern     = lazily(`^\s*(-1b?|0|\+?\d+\s*[bB]|\+?(\d+\.?\d*|\.\d+)\s*(?i:[kmgtp]b?))\s*$`)
	wholeSizePattern = lazily(`^\s*(-1b?|0|\+?\d+\s*(?i:b|[kmgtp]b?))\s*$`)
	replicasPattern  = lazily(`^(false|\d+-(\d+|all))$`)
	flagsPattern     = lazily(`^(?i:(CASE_INSENSITIVE|MULTILINE|DOTALL|UNICODE_CASE|CANON_EQ|UNIX_LINES|LITERAL|COMMENTS|UNICODE_CHAR(ACTER)?_CLASS)?(\||$))*$`)
	tiersPattern     = lazily(`^(\s*data_(content|hot|warm|cold)\s*(,|$))*$`)
	addressesPattern = lazily(`^(\s*([^,]*[*:][^,]*|\d+(\.\d+){3})?\s*(,|$))*$`)
	datePattern      = lazily(`^-?\d[\d:.TZ+-]*$`)
)

var (
	timeUnits = map[string]float64{"nanos": 1e-9, "micros": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400, "": 1}
	byteUnits = map[string]float64{"": 1, "b": 1, "k": 1 << 10, "kb": 1 << 10, "m": 1 << 20, "mb": 1 << 20, "g": 1 << 30, "gb": 1 << 30, "t": 1 << 40, "tb": 1 << 40, "p": 1 << 50, "pb": 1 << 50}
)

// between narrows a quantity to its bounds: the least, and perhaps the most.
func (v value) between(bounds []string, units map[string]float64) value {
	if len(bounds) == 0 {
		return v
	}
	amount := func(text string) float64 {
		text = strings.ToLower(strings.TrimSpace(text))
		digits := strings.TrimRight(text, "abcdefghijklmnopqrstuvwxyz")
		number, _ := strconv.ParseFloat(strings.TrimSpace(digits), 64) // its pattern has been checked
		return number * units[text[len(digits):]]
	}
	return value{v.description + ", from " + strings.Join(bounds, " to "), nil, func(n *jsontree.Node) bool {
		return v.accepts(n) && amount(n.Text()) >= amount(bounds[0]) && (len(bounds) < 2 || amount(n.Text()) <= amount(bounds[1]))
	}}
}

func isReplicaRange(n *jsontree.Node) bool {
	var least, most int
	read, _ := fmt.Sscanf(n.Text(), "%d-%d", &least, &most) // "all" ends it early
	return replicasPattern().MatchString(n.Text()) && (read < 2 || least <= most)
}

// RegexFault says why Java would refuse a regular expression, or returns "". Java has more syntax
// than Go, so only the mistakes that both refuse count.
func RegexFault(pattern string) string {
	_, err := syntax.Parse(pattern, syntax.Perl)
	if fault, ok := errors.AsType[*syntax.Error](err); ok && !strings.Contains(pattern, "#") && !strings.Contains(pattern, "&&") &&
		slices.Contains([]syntax.ErrorCode{syntax.ErrMissingParen, syntax.ErrUnexpectedParen, syntax.ErrMissingBracket, syntax.ErrMissingRepeatArgument}, fault.Code) {
		return string(fault.Code)
	}
	return ""
}

func numeric(whole bool, bounds []string) value {
	description, least, most := "a number", math.Inf(-1), math.Inf(1)
	if whole {
		description = "a whole number"
	}
	if len(bounds) > 0 {
		least, _ = strconv.ParseFloat(bounds[0], 64) // the tables hold valid numbers
		description += fmt.Sprintf(" from %v", least)
	}
	if len(bounds) > 1 {
		most, _ = strconv.ParseFloat(bounds[1], 64)
		description += " to " + words.Number(int64(most))
	}
	return value{description, nil, func(n *jsontree.Node) bool {
		number, err := strconv.ParseFloat(strings.TrimSpace(n.Text()), 64)
		if whole && n.Is(jsontree.String) { // 1.0 is whole, but "1.0" is not
			_, err = strconv.ParseInt(n.Text(), 10, 64)
		}
		return err == nil && number >= least && number <= most && (!whole || number == math.Trunc(number))
	}}
}
