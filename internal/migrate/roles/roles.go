// Package roles finds the roles and API keys whose holders would see more, or less, once the aliases have
// moved, and mends them where it can. A mended role is right both before and after the swap.
//
// A user holds any mix of roles, so each role must by itself give the same on both sides.
package roles

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"esctl/internal/cluster"
	"esctl/internal/jsontree"
	"esctl/internal/migrate/behaviour"
)

// Unread names the difference that stands for all the roles that cannot be read.
const Unread = "roles:unread"

// Check compares what each role and API key gives on the two sides.
func Check(listed cluster.Roles, m Move) (found behaviour.Differences) {
	c := newChecker(m, listed.Plugin)
	for name, role := range listed.ByName.All() {
		if v := c.role(role); len(v.problems) > 0 {
			found = append(found, v.difference("role:"+name, "Holders of the role "+name, c.roleRequest(listed.Path+url.PathEscape(name), role, v)))
		}
	}
	slices.SortFunc(found, func(a, b behaviour.Difference) int { return strings.Compare(a.Name, b.Name) })
	for _, key := range listed.Keys {
		if d, differs := c.key(key); differs {
			found = append(found, d)
		}
	}
	if listed.Unread != nil {
		found = append(found, c.unread(listed))
	}
	return found
}

func (c *checker) unread(listed cluster.Roles) behaviour.Difference {
	what, right := "roles", "the cluster privilege read_security (manage_security before 8.5)"
	if listed.Plugin {
		right = "a role that is listed in plugins.security.restapi.roles_enabled"
	} else if listed.ByName != nil {
		what = "API keys"
	}
	d := behaviour.Difference{Name: Unread, Fate: behaviour.Asked, Late: true}
	if d.What = fmt.Sprintf("This user cannot read the cluster's %s, so esctl cannot tell whether they cover %s as they do the old indices.", what, c.Target); c.movesFields() {
		d.Fate = behaviour.Stops
		d.What = fmt.Sprintf("Fields move, and this user cannot read the cluster's %s. One that hides or filters by such a field would show its holders more, or less, of %s.", what, c.Target)
		d.Way = fmt.Sprintf("Run this as a user with %s, or have such a user run esctl migrate plan and fix what it lists.", right)
	}
	return d
}

// problem is one way in which a role gives something else on the two sides.
type problem struct {
	what   string // the rest of a sentence about the role's holders
	way    string // if no change to the role mends it
	atOnce bool   // it shows as soon as the target holds documents
}

// verdict is what is wrong with a role, and the role with all mended that can be.
type verdict struct {
	problems []problem
	mended   *jsontree.Node
}

func (v *verdict) add(p problem) {
	if !slices.Contains(v.problems, p) {
		v.problems = append(v.problems, p)
	}
}

func (v verdict) mendable() bool {
	return !slices.ContainsFunc(v.problems, func(p problem) bool { return p.way != "" })
}

// difference gives the mend only if it leaves nothing wrong.
func (v verdict) difference(name, holders, mend string) behaviour.Difference {
	const most = 3
	d := behaviour.Difference{Name: name, Fate: behaviour.Stops, Late: true}
	var sentences, ways []string
	for _, p := range v.problems {
		if len(sentences) < most {
			sentences, holders = append(sentences, holders+" "+p.what+"."), "They"
		}
		if p.way != "" && !slices.Contains(ways, p.way) {
			ways = append(ways, p.way)
		}
		d.Late = d.Late && !p.atOnce
	}
	if d.What, d.Way = strings.Join(sentences, " "), strings.Join(ways, " "); v.mendable() {
		d.Way = mend
	}
	return d
}

const rightOnBothSides = "is right both before and after the swap"

func (c *checker) roleRequest(path string, role *jsontree.Node, v verdict) string {
	if isBuiltIn(role) {
		return "The role is built in, and cannot be changed. Give any holders a role of your own, or plan with a name for the target that the role treats as it does the old ones."
	}
	return fmt.Sprintf("This role %s:\nPUT %s\n%s", rightOnBothSides, path, writable(v.mended))
}

func isBuiltIn(role *jsontree.Node) bool {
	return role.Get("metadata", "_reserved").Text() == "true" || role.Get("reserved").Text() == "true" || role.Get("static").Text() == "true"
}

// writable leaves out what the server adds to a role, and refuses to be sent.
func writable(role *jsontree.Node) *jsontree.Node {
	for _, key := range []string{"transient_metadata", "reserved", "hidden", "static"} {
		role.Delete(key)
	}
	return role
}

// key checks both of the sets of roles that limit an API key.
func (c *checker) key(key cluster.APIKey) (d behaviour.Difference, differs bool) {
	halves := slices.DeleteFunc(append([]*jsontree.Node{key.Own}, key.OwnersRoles...), func(half *jsontree.Node) bool { return half.Len() == 0 })
	var all verdict
	var steps []string
	own := jsontree.NewObject()
	for _, half := range halves {
		if !slices.ContainsFunc(half.Members, func(role jsontree.Member) bool { return c.touches(role.Value) }) {
			return d, false
		}
		for name, role := range half.All() {
			v := c.role(role)
			for _, p := range v.problems {
				all.add(p)
			}
			if half == key.Own {
				own.Set(name, writable(v.mended))
			} else if len(v.problems) > 0 {
				steps = append(steps, fmt.Sprintf("The key has its own copy of its owner's role %s, so fix that role first.", name))
			}
		}
	}
	steps = append(steps, fmt.Sprintf("Sent by %s, this makes the key one that %s:\nPUT /_security/api_key/%s\n%s",
		key.Owner, rightOnBothSides, url.PathEscape(key.ID), jsontree.NewObject().Set("role_descriptors", own)))
	if key.Type == "cross_cluster" {
		steps = []string{"Make the same change under access, with PUT /_security/cross_cluster/api_key/" + url.PathEscape(key.ID) + ":\n" + own.String()}
	}
	holders := fmt.Sprintf("Users of %s's API key %s", key.Owner, key.Name)
	return all.difference("api-key:"+key.ID, holders, strings.Join(steps, " ")), len(all.problems) > 0
}
