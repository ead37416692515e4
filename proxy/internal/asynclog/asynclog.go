// Package asynclog keeps a slow log from slowing those who write to it.
package asynclog

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"
)

const (
	maxRecords = 1024        // rides out a reader's short pause
	patience   = time.Second // how long Flush waits for a log that may be stuck
)

// A Queue handles log records in the background, and drops those for which it
// has no room.
type Queue struct {
	jobs    chan func()
	closed  chan struct{}
	dropped atomic.Uint64
}

// New returns a logger that never waits for next, and the queue between them.
func New(next *slog.Logger) (*slog.Logger, *Queue) {
	q := &Queue{jobs: make(chan func(), maxRecords), closed: make(chan struct{})}
	go func() {
		for {
			select {
			case job := <-q.jobs:
				job()
			case <-q.closed:
				return
			}
		}
	}()
	return slog.New(handler{next.Handler(), q}), q
}

// Dropped returns how many records have been lost so far.
func (q *Queue) Dropped() uint64 { return q.dropped.Load() }

// Flush waits until the queued records are handled, but for a second at most.
func (q *Queue) Flush() {
	ctx, flushed := context.WithTimeout(context.Background(), patience)
	defer flushed()
	select {
	case q.jobs <- flushed:
		<-ctx.Done()
	case <-q.closed:
	case <-ctx.Done():
	}
}

// Close flushes the queue and ends its goroutine.
func (q *Queue) Close() {
	q.Flush()
	close(q.closed)
}

type handler struct {
	slog.Handler
	queue *Queue
}

func (h handler) Handle(ctx context.Context, r slog.Record) error {
	r = r.Clone()
	job := func() {
		if h.Handler.Handle(context.WithoutCancel(ctx), r) != nil {
			h.queue.dropped.Add(1)
		}
	}
	select {
	case h.queue.jobs <- job:
	default:
		h.queue.dropped.Add(1)
	}
	return nil
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(attrs), h.queue}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.queue}
}
