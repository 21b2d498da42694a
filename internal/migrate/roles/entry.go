package roles

import (
	"slices"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
)

// entry is one item of a role's list of indices. It reads and changes the role's own JSON.
type entry struct {
	*jsontree.Node
	plugin   bool
	patterns []string // with the user's attributes filled in
}

func (c *checker) entries(role *jsontree.Node) (entries []entry) {
	list := "indices"
	if c.plugin {
		list = "index_permissions"
	}
	for _, node := range role.Get(list).List() {
		e := entry{Node: node, plugin: c.plugin}
		e.patterns = texts(e.Get(e.patternsKey()))
		entries = append(entries, e)
	}
	return entries
}

func (e entry) key(elasticsearch, plugin string) string {
	if e.plugin {
		return plugin
	}
	return elasticsearch
}

func (e entry) patternsKey() string { return e.key("names", "index_patterns") }
func (e entry) filterKey() string   { return e.key("query", "dls") }
func (e entry) actions() []string   { return texts(e.Get(e.key("privileges", "allowed_actions"))) }

// filter is the text of the document filter, or "".
func (e entry) filter() string {
	if node := e.Get(e.filterKey()); node.Is(jsontree.Object) {
		return node.String()
	}
	return e.Get(e.filterKey()).Text()
}

func (e entry) restricts() bool { return e.filter() != "" || e.hasFieldRules() }

// allows reports whether e has every action that other has.
func (e entry) allows(other entry) bool {
	return !slices.ContainsFunc(other.actions(), func(wanted string) bool {
		return !slices.ContainsFunc(e.actions(), func(action string) bool {
			return mapping.Match(action, wanted) || slices.Contains([]string{"all", "indices_all", "unlimited"}, action)
		})
	})
}

func (e entry) addNames(names ...string) { appendTexts(e.Node, e.patternsKey(), names...) }

func texts(list *jsontree.Node) (all []string) {
	for _, item := range list.List() {
		all = append(all, item.Text())
	}
	return all
}

// appendTexts adds to the list under key those items that it lacks.
func appendTexts(parent *jsontree.Node, key string, items ...string) {
	list := jsontree.NewArray(parent.Get(key).List()...)
	for _, item := range items {
		if !slices.Contains(texts(list), item) {
			list.Items = append(list.Items, jsontree.NewString(item))
		}
	}
	parent.Set(key, list)
}
