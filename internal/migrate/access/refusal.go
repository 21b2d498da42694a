package access

import (
	"fmt"
	"slices"
	"strings"

	"esctl/internal/cluster"
	"esctl/internal/stored"
	"esctl/internal/words"
)

// Refusal lists all that keeps a user from a command.
type Refusal struct {
	User         string
	Lacks        []cluster.Lack
	Restrictions []cluster.Restriction
	Excesses     []cluster.Excess
}

func (r *Refusal) empty() bool { return len(r.Lacks)+len(r.Restrictions)+len(r.Excesses) == 0 }

// namesShown keeps a line short when there are many sources.
const namesShown = 4

func (r *Refusal) Error() string {
	who := "this user"
	if r.User != "" {
		who = "the user " + r.User
	}
	lines := slices.Concat(r.restrictionLines(), r.lackLines(), r.excessLines())
	return fmt.Sprintf("%s cannot do this safely:\n  %s\nThe roles that esctl needs are in docs/privileges.md",
		who, strings.Join(lines, "\n  "))
}

// Brief is the refusal on one line, for a step that can be done without.
func (r *Refusal) Brief() string {
	return "this user lacks the rights: " + strings.Join(slices.Concat(r.restrictionLines(), r.lackLines(), r.excessLines()), "; ")
}

func (r *Refusal) restrictionLines() []string {
	byLine := lines{}
	for _, restriction := range r.Restrictions {
		if restriction.Kind == cluster.Undetermined {
			byLine.add("esctl cannot tell whether it sees all of ", restriction.Index, ": "+restriction.Remedy)
		} else {
			byLine.add("it sees only a part of ", restriction.Index, ", because of "+string(restriction.Kind))
		}
	}
	return byLine.sorted()
}

// lackLines has a line for each thing to add to a role.
func (r *Refusal) lackLines() []string {
	purposes := map[string][]string{}
	for _, lack := range r.Lacks {
		purposes[lack.Grant] = union(purposes[lack.Grant], []string{lack.Right.String()})
	}
	byLine := lines{}
	for _, lack := range r.Lacks {
		name := lack.Name
		if lack.Right.OnCluster() || lack.Grant == "indices:data/write/bulk" { // which OpenSearch counts among the cluster's rights
			name = "the cluster"
		}
		byLine.add("it lacks "+lack.Grant+" on ", name, ", to "+words.List(purposes[lack.Grant], namesShown))
	}
	return byLine.sorted()
}

func (r *Refusal) excessLines() []string {
	byLine := lines{}
	for _, excess := range r.Excesses {
		byLine.add("it lacks "+excess.Privilege+" on ", excess.Index,
			" but has it on "+shown(excess.Derived)+", and Elasticsearch lets no alias or clone carry more rights than its index")
	}
	return byLine.sorted()
}

// lines gathers the names of which the same is said, by the words before and after them.
type lines map[[2]string][]string

func (l lines) add(before, name, after string) {
	key := [2]string{before, after}
	l[key] = union(l[key], []string{shown(name)})
}

func (l lines) sorted() (text []string) {
	for key, names := range l {
		text = append(text, key[0]+words.List(names, namesShown)+key[1])
	}
	slices.Sort(text)
	return text
}

// shown is a name as a role would have it.
func shown(name string) string {
	if index, _, helper := strings.Cut(name, stored.HelperPrefix); helper {
		return index + stored.HelperPrefix + "*"
	}
	return name
}
