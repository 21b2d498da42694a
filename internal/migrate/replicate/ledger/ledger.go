// Package ledger remembers which document had which sequence number in a shard, to find deletes.
//
// No search shows a delete. But a document keeps its sequence number until it is updated or deleted,
// so a number that the ledger has and the shard lacks names a document that is one or the other. After a shrink,
// several documents share a number. Then the shard has fewer of it than the ledger, and their ids tell which has gone.
//
// A ledger is one file of records: a live or dropped mark, then the sequence number and the id's
// length as varints, then the id. Only counts per bucket of numbers are held in memory. The file is
// a cache and is not synced: End shows whether a power cut has taken from it.
package ledger

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"

	"esctl/internal/stored"
)

const (
	// MaxIDBytes leaves room beside the engines' limit of 512 for what a caller packs in with the id.
	MaxIDBytes = 2048

	markLive       = 'L'
	markDropped    = 'D'
	leastCompacted = 1000 // dropped records
)

// Entry is one version of a document.
type Entry struct {
	SeqNo  int64
	ID     string
	offset int64
}

type bucket struct {
	start int64 // offset of its first record, or of the next bucket's if it has none
	live  int64
	sum   int64 // of the live records' weights
}

// Ledger is the record of one shard. It is not safe for concurrent use.
type Ledger struct {
	file       *os.File
	size       int64
	records    int64 // live or dropped
	next       int64 // records in order have numbers below this
	width      int64 // numbers per bucket; a power of two
	buckets    []bucket
	maxBuckets int
	late       []Entry // live records that came out of order, which a failover can cause
}

// Open opens or creates a ledger that keeps at most maxBuckets counts in memory.
func Open(path string, maxBuckets int) (*Ledger, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	l := &Ledger{file: file, width: 8, maxBuckets: maxBuckets}
	err = readRecords(file, 0, func(r record) {
		l.index(Entry{SeqNo: r.seqNo, offset: r.offset}, r.id, r.live)
		l.size = r.end
	})
	if errors.Is(err, errTorn) {
		err = file.Truncate(l.size)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return l, nil
}

// Close closes the file.
func (l *Ledger) Close() error { return l.file.Close() }

// Live counts the entries that have not been dropped.
func (l *Ledger) Live() (count int64) {
	for _, b := range l.buckets {
		count += b.live
	}
	return count
}

// End is the number after the highest that has been recorded.
func (l *Ledger) End() int64 { return l.next }

// Add records documents, given in order, except those that it has already.
func (l *Ledger) Add(docs []stored.Doc) error {
	known := map[Entry]bool{}
	if len(docs) > 0 && docs[0].SeqNo < l.next {
		span := stored.Span{From: docs[0].SeqNo, To: docs[len(docs)-1].SeqNo + 1}
		if err := l.each(span, func(seqNo, _ int64, id []byte) { known[Entry{SeqNo: seqNo, ID: string(id)}] = true }); err != nil {
			return err
		}
	}
	entries := make([]Entry, 0, len(docs))
	for _, doc := range docs {
		if e := (Entry{SeqNo: doc.SeqNo, ID: doc.ID}); !known[e] {
			entries = append(entries, e)
		}
	}
	return l.Append(entries)
}

// Append records entries that are new, given in order.
func (l *Ledger) Append(entries []Entry) error {
	var records []byte
	for _, e := range entries {
		offset := l.size + int64(len(records))
		records = appendRecord(records, markLive, e.SeqNo, e.ID)
		l.index(Entry{SeqNo: e.SeqNo, offset: offset}, records[len(records)-len(e.ID):], true)
	}
	_, err := l.file.WriteAt(records, l.size)
	l.size += int64(len(records))
	return err
}

func (l *Ledger) index(e Entry, id []byte, live bool) {
	l.records++
	if e.SeqNo >= l.next-1 {
		l.next = e.SeqNo + 1
		for e.SeqNo/l.width >= int64(l.maxBuckets) {
			l.widen()
		}
		for int64(len(l.buckets)) <= e.SeqNo/l.width {
			l.buckets = append(l.buckets, bucket{start: e.offset})
		}
	} else if live {
		e.ID = string(id)
		l.late = append(l.late, e)
	}
	if live {
		l.count(e.SeqNo, 1)
	}
}

func (l *Ledger) count(seqNo, records int64) {
	b := &l.buckets[seqNo/l.width]
	b.live, b.sum = b.live+records, b.sum+records*weight(seqNo)
}

func (l *Ledger) widen() {
	var wider []bucket
	for pair := range slices.Chunk(l.buckets, 2) {
		if len(pair) == 2 {
			pair[0].live, pair[0].sum = pair[0].live+pair[1].live, pair[0].sum+pair[1].sum
		}
		wider = append(wider, pair[0])
	}
	l.buckets, l.width = wider, 2*l.width
}

// Drop forgets entries that Audit returned. Once most of the file is dropped records, it is rewritten without them.
func (l *Ledger) Drop(entries []Entry) error {
	for _, e := range entries {
		if _, err := l.file.WriteAt([]byte{markDropped}, e.offset); err != nil {
			return err
		}
		l.count(e.SeqNo, -1)
		l.late = slices.DeleteFunc(l.late, func(late Entry) bool { return late.offset == e.offset })
	}
	if len(entries) == 0 || l.records < 2*l.Live()+leastCompacted {
		return nil
	}
	return l.rewrite(l.next)
}

// Cut forgets the entries from a number on.
func (l *Ledger) Cut(from int64) error {
	if from >= l.next {
		return nil
	}
	return l.rewrite(from)
}

// rewrite keeps the live records below end.
func (l *Ledger) rewrite(end int64) error {
	path := l.file.Name()
	compacted, err := os.OpenFile(path+".partial", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	writer := bufio.NewWriter(compacted)
	err = readRecords(io.NewSectionReader(l.file, 0, l.size), 0, func(r record) {
		mark := byte(markDropped)
		if r.live {
			mark = markLive
		}
		if r.seqNo < end && (r.live || r.seqNo == end-1) { // dropping must not take End back
			_, _ = writer.Write(appendRecord(writer.AvailableBuffer(), mark, r.seqNo, r.id)) // Flush reports a failure
		}
	})
	if err := errors.Join(err, writer.Flush(), compacted.Close(), l.file.Close()); err != nil {
		return err
	}
	if err := os.Rename(compacted.Name(), path); err != nil {
		return err
	}
	reopened, err := Open(path, l.maxBuckets)
	if err == nil {
		*l = *reopened
	}
	return err
}

func appendRecord[ID string | []byte](out []byte, mark byte, seqNo int64, id ID) []byte {
	out = binary.AppendUvarint(append(out, mark), uint64(seqNo))
	return append(binary.AppendUvarint(out, uint64(len(id))), id...)
}

// Find calls found for each of docs that has a live entry with its id and sequence number.
func (l *Ledger) Find(docs []stored.Doc, found func(stored.Doc)) error {
	buckets, bySeqNo := map[int64]bool{}, map[int64][]stored.Doc{}
	for _, doc := range docs {
		if doc.SeqNo < l.next {
			buckets[doc.SeqNo/l.width] = true
			bySeqNo[doc.SeqNo] = append(bySeqNo[doc.SeqNo], doc)
		}
	}
	for at := range buckets {
		err := l.each(stored.Span{From: at * l.width, To: (at + 1) * l.width}, func(seqNo, _ int64, id []byte) {
			for _, doc := range bySeqNo[seqNo] {
				if doc.ID == string(id) {
					found(doc)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Below visits the live entries below a number, until a visit fails. The id is valid only during the visit.
func (l *Ledger) Below(end int64, visit func(seqNo int64, id []byte) error) (failed error) {
	if end <= 0 {
		return nil
	}
	err := l.each(stored.Span{To: end}, func(seqNo, _ int64, id []byte) {
		if failed == nil {
			failed = visit(seqNo, id)
		}
	})
	return errors.Join(failed, err)
}

// each visits the live entries in span. The id is valid only during the visit.
func (l *Ledger) each(span stored.Span, visit func(seqNo, offset int64, id []byte)) error {
	isLate := map[int64]bool{}
	for _, e := range l.late {
		if span.From <= e.SeqNo && e.SeqNo < span.To {
			isLate[e.offset] = true
			visit(e.SeqNo, e.offset, []byte(e.ID))
		}
	}
	start, end := l.startOf(span.From/l.width), l.startOf((span.To-1)/l.width+1)
	return readRecords(io.NewSectionReader(l.file, start, end-start), start, func(r record) {
		if r.live && span.From <= r.seqNo && r.seqNo < span.To && !isLate[r.offset] {
			visit(r.seqNo, r.offset, r.id)
		}
	})
}

func (l *Ledger) startOf(bucket int64) int64 {
	if bucket < int64(len(l.buckets)) {
		return l.buckets[bucket].start
	}
	return l.size
}

type record struct {
	live        bool
	seqNo       int64
	id          []byte
	offset, end int64
}

var errTorn = errors.New("the ledger is damaged")

func readRecords(from io.Reader, offset int64, visit func(record)) error {
	const longest = 1 + 2*binary.MaxVarintLen64 + MaxIDBytes
	reader := bufio.NewReaderSize(from, 16<<10)
	for {
		data, err := reader.Peek(longest)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if len(data) == 0 {
			return nil
		}
		seqNo, first := binary.Uvarint(data[1:])
		length, second := binary.Uvarint(data[1+max(first, 0):])
		header := 1 + first + second
		if data[0] != markLive && data[0] != markDropped || first <= 0 || second <= 0 || seqNo > 1<<53 ||
			length == 0 || length > uint64(len(data)-header) {
			return errTorn
		}
		size := header + int(length)
		visit(record{data[0] == markLive, int64(seqNo), data[header:size], offset, offset + int64(size)})
		offset += int64(size)
		_, _ = reader.Discard(size) // these bytes are buffered
	}
}
