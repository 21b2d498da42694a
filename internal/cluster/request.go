package cluster

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"esctl/internal/words"
)

// Retry says how long a call keeps trying through failures that may pass.
type Retry struct {
	Patience time.Duration   // zero sends each request once
	Notify   func(err error) // optional; called before each new try
}

// WithRetry returns a client for the same connection with another retry policy.
func (c *Client) WithRetry(retry Retry) *Client {
	clone := *c
	clone.retry = retry
	return &clone
}

// Persist repeats try, with growing pauses, while it fails in a way that may pass.
func (c *Client) Persist(ctx context.Context, try func() error) error {
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval, pause.Multiplier, pause.MaxInterval = 50*time.Millisecond, 2, 5*time.Second
	var firstFailure time.Time
	for {
		err := try()
		if err == nil || !IsTransient(err) || ctx.Err() != nil {
			return err
		}
		if firstFailure.IsZero() {
			firstFailure = time.Now()
		}
		wait := pause.NextBackOff()
		if time.Since(firstFailure)+wait > c.retry.Patience || IsTimeout(err) && c.timeout > c.retry.Patience {
			return err
		}
		if c.retry.Notify != nil {
			c.retry.Notify(err)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(wait):
		}
	}
}

type performer func(*http.Request) (*http.Response, error)

func (p performer) Perform(request *http.Request) (*http.Response, error) { return p(request) }

// stream sends a request that is safe to repeat, and hands each successful reply to read. A
// transient error from read, such as a cut connection or partial results, repeats the request.
func (c *Client) stream(ctx context.Context, request esapi.Request, read func(io.Reader) error) error {
	_, err := request.Do(ctx, performer(func(built *http.Request) (*http.Response, error) {
		return &http.Response{}, c.Persist(ctx, func() error { return c.send(ctx, built, read) })
	}))
	return err
}

func (c *Client) send(ctx context.Context, built *http.Request, read func(io.Reader) error) error {
	built = c.packed(built)
	return c.onSomeNode(ctx, func(n *node) (bool, error) { return c.sendTo(ctx, n, built, read) })
}

// sendTo makes one request. If sent is false, no connection was made, so no server has seen it.
func (c *Client) sendTo(ctx context.Context, n *node, built *http.Request, read func(io.Reader) error) (sent bool, err error) {
	bounded, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	var connected atomic.Bool
	request := n.request(httptrace.WithClientTrace(bounded, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}), built)
	if err := c.credentials.authorize(request); err != nil {
		return false, err
	}
	failed := func(err error) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		n.setUp(false)
		return c.connectionError(n, err)
	}

	started := time.Now()
	response, err := c.unpacking(n.transport).RoundTrip(request)
	if err != nil {
		err = failed(err)
		c.log(request, started, err.Error())
		return connected.Load(), err
	}
	defer response.Body.Close()
	defer c.log(request, started, strconv.Itoa(response.StatusCode))
	if status := response.StatusCode; status >= http.StatusMultipleChoices {
		if status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout { // cut off from its cluster, or dead behind a proxy
			n.setUp(false)
		}
		return true, c.responseError(n, built, response)
	}
	body := &watchedReader{reader: response.Body}
	err = read(body)
	if body.err != nil {
		return true, failed(body.err)
	}
	return true, err
}

// request addresses a copy of built to the node.
func (n *node) request(ctx context.Context, built *http.Request) *http.Request {
	request := built.Clone(ctx)
	if built.GetBody != nil {
		request.Body, _ = built.GetBody() // bodies are in memory
	}
	target := n.url
	target.Path, target.RawPath = n.url.Path+built.URL.Path, n.url.EscapedPath()+built.URL.EscapedPath()
	target.RawQuery = built.URL.RawQuery
	request.URL, request.Host = &target, ""
	request.Header.Set("User-Agent", "esctl")
	return request
}

// log leaves out headers and bodies, which is where secrets and documents are.
func (c *Client) log(request *http.Request, started time.Time, outcome string) {
	if c.config.Log != nil {
		c.config.Log("%s %s (%s sent, %s): %s", request.Method, request.URL, words.Bytes(request.ContentLength), words.Duration(time.Since(started)), outcome)
	}
}

// watchedReader tells a cut connection from a reply that is malformed.
type watchedReader struct {
	reader io.Reader
	err    error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.reader.Read(p)
	if err != nil && err != io.EOF {
		w.err = err
	}
	return n, err
}

// fetch returns the whole reply.
func (c *Client) fetch(ctx context.Context, request esapi.Request) (body []byte, err error) {
	err = c.stream(ctx, request, func(reply io.Reader) (err error) {
		body, err = io.ReadAll(reply)
		return err
	})
	return body, err
}

// call decodes the reply into a T. If *T has a check method, an error from it fails the try.
func call[T any](ctx context.Context, c *Client, request esapi.Request) (reply T, err error) {
	err = c.stream(ctx, request, func(body io.Reader) error {
		reply = *new(T)
		if err := json.UnmarshalRead(body, &reply, lenient); err != nil {
			return malformed(err)
		}
		if checked, ok := any(&reply).(interface{ check() error }); ok {
			return checked.check()
		}
		return nil
	})
	return reply, err
}

var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func decode(body []byte, into any) error {
	if err := json.Unmarshal(body, into, lenient); err != nil {
		return malformed(err)
	}
	return nil
}

func malformed(err error) error { return fmt.Errorf("the cluster sent malformed JSON: %w", err) }

// jsonBody encodes a request body. Bodies are built from strings, numbers and trees, which always encode.
func jsonBody(value any) io.Reader {
	body, err := json.Marshal(value, lenient)
	if err != nil {
		panic(err)
	}
	return bytes.NewReader(body)
}

// object is a request body in the making.
type object = map[string]any

// escape makes names safe in a URL path, which esapi leaves to its caller. A name may be a comma list.
func escape(names ...string) []string {
	var escaped []string
	for _, name := range names {
		for part := range strings.SplitSeq(name, ",") {
			if part = strings.TrimSpace(part); part != "" {
				escaped = append(escaped, strings.ReplaceAll(url.PathEscape(part), "%2A", "*"))
			}
		}
	}
	return escaped
}

// inBatches calls send with as many of the names as fit in a URL, which the engines limit to 4 kB.
// A list that excludes some names means something else in parts, so it is sent whole.
func inBatches(names []string, send func(escaped []string) error) error {
	const room = 3000
	rest := escape(names...)
	whole := slices.ContainsFunc(rest, func(name string) bool { return strings.HasPrefix(name, "-") })
	for len(rest) > 0 {
		count, used := 0, 0
		for ; count < len(rest) && (used < room || whole); count++ {
			used += len(rest[count]) + 1
		}
		if err := send(rest[:count]); err != nil {
			return err
		}
		rest = rest[count:]
	}
	return nil
}

// withParameter adds a query parameter that esapi does not know.
type withParameter struct {
	esapi.Request
	name, value string
}

func (r withParameter) Do(ctx context.Context, transport esapi.Transport) (*esapi.Response, error) {
	return r.Request.Do(ctx, performer(func(built *http.Request) (*http.Response, error) {
		query := built.URL.Query()
		query.Set(r.name, r.value)
		built.URL.RawQuery = query.Encode()
		return transport.Perform(built)
	}))
}
