package lint

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"slices"
	"sync"

	"esctl/internal/input"
)

// templateWords are in a template, and in little else.
var templateWords = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(index_patterns|composed_of|dynamic_templates|number_of_shards|composableIndexTemplates|componentTemplates)\\?["']?\s*:|` +
		`\bmappings\\?["']?\s*:\s*([{<$]|"?\w+"?:|$)|"template"\s*:\s*\{|type\\?["']?\s*:\s*\\?["']?keyword\b|\s/?_(index_|component_)?template/|` +
		`(?m:^kind: *Open[sS]earch(Index|Component)Template)|"(elasticstack_elasticsearch|opensearch|elasticsearch)_(composable_index|component|index)_template"`)
})

func hasTemplateWords(text []byte) bool {
	text = text[:min(len(text), 1<<20)]
	// The pattern is slow, and most files of a repository have none of these.
	return slices.ContainsFunc([]string{"emplate", "mappings", "index_patterns", "composed_of", "number_of_shards", "keyword"},
		func(word string) bool { return bytes.Contains(text, []byte(word)) }) && templateWords().Match(text)
}

// head is the start of the file, or nil if it cannot be opened.
func (f *file) head() []byte {
	opened, err := os.Open(f.path)
	if err != nil {
		return nil
	}
	defer opened.Close()
	text, _ := io.ReadAll(io.LimitReader(input.Text(opened), 1<<20)) // what could be read will do
	return text
}

func (f *file) looksLikeTemplate() bool {
	text := f.source
	if text == nil {
		if text = f.head(); text == nil {
			return true // nobody can tell
		}
		text = bytes.ReplaceAll(text, []byte{0}, nil)
	}
	if bytes.Contains(text, []byte("ism_template")) && !bytes.Contains(text, []byte("mappings")) {
		return false // a lifecycle policy has index patterns too
	}
	return hasTemplateWords(text)
}

// documentStart is how JSON, a console request or a template in YAML starts, after any comments. A
// script or Dockerfile that only mentions a template starts otherwise.
var documentStart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\s*(#|//).*\n)*\s*([{\[]\s*["{]|/\*|(?i:GET|PUT|POST|DELETE) |---|(apiVersion|kind|index_patterns|composed_of|priority|order|template|settings|mappings|properties|_meta|version):\s)`)
})

// startsLikeTemplate decides on a file whose name says nothing.
func (f *file) startsLikeTemplate() bool {
	text := f.head()
	return bytes.IndexByte(text, 0) < 0 && !bytes.HasPrefix(text, []byte("#!")) && documentStart().Match(text[:min(len(text), 1<<14)]) &&
		(hasTemplateWords(text) || bytes.Contains(text, []byte("_ingest/pipeline/")) || bytes.Contains(text, []byte(`"properties"`)))
}
