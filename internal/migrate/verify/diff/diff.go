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
	headerBytes = 1 + 8 + 2 // side, digest, length of the key
	targetBytes = 8         // a key is a hash of the target's name, then the id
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

// Add takes in a document that target should hold, or does, by id, routing, version and content.
func (d *Diff) Add(side Side, target string, doc stored.Doc, content []byte) error {
	var buffer [128]byte
	record := binary.BigEndian.AppendUint64(buffer[:0], xxhash.Sum64(content))
	digest := xxhash.Sum64(append(binary.AppendVarint(record, doc.Version), doc.Routing...))
	record = binary.BigEndian.AppendUint64(append(record[:0], byte(side)), digest)
	record = binary.BigEndian.AppendUint16(record, uint16(targetBytes+len(doc.ID)))
	record = append(binary.BigEndian.AppendUint64(record, xxhash.Sum64String(target)), doc.ID...)

	d.mu.Lock()
	defer d.mu.Unlock()
	_, err := d.writers[xxhash.Sum64String(doc.ID)%uint64(len(d.writers))].Write(record)
	return err
}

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
	byKey := map[string]seen{}
	for err == nil && len(data) > 0 {
		end := headerBytes + int(binary.BigEndian.Uint16(data[headerBytes-2:]))
		key, side := string(data[headerBytes:end]), data[0]
		s := byKey[key]
		s.count[side]++
		s.digests[side] = binary.BigEndian.Uint64(data[1:])
		byKey[key], data = s, data[end:]
	}
	for key, s := range byKey {
		if s.count != [2]int32{1, 1} || s.digests[Source] != s.digests[Target] {
			ids = append(ids, key[targetBytes:])
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
}
