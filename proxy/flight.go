package proxy

import (
	"context"
	"sync"
	"time"

	"github.com/stagger/stagger/proxy/internal/store"
)

// A flight is one fetch and those who wait for it. It runs apart from all of
// them, so that none who leaves takes it along.
type flight struct {
	fetch   *fetch
	started time.Time
	done    chan struct{}
	outcome outcome // to be read after done

	// A body can be read once, so it belongs to the caller who started the
	// flight. Whichever of the two finishes last closes it.
	mu        sync.Mutex
	abandoned bool
}

type flights struct {
	mu      sync.Mutex
	byKey   map[store.Key]*flight
	running sync.WaitGroup
}

// join returns the flight for a key. If there is none it starts one, and the
// caller leads it and must abandon it when done with it.
func (p *Proxy) join(key store.Key, plan func() *fetch) (f *flight, leads bool) {
	p.flights.mu.Lock()
	defer p.flights.mu.Unlock()
	if f := p.flights.byKey[key]; f != nil {
		return f, false
	}
	f = p.launch(p.ctx, plan())
	p.flights.byKey[key] = f
	return f, true
}

// launch starts a flight, which others can join only if join lists it.
func (p *Proxy) launch(ctx context.Context, job *fetch) *flight {
	f := &flight{fetch: job, started: time.Now(), done: make(chan struct{})}
	p.flights.running.Go(func() {
		o := p.run(ctx, job)
		if !job.alone {
			p.flights.mu.Lock()
			delete(p.flights.byKey, job.slot)
			p.flights.mu.Unlock()
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		f.outcome = o
		close(f.done)
		f.closeUnwanted()
	})
	return f
}

func (f *flight) abandon() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.abandoned = true
	f.closeUnwanted()
}

func (f *flight) closeUnwanted() {
	if f.abandoned && f.outcome.stream != nil {
		f.outcome.stream.close()
	}
}
