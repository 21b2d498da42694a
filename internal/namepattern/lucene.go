package namepattern

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// Lucene's expressions have complement (~), intersection (&) and numeric intervals, which Go's lack.
// So a term is matched by listing every position at which it can end.

// term sets in ends each position up to which it matches the text, when it starts at from.
type term struct {
	find func(m *match, from int, ends *big.Int)
}

type match struct {
	text  []rune
	known map[start]*big.Int
}

type start struct {
	*term
	from int
}

func (t *term) matches(name string) bool {
	m := &match{[]rune(name), map[start]*big.Int{}}
	return m.ends(t, 0).Bit(len(m.text)) == 1
}

func (m *match) ends(t *term, from int) *big.Int {
	at := start{t, from}
	if m.known[at] == nil {
		ends := new(big.Int)
		t.find(m, from, ends)
		m.known[at] = ends
	}
	return m.known[at]
}

// after lists where t ends if it starts at any of starts.
func (m *match) after(starts *big.Int, t *term) *big.Int {
	ends := new(big.Int)
	for from := range starts.BitLen() {
		if starts.Bit(from) == 1 {
			ends.Or(ends, m.ends(t, from))
		}
	}
	return ends
}

// spanning matches each stretch of the text that fits.
func spanning(fits func(m *match, from, to int) bool) *term {
	return &term{func(m *match, from int, ends *big.Int) {
		for to := from; to <= len(m.text); to++ {
			if fits(m, from, to) {
				ends.SetBit(ends, to, 1)
			}
		}
	}}
}

func character(fits func(rune) bool) *term {
	return spanning(func(m *match, from, to int) bool { return to == from+1 && fits(m.text[from]) })
}

func literal(text string) *term {
	return spanning(func(m *match, from, to int) bool { return string(m.text[from:to]) == text })
}

// repeated matches t from least to most times; most is negative for no limit.
func repeated(t *term, least, most int) *term {
	return &term{func(m *match, from int, ends *big.Int) {
		enough := len(m.text) + 1 // further rounds end nowhere new
		reached := new(big.Int).SetBit(new(big.Int), from, 1)
		for range min(least, enough) {
			reached = m.after(reached, t)
		}
		ends.Set(reached)
		for more := 0; more < enough && (most < 0 || least+more < most); more++ {
			reached = m.after(reached, t)
			ends.Or(ends, reached)
		}
	}}
}

// maxLuceneLength bounds how deep the parser recurses.
const maxLuceneLength = 10_000

type parser struct {
	rest string
	err  error
}

func parseLucene(source string) (*term, error) {
	if len(source) > maxLuceneLength {
		return nil, fmt.Errorf("it is longer than %d bytes", maxLuceneLength)
	}
	if source == "" {
		return literal(""), nil
	}
	p := &parser{rest: source}
	whole := p.union()
	if p.rest != "" {
		p.fail("a ) has no (")
	}
	return whole, p.err
}

func (p *parser) fail(reason string) {
	if p.err == nil {
		p.err = errors.New(reason)
	}
	p.rest = ""
}

func (p *parser) take(token string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *parser) until(token string) string {
	text, rest, found := strings.Cut(p.rest, token)
	if p.rest = rest; !found {
		p.fail("a " + token + " is missing")
	}
	return text
}

func (p *parser) next() rune {
	for _, r := range p.rest {
		p.rest = p.rest[min(len(string(r)), len(p.rest)):]
		return r
	}
	p.fail("it ends too soon")
	return 0
}

func (p *parser) union() *term {
	left := p.intersection()
	if !p.take("|") {
		return left
	}
	right := p.union()
	return &term{func(m *match, from int, ends *big.Int) { ends.Or(m.ends(left, from), m.ends(right, from)) }}
}

func (p *parser) intersection() *term {
	left := p.sequence()
	if !p.take("&") {
		return left
	}
	right := p.intersection()
	return &term{func(m *match, from int, ends *big.Int) { ends.And(m.ends(left, from), m.ends(right, from)) }}
}

func (p *parser) sequence() *term {
	first := p.repetition()
	if p.rest == "" || strings.ContainsAny(p.rest[:1], ")|&") {
		return first
	}
	second := p.sequence()
	return &term{func(m *match, from int, ends *big.Int) { ends.Set(m.after(m.ends(first, from), second)) }}
}

func (p *parser) repetition() *term {
	t := p.complement()
	for {
		switch {
		case p.take("?"):
			t = repeated(t, 0, 1)
		case p.take("*"):
			t = repeated(t, 0, -1)
		case p.take("+"):
			t = repeated(t, 1, -1)
		case p.take("{"):
			low, high, ranged := strings.Cut(p.until("}"), ",")
			switch least := p.number(low); {
			case !ranged:
				t = repeated(t, least, least)
			case high == "":
				t = repeated(t, least, -1)
			default:
				t = repeated(t, least, p.number(high))
			}
		default:
			return t
		}
	}
}

func (p *parser) number(text string) int {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		p.fail(strconv.Quote(text) + " is not a number")
	}
	return int(n)
}

func (p *parser) complement() *term {
	if !p.take("~") {
		return p.atom()
	}
	inner := p.complement()
	return spanning(func(m *match, from, to int) bool { return m.ends(inner, from).Bit(to) == 0 })
}

func (p *parser) atom() *term {
	switch {
	case p.take("."):
		return character(func(rune) bool { return true })
	case p.take("@"):
		return spanning(func(*match, int, int) bool { return true })
	case p.take("#"):
		return spanning(func(*match, int, int) bool { return false })
	case p.take(`"`):
		return literal(p.until(`"`))
	case p.take("()"):
		return literal("")
	case p.take("("):
		inner := p.union()
		if !p.take(")") {
			p.fail("a ) is missing")
		}
		return inner
	case p.take("<"):
		return p.interval()
	case p.take("["):
		return p.class()
	}
	return character(p.member(false))
}

// interval has a fixed width if both its bounds have the same, and else allows any leading zeros.
func (p *parser) interval() *term {
	first, last, _ := strings.Cut(p.until(">"), "-")
	a, b := p.number(first), p.number(last)
	return spanning(func(m *match, from, to int) bool {
		n, err := strconv.ParseUint(string(m.text[from:to]), 10, 31)
		return err == nil && min(a, b) <= int(n) && int(n) <= max(a, b) && (len(first) != len(last) || to-from == len(first))
	})
}

func (p *parser) class() *term {
	negated := p.take("^")
	members := []func(rune) bool{p.member(true)}
	for p.err == nil && !p.take("]") {
		members = append(members, p.member(true))
	}
	return character(func(r rune) bool {
		for _, has := range members {
			if has(r) {
				return !negated
			}
		}
		return negated
	})
}

// member reads a character, a class such as \d or, in brackets, a range.
func (p *parser) member(inBrackets bool) func(rune) bool {
	escaped := p.take(`\`)
	first := p.next()
	if escaped && strings.ContainsRune("dDsSwW", first) {
		class := regexp.MustCompile(`\` + string(first))
		return func(r rune) bool { return class.MatchString(string(r)) }
	}
	last := first
	if inBrackets && p.take("-") {
		p.take(`\`)
		last = p.next()
	}
	return func(r rune) bool { return first <= r && r <= last }
}
