// Package proxy is a caching reverse proxy that shields rate-limited upstreams
// from a fleet of callers.
//
// Callers who want the same answer share one upstream call, and never get one
// that was fetched with another's credentials. Calls stay within the upstream's
// limits and stop when it says so, and meanwhile callers get the last good copy.
//
// A [Proxy] is an [http.Handler], and leaves listeners and TLS to its server.
package proxy

import (
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/VictoriaMetrics/metrics"

	"github.com/stagger/stagger/internal/logqueue"
	"github.com/stagger/stagger/proxy/internal/cache"
	"github.com/stagger/stagger/proxy/internal/disk"
	"github.com/stagger/stagger/proxy/internal/redis"
	"github.com/stagger/stagger/proxy/internal/slots"
	"github.com/stagger/stagger/proxy/internal/upstream"
)

// A Proxy is safe for use by many goroutines.
type Proxy struct {
	// What the proxy has learned is kept apart from its settings, which a
	// request takes once, at its start.
	settings atomic.Pointer[settings]

	cache  *cache.Cache
	slots  *slots.Tables
	redis  *redis.Conn  // may be nil
	folder *disk.Folder // may be nil

	metrics  *metrics.Set
	unrouted *metrics.Counter

	log      *slog.Logger
	logQueue *logqueue.Records

	changing  sync.Mutex // held by Reload and Close
	targets   map[upstream.ID]*target
	names     map[string][]string     // of the upstreams of each URL, by their numbers
	counts    map[string]*routeCounts // by path, so that they outlast a reload
	slotsName string                  // in the names of the files of wake slots
	closed    bool
}

// New checks c and returns its proxy, which must be closed. A wrong setting is
// a [*ConfigError].
func New(c Config) (*Proxy, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	c = c.withDefaults()
	p := &Proxy{metrics: metrics.NewSet(), targets: map[upstream.ID]*target{}, names: map[string][]string{}, counts: map[string]*routeCounts{}}
	p.unrouted = p.metrics.NewCounter(`stagger_requests_total{route="",result="refused"}`)
	p.log, p.logQueue = logqueue.Logger(c.Logger)
	if err := p.openStores(c); err != nil {
		p.logQueue.Flush()
		return nil, err
	}
	if err := p.apply(c); err != nil {
		_ = p.Close()
		return nil, err
	}
	return p, nil
}

// Close ends the fetches that are still running and the work in the background,
// and saves what has not been saved. Shut the server down first: no request may
// be in progress.
func (p *Proxy) Close() error {
	p.changing.Lock()
	defer p.changing.Unlock()
	if p.closed {
		return nil
	}
	p.closed = true
	p.cache.Close()
	for _, t := range p.targets {
		t.Close()
	}
	p.slots.Close()
	if p.redis != nil {
		p.redis.Close()
	}
	p.logQueue.Flush()
	return nil
}
