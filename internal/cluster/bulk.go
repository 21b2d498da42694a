package cluster

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"esctl/internal/jsontree"
	"esctl/internal/stored"
)

// Bulk applies writes, those to one document in order, and returns an outcome for each. Writes that
// fail for a passing reason are sent again, and a request that is too large is split. Ingest
// pipelines are bypassed, except a final one. Through an alias, it never creates an index.
func (c *Client) Bulk(ctx context.Context, to stored.Handle, writes []stored.Write) ([]stored.Outcome, error) {
	items, err := c.bulk(ctx, to, writes)
	outcomes := make([]stored.Outcome, len(items))
	for i, item := range items {
		outcomes[i] = stored.Outcome{Created: item.Status == http.StatusCreated, Outranked: item.Status == http.StatusConflict}
		if item.refused() {
			outcomes[i].Refusal = item.Error.String()
		}
	}
	return outcomes, err
}

// probe is a delete that any document or tombstone outranks.
const probe stored.Action = -1

// Tombstones gives, by id, the versions at which the index remembers that documents were deleted.
// No API lists them, but a conflict names one. The probe that causes it changes no document; where
// the index remembers nothing, it leaves a tombstone of version 0.
func (c *Client) Tombstones(ctx context.Context, index string, deleted []stored.Doc) (map[string]int64, error) {
	writes := make([]stored.Write, len(deleted))
	for i, doc := range deleted {
		writes[i] = stored.Write{Action: probe, Doc: doc}
	}
	items, err := c.bulk(ctx, stored.Handle{Index: index, Alias: index}, writes)
	if HasStatus(err, http.StatusForbidden) { // blocked, or read-only to this user
		return nil, nil
	}
	versions, current := map[string]int64{}, regexp.MustCompile(`current version \[(\d+)\] is higher or equal to the one provided \[0\]$`)
	for i, item := range items {
		if item.Status != http.StatusConflict || item.Error == nil {
			continue
		}
		if match := current.FindStringSubmatch(item.Error.Reason); match != nil {
			versions[deleted[i].ID], _ = strconv.ParseInt(match[1], 10, 64)
		}
	}
	return versions, err
}

type bulkItem struct {
	Status int           `json:"status"`
	Error  *stored.Cause `json:"error"`
}

func (i bulkItem) refused() bool {
	return i.Error != nil && (i.Status == http.StatusBadRequest && i.Error.Type != "index_closed_exception" || i.Status == http.StatusRequestEntityTooLarge)
}

func (c *Client) bulk(ctx context.Context, to stored.Handle, writes []stored.Write) ([]bulkItem, error) {
	request := bulkRequest{to: to, writes: writes, items: make([]bulkItem, len(writes))}
	all := make([]int, len(writes))
	for i := range all {
		all[i] = i
	}
	return request.items, request.complete(ctx, c, all)
}

type bulkRequest struct {
	to     stored.Handle
	writes []stored.Write
	items  []bulkItem
}

func (r bulkRequest) complete(ctx context.Context, c *Client, pending []int) error {
	if len(pending) == 0 {
		return nil
	}
	once := c.WithRetry(Retry{})
	err := c.Persist(ctx, func() (err error) {
		pending, err = r.send(ctx, once, pending)
		return err
	})
	switch {
	case !HasStatus(err, http.StatusRequestEntityTooLarge):
		return err
	case len(pending) == 1:
		r.items[pending[0]] = bulkItem{http.StatusRequestEntityTooLarge, &stored.Cause{Reason: "the document is larger than the cluster accepts in one request (413)"}}
		return nil
	}
	if err := r.complete(ctx, c, pending[:len(pending)/2]); err != nil {
		return err
	}
	return r.complete(ctx, c, pending[len(pending)/2:])
}

// send makes one request and returns the writes that are still to do.
func (r bulkRequest) send(ctx context.Context, c *Client, chosen []int) (pending []int, err error) {
	type bulkReply struct {
		Items []struct {
			Index  bulkItem `json:"index"`
			Create bulkItem `json:"create"`
			Delete bulkItem `json:"delete"`
		} `json:"items"`
	}
	reply, err := call[bulkReply](ctx, c, esapi.BulkRequest{
		Index: escape(cmp.Or(r.to.Alias, r.to.Index))[0], Body: bytes.NewReader(r.body(chosen)), Pipeline: "_none", RequireAlias: new(r.to.Alias != ""),
		FilterPath: []string{"items.*.status", "items.*.error"},
	})
	if err != nil {
		return chosen, err
	}
	if len(reply.Items) < len(chosen) {
		return chosen, transient("the cluster answered for %d of %d writes", len(reply.Items), len(chosen))
	}
	for i, at := range chosen {
		item := cmp.Or(reply.Items[i].Index, reply.Items[i].Delete, reply.Items[i].Create)
		if r.items[at] = item; item.Error == nil || item.Status == http.StatusConflict || item.refused() {
			continue
		}
		pending = append(pending, at)
		err = &Error{item.Status, item.Error.Type, fmt.Sprintf("%s refuses writes (%d): %s", r.to.Index, item.Status, item.Error)}
		if !IsTransient(err) {
			break
		}
	}
	return pending, err
}

func (r bulkRequest) body(chosen []int) []byte {
	size := 0
	for _, at := range chosen {
		size += len(r.writes[at].Body) + len(r.writes[at].Doc.ID) + len(r.writes[at].Doc.Routing) + 90
	}
	body := make([]byte, 0, size)
	for _, at := range chosen {
		body = appendWrite(body, r.writes[at])
	}
	has := func(actions ...stored.Action) bool {
		return slices.ContainsFunc(chosen, func(at int) bool { return slices.Contains(actions, r.writes[at].Action) })
	}
	// A delete with a version ignores require_alias, and creates a missing index unless the request
	// also has an index action. This one cannot succeed.
	if has(stored.Bury, probe) && !has(stored.Put) {
		body = append(body, `{"index":{"_id":"esctl","if_seq_no":9007199254740991,"if_primary_term":1}}`+"\n{}\n"...)
	}
	return body
}

func appendWrite(body []byte, w stored.Write) []byte {
	action, stores := `{"delete":{"_id":`, w.Action.Stores()
	if w.Action == stored.Create {
		action = `{"create":{"_id":`
	} else if stores {
		action = `{"index":{"_id":`
	}
	body = jsontree.AppendString(append(body, action...), w.Doc.ID)
	if w.Doc.Routing != "" {
		body = jsontree.AppendString(append(body, `,"routing":`...), w.Doc.Routing)
	}
	switch w.Action {
	case stored.Put, stored.Bury:
		body = strconv.AppendInt(append(body, `,"version_type":"external_gte","version":`...), w.Doc.Version, 10)
	case stored.Supersede:
		body = strconv.AppendInt(append(body, `,"version_type":"external","version":`...), w.Doc.Version, 10)
	case stored.Delete, stored.Replace:
		body = fmt.Appendf(body, `,"if_seq_no":%d,"if_primary_term":%d`, w.Doc.SeqNo, w.Doc.PrimaryTerm)
	case probe:
		body = append(body, `,"version_type":"external","version":0`...)
	}
	if body = append(body, "}}\n"...); stores {
		body = append(append(body, w.Body...), '\n')
	}
	return body
}
