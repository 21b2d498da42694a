package cluster

import (
	"context"
	"net/http"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/go-json-experiment/json/jsontext"

	"esctl/internal/stored"
)

type docReply struct {
	SeqNo       int64          `json:"_seq_no"`
	PrimaryTerm int64          `json:"_primary_term"`
	Source      jsontext.Value `json:"_source"`
}

// GetDoc reads the latest version of a document. If there is none, its primary term is 0.
func (c *Client) GetDoc(ctx context.Context, index, id string) (stored.Doc, error) {
	reply, err := call[docReply](ctx, c, esapi.GetRequest{Index: escape(index)[0], DocumentID: id})
	if IsNotFound(err) {
		err = nil
	}
	return stored.Doc{Index: index, ID: id, SeqNo: reply.SeqNo, PrimaryTerm: reply.PrimaryTerm, Source: string(reply.Source)}, err
}

// ReplaceDoc is compare-and-swap: it stores doc through an alias unless the document has changed since
// it was read, and returns it as stored. A conflict may be with a try of its own whose answer was lost.
func (c *Client) ReplaceDoc(ctx context.Context, alias string, doc stored.Doc) (stored.Doc, error) {
	request := esapi.IndexRequest{
		Index: escape(alias)[0], DocumentID: doc.ID, Body: strings.NewReader(doc.Source), RequireAlias: new(true), OpType: "create",
	}
	if doc.PrimaryTerm > 0 {
		request.OpType, request.IfSeqNo, request.IfPrimaryTerm = "", new(int(doc.SeqNo)), new(int(doc.PrimaryTerm))
	}
	reply, err := call[docReply](ctx, c, request)
	doc.SeqNo, doc.PrimaryTerm = reply.SeqNo, reply.PrimaryTerm
	return doc, err
}

// IsConflict reports whether a document had changed since it was read.
func IsConflict(err error) bool { return HasStatus(err, http.StatusConflict) }
