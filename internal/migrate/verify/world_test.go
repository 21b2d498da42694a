package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"esctl/internal/jsontree"
	"esctl/internal/migrate/folder"
	"esctl/internal/migrate/pace"
	"esctl/internal/reshape"
	"esctl/internal/stored"
)

// shard is an index of one shard in memory, which can suffer what no test server does on demand.
type shard struct {
	Cluster
	name, uuid, history string
	term, next          int64
	docs                []stored.Doc
	hidden              string       // an id that pages leave out
	read                atomic.Int64 // documents, in pages
}

func (s *shard) put(id, source string) {
	s.remove(id)
	s.docs = append(s.docs, stored.Doc{Index: s.name, ID: id, Source: source, Version: 1, SeqNo: s.next - 1})
}

func (s *shard) remove(id string) {
	s.docs, s.next = slices.DeleteFunc(s.docs, func(doc stored.Doc) bool { return doc.ID == id }), s.next+1
}

// replace puts other content under a number that has been used.
func (s *shard) replace(id, source string) {
	s.docs[slices.IndexFunc(s.docs, func(doc stored.Doc) bool { return doc.ID == id })].Source = source
}

func (s *shard) within(spans ...stored.Span) (docs []stored.Doc) {
	for _, doc := range s.docs {
		if slices.ContainsFunc(spans, func(span stored.Span) bool { return span.From <= doc.SeqNo && doc.SeqNo < span.To }) {
			docs = append(docs, doc)
		}
	}
	return docs
}

func (s *shard) DocsBySeqNo(_ context.Context, _ stored.Shard, span stored.Span, size int, _ bool) (stored.Hits, error) {
	docs := slices.DeleteFunc(s.within(span), func(doc stored.Doc) bool { return doc.ID == s.hidden })
	s.read.Add(int64(min(size, len(docs))))
	return stored.Hits{Docs: docs[:min(size, len(docs))], Total: int64(len(docs))}, nil
}

func (s *shard) DocsByID(_ context.Context, _, ids []string, _ int) ([]stored.Doc, error) {
	return slices.DeleteFunc(slices.Clone(s.docs), func(doc stored.Doc) bool { return !slices.Contains(ids, doc.ID) }), nil
}

func (s *shard) SeqNoSums(_ context.Context, _ stored.Shard, spans []stored.Span, interval int64) (map[int64]int64, error) {
	sums := map[int64]int64{}
	for _, doc := range s.within(spans...) {
		sums[doc.SeqNo/interval*interval] += doc.SeqNo + 1
	}
	return sums, nil
}

func (s *shard) Checkpoints(context.Context, []stored.Shard) (map[stored.Shard]stored.Checkpoint, error) {
	return map[stored.Shard]stored.Checkpoint{{Index: s.name}: {Written: s.next, Safe: s.next, History: s.history}}, nil
}

func (s *shard) PrimaryTerms(context.Context, ...string) (map[stored.Shard]int64, error) {
	return map[stored.Shard]int64{{Index: s.name}: s.term}, nil
}

func (s *shard) CountDocs(context.Context, ...string) (int64, error) { return int64(len(s.docs)), nil }
func (*shard) Refresh(context.Context, ...string) error              { return nil }
func (*shard) Recount(context.Context, ...string) ([]string, error)  { return nil, nil }

func (s *shard) side(p *pace.Pace) *Side {
	side := &Side{Cluster: s}
	side.Define(map[string]stored.Index{s.name: {Name: s.name, Settings: stored.Settings{
		"index.uuid": jsontree.NewString(s.uuid), "index.number_of_shards": jsontree.NewInt(1),
	}}}, p)
	return side
}

const (
	worldDocs     = 3000 // enough that an audit begins with coarse buckets
	worldPageDocs = 100
)

// world is a source and its copy. Its change is a suffix, and a document's tenant follows a slash in its id.
type world struct {
	reshape.Change
	t              *testing.T
	source, target *shard
	dir, basis     string
	suffix         func(id string) string
	rights         error
	welcomed       []string
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, source: &shard{name: "old"}, target: &shard{name: "new"}, dir: t.TempDir(), suffix: func(string) string { return "!" }}
	for n := range int64(worldDocs) {
		for s, source := range map[*shard]string{w.source: "a", w.target: "a!"} {
			s.docs, s.next = append(s.docs, stored.Doc{Index: s.name, ID: fmt.Sprint(n), Source: source, Version: 1, SeqNo: n}), n+1
		}
	}
	return w
}

func (*world) Advance(string, int64, int64) {}
func (*world) Note(string, ...any)          {}
func (w *world) Welcome(tenant string)      { w.welcomed = append(w.welcomed, tenant) }

func (*world) NewcomerOf(doc stored.Doc) string {
	_, tenant, _ := strings.Cut(doc.ID, "/")
	return tenant
}

func (*world) Route(stored.Doc, []stored.Doc) ([]reshape.Place, error) {
	return []reshape.Place{{Index: "new"}}, nil
}

func (w *world) Append(out []byte, doc stored.Doc, _ string) ([]byte, error) {
	return append(out, doc.Source+w.suffix(doc.ID)...), nil
}

func (w *world) Same(source, held stored.Doc) bool {
	return source.Source+w.suffix(source.ID) == held.Source
}

// process is a link as a new process would have it.
func (w *world) process() *Link {
	p := pace.New(2, 0, w)
	p.PageDocs = worldPageDocs
	w.source.read.Store(0)
	w.target.read.Store(0)
	return &Link{
		Source: w.source.side(p), Target: w.target.side(p), Change: w, Pace: p, Newcomers: w,
		Digests: OpenDigests(w.t.Context(), folder.At(w.dir), func(string) string { return w.basis }, func(context.Context) error { return w.rights }),
	}
}

func (w *world) survey() (differing []string, err error) {
	ctx, l := w.t.Context(), w.process()
	defer l.Digests.Close()
	source, _ := l.Source.Since(ctx, nil) // no call of a shard fails
	target, _ := l.Target.Since(ctx, nil)
	survey, err := l.Survey(ctx, Extent{Ranges: source}, Extent{Ranges: target}, w.t.TempDir())
	if err != nil {
		return nil, err
	}
	defer survey.Close()
	for ids, err := range survey.Differing(Batch) {
		if differing = append(differing, ids...); err != nil {
			return nil, err
		}
	}
	slices.Sort(differing)
	return differing, nil
}

func (w *world) expectDiffering(want ...string) {
	w.t.Helper()
	if got, err := w.survey(); err != nil || !slices.Equal(got, want) {
		w.t.Fatalf("%d differ, first %q, but want %q (%v)", len(got), got[:min(len(got), 5)], want, err)
	}
}

func (w *world) expectRead(source, target int64) {
	w.t.Helper()
	if s, t := w.source.read.Load(), w.target.read.Load(); s != source || t != target {
		w.t.Errorf("read %d of the source and %d of the target, want %d and %d", s, t, source, target)
	}
}
