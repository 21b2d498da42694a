package load

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"esctl/internal/stored"
)

// write sends a batch. No write replaces a document of the same or a later version, so any can be repeated.
func (l *loader) write(ctx context.Context, b batch) error {
	writes, numbers := make([]stored.Write, 0, len(b.lines)), make([]int64, 0, len(b.lines))
	bodies := make([]byte, 0, batchBytes)
	refuse := func(number int64, id, reason string) {
		b.refused = append(b.refused, Refusal{number, strings.Clone(id), reason})
	}
	for _, line := range b.lines {
		if doc, err := parse(line.text); err != nil {
			refuse(line.number, doc.ID, err.Error())
		} else {
			start := len(bodies)
			bodies = append(bodies, doc.Source...)
			writes, numbers = append(writes, stored.Write{Action: stored.Supersede, Doc: doc, Body: bodies[start:]}), append(numbers, line.number)
		}
	}
	if pipeline := finalPipelineOf(l.index.Settings); pipeline != "" && len(writes) > 0 {
		return fmt.Errorf("the final pipeline %s of %s would change the documents again; set %s to _none for the import", pipeline, l.index.Name, finalPipeline)
	}
	outcomes, err := l.client.Bulk(ctx, stored.Handle{Index: l.index.Name}, writes)
	if err != nil {
		return err
	}
	held, err := l.readOutranking(ctx, writes, outcomes)
	if err != nil {
		return err
	}
	var written, replaced int64
	for i, outcome := range outcomes {
		switch doc := writes[i].Doc; {
		case outcome.Refusal != "":
			refuse(numbers[i], doc.ID, outcome.Refusal)
		case outcome.Outranked:
			if reason := obstacle(doc, held[doc.ID]); reason != "" {
				refuse(numbers[i], doc.ID, reason)
			}
		case outcome.Created:
			written++
		case l.job.Merge:
			written, replaced = written+1, replaced+1
		default:
			refuse(numbers[i], doc.ID, "the file has this id twice, and this line replaced the one with the lower version")
		}
	}
	return l.account(b, written, replaced)
}

// readOutranking reads, by id, the documents that kept writes out.
func (l *loader) readOutranking(ctx context.Context, writes []stored.Write, outcomes []stored.Outcome) (map[string][]stored.Doc, error) {
	var ids []string
	for i, outcome := range outcomes {
		if outcome.Outranked {
			ids = append(ids, writes[i].Doc.ID)
		}
	}
	byID := map[string][]stored.Doc{}
	if len(ids) == 0 {
		return byID, nil
	}
	if err := l.client.Refresh(ctx, l.index.Name); err != nil {
		return nil, err
	}
	docs, err := l.client.DocsByID(ctx, []string{l.index.Name}, ids, l.index.ResultWindow())
	for _, doc := range docs {
		byID[doc.ID] = append(byID[doc.ID], doc)
	}
	return byID, err
}

// obstacle says what kept a document out, or "" if that was the document itself.
func obstacle(doc stored.Doc, held []stored.Doc) string {
	switch {
	case slices.ContainsFunc(held, func(h stored.Doc) bool { return h.Routing == doc.Routing && h.Source == doc.Source }):
		return ""
	case len(held) == 0:
		return "the index remembers deleting this id at the same or a later version"
	}
	return fmt.Sprintf("the index holds another document with this id, at version %d; this one has version %d", held[0].Version, doc.Version)
}
