package searchfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"esctl/internal/workload"
)

const (
	red      = `{"query":{"term":{"color":"red"}}}`
	slowLine = `[2026-03-01T12:00:00,100][WARN ][i.s.s.query] [n1] [shop][0] took[1s], took_millis[1000], total_shards[1], source[` + red + `], id[],`
)

func TestBothReadersAgreeOnEveryFormat(t *testing.T) {
	for text, want := range map[string][]string{
		red:                              {"  " + red},
		"{\n  // why\n  \"size\": 0,\n}": {`  {"size":0}`},
		"GET products/_search\n" + red:   {"products  " + red},
		"# note\npost /a%2Cb/_search?pretty&routing=7&size=0\n{\n\"size\": 5\n}":    {`a,b 7 {"size":0}`},
		"/* note */\nGET products/_search " + red:                                   {"products  " + red},
		"GET http://host:9200/_search HTTP/1.1\nContent-Type: application/json\n":   {"  {}"},
		"PUT a\n{\"settings\":{}}\nGET a/_search\n" + red + "\nGET b/_search\n":     {"a  " + red, "b  {}"},
		"GET a/_msearch\n{}\n" + red + "\n{\"indices\":[\"b\"]}\n{}":                {"a  " + red, "b  {}"},
		"{\"index\":\"a\",\"routing\":\"7\"}\n" + red + "\n\n{}\n" + red:            {"a 7 " + red, "  " + red},
		red + "\n" + `{"index":"a","body":{}}`:                                      {"  " + red, "a  {}"},
		slowLine:                                                                    {"shop  " + red},
		"{}\n{\"query\":{\"ids\":{}}" + strings.Repeat(" ", glance) + "}\n{}\n{}\n": {`  {"query":{"ids":{}}}`, "  {}"},
	} {
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		for _, saved := range []string{text, "\ufeff" + text, utf16, strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r")} {
			var trees, texts []string
			_, err := File{Path: "-"}.Read(t.Context(), strings.NewReader(saved), func(s Search) error {
				trees = append(trees, fmt.Sprint(s.Target, " ", s.Routing, " ", s.Body))
				return nil
			})
			_, streamErr := Stream(t.Context(), []string{"-"}, strings.NewReader(saved), func(s *workload.Search) error {
				texts = append(texts, fmt.Sprint(s.Target, " ", s.Routing, " ", s.Body))
				return nil
			})
			if diff := cmp.Diff(want, trees) + cmp.Diff(want, texts); diff != "" {
				t.Errorf("%.200q: %v, %v\n%s", saved, err, streamErr, diff)
			}
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"GET a/_search\n\n{\"size\": }":       "malformed JSON at line 3",
		"GET a/_search?q=red\n":               `the parameter "q"`,
		"GET a/_search/template\n{}":          "search template",
		"GET _cat/indices":                    "its first request is GET _cat/indices",
		"GET a/_search\n{}\nGET b/_search\n":  "more than one search; the second is on line 3",
		"{\"index\":\"a\"}\n{}\n{}":           ":3: this header has no search",
		"[]":                                  "it holds an array",
		"{\x00}\x00":                          "UTF-16 without a byte order mark",
		"{" + strings.Repeat(" ", MaxBytes+1): "larger than the limit of 16 MB",
	} {
		if _, err := One(t.Context(), "-", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestPositionsAreThoseInTheFile(t *testing.T) {
	searches, err := Parse("f", []byte("GET a/_search\n\n  {}\nGET b/_search {}\nGET _msearch\n{}\n {}"))
	var got []string
	for _, s := range searches {
		got = append(got, fmt.Sprint(s.Name(), s.Body.Pos))
	}
	if diff := cmp.Diff([]string{"f:3{3 3}", "f:4{4 15}", "f:7{7 2}"}, got); diff != "" {
		t.Error(err, diff)
	}
}

func TestAServersLogFolder(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{
		"c_index_search_slowlog.log":   slowLine,
		"c_index_search_slowlog.log.1": strings.Replace(slowLine, "T12", "T11", 1),
		"c_index_search_slowlog.json":  "",
		"c.log":                        "[2026-03-01T12:00:00,000][WARN ][o.e.n.Node] [n1] failed\njava.io.IOException\n\tat a.b(C.java:1)",
		"gc.log.00":                    "[2026-03-01T12:00:00.000+0000][12][gc] Using G1",
		"mapping.json":                 "{\n  \"properties\": {}\n}",
		"notes.md":                     "hello",
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	tally, err := Stream(t.Context(), []string{folder}, nil, func(*workload.Search) error { return nil })
	if err != nil || tally.Searches != 2 || tally.Lines != 2 || tally.Unreadable != 0 || len(tally.OtherFiles) != 4 {
		t.Errorf("%+v, %v", tally, err)
	}
}
