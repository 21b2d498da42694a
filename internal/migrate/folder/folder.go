// Package folder is a migration's folder beside its plan. It holds a cache, and lists for the user
// to read. Losing it costs only time, so nothing in it is synced.
package folder

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"
)

// The lists that users are pointed at.
const (
	RejectedFile    = "rejected.ndjson"
	DifferencesFile = "differences.ndjson"
	UnplacedFile    = "unplaced.ndjson"
	StragglersFile  = "stragglers.ndjson"
)

// LockFile is what a process holds while it uses a folder.
const LockFile = "lock"

// Folder is one such folder.
type Folder struct {
	Dir       string
	lock      *flock.Flock
	temporary bool
}

// At is the folder at dir, which need not exist yet.
func At(dir string) *Folder { return &Folder{Dir: dir, lock: flock.New(filepath.Join(dir, LockFile))} }

// Beside is the folder of a plan file.
func Beside(planPath string) *Folder { return At(planPath + ".state") }

// Temporary is a new folder, for when the usual one is read-only or in use.
func Temporary() (*Folder, error) {
	dir, err := os.MkdirTemp("", "esctl-migration-")
	f := At(dir)
	f.temporary = true
	return f, err
}

// IsTemporary reports whether the cache ends with this process.
func (f *Folder) IsTemporary() bool { return f.temporary }

// Path names a file in the folder.
func (f *Folder) Path(name string) string { return filepath.Join(f.Dir, name) }

// Address tells this folder from those on other machines.
func (f *Folder) Address() string {
	host, _ := os.Hostname()
	path, _ := filepath.Abs(f.Dir)
	return host + ":" + path
}

// Create makes the folder if it is missing.
func (f *Folder) Create() error { return os.MkdirAll(f.Dir, 0o700) }

// Delete deletes a file or folder, if it exists.
func (f *Folder) Delete(name string) error { return os.RemoveAll(f.Path(name)) }

// Lock takes the folder for this process, waiting up to wait, and reports whether it could. The system
// frees it if the process dies.
func (f *Folder) Lock(ctx context.Context, wait time.Duration) bool {
	if f.Create() != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	locked, _ := f.lock.TryLockContext(ctx, 20*time.Millisecond) // it may be in use, or read-only
	return locked && os.RemoveAll(f.Scratch()) == nil
}

// Release frees the folder, if this process holds it.
func (f *Folder) Release() { _ = f.lock.Unlock() } // as exiting would

// Close is Release, after which only the lists stay of a temporary folder.
func (f *Folder) Close() {
	f.Release()
	if !f.temporary {
		return
	}
	entries, _ := os.ReadDir(f.Dir) // what cannot be deleted is left to the system
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != filepath.Ext(RejectedFile) {
			_ = f.Delete(entry.Name())
		}
	}
	_ = os.Remove(f.Dir)
}

// probe reports whether the folder has ever been locked, and whether another process holds it now.
func (f *Folder) probe() (known, held bool) {
	probe := flock.New(f.lock.Path(), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return err == nil, err == nil && !free && !f.lock.Locked()
}

// InUse reports whether another process holds the folder.
func (f *Folder) InUse() bool {
	_, held := f.probe()
	return held
}

// Abandoned reports whether address is a folder on this machine that no process holds.
func Abandoned(address string) bool {
	host, _ := os.Hostname()
	dir, here := strings.CutPrefix(address, host+":")
	if !here {
		return false
	}
	known, held := At(dir).probe()
	return known && !held
}

// Scratch is where the holder of the lock keeps what lasts no longer than it does.
func (f *Folder) Scratch() string { return f.Path("work") }

// Destroy deletes the folder.
func (f *Folder) Destroy() error { return errors.Join(f.lock.Unlock(), os.RemoveAll(f.Dir)) }

// List is a file of one JSON value a line, being written. It replaces the old one when it is closed.
type List[T any] struct {
	path    string
	file    *os.File
	buffer  *bufio.Writer
	encoder *jsontext.Encoder
}

// NewList starts a list. Nothing is written until it has an item.
func NewList[T any](f *Folder, name string) *List[T] { return &List[T]{path: f.Path(name)} }

// Add appends an item.
func (l *List[T]) Add(item T) (err error) {
	if l.file == nil {
		if l.file, err = os.CreateTemp(filepath.Dir(l.path), "partial-"); err != nil {
			return err
		}
		l.buffer = bufio.NewWriter(l.file)
		l.encoder = jsontext.NewEncoder(l.buffer, jsontext.AllowInvalidUTF8(true))
	}
	return json.MarshalEncode(l.encoder, item)
}

// Close puts the list in place, or deletes the old one if this is empty.
func (l *List[T]) Close() error {
	if l.file == nil {
		return os.RemoveAll(l.path)
	}
	if err := errors.Join(l.buffer.Flush(), l.file.Close()); err != nil {
		return errors.Join(err, os.Remove(l.file.Name()))
	}
	return os.Rename(l.file.Name(), l.path)
}

// Save replaces a list.
func Save[T any](f *Folder, name string, items ...T) (err error) {
	list := NewList[T](f, name)
	for i := 0; i < len(items) && err == nil; i++ {
		err = list.Add(items[i])
	}
	return errors.Join(err, list.Close())
}

// Read yields the items of a list, and none if there is no such file.
func Read[T any](f *Folder, name string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		file, err := os.Open(f.Path(name))
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				yield(*new(T), err)
			}
			return
		}
		defer file.Close()
		for decoder := jsontext.NewDecoder(file); err == nil; {
			var item T
			if err = json.UnmarshalDecode(decoder, &item); errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
				return
			} else if err != nil {
				err = fmt.Errorf("%s is damaged: %w", file.Name(), err)
			}
			if !yield(item, err) {
				return
			}
		}
	}
}
