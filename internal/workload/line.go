package workload

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"esctl/internal/jsontree"
	"esctl/internal/query"
)

type phase uint8

const (
	wholeRequest phase = iota
	queryPhase
	fetchPhase
	writePhase // of an indexing slow log, whose requestID is the document's id
)

// entry is one record: a whole search, what one shard did for it in one phase, or a write.
type entry struct {
	Search
	phase       phase
	shard       int
	totalShards int
	node        string
	requestID   string // X-Opaque-Id
	plain       bool   // a text line, whose time names no zone
	wrapped     bool   // a query log line with more than the body
	rewriting
}

// slot is what one search logs at most once.
func (e *entry) slot() uint64 { return mix(hash(e.Target), uint64(e.shard)<<2|uint64(e.phase)) }

// event identifies what was logged, apart from its time.
func (e *entry) event() uint64 {
	return mix(mix(e.slot(), startHash(e.Body)), mix(hash(e.node), uint64(e.Took)))
}

func hash(s string) uint64 { return xxhash.Sum64String(s) }

func mix(a, b uint64) uint64 { return bits.RotateLeft64(a*0x9e3779b97f4a7c15, 29) ^ b }

var (
	errUnrelated = errors.New("not about a search")
	errNotALog   = errors.New("neither a slow log line nor a whole JSON search on one line")
	errNoSearch  = errors.New(`the line holds no search; put it under "body"`)
	errBroken    = errors.New("the search is cut short or is not valid JSON")
)

// lineParser reads lines of any format. It remembers what the next line is likely to repeat.
type lineParser struct {
	clock  clock
	source jsontree.Raw // as the last slow log line had it
	last   struct {
		body string
		hash uint64
		rewriting
	}
}

func (p *lineParser) parse(line string, e *entry) error {
	if line[0] == '{' {
		return p.parseJSON(line, e)
	}
	// Container runtimes and grep put their own words before the server's.
	brace, bracket := strings.Index(line, `{"`), strings.IndexByte(line, '[')
	if brace >= 0 && (bracket < 0 || brace < bracket || !strings.Contains(line[:brace], "took[")) && strings.Contains(line, "slowlog") {
		return p.parseJSON(line[brace:], e)
	}
	return p.parsePlain(line, e)
}

// setSource takes a slow log's copy of the body, which some versions escape once more.
func (p *lineParser) setSource(source jsontree.Raw, e *entry) error {
	if source != p.source || p.last.body == "" {
		body := source.Text()
		for range 2 {
			if strings.HasPrefix(body, `{\`) {
				body = jsontree.Unescape(body)
			}
		}
		body, found, err := readSource(cmp.Or(body, "{}"))
		if err != nil {
			return err
		}
		p.source, p.last.body, p.last.hash, p.last.rewriting = source, body, hash(body), found
	}
	e.Body, e.bodyHash, e.rewriting = p.last.body, p.last.hash, p.last.rewriting
	e.Rewritten = e.lostRange || e.matchNone
	return nil
}

func readSource(source string) (body string, found rewriting, err error) {
	cut := false
	if body, err = checkBody(source); err != nil && source[0] == '{' {
		source, cut = closeCut(source)
		body, err = checkBody(source)
	}
	if err != nil {
		return "", found, err
	}
	knn := strings.Contains(body, `"`+scoredDocs+`":`)
	if knn {
		body = restoreKNN(body)
	}
	found = findRewriting(body)
	if found.knn, found.cut = knn, cut; cut {
		found.rangeless = startHash(body)
	}
	return body, found, nil
}

// checkBody returns body compact, if it is an object that jsontree can read.
func checkBody(body string) (string, error) {
	if !strings.HasPrefix(body, "{") {
		return "", errors.New("the search is not a JSON object")
	}
	if err := query.CheckSize(body); err != nil {
		return "", err
	}
	// The quick check has no limit on depth, and lets half a surrogate pair through.
	deep := len(body) > jsontree.MaxDepth && strings.Count(body, "{")+strings.Count(body, "[") > jsontree.MaxDepth
	if deep || strings.Contains(body, `\u`) {
		tree, err := jsontree.Parse([]byte(body))
		if syntax, ok := errors.AsType[*jsontree.SyntaxError](err); ok {
			return "", fmt.Errorf("the search is not valid JSON: %s", syntax.Reason)
		}
		return tree.String(), nil
	}
	if !gjson.Valid(body) {
		return "", errBroken
	}
	if !utf8.ValidString(body) {
		return "", errors.New("the search is not UTF-8; save the log as UTF-8")
	}
	if mayBeSpaced(body) {
		body = gjson.Get(body, "@ugly").Raw
	}
	return body, nil
}

// mayBeSpaced is false for a valid object without white space between its tokens. Such space always
// touches punctuation, which that between the words of a string mostly does not.
func mayBeSpaced(body string) bool {
	for rest := body; ; {
		at := strings.IndexByte(rest, ' ')
		if at < 0 {
			return strings.IndexByte(body, '\t') >= 0 || strings.IndexByte(body, '\n') >= 0
		}
		if at == 0 || at == len(rest)-1 || strings.IndexByte("{[,:", rest[at-1]) >= 0 || strings.IndexByte("}],: ", rest[at+1]) >= 0 {
			return true
		}
		rest = rest[at+1:]
	}
}
