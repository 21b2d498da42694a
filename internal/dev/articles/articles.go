// Package articles generates ordinary analysed text: one index of short articles, whose words are as
// unevenly frequent as those of a real language.
package articles

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"esctl/internal/dev/testserver"
)

// Mappings are those of the index.
const Mappings = `{"properties": {
	"title": {"type": "text", "fields": {"raw": {"type": "keyword"}}}, "body": {"type": "text", "analyzer": "english"},
	"author": {"type": "keyword"}, "tags": {"type": "keyword"}, "published": {"type": "date"}, "views": {"type": "long"}}}`

// Articles is the shape of the data. The same values always give the same documents.
type Articles struct {
	Alias     string
	Shards    int
	Count     int
	BodyBytes int
}

// Ordinary is the full-size case under the given alias: 300,000 documents of about 1 KB, in 4 shards.
func Ordinary(alias string) Articles {
	return Articles{Alias: alias, Shards: 4, Count: 300_000, BodyBytes: 780}
}

// Index names the one index behind the alias.
func (a Articles) Index() string { return a.Alias + "-00" }

// vocabulary has the commonest words first. After a few real ones they are made of syllables, and the rarer are longer.
var vocabulary = sync.OnceValue(func() []string {
	const size = 50_000
	words := strings.Fields("the of and to a in is that it was for on with as by at from this be are")
	syllables := strings.Fields("ba con de er fi gar hol in jo ka lem mo nat or pre qui ras sta tur un ver wil ex yo zen ble cra dis en flo")
	endings := []string{"", "", "", "s", "ed", "ing", "ly", "ation"}
	for n := len(syllables); len(words) < size; n++ {
		word := ""
		for rest := n; rest > 0; rest /= len(syllables) {
			word += syllables[rest%len(syllables)]
		}
		words = append(words, word+endings[n%len(endings)])
	}
	return words
})

// Article returns article n's id and source. Another revision gives other values.
func (a Articles) Article(n, revision int) (id, source string) {
	random, words := rand.New(rand.NewPCG(uint64(n), uint64(revision))), vocabulary()
	ranks := rand.NewZipf(random, 1.05, 2.7, uint64(len(words)-1))
	text := func(bytes int) string {
		var out strings.Builder
		for out.Len() < bytes {
			out.WriteString(words[ranks.Uint64()])
			if random.IntN(14) == 0 {
				out.WriteByte('.')
			}
			out.WriteByte(' ')
		}
		return strings.TrimSpace(out.String())
	}
	published := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(n) * 7 * time.Minute)
	return fmt.Sprintf("a%d", n), fmt.Sprintf(`{"title":%q,"body":%q,"author":"author-%d","tags":["tag-%d","tag-%d"],"published":%q,"views":%d}`,
		text(40), text(a.BodyBytes), random.IntN(5000), random.IntN(20), random.IntN(300), published.Format(time.RFC3339), random.IntN(100_000))
}

// Load creates the index and fills it.
func (a Articles) Load(server testserver.Server) error {
	const perBulk = 2000
	definition := fmt.Sprintf(`{"settings": {"number_of_shards": %d, "number_of_replicas": 0}, "aliases": {%q: {}}, "mappings": %s}`, a.Shards, a.Alias, Mappings)
	if _, err := server.Do("PUT", "/"+a.Index(), definition); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(3)
	for first := 0; first < a.Count; first += perBulk {
		group.Go(func() error {
			var bulk strings.Builder
			for n := first; n < min(first+perBulk, a.Count); n++ {
				id, source := a.Article(n, 0)
				fmt.Fprintf(&bulk, "{\"index\":{\"_id\":%q}}\n%s\n", id, source)
			}
			_, err := server.Do("POST", "/"+a.Index()+"/_bulk?filter_path=errors,items.*.error", bulk.String())
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	_, err := server.Do("POST", "/"+a.Index()+"/_refresh", "")
	return err
}
