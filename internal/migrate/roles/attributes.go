package roles

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"esctl/internal/namepattern"
	"esctl/internal/words"
)

// variable is one of the user's attributes in a role of OpenSearch's, such as ${attr.internal.tenant}.
var variable = regexp.MustCompile(`\$\{[^}]*\}`)

// user gives the values of some variables. Any other stays as it is, and so matches no index.
type user map[string]string

// users lists the kinds of user for whom a role reaches one of the migration's names. No list of users is
// complete, as attributes also come from tokens and directories, so the values are taken from the names.
func (c *checker) users(entries []entry) []user {
	var names []string
	for _, p := range append(slices.Clip(c.old), c.target) {
		names = append(names, p.names()...)
	}
	slices.SortStableFunc(names, func(a, b string) int { return len(a) - len(b) })
	users := []user{{}}
	for _, e := range entries {
		for _, pattern := range e.patterns {
			if !c.plugin || !variable.MatchString(pattern) || pattern == "${user.name}" || pattern == "${user_name}" { // nobody is named as an index of others is
				continue
			}
			for _, name := range names {
				if found := solve(pattern, name); found != nil && !slices.ContainsFunc(users[1:], found.extends) {
					users = append(users, found)
				}
			}
		}
	}
	return users
}

// solve finds the values for which a pattern fits a name, or nil.
func solve(pattern, name string) user {
	const marker = "ESCTLVARIABLE"
	variables := variable.FindAllString(pattern, -1)
	source, isExpression := namepattern.Expression(variable.ReplaceAllString(pattern, marker))
	if !isExpression {
		source = namepattern.Wildcard(variable.ReplaceAllString(pattern, marker)).String()
	}
	expression, err := regexp.Compile("^(?:" + strings.ReplaceAll(source, marker, "(?P<value>.+?)") + ")$")
	if err != nil {
		return nil
	}
	var found user
	for i, value := range expression.FindStringSubmatch(name) {
		if expression.SubexpNames()[i] == "value" {
			if found == nil {
				found = user{}
			}
			found[variables[0]], variables = value, variables[1:]
		}
	}
	return found
}

// extends reports whether u is only the same user with an index's suffix, as the tenant acme-2 is beside acme.
func (u user) extends(other user) bool {
	for name, value := range u {
		if other[name] == "" || !strings.HasPrefix(value, other[name]) {
			return false
		}
	}
	return true
}

func (u user) fill(entries []entry) []entry {
	for _, e := range entries {
		for i, pattern := range e.patterns {
			if e.plugin {
				e.patterns[i] = variable.ReplaceAllStringFunc(pattern, func(name string) string {
					if value, known := u[name]; known {
						return value
					}
					return "UNKNOWN"
				})
			}
		}
	}
	return entries
}

// String ends a sentence about the role's holders.
func (u user) String() string {
	var values []string
	for _, name := range slices.Sorted(maps.Keys(u)) {
		values = append(values, fmt.Sprintf("%s is %s", name, u[name]))
	}
	if values == nil {
		return ""
	}
	return ", if " + words.List(values, len(values))
}
