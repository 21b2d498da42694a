package workload

import (
	"cmp"
	"errors"
	"strings"
	"time"
)

// Write is one document that a shard was slow to index.
type Write struct {
	Place
	Time  time.Time
	Index string
	ID    string
	Took  time.Duration
}

func isIndexingLogger(name string) bool {
	return strings.HasPrefix(name, "i.i.s.") || strings.HasPrefix(name, "index.indexing.slowlog")
}

// fillWrite reads "[index/uuid] took[...], ..., id[...], routing[...], source[...]". A JSON line has only
// the first part in its message, and has put the rest in r.
func (p *lineParser) fillWrite(r *record, message string, e *entry) (err error) {
	message, _, _ = strings.Cut(message, " source[")
	subject, _, ok := bracketed(message, "[")
	if e.Target, _, _ = strings.Cut(subject, "/"); !ok {
		return errors.New("the line names no [index]")
	}
	took, _, _ := bracketed(message, "took[")
	millis, _, _ := bracketed(message, " took_millis[")
	if e.Took, e.Timed = parseTook(cmp.Or(r.took, took), cmp.Or(r.tookMillis, millis)); !e.Timed {
		return errors.New("the line does not say how long the write took")
	}
	_, id, _ := strings.Cut(message, " id[")
	id, _, _ = strings.Cut(id, "], routing[")
	e.Slow, e.phase, e.node, e.requestID = true, writePhase, r.node, cmp.Or(r.id, id)
	e.Time, err = p.clock.parse(r.time)
	return err
}

func (e *entry) write() Write { return Write{e.Place, e.Time, e.Target, e.requestID, e.Took} }
