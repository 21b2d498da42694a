package simulation

import (
	"context"

	"esctl/internal/stored"
)

func (p *link) SeqNoSums(ctx context.Context, at stored.Shard, spans []stored.Span, interval int64) (map[int64]int64, error) {
	return read(ctx, p, func(w *world) (map[int64]int64, error) {
		docs, err := w.search(at, spans...)
		return sumSeqNos(docs, interval), err
	})
}

func (c selecting) SeqNoSums(ctx context.Context, at stored.Shard, spans []stored.Span, interval int64) (map[int64]int64, error) {
	return read(ctx, c.link, func(w *world) (map[int64]int64, error) {
		docs, err := w.search(at, spans...)
		return sumSeqNos(c.among(docs), interval), err
	})
}

func sumSeqNos(docs []stored.Doc, interval int64) map[int64]int64 {
	sums := map[int64]int64{}
	for _, doc := range docs {
		sums[doc.SeqNo/interval*interval] += doc.SeqNo + 1
	}
	return sums
}
