package cluster

import (
	"bytes"
	"io"
	"net/http"

	"github.com/klauspost/compress/gzhttp"
	"github.com/klauspost/compress/gzip"
)

// leastPackedBytes is about one packet. A smaller body arrives no sooner for being compressed.
const leastPackedBytes = 1 << 10

// Compressed returns a client for the same connection that gzips its requests, and asks for gzipped replies.
// The engines always accept such a request. They send a plain reply where http.compression is off.
func (c *Client) Compressed() *Client {
	clone := *c
	clone.compressed = true
	return &clone
}

// packed is built with its body compressed, if that is wanted and worth it.
func (c *Client) packed(built *http.Request) *http.Request {
	if !c.compressed || built.GetBody == nil || built.ContentLength < leastPackedBytes {
		return built
	}
	var body bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&body, gzip.BestSpeed) // nothing here can fail, as both ends are in memory
	plain, _ := built.GetBody()
	_, _ = io.Copy(packer, plain)
	_ = packer.Close()

	request := built.Clone(built.Context())
	request.Header.Set("Content-Encoding", "gzip")
	request.ContentLength = int64(body.Len())
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body.Bytes())), nil }
	return request
}

// unpacking asks for gzip alone: OpenSearch 2.19.0 never answers a request that accepts zstd.
func (c *Client) unpacking(transport http.RoundTripper) http.RoundTripper {
	if !c.compressed {
		return transport
	}
	return gzhttp.Transport(transport, gzhttp.TransportEnableZstd(false))
}
