package cache

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"sync"
)

const (
	// gzipAtOnce is the largest body that a caller waits for. It takes a few
	// milliseconds to compress.
	gzipAtOnce = 256 << 10
	packerSize = 1 << 20 // about what a gzip.Writer takes
)

var packers = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// Gzipped returns a copy in gzip, or the copy itself if that is no smaller or not
// ready. The work is done once, for all callers.
//
// Compressing a large body costs many times more than sending it. So that is done
// only for a copy that is asked for again, one at a time, and nobody waits for it.
func (c *Cache) Gzipped(plain *Copy) *Copy {
	switch {
	case plain.gzipped.Load() != nil:
	case len(plain.Body) <= gzipAtOnce:
		plain.packing.Do(func() {
			defer c.memory.working.take(packerSize + len(plain.Body))()
			c.pack(plain)
		})
	case plain.wanted.Swap(true) && c.packingLarge.CompareAndSwap(false, true):
		c.running.Go(func() {
			defer c.packingLarge.Store(false)
			c.Sending(plain) // it stays alive even if it is evicted
			defer c.Sent(plain)
			room := reservation{memory: c.memory}
			defer room.release()
			if room.grow(int64(len(plain.Body))) {
				plain.packing.Do(func() { c.pack(plain) })
			}
		})
	}
	return cmp.Or(plain.gzipped.Load(), plain)
}

func (c *Cache) pack(plain *Copy) {
	var packed bytes.Buffer
	w := packers.Get().(*gzip.Writer)
	w.Reset(&packed)
	_, _ = w.Write(plain.Body) // into memory, so neither can fail
	_ = w.Close()
	w.Reset(nil)
	packers.Put(w)
	if packed.Len() >= len(plain.Body) {
		plain.gzipped.Store(plain)
		return
	}

	e := *plain.Entry
	e.Header = e.Header.Clone()
	e.Header.Set("Content-Encoding", "gzip")
	replaceBody(&e, bytes.Clone(packed.Bytes()))
	plain.gzipped.Store(&Copy{Entry: &e, CacheControl: plain.CacheControl})
	c.memory.copies.grow(plain.item.Load(), sizeOf(&e), c.memory.room())
}
