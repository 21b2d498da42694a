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
	"strings"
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

// shape is how an index holds attributes.
type shape struct {
	nested bool
	flat   map[string]bool // the attributes that need a copy beside their entry, since searches read that
}

func (p Product) document(s shape) any {
	if !s.nested || len(p.Attrs) == 0 { // no attributes look the same in both shapes
		return map[string]any{"title": p.Title, "attrs": p.Attrs}
	}
	var entries []map[string]string
	copies := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(p.Attrs)) {
		entries = append(entries, map[string]string{"name": name, "value_keyword": p.Attrs[name]})
		if s.flat[name] {
			copies[name] = p.Attrs[name]
		}
	}
	attrs := map[string]any{"entries": entries}
	if len(copies) > 0 {
		attrs["flat"] = copies
	}
	return map[string]any{"title": p.Title, "attrs": attrs}
}

// Writer starts with the old shape, and looks at the mapping whenever a write is refused. It is safe for concurrent use.
type Writer struct {
	aliasURL string
	shape    atomic.Pointer[shape]
}

// NewWriter makes the old indices refuse the new shape, as the new index refuses the old. They would
// otherwise take "entries" for one more attribute after a rollback, and give no error.
func NewWriter(ctx context.Context, aliasURL string) (*Writer, error) {
	const guard = `{"properties": {"attrs": {"properties": {"entries": {"type": "object", "dynamic": "strict"}}}}}`
	status, reply, err := send(ctx, http.MethodPut, aliasURL+"/_mapping", json.RawMessage(guard))
	// The new index refuses this mapping, and needs none.
	if err == nil && status != http.StatusOK && status != http.StatusBadRequest {
		err = fmt.Errorf("cannot guard the old shape (%d): %s", status, reply)
	}
	w := &Writer{aliasURL: aliasURL}
	w.shape.Store(&shape{})
	return w, err
}

// readShape asks the indices that the alias leads to now.
func (w *Writer) readShape(ctx context.Context) error {
	status, reply, err := send(ctx, http.MethodGet, w.aliasURL+"/_mapping/field/attrs.entries.name,attrs.flat.*", nil)
	if err != nil {
		return err
	}
	var indices map[string]struct {
		Mappings map[string]any `json:"mappings"`
	}
	if status != http.StatusOK || json.Unmarshal(reply, &indices) != nil {
		return fmt.Errorf("cannot read the mapping (%d): %s", status, reply)
	}
	s := shape{flat: map[string]bool{}}
	for _, index := range indices {
		for field := range index.Mappings {
			if name, isCopy := strings.CutPrefix(field, "attrs.flat."); isCopy {
				s.flat[name] = true
			} else {
				s.nested = true
			}
		}
	}
	w.shape.Store(&s)
	return nil
}

// Put returns nil once the whole product is stored.
func (w *Writer) Put(ctx context.Context, p Product) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for refusals := 0; ; {
		status, reply, err := send(ctx, http.MethodPut, w.aliasURL+"/_doc/"+url.PathEscape(p.ID), p.document(*w.shape.Load()))
		switch {
		case status == http.StatusOK || status == http.StatusCreated:
			return nil
		case status == http.StatusBadRequest && refusals < 2: // the alias has moved, perhaps between two tries
			refusals++
			if err := w.readShape(ctx); err != nil {
				return fmt.Errorf("%s is not stored: %w", p.ID, err)
			}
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

func send(ctx context.Context, method, address string, body any) (status int, reply []byte, err error) {
	var encoded []byte
	if body != nil {
		if encoded, err = json.Marshal(body); err != nil {
			return 0, nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(encoded))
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
