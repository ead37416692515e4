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

// A result is what one call of the load function gave.
type result[T any] struct {
	value  T
	expiry time.Time
	err    error
}

// wake runs on the timer's goroutine. If a load is due, it starts one and waits
// for it. One that outlives its context fails anew at each timeout, since it
// holds up all renewal, but a value that it brings in the end is still taken.
func (v *Value[T]) wake() {
	if !v.begin() {
		return
	}
	start, done := time.Now(), make(chan result[T], 1)
	go v.call(done)
	for {
		select {
		case r := <-done:
			v.release(v.finish(r, time.Since(start)))
			return
		case <-time.After(min(v.timeout, never-stuckAfter) + stuckAfter):
			v.release(v.markStuck())
		}
	}
}

// call makes one load, and sends its result however it ends.
func (v *Value[T]) call(done chan<- result[T]) {
	r := result[T]{err: errors.New("the load ended its goroutine")} // stands only after runtime.Goexit
	defer func() {
		// No caller is on this goroutine to recover, and the old value may
		// still be good.
		if cause := recover(); cause != nil {
			r.err = fmt.Errorf("the load panicked: %v\n%s", cause, debug.Stack())
		}
		done <- r
	}()
	ctx, cancel := context.WithTimeout(v.ctx, v.timeout)
	defer cancel()
	r.value, r.expiry, r.err = v.load(ctx)
}

// release tells the hook of a failed flight, and then lets its readers go.
func (v *Value[T]) release(f *flight[T]) {
	defer close(f.done)
	if f.err != nil && v.ctx.Err() == nil {
		v.onError(f.err)
	}
}

// markStuck fails the flight of a load that has outlived its context, and returns it.
func (v *Value[T]) markStuck() *flight[T] {
	v.mu.Lock()
	defer v.mu.Unlock()
	f := v.next
	f.err, v.err, v.stuck, v.next = errStuck, errStuck, true, newFlight[T]()
	v.plan.failures++
	return f
}

// begin reports whether the caller is to load now.
func (v *Value[T]) begin() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	now := v.now()
	if v.loading || v.ctx.Err() != nil || now.Before(v.plan.Due) {
		v.arm(now)
		return false
	}
	v.loading = true
	return true
}

// finish publishes the result of a load and plans the next. It returns the
// flight whose readers are now to be released.
func (v *Value[T]) finish(r result[T], took time.Duration) *flight[T] {
	v.mu.Lock()
	defer v.mu.Unlock()
	now, expiry, f := v.now(), r.expiry.Round(0), v.next
	f.err = r.err
	if f.err == nil && !expiry.IsZero() && !expiry.After(now) {
		f.err = fmt.Errorf("%w: its expiry is %s and the clock says %s",
			ErrExpired, expiry.UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	if f.err != nil {
		v.plan.failed(now, f.err, randomPhase())
	} else {
		v.plan.loaded(now, took, expiry, randomPhase())
		f.entry = &entry[T]{r.value, unixNano(v.plan.expiry)}
		v.current.Store(f.entry)
	}
	v.next, v.loading, v.stuck, v.err = newFlight[T](), false, false, f.err
	v.arm(now)
	return f
}

// now returns the wall time, and lets the plan notice a clock that was set back.
// The caller holds mu.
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
