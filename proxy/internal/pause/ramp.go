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

// A ramp spaces the calls of a scope after an outage.
type ramp struct {
	began, next time.Time
	step        time.Duration
}

func rampAfter(outage time.Duration) *ramp {
	return &ramp{began: time.Now(), next: time.Now(), step: min(outage/4, maxRampStep)}
}

// book returns how long a call must wait, and keeps that moment for it unless it
// is after the deadline.
func (r *ramp) book(deadline time.Time) (wait time.Duration, ok bool) {
	wait = max(time.Until(r.next), 0)
	if wait > max(time.Until(deadline), 0) {
		return wait, false
	}
	at := time.Now().Add(wait)
	perSecond := rampStart * math.Exp2(float64(at.Sub(r.began))/float64(r.step))
	r.next = at.Add(time.Duration(float64(time.Second) / perSecond))
	return wait, true
}

// bookRamp books the call on the widest ramp over it, if there is any.
func (u *Turn) bookRamp(deadline time.Time) (wait time.Duration, ok bool) {
	u.table.mu.Lock()
	defer u.table.mu.Unlock()
	var widest *ramp
	for s := range u.scopes(Failing) {
		if r := u.table.ramps[s]; r != nil && time.Since(r.began) < rampSteps*r.step {
			widest = r
		}
	}
	if widest == nil {
		return 0, true
	}
	return widest.book(deadline)
}

func (u *Turn) awaitRamp(ctx context.Context, deadline time.Time) error {
	wait, ok := u.bookRamp(deadline)
	switch {
	case !ok:
		return &Held{Kind: Failing, Left: wait}
	case wait == 0:
		return nil
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
