package lint

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"esctl/internal/jsontree"
	"esctl/internal/words"
)

// placeholderPattern finds the placeholders and directives of Jinja, Go, Mustache, FreeMarker, ERB and the shell.
var placeholderPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{\{[^{].*?\}\}|\$\{.+?\}|\$[A-Z][A-Z0-9_]+|<%.*?%>|\{%.*?%\}|\{#.*?#\}|</?#[a-z]+[^>\n]*>`)
})

// variablePattern splits a placeholder that only stands for a value into its name, its default and its filter.
var variablePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:\{\{-?|\$\{?|<%=)\s*[.@]?([A-Za-z_][\w.]*(?:-\w+)*)\s*` +
		`(?::-([^}]*)|\|\s*default\s*\(\s*([^()]*?)\s*\)|\|\s*default\s+([^|}\s]+))?\s*(\|\s*(?:tojson|toJson|to_json|quote))?\s*(?:-?\}\}|\}|%>)?$`)
})

func mayHavePlaceholders(text []byte) bool {
	return slices.ContainsFunc([]string{"{{", "$", "<%", "{%", "{#", "<#"}, func(start string) bool { return bytes.Contains(text, []byte(start)) })
}

// placeholder is one that is still in the text.
type placeholder struct {
	text string
	pos  jsontree.Position
}

// variable returns a placeholder's name and value. Without a name it is a directive, such as a condition.
func variable(text string, vars map[string]string) (name, value string, known bool) {
	if strings.HasPrefix(text, "{#") || strings.HasPrefix(strings.TrimLeft(text, "{- "), "/*") {
		return "", "", true // a comment
	}
	parts := variablePattern().FindStringSubmatch(text)
	if parts == nil || parts[1] == "end" || parts[1] == "else" {
		return "", "", false
	}
	name = parts[1]
	value, known = vars[name]
	isText := !jsontext.Value(value).IsValid()
	if fallback := cmp.Or(parts[2], parts[3], parts[4]); !known && (fallback != "" || strings.Contains(text, ":-")) {
		value, known = strings.Trim(fallback, `"'`), true
		if isText = value != fallback; value == "True" || value == "False" {
			value = strings.ToLower(value)
		} else if !isText && parts[2] == "" && !jsontext.Value(value).IsValid() {
			return name, "", false // the default is another variable
		}
	}
	if parts[5] != "" && (isText || strings.HasSuffix(parts[5], "quote")) {
		value = string(jsontree.AppendString(nil, value))
	}
	return name, strings.NewReplacer("\r", "", "\n", " ").Replace(value), known
}

// filling is a text whose placeholders were filled, with every line left in its place.
type filling struct {
	text     []byte
	unfilled []placeholder
	edits    map[int32][]edit // by line
}

// edit is one filled placeholder: its columns in the filled text, and by how much it is wider than it was.
type edit struct{ from, to, growth int32 }

func fill(text []byte, vars map[string]string) (filling, error) {
	if !mayHavePlaceholders(text) {
		return filling{text: text}, nil
	}
	f := filling{edits: map[int32][]edit{}}
	var number int32
	left := maxPlaceholders
	for line := range bytes.Lines(text) {
		number++
		column, copied := int32(1), 0
		for _, span := range placeholderPattern().FindAllIndex(line, left+1) {
			if left--; left < 0 {
				return f, fmt.Errorf("it has more than the limit of %s placeholders", words.Number(maxPlaceholders))
			}
			column += int32(utf8.RuneCount(line[copied:span[0]]))
			found := string(line[span[0]:span[1]])
			_, value, known := variable(found, vars)
			if !known {
				value = found
				f.unfilled = append(f.unfilled, placeholder{found, jsontree.Position{Line: number, Column: column}})
			}
			width := int32(utf8.RuneCountInString(value))
			f.edits[number] = append(f.edits[number], edit{column, column + width, width - int32(utf8.RuneCountInString(found))})
			f.text = append(append(f.text, line[copied:span[0]]...), value...)
			column, copied = column+width, span[1]
			if len(f.text) > maxFileBytes {
				return f, fmt.Errorf("with its placeholders filled, it is larger than the limit of %s", words.Bytes(maxFileBytes))
			}
		}
		f.text = append(f.text, line[copied:]...)
	}
	return f, nil
}

// original turns a position in the filled text into one in the file.
func (f filling) original(pos jsontree.Position) jsontree.Position {
	var growth int32
	for _, e := range f.edits[pos.Line] {
		if pos.Column < e.to {
			pos.Column = min(pos.Column, e.from)
			break
		}
		growth += e.growth
	}
	pos.Column -= growth
	return pos
}

// placeholdersIn finds the placeholders in a template that parsed, as they stand inside its strings.
// Scripts, patterns and descriptions may hold such text for themselves.
func placeholdersIn(node *jsontree.Node) (found []placeholder) {
	look := func(text string, pos jsontree.Position) {
		if mayHavePlaceholders([]byte(text)) {
			for _, match := range placeholderPattern().FindAllString(text, -1) {
				found = append(found, placeholder{match, pos})
			}
		}
	}
	look(node.Literal, node.Pos)
	for _, item := range node.Items {
		found = append(found, placeholdersIn(item)...)
	}
	for _, m := range node.Members {
		if slices.Contains([]string{"_meta", "meta", "script", "null_value", "value"}, m.Key) || strings.Contains(m.Key, "analysis") {
			continue
		}
		look(m.Key, m.Pos)
		found = append(found, placeholdersIn(m.Value)...)
	}
	return found
}

// unfilledFault names the placeholders that keep a file from being read.
func unfilledFault(unfilled []placeholder) *fault {
	var texts, flags []string
	for _, p := range unfilled[:min(len(unfilled), 100)] {
		name, _, _ := variable(p.text, nil)
		if name == "" {
			return &fault{pos: p.pos, reason: fmt.Sprintf("it has the template logic %.60s, which --var cannot fill; render it first", p.text), fix: "# Render the file, and pipe it to:\nesctl lint -"}
		}
		if !slices.Contains(flags, name+"=VALUE") {
			texts, flags = append(texts, p.text), append(flags, "--var", name+"=VALUE")
		}
	}
	return &fault{pos: unfilled[0].pos, reason: fmt.Sprintf("nothing fills %s; pass %s", words.List(texts, 5), words.Command(flags[:2]...)), fix: words.Command(flags...)}
}
