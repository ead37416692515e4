package admit

import (
	"math"
	"sync"
	"time"
)

const (
	// defaultMaxWait is also the longest wait that retry.Policy accepts by default.
	defaultMaxWait = 5 * time.Minute

	// maxDuration bounds the durations in a Limiter, so that their sums cannot overflow.
	maxDuration = 365 * 24 * time.Hour
)

// A Limiter serves callers at a fixed rate, and books the rest a moment to come
// back.
//
// It has two parts. A token bucket, which holds one second's worth, decides who
// is served. A line of bookings, spaced at the same rate, decides what the
// others are told. The Limiter does not know who is calling, so a booking is
// advice and reserves nothing: if its holder stays away, anyone may have the turn.
//
// A Limiter starts no goroutine, and its memory does not grow with the callers.
// Make one with [New]. Its methods are safe for use by several goroutines.
type Limiter struct {
	interval time.Duration // between two callers, at the rate
	maxDebt  time.Duration // the debt at which the token bucket is empty
	maxWait  time.Duration

	mu   sync.Mutex
	now  time.Time     // the latest time seen; debt and the herd's line are measured from it
	debt time.Duration // until the token bucket is full again
	herd herd

	requests, connections window    // of Handler and of Listener
	nextAccept            time.Time // an interval after the last connection that was held
}

// An Option sets up a [Limiter].
type Option func(*Limiter)

// WithMaxWait sets the longest wait that a caller is told. The default is five
// minutes. It panics if d is not positive.
func WithMaxWait(d time.Duration) Option {
	if d <= 0 {
		panic("admit: non-positive duration for WithMaxWait")
	}
	return func(l *Limiter) { l.maxWait = min(d, maxDuration) }
}

// New returns a Limiter that serves perSecond callers a second, which may be a
// fraction. It panics if perSecond is not positive.
func New(perSecond float64, opts ...Option) *Limiter {
	interval := intervalOf(perSecond)
	l := &Limiter{
		interval: interval, maxDebt: time.Second, maxWait: defaultMaxWait,
		requests: newWindow(interval), connections: newWindow(interval),
	}
	// Retry-After counts whole seconds, so clients return in batches of a second's
	// worth. At a whole rate such as 100, the bucket must then take exactly 100 of
	// a batch, and not a 101st with the token that accrues while they arrive.
	if perSecond == math.Trunc(perSecond) {
		l.maxDebt -= interval / 2
	}
	for _, opt := range opts {
		opt(l)
	}
	return l
}

// Book decides on a caller who arrives at now. It returns 0 if the caller is to
// be served, and otherwise how long until it should come back. It does not
// block or allocate.
//
// After a quiet time a second's worth is served at once, on top of the rate.
func (l *Limiter) Book(now time.Time) (wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.decide(now, true)
}

// decide books a caller, or serves it if it is allowed and the bucket has a token.
func (l *Limiter) decide(now time.Time, allowed bool) (wait time.Duration) {
	l.advance(now)
	if allowed && l.debt < l.maxDebt {
		l.debt += l.interval
		return 0
	}
	// Bookings begin a second from now, or the first to return would arrive in the
	// same second as the burst that was just served.
	return l.herd.book(max(l.debt, time.Second), l.maxWait, l.interval)
}

func (l *Limiter) advance(now time.Time) {
	elapsed := min(now.Sub(l.now), maxDuration)
	if elapsed <= 0 {
		// Goroutines bring their times a little out of order. A larger step means
		// that the clock was set back, and time goes on from its new reading.
		if elapsed < -time.Second {
			l.now = now
		}
		return
	}
	busy := min(elapsed, l.debt)
	l.now, l.debt = now, l.debt-busy
	l.herd.pass(busy, elapsed-busy)
	if l.herd.gone(l.interval) {
		l.herd = herd{}
	}
}

// intervalOf rounds up, so that the rate is not passed.
func intervalOf(perSecond float64) time.Duration {
	if !(perSecond > 0) { // NaN too
		panic("admit: non-positive rate")
	}
	return time.Duration(min(max(math.Ceil(float64(time.Second)/perSecond), 1), float64(maxDuration)))
}
