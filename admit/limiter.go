package admit

import (
	"sync"
	"time"

	"github.com/stagger/stagger/internal/gate"
)

// A Limiter serves the callers that a server can take, and books the rest a
// moment to come back.
//
// It has two parts. The first decides who is served: a bound on the work in flight
// for [Auto], and a rate for [New]. The second is a line of bookings, which decides
// what the others are told. The Limiter does not know who is calling, so a booking
// is advice and reserves nothing: if its holder stays away, anyone may have the turn.
//
// A Limiter starts no goroutine, and keeps nothing for a caller that it has
// refused. Its methods are safe for use by several goroutines.
type Limiter struct {
	// One of the two is set.
	auto  *gate.Auto
	fixed *fixedRate

	mu               sync.Mutex
	line             gate.Line
	latest           time.Time     // the latest time seen
	clock            time.Duration // the same, on a scale that never goes back
	admitted, booked uint64
}

// An Option sets up a [Limiter].
type Option func(*Limiter)

// WithMaxWait sets the longest wait that a caller is told. The default is five
// minutes. It panics if d is not positive.
func WithMaxWait(d time.Duration) Option {
	if d <= 0 {
		panic("admit: non-positive duration for WithMaxWait")
	}
	return func(l *Limiter) { l.line.MaxWait = min(d, gate.MaxDuration) }
}

// Auto returns a Limiter that finds the server's pace by itself. It lets in as much
// work at once as the server is finishing in good time, holds a caller past that for
// up to a second, and books the rest at the pace that it has measured.
func Auto(opts ...Option) *Limiter {
	l := newLimiter(opts)
	l.auto = gate.NewAuto(&l.line)
	return l
}

// New returns a Limiter that serves perSecond callers a second, which may be a
// fraction. It panics if perSecond is not positive.
func New(perSecond float64, opts ...Option) *Limiter {
	l := newLimiter(opts)
	l.fixed = newFixedRate(perSecond, &l.line)
	return l
}

func newLimiter(opts []Option) *Limiter {
	l := &Limiter{line: gate.Line{MaxWait: gate.DefaultMaxWait}}
	for _, opt := range opts {
		opt(l)
	}
	return l
}

// Book decides on a caller who arrives at now. It returns 0 if the caller is to
// be served, and otherwise how long until it should come back. It does not block.
//
// After a quiet time a Limiter from [New] serves a second's worth at once, on top of
// the rate. One from [Auto] must hear when work ends, so use [Limiter.Begin] with it:
// Book tells only whether it has room, and does not count the caller's work.
func (l *Limiter) Book(now time.Time) (wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch at := l.advance(now); {
	case l.fixed != nil:
		wait = l.fixed.decide(at, true)
	case !l.auto.HasRoom(at):
		wait = l.auto.Book(at)
	}
	l.count(wait)
	return wait
}

// Refuse books a caller whom the server cannot serve for a reason of its own, such as
// a database that is down, and returns the wait to tell it.
func (l *Limiter) Refuse() (wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.booked++
	if l.fixed != nil {
		return l.fixed.book(l.now())
	}
	return l.auto.Refuse(l.now())
}

func (l *Limiter) count(wait time.Duration) {
	if wait == 0 {
		l.admitted++
	} else {
		l.booked++
	}
}

func (l *Limiter) now() time.Duration {
	if l.latest.IsZero() {
		return l.advance(time.Now())
	}
	return l.advance(l.latest.Add(time.Since(l.latest))) // Since reads one clock, and Now two
}

// advance moves the clock to now, and returns its reading.
func (l *Limiter) advance(now time.Time) time.Duration {
	switch elapsed := now.Sub(l.latest); {
	case l.latest.IsZero():
		l.latest = now
	case elapsed > 0:
		l.latest, l.clock = now, l.clock+min(elapsed, gate.MaxDuration)
	case elapsed < -time.Second:
		// Goroutines bring their times a little out of order. A larger step means
		// that the clock was set back, and time goes on from its new reading.
		l.latest = now
	}
	return l.clock
}

// Stats is what a [Limiter] has done and is doing, for metrics and logs.
type Stats struct {
	Admitted uint64  // calls let in so far
	Booked   uint64  // calls refused so far, each with a booking
	Waiting  int     // bookings that are still to come; above 0, a herd is being let in
	Rate     float64 // calls a second that the server is taken to manage

	// These are 0 for a Limiter from New.
	InFlight int // calls being worked on, but for those over 10 s old
	Limit    int // the most that may be
	Held     int // calls that wait for one of those to end
}

// Stats returns the figures of this moment.
func (l *Limiter) Stats() Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := Stats{Admitted: l.admitted, Booked: l.booked}
	if l.fixed != nil {
		s.Rate = l.fixed.perSecond
	} else {
		s.Rate, s.InFlight, s.Limit, s.Held = l.auto.Rate(), l.auto.Working(), l.auto.Limit(), l.auto.Held()
	}
	// Reading must not move the clock, which the callers of Book may be setting.
	s.Waiting = l.line.WaitingAt(l.clock + max(time.Since(l.latest), 0))
	return s
}
