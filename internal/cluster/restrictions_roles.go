package cluster

import (
	"context"
	"slices"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/namepattern"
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
			if !slices.ContainsFunc(g.Privileges, func(p string) bool {
				return slices.Contains(r.privileges, p) || namepattern.Wildcard(p+"*").MatchString(r.action)
			}) {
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
			return Restriction{Kind: Undetermined, Remedy: "a role with restrictions names its indices by a regular expression that esctl cannot evaluate"}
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

// covers matches the index against wildcards and /regular expressions/.
func (g grant) covers(index string) (covers, understood bool) {
	understood = true
	for _, pattern := range g.Names {
		matches, err := namepattern.Elasticsearch(pattern)
		if err != nil {
			understood = false
		} else if fits, _ := matches(index); fits { // only Java's expressions can time out
			covers = true
		}
	}
	return covers, understood
}
