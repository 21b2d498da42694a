package main

import (
	"compress/gzip"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"
)

// typesetting keeps a formatter from hyphenating names, and from curling the quotes and hyphens that users paste.
const typesetting = `.nh
.ad l
.char - \-
.char ' \(aq
`

// option matches a flag as cobra lays it out, with its meaning on the same line and a value even for a switch.
var option = regexp.MustCompile(`(?m)^(?:\.PP\n)?(\\fB-.*?)(?:\[=(?:false)?\])?\n\t`)

// manPages has a page for root and for each command below it, by file name. It rewrites their help as Markdown.
func manPages(root *cobra.Command) (map[string]string, error) {
	all := append(descendants(root), root)
	for _, cmd := range all {
		helpToMarkdown(cmd)
	}
	pages := map[string]string{}
	for _, cmd := range all {
		var page strings.Builder
		if err := doc.GenMan(cmd, &doc.GenManHeader{Source: "esctl", Manual: "esctl manual"}, &page); err != nil {
			return nil, fmt.Errorf("%s: %w", cmd.CommandPath(), err)
		}
		text := option.ReplaceAllString(page.String(), ".TP\n$1\n")
		pages[dashed(cmd.CommandPath())+".1"] = strings.Replace(text, ".SH NAME", typesetting+".SH NAME", 1)
	}
	return pages, nil
}

// helpToMarkdown is needed because cobra reads help as Markdown, which would swallow a * or an _.
func helpToMarkdown(cmd *cobra.Command) {
	cmd.DisableAutoGenTag = true
	cmd.Long, cmd.Short, cmd.Example = prose(description(cmd)), escape(cmd.Short), unindent(cmd.Example)
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		// cobra prints the default where --help names the value. The meaning already ends in the default.
		name, _ := pflag.UnquoteUsage(flag)
		_, meaning := describeFlag(flag)
		flag.DefValue, flag.Usage = name, escape(meaning)
	})
}

func compressed(files map[string]string) map[string]string {
	packed := map[string]string{}
	for name, content := range files {
		var out strings.Builder
		writer := gzip.NewWriter(&out)
		_, _ = writer.Write([]byte(content)) // a Builder does not fail
		_ = writer.Close()
		packed[name+".gz"] = out.String()
	}
	return packed
}
