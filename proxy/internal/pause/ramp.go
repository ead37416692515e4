package pause

import (
	"context"
	"math"
	"time"
)

// An upstream that is just back would be knocked over by all that has piled up. So
// calls start at rampStart a second, and double rampSteps times. A step is a
// quarter of the outage, and at most maxRampStep.
const (
	rampStart   = 10
	rampSteps   = 10
	maxRampStep = 2 * time.Second
)

// A ramp spaces the calls of a scope after an outage. The zero value does not.
type ramp struct {
	began, next time.Time
	step        time.Duration
}

func rampAfter(outage time.Duration) ramp {
	return ramp{began: time.Now(), step: min(outage/4, maxRampStep)}
}

func (r *ramp) active(now time.Time) bool { return now.Before(r.began.Add(rampSteps * r.step)) }

// book notes a call that goes at a moment.
func (r *ramp) book(at time.Time) {
	perSecond := rampStart * math.Exp2(float64(at.Sub(r.began))/float64(r.step))
	r.next = at.Add(time.Duration(float64(time.Second) / perSecond))
}

// bookRamps returns when the call may go, or false if that is after the deadline.
func (u *Turn) bookRamps(deadline time.Time) (at time.Time, ok bool) {
	u.table.mu.Lock()
	defer u.table.mu.Unlock()
	now := time.Now()
	at = now
	var ramps []*ramp
	for s := range u.scopes(Failing) {
		if b := u.table.breakers[s]; b != nil && b.ramp.active(now) {
			ramps = append(ramps, &b.ramp)
			if b.ramp.next.After(at) {
				at = b.ramp.next
			}
		}
	}
	if at.After(now) && at.After(deadline) {
		return at, false
	}
	for _, r := range ramps {
		r.book(at)
	}
	return at, true
}

func (u *Turn) awaitRamp(ctx context.Context, deadline time.Time) error {
	at, ok := u.bookRamps(deadline)
	left := time.Until(at)
	switch {
	case !ok:
		return &Held{Kind: Failing, Left: left}
	case left <= 0:
		return nil
	}
	select {
	case <-time.After(left):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
