package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"esctl/analyzers"
	"esctl/commands"
)

const generated = "<!-- Written by `go generate ./...`. Change the code, not this file. -->\n\n"

var escape = strings.NewReplacer(`\`, `\\`, "*", `\*`, "|", `\|`, "<", `\<`, "[", `\[`, "~", `\~`, " _", ` \_`).Replace

func references() map[string]string {
	return map[string]string{
		"commands.md": commandReference(commands.Tree()),
		"rules.md":    ruleReference(analyzers.RuleSets()),
	}
}

func commandReference(root *cobra.Command) string {
	var listed []*cobra.Command
	for _, cmd := range descendants(root) {
		// A group says no more than its commands do, but the shells say no more than completion does.
		if cmd.Name() == "completion" || !cmd.HasAvailableSubCommands() && cmd.Parent().Name() != "completion" {
			listed = append(listed, cmd)
		}
	}

	out := new(strings.Builder)
	fmt.Fprintf(out, "# Commands\n\n%s%s\n\n| Command | Purpose |\n|---|---|\n", generated, prose(description(root)))
	for _, cmd := range listed {
		path := cmd.CommandPath()
		fmt.Fprintf(out, "| [%s](#%s) | %s |\n", strings.TrimPrefix(path, "esctl "), dashed(path), escape(cmd.Short))
	}
	out.WriteString("\n## Flags of every command\n")
	writeFlags(out, root.PersistentFlags())
	for _, cmd := range listed {
		fmt.Fprintf(out, "\n## %s\n\n`%s`\n\n%s\n", cmd.CommandPath(), usage(cmd), prose(description(cmd)))
		if cmd.Example != "" {
			fmt.Fprintf(out, "\n```sh\n%s\n```\n", unindent(cmd.Example))
		}
		writeFlags(out, cmd.LocalFlags())
	}
	return out.String()
}

func writeFlags(out *strings.Builder, flags *pflag.FlagSet) {
	if flags.HasAvailableFlags() {
		out.WriteString("\n| Flag | Meaning |\n|---|---|\n")
	}
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			spelling, meaning := describeFlag(flag)
			fmt.Fprintf(out, "| `%s` | %s |\n", strings.ReplaceAll(spelling, "|", `\|`), escape(meaning))
		}
	})
}

func ruleReference(sets []analyzers.RuleSet) string {
	out := new(strings.Builder)
	fmt.Fprintf(out, "# Rules\n\n%s`esctl rules` lists them, and `esctl rules NAME` explains one. A single finding can be more or less\nsevere than its rule.\n", generated)
	for _, set := range sets {
		fmt.Fprintf(out, "\n## Run by %s\n\n| Rule | Severity | Finds | Why it matters | Details |\n|---|---|---|---|---|\n", set.Commands)
		for _, rule := range set.Rules {
			fmt.Fprintf(out, "| `%s` | %s | %s | %s | %s |\n", rule.Name, rule.Severity, cell(rule.Summary), cell(rule.Why), cell(rule.Details))
		}
	}
	return out.String()
}

func cell(text string) string { return escape(strings.Join(strings.Fields(text), " ")) }

// prose turns help into Markdown.
func prose(text string) string {
	parts := paragraphs(text)
	for i, paragraph := range parts {
		if parts[i] = escape(paragraph); isLaidOut(paragraph) {
			parts[i] = "```\n" + paragraph + "\n```"
		}
	}
	return strings.Join(parts, "\n\n")
}
