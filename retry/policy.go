package retry

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/stagger/stagger"
)

// With the defaults a call waits 3 s at most: enough to ride out a dropped
// connection or a failover, and short enough for a caller who is waiting.
const (
	defaultAttempts = 5
	defaultBase     = 200 * time.Millisecond
	defaultCap      = 30 * time.Second
	defaultMaxAfter = 5 * time.Minute
)

const (
	// forever is the number of Attempts that means "until the context ends".
	forever = math.MaxInt
	// Such a call has time for any wait that a server could mean, as for a daily
	// quota. A longer one is a mistake, and to obey it would be to give up.
	defaultMaxAfterForever = 24 * time.Hour
)

// NoDeadline is the time left, for [Policy.Next], of a call without a deadline.
const NoDeadline time.Duration = math.MaxInt64

// A Policy says how often to try a call and how long to wait in between.
//
// After the nth failure it waits for a random time below Base×2ⁿ⁻¹, or below
// Cap if that is less ("full jitter"). A setting that is zero or negative takes
// its default. Goroutines may share a Policy.
type Policy struct {
	// Attempts is the most tries of one call, counting the first. The default
	// is 5. Use math.MaxInt to go on until the context ends: then a spent Budget
	// only raises the window to Cap, and MaxAfter only shortens a wait.
	Attempts int
	// Base bounds the first wait. The default is 200 ms, or 5 s for [Keep] and
	// [Policy.Backoff].
	Base time.Duration
	// Cap bounds every wait but those a server asks for. The default is 30 s, or
	// Base if that is more.
	Cap time.Duration
	// MaxAfter is the longest wait that a server may ask for (see [After]).
	// A longer one ends the call. The default is 5 min, or a day for [Keep] and
	// for a call that goes on until the context ends.
	MaxAfter time.Duration
	// Budget, if set, limits the retries of all the calls that share it.
	Budget *Budget
	// OnFailure, if set, is told of each failed attempt, for logs and metrics.
	// It runs on the caller's goroutine, before the wait.
	OnFailure func(Failure)
}

// A Failure is a failed attempt and what the policy made of it.
type Failure struct {
	Attempt int // counted from 1
	Err     error
	Wait    time.Duration // until the next attempt
	Stop    error         // why no attempt follows, or nil if one does
}

// Delay returns a random wait to follow the given number of failures in a row,
// for callers with a loop of their own. It takes no notice of Attempts or
// Budget. A count below 1 is taken as 1.
func (p Policy) Delay(failures int) time.Duration {
	return randomPhase().Offset(p.Window(failures))
}

// Window returns the span within which [Policy.Delay] draws its wait.
func (p Policy) Window(failures int) time.Duration {
	base, limit := p.bounds(defaultBase)
	doublings := max(failures, 1) - 1
	if base > limit>>doublings { // shifting the limit down cannot overflow
		return limit
	}
	return base << doublings
}

// Next decides what follows when a call has failed that many times, last with
// err, and has left until its deadline. It returns a wait, which jitter places
// within its window and for which the Budget has paid, or a reason to stop.
//
// It is the core of [Policy.Do] without the clock and the dice, for event loops
// and simulations. They must call [Budget.Earn] once for each call.
func (p Policy) Next(failures int, err error, left time.Duration, jitter stagger.Phase) (wait time.Duration, stop error) {
	mark := markOf(err)
	mayGiveUp := p.Attempts != forever
	switch {
	case isPermanent(err):
		return 0, ErrPermanent
	case failures >= positiveOr(p.Attempts, defaultAttempts):
		return 0, ErrAttempts
	case mayGiveUp && mark.wait > p.maxAfter():
		return 0, ErrTooLong
	case mark.wait > 0:
		wait = p.obey(mark, jitter)
	default:
		wait = jitter.Offset(p.Window(failures))
	}
	if wait < left && !mark.booked && !p.Budget.Spend() {
		if mayGiveUp {
			return 0, ErrBudget
		}
		// The budget cannot stop this call, so it slows it to the longest waits.
		wait = max(wait, jitter.Offset(p.Window(forever)))
	}
	if wait >= left {
		return 0, ErrDeadline
	}
	return wait, nil
}

// obey returns the wait that follows a server's word, or 0 if it gave none.
func (p Policy) obey(mark afterError, jitter stagger.Phase) time.Duration {
	asked := min(mark.wait, p.maxAfter())
	if mark.booked && asked == mark.wait {
		return asked
	}
	// A server tells all its clients the same, so its word is only the start of
	// the window.
	return asked + jitter.Offset(asked)
}

func (p Policy) maxAfter() time.Duration {
	fallback := defaultMaxAfter
	if p.Attempts == forever {
		fallback = defaultMaxAfterForever
	}
	return min(positiveOr(p.MaxAfter, fallback), NoDeadline/2) // obey may double it
}

// bounds returns Base and Cap. A default gives way to a setting that the caller
// made, and if both were set, Cap holds.
func (p Policy) bounds(fallbackBase time.Duration) (base, limit time.Duration) {
	base = positiveOr(p.Base, fallbackBase)
	limit = positiveOr(p.Cap, max(base, defaultCap))
	return min(base, limit), limit
}

func randomPhase() stagger.Phase { return stagger.Phase(rand.Uint64()) }

func positiveOr[T int | float64 | time.Duration](setting, fallback T) T {
	if setting > 0 {
		return setting
	}
	return fallback
}
