package workload

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"esctl/internal/jsontree"
)

// telling is how much of the start of a search identifies it where loggers may have cut off the rest.
const telling = 256

func startHash(body string) uint64 { return hash(body[:min(len(body), telling)]) }

// closeCut reads the object that text starts with. Loggers cut long lines short, and those are often
// the slowest searches, so an object that breaks off is closed where it last made sense.
func closeCut(text string) (object string, cut bool) {
	dec := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	var closers []byte
	for {
		end := dec.InputOffset()
		token, err := dec.ReadToken()
		if err != nil {
			object = text[:end]
			if kind, length := dec.StackIndex(dec.StackDepth()); kind == '{' && length%2 == 1 {
				object += ":null"
			}
			slices.Reverse(closers)
			return object + string(closers), true
		}
		switch token.Kind() {
		case '{':
			closers = append(closers, '}')
		case '[':
			closers = append(closers, ']')
		case '}', ']':
			closers = closers[:len(closers)-1]
		}
		if len(closers) == 0 {
			return text[:dec.InputOffset()], false
		}
	}
}

// cutSource is the source of a JSON line that ends inside it.
func cutSource(line string) jsontree.Raw {
	_, rest, _ := strings.Cut(line, `source":`)
	if rest = strings.TrimSpace(rest); !strings.HasPrefix(rest, `"{`) {
		return ""
	}
	return jsontree.Raw(strings.TrimRight(rest, `\`) + `"`)
}
