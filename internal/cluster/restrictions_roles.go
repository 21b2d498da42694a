package cluster

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// grant is one entry of a user's roles, as Elasticsearch has merged them.
type grant struct {
	Names      []string `json:"names"`
	Privileges []string `json:"privileges"`
	Queries    []string `json:"query"`
	Fields     []struct {
		Grant  []string `json:"grant"`
		Except []string `json:"except"`
	} `json:"field_security"`
}

type grants []grant

// grants is refused to an API key that has roles of its own.
func (s *Security) grants(ctx context.Context) (grants, error) {
	reply, err := call[struct {
		Indices grants `json:"indices"`
	}](ctx, s.client, esapi.SecurityGetUserPrivilegesRequest{})
	return reply.Indices, err
}

// restrictable are the actions whose result a restriction changes, with the privileges that include
// each. Elasticsearch cuts the mapping down to the visible fields, and refuses aliases and clones.
var restrictable = []struct {
	action     string
	privileges []string
}{
	{rights[SearchDocs].action, []string{"all", "read"}},
	{rights[Describe].action, []string{"all", "manage", "view_index_metadata"}},
	{rights[ChangeAliases].action, []string{"all", "manage"}},
}

func (all grants) restrictions(indices []string) (found []Restriction) {
	for _, index := range indices {
		if r := all.restriction(index); r.Kind != "" {
			r.Index = index
			found = append(found, r)
		}
	}
	return found
}

// restriction follows Elasticsearch: of the entries that allow an action on the index, any one
// without a restriction lifts it for that action.
func (all grants) restriction(index string) Restriction {
	for _, r := range restrictable {
		var allowed, everyDocument, everyField, unsure bool
		for _, g := range all {
			if !slices.ContainsFunc(g.Privileges, func(p string) bool { return slices.Contains(r.privileges, p) || wildcardMatch(p+"*", r.action) }) {
				continue
			}
			if covers, understood := g.covers(index); covers {
				allowed, everyDocument, everyField = true, everyDocument || len(g.Queries) == 0, everyField || g.showsEveryField()
			} else if !understood {
				unsure = unsure || len(g.Queries) > 0 || !g.showsEveryField()
			}
		}
		switch {
		case allowed && !everyDocument:
			return Restriction{Kind: HiddenDocuments}
		case allowed && !everyField:
			return Restriction{Kind: HiddenFields}
		case !allowed && unsure:
			return Restriction{Kind: Undetermined, Remedy: "a role that hides some names its indices by a regular expression that esctl cannot evaluate"}
		}
	}
	return Restriction{}
}

func (g grant) showsEveryField() bool {
	for _, fields := range g.Fields {
		if slices.Contains(fields.Grant, "*") && len(fields.Except) == 0 {
			return true
		}
	}
	return len(g.Fields) == 0
}

// covers matches the index against wildcards and /regular expressions/. Of Lucene's syntax for those,
// it understands what Go's shares, and the complement of the whole: /~(...)/.
func (g grant) covers(index string) (covers, understood bool) {
	understood = true
	for _, pattern := range g.Names {
		if len(pattern) < 2 || pattern[0] != '/' {
			covers = covers || wildcardMatch(pattern, index)
			continue
		}
		source := strings.TrimSuffix(pattern[1:], "/")
		inner, complement := strings.CutPrefix(source, "~(")
		if complement = complement && strings.HasSuffix(inner, ")"); complement {
			source = strings.TrimSuffix(inner, ")")
		}
		expression, err := regexp.Compile("^(?:" + source + ")$")
		if _, unbalanced := regexp.Compile(source); err != nil || unbalanced != nil || luceneOnly.MatchString(source) {
			understood = false
			continue
		}
		covers = covers || expression.MatchString(index) != complement
	}
	return covers, understood
}

// luceneOnly is what means one thing to Lucene and another to Go.
var luceneOnly = regexp.MustCompile(`[~&@#<"$]|(^|[^\[])\^|\\[a-zA-Z0-9]|\(\?|\[:`)

// wildcardMatch knows *, ? and the backslash that makes either literal.
func wildcardMatch(pattern, name string) bool {
	source := wildcardPart.ReplaceAllStringFunc(pattern, func(part string) string {
		switch part {
		case "*":
			return ".*"
		case "?":
			return "."
		}
		return regexp.QuoteMeta(strings.TrimPrefix(part, `\`))
	})
	matched, _ := regexp.MatchString("^"+source+"$", name)
	return matched
}

var wildcardPart = regexp.MustCompile(`\\?.`)
