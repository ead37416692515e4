// Package proxy is a caching reverse proxy that shields rate-limited upstreams
// from a fleet.
//
// A hit is answered from memory (cached.go). Callers who miss on one key wait
// for one flight (flight.go), whose fetch (fetch.go) queues at the upstream's
// gate, makes the call (call.go) and stores what may be stored (judge.go).
// Everything else streams through the same gate (pass.go). All that replicas
// share is behind the interfaces that backend.go chooses.
package proxy

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/stagger/stagger/proxy/internal/httpcache"
	"github.com/stagger/stagger/proxy/internal/store"
)

// A Proxy is an http.Handler.
type Proxy struct {
	log       *slog.Logger
	routes    []*route // longest path first
	maxAnswer int64
	maxBody   int64

	*backend
	notes   notes
	flights flights
	metrics *metricSet

	ctx  context.Context // of the fetches, which belong to no one caller
	stop context.CancelFunc
}

// New checks c and returns its proxy.
func New(c Config) (*Proxy, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	c = c.withDefaults()
	log := c.Logger
	b, err := newBackend(c, log)
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		log: log, backend: b, notes: newNotes(), metrics: newMetrics(b),
		maxAnswer: int64(min(c.MaxAnswer, c.CacheSize/4)), maxBody: int64(c.MaxBody),
		flights: flights{byKey: map[store.Key]*flight{}},
	}
	p.ctx, p.stop = context.WithCancel(context.Background())

	targets := map[string]*target{}
	for name, u := range c.Upstreams {
		base, _ := url.Parse(u.URL) // Check has parsed it
		targets[name] = &target{
			name: name, base: base, queue: time.Duration(u.Queue), timeout: time.Duration(u.Timeout),
			gate: b.gate(&c, name), transport: newTransport(u),
		}
		p.metrics.watchTarget(targets[name])
	}
	for _, settings := range c.Routes {
		r := newRoute(settings, targets[settings.Upstream])
		if settings.WakePeriod > 0 {
			r.slots = b.slots.For(settings.WakePeriod)
		}
		r.counters = p.metrics.counters(r.name)
		p.routes = append(p.routes, r)
	}
	slices.SortFunc(p.routes, func(a, b *route) int { return cmp.Compare(len(b.prefix), len(a.prefix)) })
	return p, nil
}

// Close ends the fetches that are still running, and the work in the
// background. No request may be in progress.
func (p *Proxy) Close() error {
	p.stop()
	p.flights.running.Wait()
	for _, r := range p.routes {
		(&http.Client{Transport: r.target.transport}).CloseIdleConnections()
	}
	p.notes.cache.StopAllGoroutines()
	p.disconnect()
	return nil
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	i := slices.IndexFunc(p.routes, func(route *route) bool { return route.covers(r.URL.Path) })
	if i < 0 {
		p.metrics.unrouted.Inc()
		http.Error(w, "no route covers this path", http.StatusNotFound)
		return
	}
	x := exchange{request: request{route: p.routes[i], url: r.URL, header: r.Header}, w: w, r: r}
	if !x.screen() {
		return
	}
	// A closed route does not let one caller send everyone's request upstream.
	if !x.route.closed() {
		x.wishes = httpcache.WishesOf(r.Header)
	}
	conditional := first(r.Header, "If-Match") != "" || first(r.Header, "If-Unmodified-Since") != ""
	if isRead(r.Method) && (x.route.closed() || !conditional && !x.wishes.NoStore()) {
		p.serveCached(&x)
	} else {
		p.passThrough(&x)
	}
}

// screen leaves in the request only what may count towards its answer, and
// makes its key. It reports false if it has had to refuse the request.
func (x *exchange) screen() bool {
	route, method := x.route, x.r.Method
	httpcache.DropHopByHop(x.header)
	d := takeDevice(x.header)
	if d.admitted = route.admits(x.header); route.slots != nil {
		x.device = d
	}
	if route.key != nil && route.key.Header != "" {
		x.header.Del(route.key.Header)
	}

	var err error
	switch x.key, err = route.keyOf(x.url, x.header, nil); {
	case !d.admitted:
		x.w.Header().Set("WWW-Authenticate", "Bearer")
		x.refuse(http.StatusUnauthorized, "this route needs its token, as Authorization: Bearer or as "+tokenHeader)
	case route.key != nil && !isRead(method), method == http.MethodConnect, method == http.MethodTrace:
		x.w.Header().Set("Allow", "GET, HEAD")
		x.refuse(http.StatusMethodNotAllowed, "this route does not serve that method")
	case route.escapes(x.url.Path) || x.url.Opaque != "":
		x.refuse(http.StatusBadRequest, "the path leads out of its route")
	case err != nil:
		x.refuse(http.StatusBadRequest, err.Error())
	default:
		return true
	}
	return false
}
