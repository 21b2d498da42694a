package verify

import (
	"encoding/binary"

	"esctl/internal/migrate/replicate/ledger"
	"esctl/internal/migrate/verify/diff"
	"esctl/internal/scan"
	"esctl/internal/stored"
)

// PageDigests has a digest of each copy that a source's page calls for, or that a target's page holds.
type PageDigests struct {
	scan.Range
	link   *Link
	side   diff.Side
	packed []byte
	docs   []packedDoc
}

type packedDoc struct {
	seqNo      int64
	start, end int
}

// NewPageDigests starts on a page of the source.
func (l *Link) NewPageDigests(page scan.Range) *PageDigests {
	return &PageDigests{Range: page, link: l, side: diff.Source}
}

// Convert makes the copies of a source's document, with their bodies at the end of a buffer, and digests each before
// anything else can touch it. A document that cannot be copied gets a digest that no target holds, so that it differs.
func (p *PageDigests) Convert(doc stored.Doc, bodies *[]byte, visit func(copied Copy, body []byte)) error {
	change, digests := p.link.Change, make([]diff.Digest, 0, 1)
	places, err := change.Route(doc, nil)
	var newcomer string
	if len(places) > 0 && p.link.Newcomers != nil {
		newcomer = p.link.Newcomers.NewcomerOf(doc)
	}
	for i := 0; i < len(places) && err == nil; i++ {
		start, copied := len(*bodies), Copy{places[i].Holding(doc), places[i].Index}
		if *bodies, err = change.Append(*bodies, doc, copied.Target); err == nil {
			digests = append(digests, diff.Of(copied.Target, copied.Doc, (*bodies)[start:]))
			visit(copied, (*bodies)[start:])
		}
	}
	if err != nil {
		digests = append(digests, diff.Digest{})
	}
	p.add(doc, newcomer, digests...)
	return err
}

func (l *Link) digest(side diff.Side, page scan.Page) *PageDigests {
	p := &PageDigests{Range: page.Range, link: l, side: side}
	var body []byte
	for _, doc := range page.Docs {
		if body = body[:0]; side == diff.Source {
			_ = p.Convert(doc, &body, func(Copy, []byte) {}) // its digest says so
		} else {
			body = append(body, doc.Source...)
			p.add(doc, "", diff.Of(doc.Index, doc, body))
		}
	}
	return p
}

// add packs a document as an entry: room for the mark of its page, the lengths of the
// two parts that follow, its digests, its tenant if that is a newcomer, and its id.
func (p *PageDigests) add(doc stored.Doc, newcomer string, digests ...diff.Digest) {
	start := len(p.packed)
	p.packed = binary.AppendUvarint(append(p.packed, 0, byte(len(digests))), uint64(len(newcomer)))
	for _, digest := range digests {
		p.packed = append(p.packed, digest[:]...)
	}
	p.packed = append(append(p.packed, newcomer...), doc.ID...)
	p.docs = append(p.docs, packedDoc{doc.SeqNo, start, len(p.packed)})
}

// entriesFrom leaves out a document whose tenant's name is too long to keep. It then differs, and is looked up.
func (p *PageDigests) entriesFrom(seqNo int64, mark byte) []ledger.Entry {
	for _, doc := range p.docs {
		p.packed[doc.start] = mark
	}
	text, entries := string(p.packed), make([]ledger.Entry, 0, len(p.docs))
	for _, doc := range p.docs {
		if doc.seqNo >= seqNo && doc.end-doc.start <= ledger.MaxIDBytes {
			entries = append(entries, ledger.Entry{SeqNo: doc.seqNo, ID: text[doc.start:doc.end]})
		}
	}
	return entries
}

func (p *PageDigests) addTo(d *diff.Diff) error {
	for _, doc := range p.docs {
		if err := unpack(p.packed[doc.start:doc.end]).addTo(d, p.side); err != nil {
			return err
		}
	}
	return nil
}

// entry is one document's part of a PageDigests.
type entry struct {
	page                  byte
	digests, newcomer, id []byte
}

// unpack gives a damaged entry no parts, so that its counterpart on the other side differs.
func unpack(packed []byte) entry {
	if len(packed) < 2 {
		return entry{}
	}
	digests := int(packed[1]) * len(diff.Digest{})
	newcomer, size := binary.Uvarint(packed[2:])
	rest := packed[2+max(size, 0):]
	if size <= 0 || digests >= len(rest) || newcomer >= uint64(len(rest)-digests) {
		return entry{}
	}
	return entry{packed[0], rest[:digests], rest[digests:][:newcomer], rest[digests:][newcomer:]}
}

func (e entry) addTo(d *diff.Diff, side diff.Side) error {
	for rest := e.digests; len(rest) > 0; rest = rest[len(diff.Digest{}):] {
		if err := d.Add(side, e.id, diff.Digest(rest)); err != nil {
			return err
		}
	}
	return nil
}
