package querystring

import (
	"cmp"
	"strconv"
	"strings"
)

// ParseSimple reads the text of a simple_query_string, with the operators that its flags option turns on.
// Like the engines, it passes over what it cannot make sense of. Its tree is nil if nothing is left.
// A negation is a group with one MustNot clause, and a term's Source needs all flags.
func ParseSimple(text, flags string, defaultOccur Occur) (*Node, error) {
	if strings.TrimSpace(text) == "*" {
		return &Node{Kind: Wildcard, Text: "*", Source: "*"}, nil
	}
	root, _, err := readFlags(flags).parse(text, defaultOccur, 0)
	return root, err
}

// syntax is the set of characters that are operators.
type syntax string

// nearOperator stands for the ~ after a phrase, which has a flag of its own. No text can hold it.
const nearOperator = "\xff"

var operatorsByFlag = map[string]syntax{
	"AND": "+", "OR": "|", "NOT": "-", "PREFIX": "*", "PHRASE": `"`, "PRECEDENCE": "()", "ESCAPE": `\`,
	"WHITESPACE": " \t\n\r", "FUZZY": "~", "NEAR": nearOperator, "SLOP": nearOperator, "ALL": allOperators,
}

const allOperators = `+|-*"()\~` + " \t\n\r" + nearOperator

func readFlags(flags string) (s syntax) {
	// The engines log the flags as a number, with these bits.
	if bits, err := strconv.Atoi(flags); err == nil {
		for bit, name := range strings.Fields("AND NOT OR PREFIX PHRASE PRECEDENCE ESCAPE WHITESPACE FUZZY NEAR") {
			if bits&(1<<bit) != 0 {
				s += operatorsByFlag[name]
			}
		}
		return s
	}
	for name := range strings.SplitSeq(cmp.Or(strings.ToUpper(flags), "ALL"), "|") {
		if name == "NONE" {
			return ""
		}
		s += operatorsByFlag[name]
	}
	return s
}

// is reports whether text starts with one of the characters, and that one is an operator.
func (s syntax) is(text, characters string) bool {
	return text != "" && strings.IndexByte(characters, text[0]) >= 0 && strings.IndexByte(string(s), text[0]) >= 0
}

func (s syntax) endsWord(text string) bool { return text == "" || s.is(text, "\"|+() \t\n\r") }

// chain joins terms from left to right. Each change of operator puts what came before into a group.
type chain struct {
	top      *Node
	depth    int
	operator Occur // of top's clauses; "" while it is a single term
	pending  Occur // the first operator since the last term
	carried  bool  // the last term would hand its operator on if the analyzer dropped it
}

func (c *chain) add(n *Node, depth int, defaultOccur Occur) {
	explicit, operator := c.pending != "", cmp.Or(c.pending, defaultOccur)
	c.pending = ""
	if c.top == nil {
		c.top, c.depth = n, depth
		return
	}
	if operator != c.operator {
		if c.carried {
			c.top.Clauses[len(c.top.Clauses)-1].Pivot = true
		}
		c.top = &Node{Kind: Group, Clauses: []Clause{{Node: c.top, Occur: operator}}}
		c.operator, c.depth, c.carried = operator, c.depth+1, false
	}
	c.top.Clauses = append(c.top.Clauses, Clause{Node: n, Occur: operator})
	c.depth, c.carried = max(c.depth, depth+1), c.carried || explicit
}

// parse returns the tree of a text that lies within the given number of parentheses, and the tree's depth.
func (s syntax) parse(text string, defaultOccur Occur, within int) (*Node, int, error) {
	var c chain
	for negated := false; text != ""; {
		var n *Node
		var depth int
		switch {
		case s.is(text, "-"):
			negated, text = !negated, text[1:]
			continue
		case s.is(text, `("`) && (strings.HasPrefix(text, "()") || strings.HasPrefix(text, `""`) && !s.hasSlop(text[2:])):
			c.pending, text = "", text[2:]
		case s.is(text, "("):
			inner, rest, err := s.cutGroup(text[1:], within)
			if err == nil {
				n, depth, err = s.parse(inner, defaultOccur, within+1)
			}
			if err != nil {
				return nil, 0, err
			}
			text = rest
		case s.is(text, `"`):
			n, text = s.cutPhrase(text[1:])
		case s.is(text, "+|") && c.pending == "" && c.top != nil:
			c.pending, text = map[byte]Occur{'+': Must, '|': Should}[text[0]], text[1:]
		case s.endsWord(text):
			text = text[1:]
		default:
			n, text = s.cutWord(text)
		}
		if n != nil && negated {
			n, depth = &Node{Kind: Group, Clauses: []Clause{{Node: n, Occur: MustNot}}}, depth+1
		}
		if negated = false; n != nil {
			c.add(n, depth, defaultOccur)
		}
		if c.depth > MaxDepth {
			return nil, 0, errTooDeep
		}
	}
	return c.top, c.depth, nil
}

// cutGroup finds the end of a group. Without one, the opening parenthesis means nothing.
func (s syntax) cutGroup(text string, within int) (inner, rest string, err error) {
	open := 1
	for i := 0; i < len(text); i++ {
		switch {
		case within+open > MaxDepth:
			return "", "", errTooDeep
		case s.is(text[i:], `\`):
			i++
		case text[i] == '(':
			open++
		case text[i] == ')':
			if open--; open == 0 {
				return text[:i], text[i+1:], nil
			}
		}
	}
	return "", text, nil
}

func (s syntax) hasSlop(afterPhrase string) bool {
	return strings.HasPrefix(afterPhrase, "~") && s.is(nearOperator, nearOperator)
}

// cutPhrase reads up to a closing quote. Without one, the opening quote means nothing.
func (s syntax) cutPhrase(text string) (*Node, string) {
	var phrase []byte
	for i := 0; i < len(text); i++ {
		if s.is(text[i:], `\`) {
			if i++; i == len(text) {
				break
			}
		} else if text[i] == '"' {
			slop, rest := 0, text[i+1:]
			if s.hasSlop(rest) && rest != "~" {
				slop, rest = s.cutDistance(rest[1:])
				rest = rest[min(1, len(rest)):] // Lucene skips what ends the number, even an operator
			} else if s.hasSlop(rest) {
				rest = ""
			}
			n := &Node{Kind: Phrase, Text: string(phrase), Source: `"` + escape(string(phrase), `"\`) + `"`}
			if slop > 0 {
				n.Distance = strconv.Itoa(slop)
				n.Source += "~" + n.Distance
			}
			return n, rest
		}
		phrase = append(phrase, text[i])
	}
	return nil, text
}

// cutDistance reads what follows ~: 2 if nothing does, and 0 if it is no number.
func (s syntax) cutDistance(text string) (distance int, rest string) {
	length := 0
	for !s.endsWord(text[length:]) {
		length++
	}
	number, err := strconv.ParseInt(cmp.Or(text[:length], "2"), 10, 32)
	if err != nil {
		number = 0
	}
	return max(int(number), 0), text[length:]
}

func (s syntax) cutWord(text string) (*Node, string) {
	var word []byte
	isPrefix := false
	for ; !s.endsWord(text) && (len(word) == 0 || !s.is(text, "~")); text = text[1:] {
		if isPrefix = len(word) > 0 && s.is(text, "*"); s.is(text, `\`) {
			if text = text[1:]; text == "" {
				break
			}
		}
		word = append(word, text[0])
	}
	if len(word) == 0 {
		return nil, text
	}
	n, suffix := &Node{Kind: Words, Text: string(word)}, ""
	if s.is(text, "~") {
		var distance int
		if distance, text = s.cutDistance(text[1:]); distance > 0 {
			n.Kind, n.Distance = Fuzzy, strconv.Itoa(min(distance, 2))
			suffix = "~" + n.Distance
		}
	} else if isPrefix {
		n.Kind, n.Text, suffix = Prefix, strings.TrimSuffix(n.Text, "*"), "*"
	}
	n.Source = escape(n.Text, special+spaces) + suffix
	return n, text
}
