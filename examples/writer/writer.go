package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"
)

const (
	patience = 2 * time.Minute // well above the cut-over's --max-block
	pause    = 50 * time.Millisecond
)

// Product is what the application knows. Its attributes are all keywords; esctl migrate transform shows the slots of other types.
type Product struct {
	ID    string            `json:"id"`
	Title string            `json:"title"`
	Attrs map[string]string `json:"attrs"`
}

func (p Product) document(nested bool) any {
	if !nested || len(p.Attrs) == 0 { // no attributes look the same in both shapes
		return map[string]any{"title": p.Title, "attrs": p.Attrs}
	}
	var entries []map[string]string
	for _, name := range slices.Sorted(maps.Keys(p.Attrs)) {
		entries = append(entries, map[string]string{"name": name, "value_keyword": p.Attrs[name]})
	}
	return map[string]any{"title": p.Title, "attrs": map[string]any{"entries": entries}}
}

// Writer writes in the shape that was last accepted. It is safe for concurrent use.
type Writer struct {
	aliasURL string
	nested   atomic.Bool
}

// NewWriter makes the old indices refuse the new shape, as the new index refuses the old. They would
// otherwise take "entries" for one more attribute after a rollback, and give no error.
func NewWriter(ctx context.Context, aliasURL string) (*Writer, error) {
	const guard = `{"properties": {"attrs": {"properties": {"entries": {"type": "object", "dynamic": "strict"}}}}}`
	status, reply, err := put(ctx, aliasURL+"/_mapping", json.RawMessage(guard))
	// The new index refuses this mapping, and needs none.
	if err == nil && status != http.StatusOK && status != http.StatusBadRequest {
		err = fmt.Errorf("cannot guard the old shape (%d): %s", status, reply)
	}
	return &Writer{aliasURL: aliasURL}, err
}

// Put returns nil once the whole product is stored.
func (w *Writer) Put(ctx context.Context, p Product) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	nested := w.nested.Load()
	for refusals := 0; ; {
		status, reply, err := put(ctx, w.aliasURL+"/_doc/"+url.PathEscape(p.ID), p.document(nested))
		switch {
		case status == http.StatusOK || status == http.StatusCreated:
			w.nested.Store(nested)
			return nil
		case status == http.StatusBadRequest && refusals < 2: // the alias has moved, perhaps between two tries
			nested, refusals = !nested, refusals+1
		case ctx.Err() == nil && (err != nil || passes(status, reply)): // storing a whole document twice does no harm
			time.Sleep(pause)
		case err != nil:
			return fmt.Errorf("%s may not be stored: %w", p.ID, err)
		default:
			return fmt.Errorf("%s is refused (%d): %s", p.ID, status, reply)
		}
	}
}

// passes reports whether a refusal is one to wait out, as the write block is.
func passes(status int, reply []byte) bool {
	return status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable ||
		status == http.StatusForbidden && bytes.Contains(reply, []byte("cluster_block_exception"))
}

func put(ctx context.Context, address string, body any) (status int, reply []byte, err error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return 0, nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, address, bytes.NewReader(encoded))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}
