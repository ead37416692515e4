package refresh

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stagger/stagger/internal/pace"
)

// ErrExpired is the failure of a load whose value expired before it could be
// used. A wrong clock is the usual cause.
var ErrExpired = errors.New("the loaded value has already expired")

// A Value holds the latest result of a load function, and renews it at a random
// point between 50 % and 80 % of its lifetime. A value with no expiry is renewed
// once a period, in this member's own slot.
//
// While renewal fails it backs off, and serves the old value until that expires
// by the wall clock. One load runs at a time, and between loads a Value holds no
// goroutine. Its methods are safe for use by several goroutines.
type Value[T any] struct {
	current atomic.Pointer[entry[T]] // nil before the first load and after Invalidate
	clock   func() time.Time

	ctx     context.Context
	load    func(context.Context) (T, time.Time, error)
	timeout time.Duration
	onError func(error)

	mu      sync.Mutex
	plan    plan
	timer   *pace.Timer
	next    *flight[T] // the load that is running, or else the coming one
	loading bool
	stuck   bool  // the running load has outlived its context
	err     error // of the last load
}

// An entry is a loaded value. It never changes, so readers need no lock.
type entry[T any] struct {
	value T
	// expiry is in Unix nanoseconds, because a Time would be compared by the
	// monotonic clock, which stands still while a machine is suspended.
	expiry int64
}

const never = math.MaxInt64

// A flight is one load, as readers wait for it.
type flight[T any] struct {
	done  chan struct{}
	entry *entry[T]
	err   error
}

func newFlight[T any]() *flight[T] { return &flight[T]{done: make(chan struct{})} }

// New returns a Value that load keeps fresh until ctx ends. It does not wait
// for the first load, which starts at once unless [FirstWithin] spreads it.
//
// Load returns the value and its expiry, or the zero Time for none. Its context
// comes from ctx, never from a reader, and ends when it returns or times out.
// It may mark an error with retry.After. If it panics, that load has failed.
func New[T any](ctx context.Context, load func(context.Context) (T, time.Time, error), opts ...Option) *Value[T] {
	return newValue(ctx, time.Now, load, newOptions(opts))
}

func newValue[T any](ctx context.Context, clock func() time.Time, load func(context.Context) (T, time.Time, error), o options) *Value[T] {
	if load == nil {
		panic("refresh: nil load for New")
	}
	now := clock().Round(0)
	v := &Value[T]{
		clock: clock, ctx: ctx, load: load, timeout: o.timeout, onError: o.onError,
		plan: newPlan(now, o), next: newFlight[T](),
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.timer = pace.AfterNap(v.plan.Nap(now), v.wake)
	context.AfterFunc(ctx, v.stop)
	return v
}

// Get returns the value, and never an expired one. While there is one it takes
// no lock and allocates nothing. All readers share it, so none may change it.
//
// With no value, Get waits for a load or for ctx to end, which harms no other
// reader. Between failed loads it returns the last failure at once.
func (v *Value[T]) Get(ctx context.Context) (T, error) {
	if e := v.current.Load(); v.valid(e) {
		return e.value, nil
	}
	e, err := v.await(ctx)
	if err != nil {
		var zero T
		return zero, err
	}
	return e.value, nil
}

func (v *Value[T]) valid(e *entry[T]) bool {
	return e != nil && (e.expiry == never || v.clock().UnixNano() < e.expiry)
}

func (v *Value[T]) await(ctx context.Context) (*entry[T], error) {
	e, f, err := v.join()
	if f == nil {
		return e, err
	}
	select {
	case <-f.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-v.ctx.Done():
		return nil, v.stopped()
	}
	switch {
	case f.err != nil:
		return nil, unavailable(f.err)
	case !v.valid(f.entry):
		return nil, unavailable(ErrExpired)
	}
	return f.entry, nil
}

// join returns one of three: a value that has just arrived, a load to wait for,
// or the reason why there is neither.
func (v *Value[T]) join() (*entry[T], *flight[T], error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if e := v.current.Load(); v.valid(e) {
		return e, nil, nil
	}
	if v.ctx.Err() != nil {
		return nil, nil, v.stopped()
	}
	now := v.now()
	if v.stuck || v.err != nil && !v.loading && now.Before(v.plan.Due) {
		return nil, nil, unavailable(v.err)
	}
	// After a suspend the load can be overdue while the timer still naps.
	if v.plan.hurry() || !now.Before(v.plan.Due) {
		v.arm(now)
	}
	return nil, v.next, nil
}

// Invalidate drops the value and loads another, for which readers wait. A load
// that is already running counts as that other. Calls in quick succession are
// backed off, so a server that rejects every value causes no storm.
func (v *Value[T]) Invalidate() {
	v.InvalidateIf(func(T) bool { return true })
}

// InvalidateIf is [Value.Invalidate] if rejected reports true of the value now
// held. It keeps late news of an old token from costing the new one.
func (v *Value[T]) InvalidateIf(rejected func(T) bool) {
	e := v.current.Load()
	if e == nil || !rejected(e.value) {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.current.CompareAndSwap(e, nil) {
		now := v.now()
		v.plan.rejected(now, randomPhase())
		v.arm(now)
	}
}

func (v *Value[T]) stopped() error {
	return fmt.Errorf("refresh: renewal has stopped: %w", v.ctx.Err())
}

func unavailable(cause error) error { return fmt.Errorf("refresh: no valid value: %w", cause) }
