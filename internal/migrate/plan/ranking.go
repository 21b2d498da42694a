package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"esctl/internal/jsontree"
	"esctl/internal/mapping"
	"esctl/internal/migrate/rewrite"
	"esctl/internal/migrate/searches"
	"esctl/internal/reshape"
	"esctl/internal/words"
)

// All attributes in a slot share its term statistics and average length, which changes their scores. Only a
// field of its own ranks as before, so a plan keeps the attributes that are searched for relevance flat as well.

const (
	mostFlat         = 50
	mostFlatForProse = 10
	// proseWords is the average length from which a text attribute is taken to be searched for relevance.
	proseWords = 4
	// loggedSearches is how many of a log's most frequent searches are looked at.
	loggedSearches = 1000
)

func (b *builder) keepRanking(ctx context.Context) error {
	if len(b.Plan.Shape.Nest) == 0 || b.request.NoAutoFlat || b.request.Adopt {
		return nil
	}
	draft := *b.Plan
	draft.Fields, draft.Target.Settings = RecordFields(draft.Shape, b.mappings()), jsontree.NewObject()
	wanted, why := b.proseAttributes(draft.Fields), "they hold prose, which would rank differently as an entry"
	if len(b.request.SearchFiles) > 0 {
		var err error
		if draft.Target.Mappings, err = draft.Shape.Mapping(b.mappings()); err != nil {
			return nil //nolint:nilerr // defining the target reports it
		}
		for name, value := range b.sources[b.Indices[0]].Settings {
			draft.Target.Settings.Set(name, value)
		}
		wanted, why = b.searchedAttributes(ctx, draft.Rewriter(), wanted), "the searches rank by them, or cannot read them from entries"
	}
	var paths []string
	for _, a := range wanted {
		switch {
		case a.Type != "":
			b.note("The indices map %s in different ways, so esctl does not give it a flat copy by itself. To keep your searches working as before, %s.", a.Path, rewrite.FlatAttributes{a}.Advice())
		case len(paths) < mostFlat:
			paths = append(paths, a.Path)
		}
	}
	if len(paths) > 0 {
		b.note("esctl chose to keep these flat as well, because %s: %s. To turn that off, pass --no-auto-flat.", why, words.List(paths, 10))
	}
	return b.keepFlat(paths...)
}

// searchedAttributes lists the attributes that the plan's searches want flat, the most wanted first.
// A search of all attributes wants those with prose.
func (b *builder) searchedAttributes(ctx context.Context, r *rewrite.Rewriter, prose []rewrite.Attribute) []rewrite.Attribute {
	all, _, err := searches.Gather(ctx, b.request.SearchFiles, strings.NewReader(""), r, loggedSearches)
	if err != nil {
		b.note("The searches cannot be read, so no attribute is kept flat for them: %v", err)
	}
	uses := map[rewrite.Attribute]int{}
	for _, s := range all {
		wanted, more := r.WantsFlat(s.Body)
		if more {
			wanted = append(wanted, prose...)
		}
		for _, a := range wanted {
			uses[a]++
		}
	}
	return mostFirst(uses)
}

// proseAttributes lists the text attributes with long values in the sampled documents, the wordiest first.
func (b *builder) proseAttributes(fields Fields) []rewrite.Attribute {
	total, values := map[rewrite.Attribute]int{}, map[rewrite.Attribute]int{}
	for _, nest := range b.Plan.Shape.Nest {
		texts := textAttributes(nest, fields)
		for _, doc := range b.samples {
			tree, _ := jsontree.Parse([]byte(doc.Source)) // a sample that cannot be read just tells nothing
			eachString(tree, "", func(path, value string) {
				if texts[path] {
					total[rewrite.Attribute{Path: path}] += len(strings.Fields(value))
					values[rewrite.Attribute{Path: path}]++
				}
			})
		}
	}
	maps.DeleteFunc(total, func(a rewrite.Attribute, count int) bool {
		to := b.Plan.Shape.Destination(a.Path)
		return count < proseWords*values[a] || to.Entry == "" || to.Path != ""
	})
	return mostFirst(total)[:min(len(total), mostFlatForProse)]
}

// textAttributes are the paths of those that every index maps as the same text.
func textAttributes(nest reshape.Nest, fields Fields) map[string]bool {
	paths := map[string]bool{}
	for slot, names := range fields.Attributes[nest.Field] {
		for _, name := range names {
			if path := nest.OldPath(name); nest.Slots[slot].Get("type").Text() == "text" && fields.Conflicts[path] == nil {
				paths[path] = true
			}
		}
	}
	return paths
}

func eachString(node *jsontree.Node, path string, found func(path, value string)) {
	for _, item := range node.List() {
		if item.Is(jsontree.String) {
			found(path, item.Literal)
		}
		for key, value := range item.All() {
			eachString(value, mapping.Join(path, key), found)
		}
	}
}

func mostFirst(counts map[rewrite.Attribute]int) []rewrite.Attribute {
	return slices.SortedFunc(maps.Keys(counts), func(a, b rewrite.Attribute) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a.Path, b.Path))
	})
}
