package querystring

import (
	"regexp"
	"strconv"
	"strings"
)

const special = `\+-!():^[]"{}~*?|&/`

// Escape does what query_string's escape option does. Spaces, AND, OR and NOT keep their meaning.
func Escape(text string) string { return escape(text, special) }

func escape(text, characters string) string {
	var out strings.Builder
	for _, r := range text {
		if strings.ContainsRune(characters, r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}

var escaped = regexp.MustCompile(`(?s)\\(?:u[[:xdigit:]]{4}|.)`)

func unescape(text string) string {
	return escaped.ReplaceAllStringFunc(text, func(sequence string) string {
		if len(sequence) < len(`\u0000`) {
			return sequence[1:]
		}
		code, _ := strconv.ParseUint(sequence[2:], 16, 16) // four hexadecimal digits
		return string(rune(code))
	})
}
