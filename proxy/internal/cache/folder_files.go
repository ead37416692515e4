package cache

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stagger/stagger/internal/throttle"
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

// copyFiles are the copies in a state folder, one to a file:
//
//	XX/RESOURCE.ROUTE.UPSTREAM.NAME
//
// All parts are digests in hex, and XX is the start of RESOURCE. So a write lists
// one small directory, and only a purge or a sweep lists all. A file that a crash
// has cut short does not unseal, and so none needs to be synced.
type copyFiles struct {
	dir  string
	size *atomic.Int64       // the cache's
	ours func() map[Tag]bool // the upstreams whose files count against that
	log  *slog.Logger

	sweeping sync.Mutex
	used     atomic.Int64 // by the last sweep, and all that was written since
	writing  atomic.Int64 // the part of that which is not on the disk yet
	failures throttle.Warning
}

// fileTags are the groups that a copy belongs to.
type fileTags struct{ resource, route, upstream Tag }

func (t fileTags) in(set map[Tag]bool) bool {
	return set[t.resource] || set[t.route] || set[t.upstream]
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

func (f *copyFiles) dirOf(first byte) string { return filepath.Join(f.dir, fmt.Sprintf("%02x", first)) }

func nameEnding(name [sha256.Size]byte) string { return fmt.Sprintf(".%x", name[:16]) }

func (f *copyFiles) path(t fileTags, name [sha256.Size]byte) string {
	return filepath.Join(f.dirOf(t.resource[0]), fmt.Sprintf("%x.%x.%x%s", t.resource, t.route, t.upstream, nameEnding(name)))
}

func (f *copyFiles) warn(text string, err error) {
	f.failures.Log(f.log, slog.LevelError, text, "error", err)
}

// read returns a sealed record, or nil if there is none or no room for it.
func (f *copyFiles) read(t fileTags, name [sha256.Size]byte, room *reservation) []byte {
	file, err := os.Open(f.path(t, name))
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

// write replaces a copy's file, unless the copy is outdated by the time that the
// new file exists.
func (f *copyFiles) write(t fileTags, name [sha256.Size]byte, until time.Time, sealed []byte, outdated func() bool) error {
	if outdated() {
		return nil // the file may be a later fetch's
	}
	bytes := roomFor(headerSize + int64(len(sealed)))
	f.makeRoom(bytes)
	defer f.writing.Add(-bytes)
	path := f.path(t, name)
	create := func() (*os.File, error) { return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600) }
	file, err := create()
	switch {
	case errors.Is(err, fs.ErrExist):
		_ = os.Remove(path)
		if file, err = create(); errors.Is(err, fs.ErrExist) {
			return nil // another proxy is saving the same answer
		}
	case errors.Is(err, fs.ErrNotExist):
		if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
			file, err = create()
		}
	}
	if err != nil {
		return err
	}
	void := outdated()
	if !void {
		expiry := uint64(until.Unix() + 1)
		_, err = file.Write(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, expiry), ^expiry))
		if err == nil {
			_, err = file.Write(sealed)
		}
	}
	if err = errors.Join(err, file.Close()); err != nil || void {
		_ = os.Remove(path)
	}
	return err
}

func (f *copyFiles) removeResource(resource Tag) error {
	prefix := hex.EncodeToString(resource[:])
	return removeFrom(f.dirOf(resource[0]), func(file string) bool { return strings.HasPrefix(file, prefix) })
}

func (f *copyFiles) removeKeys(resource Tag, keys []Key) error {
	var endings []string
	for _, k := range keys {
		endings = append(endings, nameEnding(nameOf(k)))
	}
	return removeFrom(f.dirOf(resource[0]), func(file string) bool { return slices.Contains(endings, filepath.Ext(file)) })
}

// removeTagged removes the copies of some resources, routes or upstreams.
func (f *copyFiles) removeTagged(tags map[Tag]bool) (err error) {
	for first := range 256 {
		err = cmp.Or(removeFrom(f.dirOf(byte(first)), func(file string) bool {
			t, ok := parseName(file)
			return ok && t.in(tags)
		}), err)
	}
	return err
}

func setOf(tags ...Tag) map[Tag]bool {
	set := map[Tag]bool{}
	for _, tag := range tags {
		set[tag] = true
	}
	return set
}

// removeFrom returns once the files would stay gone after a power cut. Most
// writes are to resources without any, and do not wait for the disk.
func removeFrom(dir string, doomed func(file string) bool) error {
	files, err := fileNames(dir)
	files = slices.DeleteFunc(files, func(file string) bool { return !doomed(file) })
	for _, file := range files {
		if failed := os.Remove(filepath.Join(dir, file)); !errors.Is(failed, fs.ErrNotExist) {
			err = cmp.Or(err, failed)
		}
	}
	if len(files) > 0 {
		disk.SyncDir(dir)
	}
	return err
}

func fileNames(path string) (files []string, err error) {
	dir, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	return dir.Readdirnames(0)
}

func roomFor(bytes int64) int64 { return (bytes+blockSize-1)/blockSize*blockSize + nameSize }

// makeRoom keeps the files within twice the cache's size. A sweep reads them
// all, so it goes down to one and a half times, and the next is far off.
func (f *copyFiles) makeRoom(bytes int64) {
	const otherFiles = 4 << 20 // the directories, and the quota's records
	size := f.size.Load()
	full := func() bool { return f.used.Load()+bytes > 2*size-min(otherFiles, size/4) }
	if full() {
		f.sweeping.Lock()
		if full() {
			f.shrink(context.Background(), size*3/2)
		}
		f.sweeping.Unlock()
	}
	f.writing.Add(bytes)
	f.used.Add(bytes)
}

// sweep removes the copies that have expired, and finds out what the rest take.
func (f *copyFiles) sweep(ctx context.Context) {
	f.sweeping.Lock()
	defer f.sweeping.Unlock()
	f.shrink(ctx, 2*f.size.Load())
}

type savedCopy struct {
	path          string
	expiry, bytes int64
}

// shrink removes the expired copies of all upstreams, even of those that no proxy
// has any more. Then ours go, the soonest to expire first, until they fit in size.
func (f *copyFiles) shrink(ctx context.Context, size int64) {
	before, ours := f.used.Load()-f.writing.Load(), f.ours()
	var kept []savedCopy
	var used int64
	for first := 0; first < 256 && ctx.Err() == nil; first++ {
		dir := f.dirOf(byte(first))
		files, _ := fileNames(dir)
		for _, file := range files {
			t, isCopy := parseName(file)
			switch c, err := inspect(filepath.Join(dir, file)); {
			case err != nil || !isCopy:
			case c.expiry <= time.Now().Unix():
				_ = os.Remove(c.path)
			case ours[t.upstream]:
				kept, used = append(kept, c), used+c.bytes
			}
		}
	}
	slices.SortFunc(kept, func(a, b savedCopy) int { return cmp.Compare(a.expiry, b.expiry) })
	for ; used > size; kept = kept[1:] {
		_ = os.Remove(kept[0].path)
		used -= kept[0].bytes
	}
	f.used.Add(used - before)
}

func inspect(path string) (savedCopy, error) {
	file, err := os.Open(path)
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
	return savedCopy{path, expiry, roomFor(info.Size())}, nil
}
