package admit

import (
	"math"
	"time"

	"github.com/stagger/stagger/internal/gate"
)

// A fixedRate decides who is served for a Limiter from New: a token bucket, which
// holds one second's worth.
type fixedRate struct {
	perSecond float64
	interval  time.Duration // between two callers, at the rate
	maxDebt   time.Duration // the time that an empty bucket takes to fill
	fullAt    time.Duration
	line      *gate.Line

	requests, connections window        // of Begin and of Listener
	nextAccept            time.Duration // an interval after the last connection that was held
}

func newFixedRate(perSecond float64, line *gate.Line) *fixedRate {
	interval := intervalOf(perSecond)
	f := &fixedRate{
		perSecond: perSecond, interval: interval, maxDebt: time.Second, line: line,
		requests: newWindow(interval), connections: newWindow(interval),
	}
	// Retry-After counts whole seconds, so clients return in batches of a second's
	// worth. At a whole rate such as 100, the bucket must then take exactly 100 of
	// a batch, and not a 101st with the token that accrues while they arrive.
	if perSecond == math.Trunc(perSecond) {
		f.maxDebt -= interval / 2
	}
	return f
}

// decide books a caller, or serves it if it is allowed and the bucket has a token.
func (f *fixedRate) decide(now time.Duration, allowed bool) (wait time.Duration) {
	f.line.Arrive(now, f.perSecond)
	if allowed && f.fullAt-now < f.maxDebt {
		f.fullAt = max(f.fullAt, now) + f.interval
		return 0
	}
	return f.book(now)
}

// book begins a second from now, or the first caller to return would arrive in the
// same second as the burst that was just served.
func (f *fixedRate) book(now time.Duration) time.Duration {
	return f.line.Book(now, max(f.fullAt-now, time.Second), gate.Pace{PerSecond: f.perSecond})
}

// request returns a wait to tell the caller or, if that is 0, its turn.
func (f *fixedRate) request(now time.Duration) (t turn, wait time.Duration) {
	// Holding absorbs the random bursts of traffic that stays below the rate.
	const maxHold = 500 * time.Millisecond
	hold := f.requests.hold(now)
	if wait = f.decide(now, hold <= maxHold); wait == 0 {
		t = f.requests.add(now, hold)
	}
	return t, wait
}

// connection returns a new connection's turn. Those that follow one that waited are
// spaced evenly, or the first burst would be repeated each second.
func (f *fixedRate) connection(now time.Duration) turn {
	hold := max(f.connections.hold(now), f.nextAccept-now)
	if hold > 0 {
		f.nextAccept = now + hold + f.interval
	}
	return f.connections.add(now, hold)
}

func intervalOf(perSecond float64) time.Duration {
	if !(perSecond > 0) { // NaN too
		panic("admit: non-positive rate")
	}
	return gate.Interval(perSecond)
}
