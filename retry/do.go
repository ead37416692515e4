package retry

import (
	"context"
	"time"
)

// Do calls op until it succeeds or the policy stops, and then returns nil or
// an [*Error]. It returns at once rather than wait past the deadline of ctx.
// If ctx has already ended, Do returns ctx.Err() and does not call op.
//
// Every error is retried unless op marks it with [Permanent].
func (p Policy) Do(ctx context.Context, op func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	err := op(ctx)
	p.Budget.Earn()
	for attempt := 1; err != nil; attempt++ {
		at, stop := p.plan(ctx, attempt, err)
		if stop == nil {
			stop = sleepUntil(ctx, at)
		}
		if stop != nil {
			return &Error{Attempts: attempt, Reason: stop, Last: err}
		}
		err = op(ctx)
	}
	return nil
}

// Get is [Policy.Do] for a call that returns a value. With an error it returns
// the zero T.
func Get[T any](ctx context.Context, p Policy, op func(context.Context) (T, error)) (T, error) {
	var value, zero T
	err := p.Do(ctx, func(ctx context.Context) (err error) {
		value, err = op(ctx)
		return err
	})
	if err != nil {
		return zero, err
	}
	return value, nil
}

// plan gives Next the real clock and dice, and tells the hook the outcome. It
// returns when to try again, so that the work done until then adds no delay.
func (p *Policy) plan(ctx context.Context, attempt int, err error) (at time.Time, stop error) {
	now := time.Now()
	left := NoDeadline
	if deadline, ok := ctx.Deadline(); ok {
		left = deadline.Sub(now)
	}
	f := Failure{Attempt: attempt, Err: err, Stop: ctx.Err()}
	if f.Stop == nil {
		f.Wait, f.Stop = p.Next(attempt, err, left, randomPhase())
	}
	p.report(f)
	return now.Add(f.Wait), f.Stop
}

func (p *Policy) report(f Failure) {
	if p.OnFailure != nil {
		p.OnFailure(f)
	}
}

func sleepUntil(ctx context.Context, at time.Time) error {
	if wait := time.Until(at); wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
