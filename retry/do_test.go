//go:build go1.26

package retry_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/retry"
)

func TestDoTellsWhyItStopped(t *testing.T) {
	for _, c := range []struct {
		name     string
		policy   retry.Policy
		err      error
		reason   error
		attempts int
	}{
		{"zero policy", retry.Policy{}, errDown, retry.ErrAttempts, 5},
		{"negative settings", retry.Policy{Attempts: -1, Base: -1, Cap: -1, MaxAfter: -1}, errDown, retry.ErrAttempts, 5},
		{"one attempt", retry.Policy{Attempts: 1}, errDown, retry.ErrAttempts, 1},
		{"wrapped permanent", retry.Policy{}, fmt.Errorf("saving: %w", retry.Permanent(errDown)), retry.ErrPermanent, 1},
		{"budget", retry.Policy{Budget: &retry.Budget{Reserve: 2}}, errDown, retry.ErrBudget, 3},
		{"told five minutes", retry.Policy{Attempts: 2}, retry.After(errDown, 5*time.Minute), retry.ErrAttempts, 2},
		{"told longer", retry.Policy{}, retry.After(errDown, 5*time.Minute+1), retry.ErrTooLong, 1},
		{"an attempt's own timeout", retry.Policy{}, errors.Join(errDown, context.DeadlineExceeded), retry.ErrAttempts, 5},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				calls := 0
				err := c.policy.Do(t.Context(), func(context.Context) error { calls++; return c.err })
				stopped, ok := errors.AsType[*retry.Error](err)
				if !ok || !errors.Is(err, c.reason) || !errors.Is(err, errDown) || stopped.Attempts != c.attempts || calls != c.attempts {
					t.Errorf("%d calls, error %q; want %d and %q", calls, err, c.attempts, c.reason)
				}
			})
		})
	}
}

func TestMarksLeaveNilAlone(t *testing.T) {
	if err := errors.Join(retry.Permanent(nil), retry.After(nil, time.Second)); err != nil {
		t.Error(err)
	}
}

func TestDoDoesNotSleepTowardsADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		var last time.Time
		err := retry.Policy{Attempts: math.MaxInt}.Do(ctx, func(context.Context) error { last = time.Now(); return errDown })
		if !errors.Is(err, retry.ErrDeadline) || !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil || time.Since(last) != 0 {
			t.Errorf("got %q, %v after the last attempt", err, time.Since(last))
		}
	})
}

func TestDoEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		start, calls := time.Now(), 0
		op := func(context.Context) error { calls++; return retry.After(errDown, time.Minute) }
		if err := (retry.Policy{}).Do(ctx, op); !errors.Is(err, context.Canceled) || !errors.Is(err, errDown) || time.Since(start) != time.Second {
			t.Errorf("got %q after %v", err, time.Since(start))
		}
		if err := (retry.Policy{}).Do(ctx, op); !errors.Is(err, context.Canceled) || calls != 1 {
			t.Errorf("with an ended context: %q, %d calls in all", err, calls)
		}
	})
}

func TestHookHearsOfEveryFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var heard []retry.Failure
		start := time.Now()
		p := retry.Policy{Attempts: 2, OnFailure: func(f retry.Failure) { heard = append(heard, f) }}
		got, err := retry.Get(t.Context(), p, func(context.Context) (string, error) { return "partial", errDown })
		if got != "" || err == nil {
			t.Errorf("Get = %q, %v", got, err)
		}
		if len(heard) != 2 ||
			heard[0] != (retry.Failure{Attempt: 1, Err: errDown, Wait: time.Since(start)}) ||
			heard[1] != (retry.Failure{Attempt: 2, Err: errDown, Stop: retry.ErrAttempts}) {
			t.Errorf("heard %v", heard)
		}
	})
}

func TestFirstTrySuccessAllocatesNothing(t *testing.T) {
	ctx, p := t.Context(), retry.Policy{Budget: new(retry.Budget)}
	allocs := testing.AllocsPerRun(100, func() {
		calls := 0
		_ = p.Do(ctx, func(context.Context) error { calls++; return nil })
		_, _ = retry.Get(ctx, p, func(context.Context) (int, error) { return calls, nil })
	})
	if allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestBudgetHoldsHoweverCallsAreTimed(t *testing.T) {
	for _, callers := range []int{1, 20, 1000} {
		synctest.Test(t, func(t *testing.T) {
			p := retry.Policy{Budget: new(retry.Budget)}
			var attempts atomic.Int32
			var wg sync.WaitGroup
			for range callers {
				wg.Go(func() {
					for range 1000 / callers {
						_ = p.Do(t.Context(), func(context.Context) error { attempts.Add(1); time.Sleep(time.Second); return errDown })
					}
				})
			}
			wg.Wait()
			if n := attempts.Load(); n < 1190 || n > 1200 {
				t.Errorf("%d callers: %d attempts for 1,000 calls, want just under 1,200", callers, n)
			}
		})
	}
}

func TestBudgetRefillsByCallsUpToItsReserve(t *testing.T) {
	b := &retry.Budget{Share: 0.25, Reserve: 3}
	for _, step := range []struct{ calls, retries int }{{0, 3}, {3, 0}, {1, 1}, {1000, 3}} {
		for range step.calls {
			b.Earn()
		}
		got := 0
		for got < 10 && b.Spend() {
			got++
		}
		if got != step.retries {
			t.Errorf("%d more calls allow %d retries, want %d", step.calls, got, step.retries)
		}
	}
}

func TestGetReturnsTheValueOfTheAttemptThatSucceeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		calls := 0
		op := func(context.Context) (int, error) {
			if calls++; calls < 3 {
				return calls, errDown
			}
			return calls, nil
		}
		if got, err := retry.Get(ctx, retry.Policy{}, op); got != 3 || err != nil {
			t.Errorf("Get = %d, %v", got, err)
		}
		cancel()
		if got, err := retry.Get(ctx, retry.Policy{}, op); got != 0 || !errors.Is(err, context.Canceled) {
			t.Errorf("with an ended context, Get = %d, %v", got, err)
		}
	})
}
