package querystring

import (
	"slices"
	"strings"
)

// Parse reads the text of a query_string. Its tree is nil if the text is blank.
func Parse(text string, defaultOccur Occur) (*Node, error) {
	p := parser{text: text, defaultOccur: defaultOccur}
	return p.parse()
}

// RenameFields changes the fields that the text of a query_string names, and nothing else in it.
func RenameFields(text string, rename func(field string) string) (string, error) {
	p := parser{text: text, defaultOccur: Should}
	if _, err := p.parse(); err != nil {
		return "", err
	}
	var out strings.Builder
	done := 0
	for _, field := range p.mentions {
		if renamed := rename(field.name); renamed != field.name {
			spelled := escape(renamed, special+spaces)
			if slices.Contains([]string{"AND", "OR", "NOT"}, spelled) {
				spelled = `\` + spelled
			}
			out.WriteString(text[done:field.start] + spelled)
			done = field.end
		}
	}
	return out.String() + text[done:], nil
}

type parser struct {
	text         string
	defaultOccur Occur
	tokens       []token // those not yet read
	mentions     []mention
}

// mention is a place where the text names a field.
type mention struct {
	name       string
	start, end int
}

func (p *parser) parse() (root *Node, err error) {
	if p.tokens, err = tokenize(p.text); err != nil || len(p.tokens) == 0 {
		return nil, err
	}
	if root, err = p.group("", 0); err == nil && len(p.tokens) > 0 {
		return nil, p.unexpected()
	}
	return root, err
}

func (p *parser) peek(ahead int) token {
	if ahead < len(p.tokens) {
		return p.tokens[ahead]
	}
	return token{start: len(p.text)}
}

// accept takes the next token if it is of one of the kinds. Otherwise it returns one of the kind end.
func (p *parser) accept(kinds ...tokenKind) token {
	next := p.peek(0)
	if !slices.Contains(kinds, next.kind) {
		return token{}
	}
	p.tokens = p.tokens[1:]
	return next
}

func (p *parser) unexpected() error { return unexpected(p.text, p.peek(0).start) }

// group reads clauses up to a closing parenthesis. There is no precedence: AND and OR only change the
// roles of the clauses on either side.
func (p *parser) group(field string, depth int) (*Node, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	var clauses []Clause
	var imposed []Occur // by each clause's conjunction, on the clause before it
	for len(clauses) == 0 || p.peek(0).kind != end && p.peek(0).kind != closing {
		if words := p.words(field); words != nil {
			clauses, imposed = append(clauses, Clause{Node: words, Occur: p.defaultOccur}), append(imposed, "")
			continue
		}
		var conjunction tokenKind
		if len(clauses) > 0 {
			conjunction = p.accept(and, or).kind
		}
		modifier := p.accept(plus, not).kind
		node, err := p.clause(field, depth)
		if err != nil {
			return nil, err
		}
		if len(clauses) == 0 && modifier == end && (p.peek(0).kind == end || p.peek(0).kind == closing) {
			return node, nil
		}
		before, own := p.roles(conjunction, modifier)
		if last := len(clauses) - 1; before != "" && clauses[last].Occur != MustNot {
			clauses[last].Occur = before
		}
		clauses, imposed = append(clauses, Clause{Node: node, Occur: own}), append(imposed, before)
	}
	if len(clauses) == 1 && clauses[0].Kind == Words && clauses[0].Occur == p.defaultOccur && clauses[0].Boost == "" {
		return clauses[0].Node, nil
	}
	markPivots(clauses, imposed)
	return &Node{Kind: Group, Clauses: clauses}, nil
}

// roles gives the role that a conjunction imposes on the clause before it, if any, and that of the clause after it.
func (p *parser) roles(conjunction, modifier tokenKind) (before, after Occur) {
	switch {
	case conjunction == and:
		before, after = Must, Must
	case conjunction == or && p.defaultOccur == Must:
		before, after = Should, Should
	case modifier == plus:
		after = Must
	default:
		after = p.defaultOccur
	}
	if modifier == not {
		after = MustNot
	}
	return before, after
}

// markPivots finds the clauses that shield an earlier one from a later conjunction, such as b in "a b AND c".
func markPivots(clauses []Clause, imposed []Occur) {
	opposite := map[Occur]Occur{Must: Should, Should: Must}
	last := map[Occur]int{}
	for i := 2; i < len(clauses); i++ {
		last[clauses[i-2].Occur] = i - 2
		if exposed, found := last[opposite[imposed[i]]]; found {
			clauses[exposed+1].Pivot = true
		}
	}
}

// words reads a run of two or more plain words, which the engines analyse as one text.
func (p *parser) words(field string) *Node {
	if p.peek(0).kind != word {
		return nil
	}
	count := 1
	for p.peek(count).kind == word && !slices.Contains([]tokenKind{colon, star, tilde, boost, and, or}, p.peek(count+1).kind) {
		count++
	}
	if count == 1 {
		return nil
	}
	var words []string
	for range count {
		words = append(words, p.accept(word).text)
	}
	source := strings.Join(words, " ")
	return &Node{Kind: Words, Field: field, Text: unescape(source), Source: source}
}

func (p *parser) clause(field string, depth int) (*Node, error) {
	if name := p.peek(0); p.peek(1).kind == colon && (name.kind == word || name.kind == star) {
		field, p.tokens = unescape(name.text), p.tokens[2:]
		if field != ExistsField {
			p.mention(field, name)
		}
	}
	if p.accept(opening).kind == end {
		return p.term(field)
	}
	inner, err := p.group(field, depth+1)
	if err != nil {
		return nil, err
	}
	if p.accept(closing).kind == end {
		return nil, p.unexpected()
	}
	if factor := p.boost(); factor != "" {
		if inner.Boost != "" {
			inner = &Node{Kind: Group, Clauses: []Clause{{Node: inner, Occur: Should}}}
		}
		inner.Boost = factor
	}
	return inner, nil
}

func (p *parser) mention(name string, at token) {
	p.mentions = append(p.mentions, mention{name, at.start, at.start + len(at.text)})
}

func (p *parser) boost() string { return strings.TrimPrefix(p.accept(boost).text, "^") }

func (p *parser) term(field string) (*Node, error) {
	t := p.accept(word, bareOperator, star, prefix, wildcard, pattern, quoted, interval)
	n := &Node{Field: field, Source: t.text, Text: unescape(t.text)}
	switch t.kind {
	case end:
		return nil, p.unexpected()
	case bareOperator:
		n.Text, n.Source = t.text[:1], `\`+t.text[:1]
	case star, wildcard:
		n.Kind = Wildcard
	case prefix:
		n.Kind, n.Text = Prefix, strings.TrimSuffix(n.Text, "*")
	case pattern:
		n.Kind = Regexp
	case quoted:
		n.Kind, n.Text = Phrase, unescape(t.text[1:len(t.text)-1])
	case interval:
		n.Kind, n.Boost = Range, p.boost()
		return n, nil
	}
	n.Boost = p.boost()
	if distance := p.accept(tilde); distance.kind != end {
		n.Source, n.Distance = n.Source+distance.text, distance.text[1:]
		if n.Kind == Words {
			n.Kind = Fuzzy
		}
		if n.Boost == "" {
			n.Boost = p.boost()
		}
	}
	if n.TestsExistence() {
		p.mention(n.Text, t)
	}
	return n, nil
}
