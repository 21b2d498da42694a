package input

import (
	"bufio"
	"bytes"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// IsGzip reports whether start is the start of gzip data.
func IsGzip(start []byte) bool { return bytes.HasPrefix(start, []byte{0x1f, 0x8b}) }

// Unpacked is the content of r, whether it is plain or compressed with gzip or zstd.
func Unpacked(r *bufio.Reader) (io.Reader, error) {
	switch start, _ := r.Peek(4); { // an error comes again with the next read
	case IsGzip(start):
		return gzip.NewReader(r)
	case bytes.Equal(start, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20)) // which then starts nothing that must be closed
	}
	return r, nil
}
