package refresh

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

// stuckAfter is how long a load gets to return once its context has timed out.
const stuckAfter = time.Second

var errStuck = fmt.Errorf("the load ignores its context, and no other can start until it returns: %w", context.DeadlineExceeded)

// wake runs on the timer's goroutine, and makes the load there if it is due.
func (v *Value[T]) wake() {
	running := v.begin()
	if running == nil {
		return
	}
	ctx, cancel := context.WithTimeout(v.ctx, v.timeout)
	defer cancel()
	watchdog := time.AfterFunc(min(v.timeout, never-stuckAfter)+stuckAfter, func() { v.release(v.giveUp(running)) })
	defer watchdog.Stop()

	var value T
	var expiry time.Time
	err := errors.New("the load ended its goroutine") // stands only after runtime.Goexit
	start := time.Now()
	defer func() {
		// No caller is on this goroutine to recover, and the old value may
		// still be good.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the load panicked: %v\n%s", cause, debug.Stack())
		}
		v.release(v.finish(value, expiry, err, time.Since(start)))
	}()
	value, expiry, err = v.load(ctx)
}

// release tells the hook of a failed flight, and then lets its readers go.
func (v *Value[T]) release(f *flight[T]) {
	if f == nil {
		return
	}
	defer close(f.done)
	if f.err != nil && v.ctx.Err() == nil {
		v.onError(f.err)
	}
}

// giveUp fails the flight of a load that has outlived its context, and returns it,
// or nil if the load has just ended. A value that comes later is still taken.
func (v *Value[T]) giveUp(f *flight[T]) *flight[T] {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.next != f {
		return nil
	}
	f.err, v.err, v.stuck, v.next = errStuck, errStuck, true, newFlight[T]()
	return f
}

// begin returns the flight that the caller is to load now, or nil.
func (v *Value[T]) begin() *flight[T] {
	v.mu.Lock()
	defer v.mu.Unlock()
	now := v.now()
	if v.loading || v.ctx.Err() != nil || now.Before(v.plan.Due) {
		v.arm(now)
		return nil
	}
	v.loading = true
	return v.next
}

// finish publishes the outcome of a load and plans the next. It returns the
// flight whose readers are now to be released.
func (v *Value[T]) finish(value T, expiry time.Time, err error, took time.Duration) *flight[T] {
	v.mu.Lock()
	defer v.mu.Unlock()
	now, expiry := v.now(), expiry.Round(0)
	if err == nil && !expiry.IsZero() && !expiry.After(now) {
		err = fmt.Errorf("%w: its expiry is %s and the clock says %s",
			ErrExpired, expiry.UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	f := v.next
	if f.err = err; err != nil {
		v.plan.failed(now, err, randomPhase())
	} else {
		v.plan.loaded(now, took, expiry, randomPhase())
		f.entry = &entry[T]{value, unixNano(v.plan.expiry)}
		v.current.Store(f.entry)
	}
	v.next, v.loading, v.stuck, v.err = newFlight[T](), false, false, err
	v.arm(now)
	return f
}

// now returns the wall time, which it shows to the plan. The caller holds mu.
func (v *Value[T]) now() time.Time {
	now := v.clock().Round(0)
	v.plan.observe(now)
	return now
}

// arm sets the timer, unless a running load will. The caller holds mu.
func (v *Value[T]) arm(now time.Time) {
	if !v.loading && v.ctx.Err() == nil {
		v.timer.Reset(v.plan.Nap(now))
	}
}

func (v *Value[T]) stop() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.timer.Stop()
}

// unixNano takes dates that overflow, such as the year 9999, for no expiry.
func unixNano(expiry time.Time) int64 {
	if expiry.IsZero() || expiry.After(time.Unix(0, never)) {
		return never
	}
	return expiry.UnixNano()
}
