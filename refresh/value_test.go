//go:build go1.26

package refresh_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/refresh"
)

func TestFirstCallerCancelsWhileASecondWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &provider{lifetime: time.Hour, delay: 10 * time.Second}
		v := refresh.New(t.Context(), p.load)
		go func() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if _, err := v.Get(ctx); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("the first caller got %v", err)
			}
		}()
		synctest.Wait()
		wantValue(t, v, 1)
		if n := len(p.loads()); n != 1 {
			t.Errorf("%d loads", n)
		}
	})
}

func TestReadersDoNotWaitForARenewal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := refresh.New(t.Context(), (&provider{lifetime: time.Hour, delay: time.Second}).load)
		wantValue(t, v, 1)
		sleepToNextLoad(v)
		wantValue(t, v, 1)
		if s := v.Status(); !s.Valid || !s.Loading || !s.NextLoad.IsZero() {
			t.Errorf("status %+v", s)
		}
		time.Sleep(2 * time.Second)
		wantValue(t, v, 2)
	})
}

func TestGetAllocatesNothing(t *testing.T) {
	for _, lifetime := range []time.Duration{0, time.Hour} {
		ctx := t.Context()
		v := refresh.New(ctx, (&provider{lifetime: lifetime}).load)
		wantValue(t, v, 1)
		if n := testing.AllocsPerRun(100, func() { _, _ = v.Get(ctx) }); n != 0 {
			t.Errorf("lifetime %v: %v allocations", lifetime, n)
		}
	}
}

func TestExpiryFollowsTheWallClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &provider{lifetime: time.Hour}
		v := refresh.NewWithClock(t.Context(), p.clock, p.load)
		wantValue(t, v, 1)
		time.Sleep(time.Second)
		p.stepClock(2 * time.Hour)
		if v.Status().Valid {
			t.Error("the token is still valid")
		}
		start := time.Now()
		wantValue(t, v, 2)
		if waited := time.Since(start); waited != 0 {
			t.Errorf("the reader waited %v", waited)
		}
	})
}

func TestClockSetBackDoesNotPutOffRenewal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &provider{lifetime: time.Hour}
		v := refresh.NewWithClock(t.Context(), p.clock, p.load)
		wantValue(t, v, 1)
		p.stepClock(-24 * time.Hour)
		time.Sleep(50 * time.Minute)
		wantValue(t, v, 2)
	})
}

func TestFarExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var loads atomic.Int32
		v := refresh.New(t.Context(), func(context.Context) (int, time.Time, error) {
			return int(loads.Add(1)), time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC), nil
		})
		time.Sleep(24 * time.Hour)
		wantValue(t, v, 1)
	})
}

func TestMaxAgeShorterThanThePeriodOrLifetimeRenewsInTime(t *testing.T) {
	for _, lifetime := range []time.Duration{0, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			v := refresh.New(t.Context(), (&provider{lifetime: lifetime}).load, refresh.WithMaxAge(time.Minute))
			for range 600 {
				time.Sleep(time.Second)
				if s := v.Status(); !s.Valid || time.Since(s.LoadedAt) > 48*time.Second {
					t.Fatalf("lifetime %v: status %+v at %v", lifetime, s, time.Now())
				}
			}
		})
	}
}

func TestRenewalStopsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		p := &provider{lifetime: time.Hour}
		v := refresh.New(ctx, p.load)
		wantValue(t, v, 1)
		cancel()
		time.Sleep(59 * time.Minute)
		wantValue(t, v, 1)
		time.Sleep(time.Minute)
		wantError(t, v, context.Canceled)
		if n, s := len(p.loads()), v.Status(); n != 1 || !errors.Is(s.Err, context.Canceled) {
			t.Errorf("%d loads, status %+v", n, s)
		}
	})
}

func TestStoppingReleasesReadersAndIsNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		v := refresh.New(ctx, (&provider{delay: time.Hour}).load, refresh.OnError(func(err error) { t.Error(err) }))
		wantError(t, v, context.Canceled)
	})
}

func TestLateRejectionsCostOneLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &provider{lifetime: time.Hour}
		v := refresh.New(t.Context(), p.load)
		time.Sleep(time.Minute)
		start := time.Now()
		for range 100 {
			v.InvalidateIf(func(n int) bool { return n == 1 })
			wantValue(t, v, 2)
		}
		if waited := time.Since(start); waited != 0 {
			t.Errorf("readers waited %v", waited)
		}
	})
}

func TestServerThatRejectsEveryValueCausesNoStorm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running atomic.Int32
		p := &provider{lifetime: time.Hour, delay: 10 * time.Millisecond}
		v := refresh.New(t.Context(), func(ctx context.Context) (int, time.Time, error) {
			if running.Add(1) > 1 {
				t.Error("two loads at once")
			}
			defer running.Add(-1)
			return p.load(ctx)
		})
		end := time.Now().Add(10 * time.Minute)
		var readers sync.WaitGroup
		for range 20 {
			readers.Go(func() {
				for start := time.Now(); start.Before(end); start = time.Now() {
					if _, err := v.Get(t.Context()); err != nil || time.Since(start) > 10*time.Second {
						t.Errorf("after %v: %v", time.Since(start), err)
					}
					v.Invalidate()
					time.Sleep(time.Millisecond)
				}
			})
		}
		readers.Wait()
		if n := len(p.loads()); n < 60 || n > 200 {
			t.Errorf("%d loads in ten minutes, want about 135", n)
		}
	})
}
