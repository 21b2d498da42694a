package jsontree

import (
	"iter"
	"strings"

	"github.com/tidwall/gjson"
)

// Raw is a JSON value as it is written. Scanning it builds no tree and checks no syntax, for the
// places where parsing would be most of a command's time, or where the text may be damaged.
type Raw string

// RawMembers yields the top-level members of the object that line starts with, until the text stops making
// sense. It decodes nothing, and steps over a value that equals likely without scanning it. It is lenient
// because servers' logs have some values unescaped.
func RawMembers(line string, likely Raw) iter.Seq2[string, Raw] {
	return func(yield func(string, Raw) bool) {
		for i := 1; ; {
			for i < len(line) && line[i] != '"' {
				i++
			}
			keyEnd := stringEnd(line, i)
			start := keyEnd
			for start < len(line) && (line[start] == ':' || line[start] <= ' ') {
				start++
			}
			if start >= len(line) {
				return
			}
			end := start + len(likely)
			if likely == "" || !strings.HasPrefix(line[start:], string(likely)) {
				end = ValueEnd(line, start)
			}
			if end > len(line) || !yield(line[i+1:keyEnd-1], Raw(line[start:end])) {
				return
			}
			i = end
		}
	}
}

// stringEnd is the offset after the string that opens at i. It is past the text if the string never closes.
func stringEnd(text string, i int) int {
	for i++; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i + 1
}

// ValueEnd is the offset after the value that starts at i. It is past the text if the value never ends.
func ValueEnd(text string, i int) int {
	switch text[i] {
	case '"':
		return stringEnd(text, i)
	case '{', '[':
		for depth := 0; i < len(text); i++ {
			switch text[i] {
			case '"':
				i = stringEnd(text, i) - 1
			case '{', '[':
				depth++
			case '}', ']':
				if depth--; depth == 0 {
					return i + 1
				}
			}
		}
		return len(text) + 1
	}
	for i++; i < len(text) && text[i] > ' ' && text[i] != ',' && text[i] != '}' && text[i] != ']'; {
		i++
	}
	return i
}

// IsString goes by the first character.
func (v Raw) IsString() bool { return v != "" && v[0] == '"' }

// IsObject goes by the first character.
func (v Raw) IsObject() bool { return v != "" && v[0] == '{' }

// Text spells the value. An array becomes a comma list, and null nothing.
func (v Raw) Text() string {
	switch {
	case v.IsString():
		return Unescape(string(v[1 : len(v)-1]))
	case v == "null":
		return ""
	case v != "" && v[0] == '[':
		var list strings.Builder
		gjson.Parse(string(v)).ForEach(func(_, item gjson.Result) bool {
			list.WriteString(item.String())
			list.WriteByte(',')
			return true
		})
		return strings.TrimSuffix(list.String(), ",")
	}
	return string(v)
}

// Unescape decodes the inside of a JSON string. An escaped search has little but \" and \\ in it.
func Unescape(escaped string) string {
	if strings.IndexByte(escaped, '\\') < 0 {
		return escaped
	}
	var small [2048]byte
	out := small[:]
	if len(escaped) > len(out) {
		out = make([]byte, len(escaped))
	}
	n := 0
	for i := 0; i < len(escaped); i, n = i+1, n+1 {
		c := escaped[i]
		if c == '\\' {
			if i++; i == len(escaped) || escaped[i] != '"' && escaped[i] != '\\' {
				return gjson.Parse(`"` + escaped + `"`).Str
			}
			c = escaped[i]
		}
		out[n] = c
	}
	return string(out[:n])
}
