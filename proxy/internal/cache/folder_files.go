package cache

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// evictionSample is how many copies an eviction chooses among. Shards are filled
// by hash, so a few are a fair sample, and no save waits for a pass over all.
const evictionSample = 256

// copyFiles are the copies in a state folder. They take up to one and three
// quarters of the cache's size. That leaves an eighth for the folder's other files,
// and an eighth for what is saved before the first sweep has counted the rest.
type copyFiles struct {
	shards [256]shard
	size   *atomic.Int64       // the cache's
	ours   func() map[Tag]bool // the upstreams whose files count against that

	used    atomic.Int64  // by the shards, and by the writes under way
	written atomic.Int64  // since the start
	counted chan struct{} // closed after the first sweep

	evicting  sync.Mutex
	nextShard byte
}

func newCopyFiles(dir string, size *atomic.Int64, ours func() map[Tag]bool) *copyFiles {
	f := &copyFiles{size: size, ours: ours, counted: make(chan struct{})}
	for i := range f.shards {
		f.shards[i].dir, f.shards[i].total = filepath.Join(dir, fmt.Sprintf("%02x", i)), &f.used
	}
	return f
}

func (f *copyFiles) shardOf(resource Tag) *shard { return &f.shards[resource[0]] }

func (f *copyFiles) write(t fileTags, name [sha256.Size]byte, until time.Time, sealed []byte, outdated func() bool) error {
	bytes := roomFor(headerSize + int64(len(sealed)))
	if f.written.Add(bytes) > f.size.Load()/8 {
		<-f.counted
	}
	f.reserve(bytes)
	defer f.used.Add(-bytes)
	return f.shardOf(t.resource).write(t.fileName(name), until, sealed, outdated)
}

// reserve makes room for some bytes, and counts them as used.
func (f *copyFiles) reserve(bytes int64) {
	f.evicting.Lock()
	defer f.evicting.Unlock()
	limit := f.size.Load()*7/4 - bytes
	for f.used.Load() > limit {
		if !f.evict(limit) {
			break
		}
	}
	f.used.Add(bytes)
}

// evict sweeps the next shards, and removes those of their copies that expire
// soonest. It goes below the limit by a quarter of what it has looked at, so that
// each save pays for looking at about four files. It reports whether it removed any.
func (f *copyFiles) evict(limit int64) (removed bool) {
	var sample []savedCopy
	for ours, n := f.ours(), 0; n < len(f.shards) && len(sample) < evictionSample; n++ {
		sample = append(sample, f.shards[f.nextShard].sweep(ours)...)
		f.nextShard++
	}
	for _, c := range sample {
		limit -= c.bytes / 4
	}
	slices.SortFunc(sample, func(a, b savedCopy) int { return cmp.Compare(a.expiry, b.expiry) })
	// If half is not enough, the next shards have older copies to give.
	for _, c := range sample[:(len(sample)+1)/2] {
		if f.used.Load() > limit && c.shard.remove(c.name) == nil {
			removed = true
		}
	}
	return removed
}

// sweep removes the copies that have expired, and counts the rest.
func (f *copyFiles) sweep(ctx context.Context) {
	for i := 0; i < len(f.shards) && ctx.Err() == nil; i++ {
		f.shards[i].sweep(f.ours())
	}
	f.reserve(0) // the cache may have become smaller
}

func (f *copyFiles) removeResource(resource Tag) error {
	prefix := hex.EncodeToString(resource[:])
	return f.shardOf(resource).removeAll(func(name string) bool { return strings.HasPrefix(name, prefix) })
}

// removeTagged removes the copies of some resources, routes or upstreams.
func (f *copyFiles) removeTagged(tags map[Tag]bool) (err error) {
	for i := range f.shards {
		err = cmp.Or(err, f.shards[i].removeAll(func(name string) bool {
			t, ok := parseName(name)
			return ok && t.in(tags)
		}))
	}
	return err
}

// Saved returns how many copies of this proxy's upstreams the state folder holds,
// or 0 if there is none. It lists them all. One that has expired counts until the
// next sweep, since only opening its file would tell.
func (c *Cache) Saved() (copies int) {
	s, ok := c.store.(*folderStore)
	if !ok {
		return 0
	}
	ours := s.ours()
	for i := range s.files.shards {
		names, _ := s.files.shards[i].list() // what cannot be listed cannot be served
		for _, name := range names {
			if t, isCopy := parseName(name); isCopy && ours[t.upstream] {
				copies++
			}
		}
	}
	return copies
}
