package cache

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stagger/stagger/proxy/internal/disk"
)

const (
	// A file starts with its expiry in Unix seconds, and then the same with all
	// bits flipped, which shows damage. The sealed record follows.
	headerSize = 16
	// File systems hand out room in blocks, and a name takes some too.
	blockSize, nameSize = 4096, 256
	// unfinishedFor is how long a file without a header may still be being written.
	unfinishedFor = time.Minute
)

// A shard is one of the 256 directories that hold a state folder's copies, one
// to a file:
//
//	XX/RESOURCE.ROUTE.UPSTREAM.NAME
//
// All parts are digests in hex, and XX is the start of RESOURCE. So a write lists
// one shard, and only a purge lists all. A file that a crash has cut short does
// not unseal, and so none needs to be synced.
type shard struct {
	dir   string
	total *atomic.Int64 // the room that all shards take

	mu   sync.Mutex // held while the files change, so that the count is exact
	used int64
}

// fileTags are the groups that a copy belongs to.
type fileTags struct{ resource, route, upstream Tag }

func (t fileTags) in(set map[Tag]bool) bool {
	return set[t.resource] || set[t.route] || set[t.upstream]
}

func (t fileTags) fileName(name [sha256.Size]byte) string {
	return fmt.Sprintf("%x.%x.%x.%x", t.resource[:], t.route[:], t.upstream[:], name[:16])
}

// parseName reports false for a file that is not a copy.
func parseName(file string) (t fileTags, ok bool) {
	parts := strings.Split(file, ".")
	for i, tag := range []*Tag{&t.resource, &t.route, &t.upstream} {
		if len(parts) != 4 || len(parts[i]) != hex.EncodedLen(len(tag)) {
			return t, false
		}
		if _, err := hex.Decode(tag[:], []byte(parts[i])); err != nil {
			return t, false
		}
	}
	return t, true
}

func roomFor(bytes int64) int64 { return (bytes+blockSize-1)/blockSize*blockSize + nameSize }

func (s *shard) path(file string) string { return filepath.Join(s.dir, file) }

// count needs the lock.
func (s *shard) count(bytes int64) {
	s.used += bytes
	s.total.Add(bytes)
}

// read returns a sealed record, or nil if there is none or no room for it.
func (s *shard) read(name string, room *reservation) []byte {
	file, err := os.Open(s.path(name))
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || info.Size() < headerSize || !room.grow(info.Size()) {
		return nil
	}
	sealed := make([]byte, info.Size()-headerSize)
	n, _ := file.ReadAt(sealed, headerSize)
	return sealed[:n]
}

// write saves a copy, unless that is outdated by the time that its file is open.
//
// An existing file is written over, and not replaced. On a full disk, another save
// could take the room of a deleted one. If two proxies write at the same moment and
// their records mix, the result does not unseal, and costs one call.
func (s *shard) write(name string, until time.Time, sealed []byte, outdated func() bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if outdated() {
		return nil // the file may be a later fetch's
	}
	file, err := s.open(name)
	if err != nil {
		return err
	}
	var oldSize int64
	if old, err := file.Stat(); err == nil && old.Size() > 0 {
		oldSize = old.Size()
		s.count(-roomFor(oldSize))
	}
	void, size := outdated(), headerSize+int64(len(sealed))
	if !void {
		expiry := uint64(until.Unix() + 1)
		_, headerErr := file.Write(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, expiry), ^expiry))
		_, bodyErr := file.Write(sealed)
		err = cmp.Or(headerErr, bodyErr)
		if err == nil && oldSize > size {
			err = file.Truncate(size)
		}
	}
	if err = errors.Join(err, file.Close()); err != nil || void {
		_ = os.Remove(file.Name())
		return err
	}
	s.count(roomFor(size))
	return nil
}

func (s *shard) open(name string) (*os.File, error) {
	const flags = os.O_WRONLY | os.O_CREATE
	file, err := os.OpenFile(s.path(name), flags, 0o600)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(s.path(name), flags, 0o600)
}

// remove takes a file that is gone already for no error.
func (s *shard) remove(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	info, err := os.Lstat(s.path(name))
	if err == nil {
		err = os.Remove(s.path(name))
	}
	if err == nil {
		s.count(-roomFor(info.Size()))
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// removeAll returns once the files would stay gone after a power cut. Most
// writes are to resources without any, and do not wait for the disk.
func (s *shard) removeAll(outdated func(name string) bool) error {
	names, err := s.list()
	names = slices.DeleteFunc(names, func(name string) bool { return !outdated(name) })
	for _, name := range names {
		err = cmp.Or(err, s.remove(name))
	}
	if len(names) > 0 {
		disk.SyncDir(s.dir)
	}
	return err
}

func (s *shard) list() (names []string, err error) {
	dir, err := os.Open(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	return dir.Readdirnames(0)
}

type savedCopy struct {
	shard         *shard
	name          string
	expiry, bytes int64
}

// sweep removes the expired copies of all upstreams, even of those that no proxy
// has any more. It returns the other copies of some upstreams, and counts their
// room anew, since other proxies may have added or removed some.
func (s *shard) sweep(upstreams map[Tag]bool) (kept []savedCopy) {
	s.mu.Lock()
	defer s.mu.Unlock()
	names, _ := s.list() // what cannot be listed cannot be served either
	var used int64
	for _, name := range names {
		tags, isCopy := parseName(name)
		switch c, err := s.inspect(name); {
		case err != nil || !isCopy:
		case c.expiry <= time.Now().Unix():
			_ = os.Remove(s.path(name))
		case upstreams[tags.upstream]:
			kept, used = append(kept, c), used+c.bytes
		}
	}
	s.count(used - s.used)
	return kept
}

func (s *shard) inspect(name string) (savedCopy, error) {
	file, err := os.Open(s.path(name))
	if err != nil {
		return savedCopy{}, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return savedCopy{}, err
	}
	var header [headerSize]byte
	_, _ = io.ReadFull(file, header[:]) // what is cut short fails the check
	expiry := int64(binary.BigEndian.Uint64(header[:]))
	if uint64(expiry) != ^binary.BigEndian.Uint64(header[8:]) {
		expiry = info.ModTime().Add(unfinishedFor).Unix()
	}
	return savedCopy{s, name, expiry, roomFor(info.Size())}, nil
}
