package proxy

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/stagger/stagger/proxy/internal/cache"
	"github.com/stagger/stagger/proxy/internal/upstream"
)

const (
	// An upstream that fails now and then looks well after any good call. So a fault
	// that has come back flakyAfter times ends only with convincingRun good calls.
	flakyAfter = 2
	// convincingRun is how many calls in a row are more than chance.
	convincingRun = 20
	// faultMemory is how long a fault counts against a route that is hardly used,
	// once its upstream has answered well again.
	faultMemory = 15 * time.Minute
	// slowAfter is when callers begin to get a stand-in for a call that hangs.
	slowAfter = 3 * time.Second
)

// A health follows a route's calls. A fault begins with a bad call and ends with
// a good one. Time alone does not end it: copies can hide an outage for hours.
type health struct {
	mu sync.Mutex

	fault      *Fault
	lastBad    time.Time
	lastGood   time.Time
	goodRun    int // good calls since the last bad one
	relapses   int // bad calls that came after a good one, within this fault
	rejections int // 4xx in a row

	pending      int           // calls that are queued or running
	waitingSince time.Time     // no pending call has gone well since then
	usualWait    time.Duration // how long that took the last time

	paced          uint64
	lastUnanswered Unanswered
}

func (h *health) calling() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pending++
	if h.pending == 1 {
		h.waitingSince = time.Now()
	}
}

func (h *health) called(r cache.CallResult) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pending--
	f := r.Failure
	switch {
	case r.Status != 0:
		h.answered(r)
	case f == nil:
	case f.Refusal == upstream.Paced:
		h.paced++
	case f.Status == http.StatusGatewayTimeout:
		h.bad(Fault{Error: f.Text, Slow: true})
	case f.Status == http.StatusBadGateway && f.Detail != "":
		h.bad(Fault{Error: f.Text + ": " + f.Detail})
	case f.Status == http.StatusBadGateway:
		h.bad(Fault{Error: f.Text})
	}
}

// answered judges a call by its status. A 404 or a 400 is a right answer to a
// wrong request, unless there is no other.
func (h *health) answered(r cache.CallResult) {
	h.rejections++
	if r.Status/100 != 4 {
		h.rejections = 0
	}
	denied := r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden
	switch {
	case r.Failure != nil && r.Status < http.StatusBadRequest:
		h.bad(Fault{Status: r.Status, Error: r.Failure.Text})
	case r.Failure != nil && r.Failure.Refusal != "",
		r.Status >= http.StatusInternalServerError, denied, h.rejections >= convincingRun:
		h.bad(Fault{Status: r.Status, Error: "the upstream answered " + strconv.Itoa(r.Status)})
	default:
		h.good()
	}
}

func (h *health) bad(f Fault) {
	now := time.Now()
	f.Since = now
	if f.Slow {
		f.Since = h.waitingSince
	}
	last := h.fault
	switch {
	case last != nil && h.goodRun == 0:
		f.Since = last.Since
	case last != nil && last.Status/100 == f.Status/100 && last.Slow == f.Slow && now.Sub(h.lastBad) < faultMemory:
		h.relapses++
		if h.relapses >= flakyAfter {
			f.Since = last.Since
		}
	default:
		h.relapses = 0
	}
	h.fault, h.lastBad, h.goodRun = &f, now, 0
}

func (h *health) good() {
	now := time.Now()
	h.lastGood, h.usualWait, h.waitingSince = now, now.Sub(h.waitingSince), now
	h.goodRun++
	if h.goodRun >= convincingRun {
		h.fault = nil
	}
}

func (h *health) unanswered(f *cache.Failure, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastUnanswered = Unanswered{At: now, Error: f.Text, Reason: string(f.Refusal)}
}

func (h *health) lastGoodCall() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lastGood
}

// describe fills in a route's health. upstreamGood is the last good call of any
// route to its upstream, and running says whether that has any call in hand.
func (h *health) describe(r *RouteStatus, now, upstreamGood time.Time, running bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r.Paced, r.Unanswered = h.paced, h.lastUnanswered
	lasts := h.goodRun == 0 || h.relapses >= flakyAfter
	forgiven := upstreamGood.After(h.lastBad) && now.Sub(h.lastBad) > faultMemory
	switch {
	case h.fault != nil && lasts && !forgiven:
		r.Fault = new(*h.fault)
	case running && h.pending > 0 && now.Sub(h.waitingSince) >= max(slowAfter, 2*h.usualWait):
		r.Fault = &Fault{Since: h.waitingSince, Error: "the upstream has not answered yet", Slow: true}
	}
}
