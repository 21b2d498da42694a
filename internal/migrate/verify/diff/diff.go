// Package diff finds the ids on which two streams of documents differ. The streams may come in any
// order and be of any size: digests are spread over files by id, and compared one file at a time.
// A digest is compared only with that of the same id, so a difference goes unseen once in 2^64.
package diff

import (
	"bufio"
	"encoding/binary"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"esctl/internal/stored"
)

// Side is one of the two streams.
type Side byte

// The sides.
const (
	Source Side = iota
	Target
)

const (
	docsPerFile = 50_000
	maxFiles    = 2000
	sumBytes    = 8
	headerBytes = 1 + sumBytes + 2 // side, sum, length of the key
	targetBytes = 4                // a key is a hash of the target's name, then the id
)

// Diff collects digests. Add is safe for concurrent use.
type Diff struct {
	dir     string
	mu      sync.Mutex
	files   []*os.File
	writers []*bufio.Writer
}

// New makes room below parent for about docs documents a side.
func New(parent string, docs int64) (*Diff, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, "diff-")
	if err != nil {
		return nil, err
	}
	d := &Diff{dir: dir}
	for n := range int(min(docs/docsPerFile+1, maxFiles)) {
		file, err := os.Create(filepath.Join(dir, strconv.Itoa(n)))
		if err != nil {
			return nil, errors.Join(err, d.Close())
		}
		d.files, d.writers = append(d.files, file), append(d.writers, bufio.NewWriterSize(file, 16<<10))
	}
	return d, nil
}

// Close deletes the files.
func (d *Diff) Close() error {
	for _, file := range d.files {
		file.Close()
	}
	return os.RemoveAll(d.dir)
}

// Digest stands for a copy of a document: a sum of its target, routing, version and content, then a hash of the
// target alone. No target holds the zero digest.
type Digest [sumBytes + targetBytes]byte

// Of digests a document that target should hold, or does.
func Of(target string, doc stored.Doc, content []byte) (digest Digest) {
	var buffer [128]byte
	place := xxhash.Sum64String(target)
	parts := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(buffer[:0], place), xxhash.Sum64(content))
	binary.BigEndian.PutUint64(digest[:], xxhash.Sum64(append(binary.AppendVarint(parts, doc.Version), doc.Routing...)))
	binary.BigEndian.PutUint32(digest[sumBytes:], uint32(place))
	return digest
}

// Add takes in one side's digest for an id.
func (d *Diff) Add(side Side, id []byte, digest Digest) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	writer := d.writers[xxhash.Sum64(id)%uint64(len(d.writers))]
	record := append(append(writer.AvailableBuffer(), byte(side)), digest[:sumBytes]...)
	record = binary.BigEndian.AppendUint16(record, uint16(targetBytes+len(id)))
	_, err := writer.Write(append(append(record, digest[sumBytes:]...), id...))
	return err
}

// Suspect makes an id differ, whatever its digests say.
func (d *Diff) Suspect(id string) error { return d.Add(Source, []byte(id), Digest{}) }

// Differing yields, at most batch at a time, every id that some target does not hold exactly once and
// as it should. It can be read more than once.
func (d *Diff) Differing(batch int) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		var ids []string
		for i := range d.files {
			found, err := d.differingIn(i)
			if err != nil {
				yield(nil, err)
				return
			}
			for ids = append(ids, found...); len(ids) >= batch; ids = ids[batch:] {
				if !yield(ids[:batch], nil) {
					return
				}
			}
		}
		if len(ids) > 0 {
			yield(ids, nil)
		}
	}
}

func (d *Diff) differingIn(file int) (ids []string, err error) {
	type seen struct {
		count   [2]int32
		digests [2]uint64
	}
	if err := d.writers[file].Flush(); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(d.files[file].Name())
	text, byKey := string(data), make(map[string]seen, min(len(data)/64, docsPerFile))
	for err == nil && len(data) > 0 {
		end := headerBytes + int(binary.BigEndian.Uint16(data[headerBytes-2:]))
		key, side := text[headerBytes:end], data[0]
		s := byKey[key]
		s.count[side]++
		s.digests[side] = binary.BigEndian.Uint64(data[1:])
		byKey[key], data, text = s, data[end:], text[end:]
	}
	for key, s := range byKey {
		if s.count != [2]int32{1, 1} || s.digests[Source] != s.digests[Target] {
			ids = append(ids, strings.Clone(key[targetBytes:]))
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
}
