package cache

import (
	"container/heap"
	"container/list"
	"sync"
	"sync/atomic"
	"time"
)

// A table is a map that is bounded in bytes. An item lasts until it expires,
// one of its dependencies ends, or its room is needed.
//
// A new item is always taken in, since it has cost quota. Expired items make
// room first. Then the oldest goes, unless it has been read since it was last
// the oldest (the CLOCK policy), which lets a read do without the write lock.
type table[V any] struct {
	mu       sync.RWMutex
	items    map[Key]*item[V]
	byAge    list.List // the oldest first
	byExpiry expiryHeap[V]
	bytes    int64
}

type item[V any] struct {
	address
	value V
	size  int64
	until time.Time

	read      atomic.Bool
	element   *list.Element
	heapIndex int
}

func newTable[V any]() *table[V] { return &table[V]{items: map[Key]*item[V]{}} }

// get returns the zero value if there is no item.
func (t *table[V]) get(key Key, now time.Time) (value V) {
	t.mu.RLock()
	it := t.items[key]
	t.mu.RUnlock()
	if it == nil || !now.Before(it.until) || it.deps.ended() {
		return value
	}
	if !it.read.Load() {
		it.read.Store(true)
	}
	return it.value
}

// put adds an item, and removes others until all fit in room.
func (t *table[V]) put(it *item[V], room int64, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if it.deps.ended() {
		return // it must not replace what a later fetch has stored
	}
	t.remove(t.items[it.key])
	t.shrink(room-it.size, now)

	t.items[it.key] = it
	it.element = t.byAge.PushBack(it)
	heap.Push(&t.byExpiry, it)
	t.bytes += it.size
}

// grow adds to the size of an item, if that is in the table.
func (t *table[V]) grow(it *item[V], by, room int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if it != nil && t.items[it.key] == it {
		it.size += by
		t.bytes += by
		t.shrink(room, time.Now())
	}
}

// sweep removes the items that are outdated, which otherwise stay until
// their room is needed, and then others until the rest fit in room.
func (t *table[V]) sweep(room int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, it := range t.items {
		if it.deps.ended() {
			t.remove(it)
		}
	}
	t.shrink(room, time.Now())
}

func (t *table[V]) delete(key Key) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.remove(t.items[key])
}

func (t *table[V]) usage(now time.Time) (items int, bytes int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.shrink(t.bytes, now)
	return len(t.items), t.bytes
}

func (t *table[V]) shrink(bytes int64, now time.Time) {
	for len(t.byExpiry) > 0 && !now.Before(t.byExpiry[0].until) {
		t.remove(t.byExpiry[0])
	}
	for t.bytes > max(bytes, 0) {
		oldest := t.byAge.Front().Value.(*item[V])
		if oldest.read.Swap(false) {
			t.byAge.MoveToBack(oldest.element)
		} else {
			t.remove(oldest)
		}
	}
}

func (t *table[V]) remove(it *item[V]) {
	if it == nil {
		return
	}
	delete(t.items, it.key)
	t.byAge.Remove(it.element)
	heap.Remove(&t.byExpiry, it.heapIndex)
	t.bytes -= it.size
}

// An expiryHeap is a heap.Interface whose first item expires first.
type expiryHeap[V any] []*item[V]

func (h expiryHeap[V]) Len() int           { return len(h) }
func (h expiryHeap[V]) Less(i, j int) bool { return h[i].until.Before(h[j].until) }

func (h expiryHeap[V]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].heapIndex, h[j].heapIndex = i, j
}

func (h *expiryHeap[V]) Push(x any) {
	it := x.(*item[V])
	it.heapIndex = len(*h)
	*h = append(*h, it)
}

func (h *expiryHeap[V]) Pop() any {
	last := len(*h) - 1
	it := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return it
}
