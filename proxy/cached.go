package proxy

import (
	"bytes"
	"net/http"
	"time"

	"github.com/stagger/stagger/proxy/internal/httpcache"
	"github.com/stagger/stagger/proxy/internal/store"
)

const (
	// standInAfter is how long a flight may take before its callers take a
	// stale copy.
	standInAfter = 3 * time.Second

	// maxJoins is how many flights a caller joins before fetching alone. The
	// first may be for another variant; the second then has the right one.
	maxJoins = 2
)

// serveCached answers a GET or a HEAD.
func (p *Proxy) serveCached(x *exchange) {
	for joins := 0; ; joins++ {
		now := time.Now()
		slot, e := x.find(x.key, p.store.Get)
		if e != nil && x.wishes.Accept(e, now) {
			if !now.Before(e.Due) {
				p.refresh(x, slot, e, now)
			}
			x.sendHit(e, now)
			return
		}
		if p.serveMiss(x, slot, e, joins >= maxJoins) {
			return
		}
	}
}

// refresh renews an entry in the background.
func (p *Proxy) refresh(x *exchange, slot store.Key, e *httpcache.Entry, now time.Time) {
	if n := p.notes.get(slot, now); !n.until.IsZero() {
		return
	}
	f, leads := p.join(slot, func() *fetch {
		job := x.plan(slot, e)
		job.background = true
		return job
	})
	if leads {
		f.abandon()
	}
}

// plan copies the request, because its fetch may outlive it.
func (x *exchange) plan(slot store.Key, old *httpcache.Entry) *fetch {
	return &fetch{request: request{x.route, new(*x.url), x.header.Clone(), x.key}, slot: slot, old: old, wishes: x.wishes}
}

// serveMiss reports false if the flight that it joined had no answer for it.
func (p *Proxy) serveMiss(x *exchange, slot store.Key, old *httpcache.Entry, alone bool) bool {
	n := p.notes.get(slot, time.Now())
	switch {
	case x.wishes.OnlyIfCached():
		x.refuse(http.StatusGatewayTimeout, "the answer is not in the cache")
		return true
	case n.failure != nil:
		p.serveFailure(x, n.failure, nil)
		return true
	case n.rejection != nil:
		x.sendHit(n.rejection, time.Now())
		return true
	case n.noRefresh && p.serveStandIn(x, 0):
		return true
	case first(x.header, "Range") != "" && !x.route.closed() && x.route.key == nil && old == nil:
		p.passThrough(x) // the whole may be far larger than the part
		return true
	}

	var f *flight
	leads := alone || n.alone
	if leads {
		job := x.plan(slot, old)
		job.alone = true
		f = p.launch(x.r.Context(), job)
	} else {
		f, leads = p.join(slot, func() *fetch { return x.plan(slot, old) })
	}
	if leads {
		defer f.abandon()
	}
	return !p.await(x, f) || p.serveOutcome(x, f, leads, old != nil)
}

// await reports whether the flight is done and the caller still wants it.
func (p *Proxy) await(x *exchange, f *flight) bool {
	x.waited = true
	for slow := time.After(standInAfter - time.Since(f.started)); ; {
		select {
		case <-f.done:
			return true
		case <-x.r.Context().Done():
			// The caller may have closed only its own half, and be reading
			// still. Returning would send it an empty 200.
			panic(http.ErrAbortHandler)
		case <-slow:
			if p.serveStandIn(x, 0) {
				return false
			}
		}
	}
}

func (p *Proxy) serveOutcome(x *exchange, f *flight, leads, stale bool) bool {
	o := &f.outcome
	switch {
	case o.failure != nil && leads:
		p.serveFailure(x, o.failure, o.stream)
	case o.failure != nil && o.failure.held && f.fetch.refresh:
		return p.serveStandIn(x, o.failure.theirs) // if not, queue as a miss
	case o.failure != nil:
		p.serveFailure(x, o.failure, nil)
	case leads && o.stream != nil:
		x.sendStream(o.stream, forwarded(stale, o.theirs, ""))
	case !leads && (!o.shared || !x.sameVariant(&f.fetch.request, o.entry)):
		return false
	case o.theirs == 0:
		x.sendHit(o.entry, time.Now())
	default:
		x.sendFetched(o, leads, stale)
	}
	return true
}

func (x *exchange) sameVariant(other *request, e *httpcache.Entry) bool {
	vary := x.route.vary(e.Header)
	return bytes.Equal(httpcache.AppendVariant(nil, vary, x.header), httpcache.AppendVariant(nil, vary, other.header))
}

// serveFailure gives the caller the best that there is: a stale copy, the
// upstream's own error, or ours.
func (p *Proxy) serveFailure(x *exchange, f *failure, theirs *reply) {
	switch {
	case p.serveStandIn(x, f.theirs):
	case theirs != nil:
		if theirs.Header.Get("Retry-After") == "" {
			theirs.Header.Set("Retry-After", retryAfter(f.until))
		}
		x.sendStream(theirs, forwarded(false, f.theirs, ""))
	default:
		x.sendFailure(f)
	}
}

func (p *Proxy) serveStandIn(x *exchange, theirs int) bool {
	e := p.standIn(&x.request, p.store.Get)
	if e != nil {
		x.sendStandIn(e, theirs)
	}
	return e != nil
}
