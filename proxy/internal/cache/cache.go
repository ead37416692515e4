// Package cache is the proxy's middle layer. It answers from a stored copy where
// it can, has callers who want the same answer share one fetch, and lets a stale
// copy stand in when the upstream fails.
//
// It knows requests only by their keys, and the upstream only as a RoundTripper.
// Copies are served from memory. A store behind that is asked only on a miss.
package cache

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/stagger/stagger/proxy/internal/httpcache"
	"github.com/stagger/stagger/proxy/internal/upstream"
)

// A Cache is safe for use by many goroutines.
type Cache struct {
	memory       *memory
	negatives    *table[negativeEntry]
	generations  *generations
	store        store
	saves        chan struct{} // one for each fetch that has records to save
	packingLarge atomic.Bool   // a large body is being compressed
	saveError    atomic.Value  // a string

	mu      sync.Mutex
	flights map[Key]*flight // those that callers can join

	ctx     context.Context // of the fetches, which belong to no one caller
	stop    context.CancelFunc
	running sync.WaitGroup
}

// New returns a cache that keeps at most size bytes of copies, in memory only.
func New(size int64) *Cache {
	c := &Cache{memory: newMemory(size), negatives: newTable[negativeEntry](), store: noStore{}, flights: map[Key]*flight{}}
	c.generations = &generations{current: map[Tag]weak.Pointer[generation]{}}
	c.saves = make(chan struct{}, maxSaves)
	c.ctx, c.stop = context.WithCancel(context.Background())
	return c
}

// Close ends the fetches that are still running, and the work in the background.
func (c *Cache) Close() {
	c.stop()
	c.running.Wait()
	c.store.close()
}

// Usage returns how many copies are in memory, and the bytes that they take.
func (c *Cache) Usage() (copies int, bytes int64) { return c.memory.copies.usage(time.Now()) }

// Invalidate removes the copies of a resource for all callers, and keeps the
// fetches that are under way from storing theirs.
func (c *Cache) Invalidate(resource Tag) {
	c.outdate(resource, func() { c.store.invalidate(resource) })
}

// SetRoutes gives the URL of each route's upstream. It must come before the
// route's first request.
func (c *Cache) SetRoutes(upstreams map[Tag]string) { c.store.setRoutes(upstreams) }

// Purge removes the copies of a route or, with the zero Tag, of all.
func (c *Cache) Purge(route Tag) {
	c.outdate(route, func() { c.store.purge(route) })
	c.memory.copies.sweep(c.memory.room())
}

// Resize changes how many bytes of copies are kept.
func (c *Cache) Resize(size int64) {
	if c.memory.size.Swap(size) > size {
		c.memory.copies.sweep(c.memory.room())
	}
}

// outdate ends a tag's generation on both sides of a change to the store. The
// first time stops running fetches from saving what the store is about to lose.
// The second catches those that began meanwhile, and may have loaded it.
func (c *Cache) outdate(tag Tag, changeStore func()) {
	c.generations.end(tag)
	changeStore()
	c.generations.end(tag)
}

// Lookup returns the answer to a request if it is in memory. It never waits.
func (c *Cache) Lookup(r Request, now time.Time) (_ Answer, ok bool) {
	c.store.catchUp(now)
	slot, found := c.memory.find(r.Key, r.Header, now)
	if found == nil || !r.Directives.Accept(found.Entry, now) {
		return Answer{}, false
	}
	due := !now.Before(found.Due) && !c.negativeOf(slot, now).active(now) && !c.inFlight(slot)
	return Answer{Result: Hit, Copy: found, Due: due}, true
}

// Refresh renews a request's copy in the background.
func (c *Cache) Refresh(r Request, plan *Plan) {
	slot, _ := c.memory.find(r.Key, r.Header, time.Now())
	if f, leads := c.join(slot, func() *fetch { return c.newFetch(r, plan, slot, background) }); leads {
		f.leave()
	}
}

// Forward sends a request past the cache, with its body.
func Forward(ctx context.Context, rules *Rules, plan *Plan) Answer {
	called := rules.Calling()
	resp, err := call(ctx, rules, plan) //nolint:bodyclose // the answer's reader closes it
	if err != nil {
		f := failureOf(err)
		called(CallResult{Status: f.upstreamStatus, Failure: f})
		return Answer{Result: Failed, Failure: f}
	}
	called(CallResult{Status: resp.StatusCode})
	upstream.Stream(resp)
	forward := "method"
	if plan.Out.Method == http.MethodGet || plan.Out.Method == http.MethodHead {
		forward = "bypass"
	}
	return Answer{Result: Passed, Stream: resp, forward: forward, upstreamStatus: resp.StatusCode}
}

func call(ctx context.Context, rules *Rules, plan *Plan) (*http.Response, error) {
	resp, err := rules.Upstream.RoundTrip(plan.Out.WithContext(upstream.WithCall(ctx, &plan.Call)))
	if err == nil {
		httpcache.DropHopByHop(resp.Header)
	}
	return resp, err
}
