package cache

import (
	"context"
	"crypto/sha256"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/stagger/stagger/proxy/internal/httpcache"
)

// smallBody is the size up to which a body in transit is not counted. It costs
// no more than the buffers of the connection that carries it.
const smallBody = 64 << 10

// memory holds the copies, and accounts for the bodies in transit: those that
// are being read, compressed, saved or sent to a caller. A slow caller
// keeps its body alive even if the copy is evicted.
//
// Copies get size bytes, and bodies in transit half as much again. Once that half
// is taken, further large answers are streamed and not stored. A hit is sent all
// the same, and copies are evicted to make up for it.
type memory struct {
	copies  *table[*Copy]
	size    atomic.Int64
	transit atomic.Int64
	// Saving has scratch memory of its own, so that a slow store does not hold up hits.
	working, saving scratch
}

func newMemory(size int64) *memory {
	m := &memory{copies: newTable[*Copy](), working: scratch{semaphore.NewWeighted(scratchSize)}, saving: scratch{semaphore.NewWeighted(scratchSize)}}
	m.size.Store(size)
	return m
}

// find returns the copy under a key, or the variant of it that suits a request,
// and the slot: the key that this copy has or would have.
func (m *memory) find(key Key, request http.Header, now time.Time) (slot Key, found *Copy) {
	found = m.copies.get(key, now)
	if found == nil || !found.IsIndex() {
		return key, found
	}
	slot = variantKey(found.Entry, request)
	return slot, m.copies.get(slot, now)
}

func variantKey(index *httpcache.Entry, request http.Header) Key {
	return sha256.Sum256(httpcache.AppendVariant(append(make([]byte, 0, 256), index.Family...), index.Vary, request))
}

func (m *memory) put(a address, c *Copy, until time.Time) {
	it := &item[*Copy]{address: a, value: c, size: sizeOf(c.Entry), until: until}
	if c.Board != nil {
		it.size += c.Board.Size()
	}
	c.item.CompareAndSwap(nil, it)
	m.copies.put(it, m.room(), time.Now())
}

// hasReplaced reports whether another fetch's copy has taken a record's place. Saves
// run side by side, so the earlier one could otherwise be written last.
func (m *memory) hasReplaced(r record) bool {
	m.copies.mu.RLock()
	defer m.copies.mu.RUnlock()
	it := m.copies.items[r.key]
	return it != nil && (it.value.Received.After(r.Entry.Received) || it.value.source != r.Source)
}

// itemsOf returns those of a route's items that are still of use.
func (m *memory) itemsOf(route Tag) (items []*item[*Copy]) {
	m.copies.mu.RLock()
	defer m.copies.mu.RUnlock()
	now := time.Now()
	for _, it := range m.copies.items {
		if it.deps.route.tag == route && now.Before(it.until) && !it.deps.ended() {
			items = append(items, it)
		}
	}
	return items
}

func (m *memory) room() int64        { return m.size.Load() - max(-m.transitRoom(), 0) }
func (m *memory) transitRoom() int64 { return m.size.Load()/2 - m.transit.Load() }

// Sending counts a copy's body as in transit until Sent is called for it.
func (c *Cache) Sending(sent *Copy) {
	if len(sent.Body) > smallBody && sent.senders.Add(1) == 1 {
		c.memory.transit.Add(int64(cap(sent.Body)))
	}
}

// Sent ends what Sending began.
func (c *Cache) Sent(sent *Copy) {
	if len(sent.Body) > smallBody && sent.senders.Add(-1) == 0 {
		c.memory.transit.Add(-int64(cap(sent.Body)))
	}
}

// scratchSize is enough to work on one answer of the default max_answer. It is part
// of what the process may use beyond its cache.
const scratchSize = 24 << 20

// A scratch bounds the temporary buffers of compressing, checking and encrypting.
type scratch struct{ bytes *semaphore.Weighted }

// take waits for room. Work that needs more than there is runs alone.
func (s scratch) take(bytes int) (release func()) {
	if bytes <= 2*smallBody {
		return func() {}
	}
	n := min(int64(bytes), scratchSize)
	_ = s.bytes.Acquire(context.Background(), n) // it fails only when the context ends
	return func() { s.bytes.Release(n) }
}

// A reservation is room for a body that is being read.
type reservation struct {
	memory *memory
	bytes  atomic.Int64
}

// most returns the size up to which grow would now succeed.
func (r *reservation) most() int64 { return max(r.bytes.Load()+r.memory.transitRoom(), smallBody) }

// grow reports whether there is room for n bytes in all.
func (r *reservation) grow(n int64) bool {
	if n <= max(smallBody, r.bytes.Load()) {
		return true
	}
	more := n - r.bytes.Load()
	if r.memory.transit.Add(more); r.memory.transitRoom() < 0 {
		r.memory.transit.Add(-more)
		return false
	}
	r.bytes.Add(more)
	return true
}

func (r *reservation) release() { r.memory.transit.Add(-r.bytes.Swap(0)) }
