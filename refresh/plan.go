package refresh

import (
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/internal/pace"
	"github.com/stagger/stagger/retry"
)

const (
	// minGap is the least time between loads, whatever the provider answers
	// and whatever readers do. Only a shorter WithPeriod undercuts it.
	minGap = 500 * time.Millisecond

	// maxBackoff bounds the wait after a failure, and so the time that a fleet
	// takes to come back after an outage.
	maxBackoff = time.Minute

	// maxAsked bounds the wait that a provider asks for, so that one absurd answer
	// cannot end renewal for good.
	maxAsked = time.Hour

	// Readers wait out the backoff between rejected values, so it stops
	// growing at this many, short of ten seconds.
	maxRejections = 4

	// A value that was accepted for this long resets the count of rejections.
	settled = time.Minute
)

// A plan decides when to load. Unlike a timer it never skips a load for being
// late, since readers need the value. It is pure: its owner tells it the wall
// time and what has happened, and supplies the random draws.
type plan struct {
	pace.Alarm // for the next load

	slots  stagger.Schedule // for values with no expiry
	maxAge time.Duration

	earliest time.Time // how far readers with no value can pull Due forward

	loadedAt time.Time // of the last value
	expiry   time.Time // of the last value; zero for none

	failures   int // loads in a row that failed
	rejections int // values in a row that were invalidated soon after their load
}

func newPlan(now time.Time, o options) plan {
	first := now.Add(o.phase.Offset(o.firstWithin))
	return plan{
		slots:  stagger.Schedule{Period: o.period, Phase: o.phase},
		maxAge: o.maxAge,
		Alarm:  pace.Alarm{Due: first, Reached: now}, earliest: first,
	}
}

// observe keeps a clock that was set back from putting off the next load.
func (p *plan) observe(now time.Time) {
	p.earliest = p.earliest.Add(-p.KeepWait(now, 0))
}

// loaded plans the renewal of a value whose load took this long and ended at
// now. Its expiry is after now, or zero.
func (p *plan) loaded(now time.Time, took time.Duration, expiry time.Time, jitter stagger.Phase) {
	periodic, previous := expiry.IsZero(), p.expiry
	if oldest := now.Add(p.maxAge); p.maxAge > 0 && (periodic || expiry.After(oldest)) {
		expiry = oldest
	}
	p.loadedAt, p.expiry, p.earliest, p.failures = now, expiry, now.Add(minGap), 0

	slot := p.slots.Next(now.Add(pace.Rest(p.slots.Period, took)))
	if expiry.IsZero() {
		p.Due = slot
		return
	}

	// From half the lifetime, to waste little of it, up to 80 %, to leave time
	// for retries.
	lifetime := expiry.Sub(now)
	wait := max(lifetime/2+jitter.Offset(lifetime/10*3), minGap)
	if lifetime <= minGap || !expiry.After(previous) {
		// Such a value cannot be kept fresh at a sane rate: a provider that
		// repeats its expiry would be asked ever faster as it nears, and by the
		// whole fleet. A reader who finds it expired still hurries the load.
		wait = max(wait, minGap+jitter.Offset(maxBackoff))
	}
	p.Due = now.Add(wait)
	if periodic && slot.Before(p.Due) {
		p.Due = slot
	}
}

// failed plans the next try, which readers cannot pull forward.
func (p *plan) failed(now time.Time, err error, jitter stagger.Phase) {
	p.failures++
	asked := min(retry.Asked(err), maxAsked)
	p.Due = now.Add(max(backoff(p.failures, jitter), asked+jitter.Offset(asked)))
	p.earliest = p.Due
}

// rejected plans the replacement of a value that was invalidated: at once the
// first time, and slower if the server goes on to reject the replacements.
func (p *plan) rejected(now time.Time, jitter stagger.Phase) {
	if now.Sub(p.loadedAt) >= settled {
		p.rejections = 0
	}
	if p.rejections > 0 && p.failures == 0 {
		p.earliest = p.loadedAt.Add(backoff(p.rejections, jitter))
	}
	p.rejections = min(p.rejections+1, maxRejections)
	p.Due = p.earliest
}

// hurry brings the next load forward for a reader with no value, and reports
// whether it moved.
func (p *plan) hurry() bool {
	if !p.earliest.Before(p.Due) {
		return false
	}
	p.Due = p.earliest
	return true
}

func backoff(inARow int, jitter stagger.Phase) time.Duration {
	return minGap + jitter.Offset(retry.Policy{Base: time.Second, Cap: maxBackoff}.Window(inARow))
}
