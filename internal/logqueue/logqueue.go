// Package logqueue keeps a log that is slow or stuck from stalling those who
// write to it. Entries pass on in the background, and are dropped if too many wait.
package logqueue

import (
	"sync"
	"sync/atomic"
	"time"
)

// patience is how long Flush waits. It is well within the time that supervisors
// allow for an exit.
const patience = time.Second

// A queue hands its items to deliver, all that have gathered at a time. It has a
// goroutine only while there are some, so it needs no closing.
type queue[T any] struct {
	capacity int
	deliver  func([]T)
	dropped  atomic.Uint64

	mu      sync.Mutex
	queued  []T
	drained chan struct{} // nil unless drain is running
}

// add queues the items of one entry, or drops them all.
func (q *queue[T]) add(entry ...T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.queued) >= q.capacity {
		q.dropped.Add(1)
		return
	}
	q.queued = append(q.queued, entry...)
	if q.drained == nil {
		q.drained = make(chan struct{})
		go q.drain()
	}
}

// Dropped returns how many entries have been lost so far.
func (q *queue[T]) Dropped() uint64 { return q.dropped.Load() }

// Flush waits until the queued entries are written, but for a second at most.
func (q *queue[T]) Flush() {
	q.mu.Lock()
	drained := q.drained
	q.mu.Unlock()
	if drained != nil {
		select {
		case <-drained:
		case <-time.After(patience):
		}
	}
}

func (q *queue[T]) drain() {
	for items := q.take(nil); len(items) > 0; items = q.take(items) {
		q.deliver(items)
	}
}

// take exchanges a used buffer for the queued items. If there are none, drain
// must end.
func (q *queue[T]) take(used []T) []T {
	q.mu.Lock()
	defer q.mu.Unlock()
	items := q.queued
	q.queued = used[:0]
	if len(items) == 0 {
		close(q.drained)
		q.drained = nil
	}
	return items
}
