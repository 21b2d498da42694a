package behaviour

import (
	"fmt"
	"testing"

	"esctl/internal/jsontree"
	"esctl/internal/reshape"
	"esctl/internal/stored"
)

// BenchmarkUnderTheBlock is the work for 40 sources whose 10,000 fields are merged. A source rarely changes in that moment.
func BenchmarkUnderTheBlock(b *testing.B) {
	indices := map[string]stored.Index{}
	for n := range 40 {
		index := stored.Index{Name: fmt.Sprint("shop-", n), Mappings: jsontree.NewObject()}
		for f := range 500 {
			index.Mappings.Ensure("properties").Set(fmt.Sprint("f", (n*250+f)%10_000), parse(`{"type":"keyword","ignore_above":256}`))
		}
		indices[index.Name] = index
	}
	combine := func() Source {
		source, err := Combine(indices, "shop", reshape.Spec{}.Mapping)
		if err != nil {
			b.Fatal(err)
		}
		return source
	}
	source := combine()
	origin, intent := Record(source), unedited(source)
	b.Run("unchanged", func(b *testing.B) {
		for b.Loop() {
			intent.Compare(source.Serving, Serving)
		}
	})
	b.Run("changed", func(b *testing.B) {
		for b.Loop() {
			Resolve(origin, source.Serving, combine()).Compare(source.Serving, Serving)
		}
	})
}
