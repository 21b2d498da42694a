package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"unsafe"

	"esctl/internal/stored"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/jsonc"
)

// parseHits takes documents out of a reply without decoding them, so every value keeps its spelling.
// It owns body from here on.
func parseHits(body []byte) (stored.Hits, error) {
	page, err := readPage(body)
	if err != nil {
		// The engines accept comments and a byte order mark in a document, and send them back as they are.
		page, err = readPage(jsonc.ToJSONInPlace(bytes.ReplaceAll(body, []byte("\"_source\":\uFEFF"), []byte(`"_source":`))))
	}
	switch {
	case err != nil && page.doc.ID != "":
		return stored.Hits{}, fmt.Errorf("document %q of %s is not stored as valid JSON, which breaks every reply that holds it; write it again",
			page.doc.ID, page.doc.Index)
	case err != nil:
		return stored.Hits{}, malformed(err)
	case !page.hasShards:
		return stored.Hits{}, malformed(errors.New("a search reply has no _shards section"))
	}
	if err := page.status.check(); err != nil {
		return stored.Hits{}, err
	}
	return page.hits, nil
}

// pageReader validates a reply and finds its documents in one pass, as this is most of a copy's own work.
type pageReader struct {
	decoder   *jsontext.Decoder
	hits      stored.Hits
	doc       stored.Doc // the one read last
	status    searchStatus
	hasShards bool
}

func readPage(body []byte) (*pageReader, error) {
	r := &pageReader{
		decoder: jsontext.NewDecoder(bytes.NewBuffer(body), lenient),
		hits:    stored.Hits{Raw: unsafe.String(unsafe.SliceData(body), len(body))},
	}
	return r, r.members(func(key string) error {
		switch key {
		case "timed_out":
			return json.UnmarshalDecode(r.decoder, &r.status.TimedOut)
		case "_shards":
			r.hasShards = true
			return json.UnmarshalDecode(r.decoder, &r.status.Shards)
		case "hits":
			return r.members(r.hitsMember)
		}
		return r.decoder.SkipValue()
	})
}

// value is the next value as a slice of the reply.
func (r *pageReader) value() (string, error) {
	raw, err := r.decoder.ReadValue()
	end := int(r.decoder.InputOffset())
	return r.hits.Raw[end-len(raw) : end], err
}

// each calls read until the object or array that comes next has ended.
func (r *pageReader) each(open, end jsontext.Kind, read func() error) error {
	token, err := r.decoder.ReadToken()
	if err == nil && token.Kind() != open {
		return fmt.Errorf("a search reply has %s where %s belongs", token.Kind(), open)
	}
	for err == nil && r.decoder.PeekKind() != end {
		err = read()
	}
	if err == nil {
		_, err = r.decoder.ReadToken()
	}
	return err
}

// members has read consume the value of each key. The keys that matter here have no escapes.
func (r *pageReader) members(read func(key string) error) error {
	return r.each('{', '}', func() error {
		key, err := r.value()
		if err != nil {
			return err
		}
		return read(key[1 : len(key)-1])
	})
}

func (r *pageReader) hitsMember(key string) error {
	if key != "hits" {
		value, err := r.value()
		if key == "total" {
			r.hits.Total = gjson.Get(value, "value").Int()
		}
		return err
	}
	member := r.docMember
	return r.each('[', ']', func() error {
		r.doc = stored.Doc{}
		err := r.members(member)
		r.hits.Docs = append(r.hits.Docs, r.doc)
		return err
	})
}

func (r *pageReader) docMember(key string) error {
	value, err := r.value()
	switch doc := &r.doc; key {
	case "_index":
		doc.Index = gjson.Parse(value).Str
	case "_id":
		doc.ID = gjson.Parse(value).Str
	case "_routing":
		doc.Routing = gjson.Parse(value).Str
	case "_version":
		doc.Version = gjson.Parse(value).Int()
	case "_seq_no":
		doc.SeqNo = gjson.Parse(value).Int()
	case "_primary_term":
		doc.PrimaryTerm = gjson.Parse(value).Int()
	case "sort":
		doc.Sort = value
	case "_source":
		doc.Source = value
	}
	return err
}
