// Package gate decides when a call may go to an upstream: it keeps the
// quota, the queue for it, and the pauses that the upstream asks for.
package gate

import (
	"math"
	"sync"
	"time"

	"github.com/stagger/stagger/internal/units"
)

// A Weight is an amount of quota in thousandths, so that sums are exact.
type Weight int64

// WeightOf converts a number of calls.
func WeightOf(calls float64) Weight { return Weight(math.Round(min(calls, 1e11) * 1000)) }

// A Quota keeps calls within limits as the upstream sees them. The upstream
// counts a call at some moment between its start and its answer, so a call
// takes up quota from its start until one whole span after its answer.
type Quota interface {
	// Take reserves quota for a call. If there is none, it says how long there
	// will surely be none.
	Take(Weight) (wait time.Duration, ok bool)
	// Settle ends a reservation: the call has been answered, or given up. If
	// it was never sent, the quota is free again.
	Settle(w Weight, sent bool)
	// Replicas returns how many processes draw on the quota.
	Replicas() int
}

// A window is one process's record of its calls under one limit.
type window struct {
	limit   Weight
	per     time.Duration
	used    Weight   // the sum of buckets
	buckets []bucket // oldest first
}

// A bucket holds the calls that stop counting at the same time.
type bucket struct {
	expires time.Time
	weight  Weight
}

func (w *window) expire(now time.Time) {
	for len(w.buckets) > 0 && !w.buckets[0].expires.After(now) {
		w.used -= w.buckets[0].weight
		w.buckets = w.buckets[1:]
	}
}

// add counts a call for up to a thousandth of the span too long, which keeps
// the record to a thousand buckets however large the limit.
func (w *window) add(now time.Time, weight Weight) {
	w.used += weight
	expires := now.Add(w.per)
	if n := len(w.buckets); n > 0 && w.buckets[n-1].expires.After(expires) {
		w.buckets[n-1].weight += weight
		return
	}
	w.buckets = append(w.buckets, bucket{expires.Add(w.per / 1000), weight})
}

// nextExpiry returns the time until some of the quota in use is free.
func (w *window) nextExpiry(now time.Time) time.Duration {
	if len(w.buckets) == 0 {
		return 0 // all is held by running calls, which may yet go unsent
	}
	return w.buckets[0].expires.Sub(now)
}

// A ledger is a process's record under all the limits of an upstream.
type ledger struct {
	windows []window
	held    Weight // by calls that are running
}

func newLedger(limits []units.Limit) ledger {
	var l ledger
	for _, limit := range limits {
		l.windows = append(l.windows, window{limit: WeightOf(float64(limit.Count)), per: limit.Per})
	}
	return l
}

// fits reports whether a call stays within the ceiling of every window.
func (l *ledger) fits(now time.Time, weight Weight, ceiling func(i int) Weight) (wait time.Duration, ok bool) {
	ok = true
	for i := range l.windows {
		w := &l.windows[i]
		w.expire(now)
		if w.used+l.held+weight > ceiling(i) {
			wait, ok = max(wait, w.nextExpiry(now)), false
		}
	}
	return wait, ok
}

func (l *ledger) settle(now time.Time, weight Weight, sent bool) {
	l.held -= weight
	if !sent {
		return
	}
	for i := range l.windows {
		l.windows[i].add(now, weight)
	}
}

type memoryQuota struct {
	mu sync.Mutex
	ledger
}

// NewMemoryQuota returns a quota for one process.
func NewMemoryQuota(limits []units.Limit) Quota { return &memoryQuota{ledger: newLedger(limits)} }

func (q *memoryQuota) Take(weight Weight) (time.Duration, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	wait, ok := q.fits(time.Now(), weight, func(i int) Weight { return q.windows[i].limit })
	if ok {
		q.held += weight
	}
	return wait, ok
}

func (q *memoryQuota) Settle(weight Weight, sent bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.settle(time.Now(), weight, sent)
}

func (q *memoryQuota) Replicas() int { return 1 }
