package store

import (
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/stagger/stagger/proxy/internal/httpcache"
)

// Memory is a Store for one process, bounded in bytes.
type Memory struct {
	cache *otter.Cache[Key, kept]
}

type kept struct {
	entry *httpcache.Entry
	until time.Time
}

// NewMemory returns a store that holds at most size bytes, overhead included.
func NewMemory(size uint64) *Memory {
	return &Memory{otter.Must(&otter.Options[Key, kept]{
		MaximumWeight: size,
		Weigher:       func(_ Key, k kept) uint32 { return Size(k.entry) },
		ExpiryCalculator: otter.ExpiryWritingFunc(func(e otter.Entry[Key, kept]) time.Duration {
			return max(time.Until(e.Value.until), 1)
		}),
	})}
}

// Size estimates the heap that a cached entry takes. With small bodies most of
// it is overhead: the entry, the cache's node and the header map.
func Size(e *httpcache.Entry) uint32 {
	const perEntry, perHeader, perValue = 800, 80, 24
	size := perEntry + cap(e.Body)
	for name, values := range e.Header {
		size += perHeader + len(name)
		for _, value := range values {
			size += perValue + len(value)
		}
	}
	return uint32(size)
}

// Get implements Store.
func (m *Memory) Get(k Key) *httpcache.Entry {
	found, _ := m.cache.GetIfPresent(k)
	return found.entry
}

// Load implements Store.
func (m *Memory) Load(k Key) *httpcache.Entry { return m.Get(k) }

// Put implements Store.
func (m *Memory) Put(k Key, e *httpcache.Entry, until time.Time) { m.cache.Set(k, kept{e, until}) }

// Delete implements Store.
func (m *Memory) Delete(k Key) { m.cache.Invalidate(k) }

// Claim implements Store. There is no other replica.
func (m *Memory) Claim(Key) (release func(), ok bool) { return func() {}, true }

// Usage returns how many entries and bytes the store holds.
func (m *Memory) Usage() (entries int, bytes uint64) {
	return m.cache.EstimatedSize(), m.cache.WeightedSize()
}

// Close ends the store's background work.
func (m *Memory) Close() { m.cache.StopAllGoroutines() }
