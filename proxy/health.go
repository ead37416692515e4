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
	// A route that is hardly used may make no further call for hours. Its fault ends
	// after faultMemory if another route's call to the same upstream has gone well.
	faultMemory = 15 * time.Minute
	// slowAfter is when a call counts as hanging, as its callers then get a stand-in.
	slowAfter = 3 * time.Second
)

// A health says whether a route's calls go well. A fault begins with a bad call and ends with
// a good one. Time alone does not end it: copies can hide an outage for hours.
type health struct {
	mu sync.Mutex

	fault      *Fault
	lastBad    time.Time
	lastGood   time.Time
	recovered  time.Time // the start of the first good call after a bad one
	goodRun    int       // good calls since the last bad one
	relapses   int       // bad calls that came after a good one, within this fault
	rejections int       // in a row

	pending      int           // calls that are queued or running
	waitingSince time.Time     // calls have waited since then, and none has gone well; or zero
	lastWait     time.Duration // how long the last good call took

	paced          uint64
	lastUnanswered Unanswered
}

// calling notes a call, and returns the function that takes its result.
func (h *health) calling() func(cache.CallResult) {
	began := time.Now()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pending++
	if h.pending == 1 || h.waitingSince.IsZero() {
		h.waitingSince = began
	}
	return func(r cache.CallResult) { h.called(began, r) }
}

func (h *health) called(began time.Time, r cache.CallResult) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pending--
	switch {
	case isRejection(r.Status):
		h.rejections++
	case r.Status != 0:
		h.rejections = 0
	}
	switch fault := faultOf(r, h.rejections); {
	case fault != nil:
		fault.Since = began
		h.bad(fault)
	case r.Status != 0:
		h.good(began)
	case r.Failure != nil && r.Failure.Refusal == upstream.Paced:
		h.paced++
	}
}

// isRejection reports whether a status says that the request was wrong, or went to
// an address that is no longer in use.
func isRejection(status int) bool {
	return status/100 == 4 || status == http.StatusMovedPermanently || status == http.StatusPermanentRedirect
}

// faultOf returns what a call says against the upstream, or nil. A rejection is the
// right answer to a wrong request, unless there are no other answers.
func faultOf(r cache.CallResult, rejections int) *Fault {
	f := r.Failure
	toldToWait := f != nil && f.Refusal != "" && r.Status != 0
	denied := r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden
	switch {
	case toldToWait:
		return &Fault{Status: r.Status, Error: "the upstream answered " + strconv.Itoa(r.Status), PausedUntil: f.Until}
	case r.Status >= http.StatusInternalServerError, denied, r.Status != 0 && rejections >= convincingRun:
		return &Fault{Status: r.Status, Error: "the upstream answered " + strconv.Itoa(r.Status)}
	case f == nil:
		return nil
	case f.Status == http.StatusGatewayTimeout:
		return &Fault{Error: f.Text, Slow: true}
	case f.Status == http.StatusBadGateway && f.Detail != "":
		return &Fault{Status: r.Status, Error: f.Text + ": " + f.Detail}
	case f.Status == http.StatusBadGateway:
		return &Fault{Status: r.Status, Error: f.Text}
	}
	return nil
}

func (h *health) bad(f *Fault) {
	if f.Since.Before(h.recovered) {
		return // a call from the outage, which has timed out only now
	}
	last := h.fault
	switch {
	case last != nil && h.goodRun == 0:
		f.Since = last.Since
	case last != nil && last.Status/100 == f.Status/100 && last.Slow == f.Slow && time.Since(h.lastBad) < faultMemory:
		h.relapses++
		if h.relapses >= flakyAfter {
			f.Since = last.Since
		}
	default:
		h.relapses = 0
	}
	h.fault, h.lastBad, h.goodRun = f, time.Now(), 0
}

func (h *health) good(began time.Time) {
	now := time.Now()
	if h.fault != nil && h.goodRun == 0 {
		h.recovered = began
	}
	h.lastGood, h.waitingSince, h.lastWait = now, time.Time{}, now.Sub(began)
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
// route to its upstream, and running says whether a call to that is under way.
func (h *health) describe(r *RouteStatus, now, upstreamGood time.Time, running bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r.Paced, r.Unanswered = h.paced, h.lastUnanswered
	lasts := h.goodRun == 0 || h.relapses >= flakyAfter
	waiting := h.pending > 0 && !h.waitingSince.IsZero()
	forgiven := upstreamGood.After(h.lastBad) && now.Sub(h.lastBad) > faultMemory
	switch {
	case h.fault != nil && lasts && !forgiven:
		r.Fault = new(*h.fault)
	case running && waiting && now.Sub(h.waitingSince) >= max(slowAfter, 2*h.lastWait):
		r.Fault = &Fault{Since: h.waitingSince, Error: "the upstream has not answered yet", Slow: true}
	}
}
