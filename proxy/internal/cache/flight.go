package cache

import (
	"context"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// A flight is one fetch and those who wait for it: the leader, whose request it
// sends, and any followers. It has a goroutine of its own, so it goes on if they
// hang up.
type flight struct {
	fetch   *fetch
	started time.Time

	// The leader hears first if it is given a stream that may yet prove short
	// enough to store. Otherwise the two outcomes are the same.
	leaderOutcome, outcome *outcome
	leaderDone, done       chan struct{}

	// The leader and the fetch can both be reading the upstream's body.
	// Whichever of the two leaves last ends the call.
	parties atomic.Int32
	cancel  context.CancelFunc
}

// join returns the flight for a slot. If there is none it starts one, and the
// caller leads it and must leave it.
func (c *Cache) join(slot Key, newFetch func() *fetch) (f *flight, leads bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A flight from before a write may bring what the write has replaced.
	if f := c.flights[slot]; f != nil && !f.fetch.deps.ended() {
		return f, false
	}
	f = c.launch(c.ctx, newFetch())
	c.flights[slot] = f
	return f, true
}

func (c *Cache) inFlight(slot Key) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.flights[slot] != nil
}

// launch starts a flight, which others can join only if join lists it.
func (c *Cache) launch(ctx context.Context, job *fetch) *flight {
	f := &flight{fetch: job, started: time.Now(), leaderDone: make(chan struct{}), done: make(chan struct{})}
	f.parties.Store(2)
	ctx, f.cancel = context.WithCancel(ctx)
	c.running.Go(func() {
		defer f.leave()
		job.run(ctx, f)
	})
	return f
}

// tellLeader gives the leader its outcome, unless it has one.
func (f *flight) tellLeader(o *outcome) {
	if f.leaderOutcome == nil {
		f.leaderOutcome = o
		close(f.leaderDone)
	}
}

// tellAll gives all callers their outcome, unless they have one. No more join.
func (f *flight) tellAll(o *outcome) {
	if f.outcome != nil {
		return
	}
	c := f.fetch.cache
	c.mu.Lock()
	if c.flights[f.fetch.slot] == f {
		delete(c.flights, f.fetch.slot)
	}
	c.mu.Unlock()
	f.tellLeader(o)
	f.outcome = o
	close(f.done)
}

func (f *flight) leave() {
	if f.parties.Add(-1) == 0 {
		f.fetch.close()
		f.cancel()
	}
}

// handOver returns a stream for the leader, who leaves the flight by closing it
// or when its context ends.
func (f *flight) handOver(ctx context.Context, stream *http.Response) *http.Response {
	body := &leaderBody{ctx: ctx, source: stream.Body, leave: sync.OnceFunc(f.leave)}
	body.stopWatching = context.AfterFunc(ctx, body.leave)
	handed := *stream
	handed.Body = body
	return &handed
}

type leaderBody struct {
	ctx          context.Context
	source       io.Reader
	leave        func()
	stopWatching func() bool
}

func (b *leaderBody) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	if b.ctx.Err() != nil {
		return 0, b.ctx.Err()
	}
	return n, err
}

func (b *leaderBody) Close() error {
	b.stopWatching()
	b.leave()
	return nil
}
