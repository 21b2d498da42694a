package mapping

import (
	"regexp"
	"strings"

	"esctl/internal/jsontree"
)

// Union gathers the distinct leaf fields of many mappings.
type Union struct {
	leaves map[string]struct{}
}

// Add takes in one mapping.
func (u *Union) Add(root *jsontree.Node) {
	for field := range Fields(root) {
		if !field.IsObject() {
			u.AddLeaf(field.Path)
		}
	}
}

// AddLeaf takes in one field that holds values.
func (u *Union) AddLeaf(path string) {
	if u.leaves == nil {
		u.leaves = map[string]struct{}{}
	}
	u.leaves[path] = struct{}{}
}

// Attributes finds the object that data has been using as a bag of keys: the deepest one that holds
// most of the leaves. It returns "" if no object does.
func (u *Union) Attributes() (path string, leaves int) {
	below := map[string]int{}
	for leaf := range u.leaves {
		for end := strings.LastIndexByte(leaf, '.'); end > 0; end = strings.LastIndexByte(leaf[:end], '.') {
			below[leaf[:end]]++
		}
	}
	for {
		child, count := largestChild(below, path)
		// A top-level object must outweigh the rest; a deeper one must be nearly all of its parent.
		if path == "" && count*2 <= len(u.leaves) || path != "" && count*10 < leaves*9 {
			return path, leaves
		}
		path, leaves = child, count
	}
}

// AttributePattern finds attributes that lie at the root, as attr_color and attr_size do: the pattern for the
// first word that most of the leaves start with. It returns "" if they share none.
func (u *Union) AttributePattern() (pattern string, leaves int) {
	byWord := map[string]int{}
	for leaf := range u.leaves {
		key, _, _ := strings.Cut(leaf, ".")
		if word := firstWord.FindStringSubmatch(key); word != nil {
			byWord[word[1]+word[2]]++
		}
	}
	for word, count := range byWord {
		if count*2 > len(u.leaves) {
			return word + "*", count
		}
	}
	return "", 0
}

// firstWord ends with a separator, or before a capital.
var firstWord = regexp.MustCompile(`^(?:([\pL\d]+[_:-])|(\p{Ll}+)\p{Lu})`)

func largestChild(below map[string]int, parent string) (child string, count int) {
	for path, n := range below {
		if Parent(path) == parent && n > count {
			child, count = path, n
		}
	}
	return child, count
}
