//go:build go1.26

package refresh_test

import (
	"context"
	"errors"
	"log"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/refresh"
	"github.com/stagger/stagger/retry"
)

func TestOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var told atomic.Int32
		p := &provider{lifetime: time.Hour}
		v := refresh.New(t.Context(), p.load, refresh.OnError(func(error) { told.Add(1) }))
		wantValue(t, v, 1)
		p.fail(errDown)

		sleepToNextLoad(v)
		for range 1000 {
			wantValue(t, v, 1)
			time.Sleep(time.Millisecond)
		}
		if n := len(p.loads()) - 1; n < 1 || n > 3 {
			t.Errorf("%d loads during 1,000 reads", n)
		}

		time.Sleep(time.Until(v.Status().Expiry) - 1)
		wantValue(t, v, 1)
		failed := len(p.loads()) - 1
		if s := v.Status(); !s.Valid || !errors.Is(s.Err, errDown) || s.Failures != failed || int(told.Load()) != failed || failed > 100 {
			t.Errorf("%d failed loads, %d told, status %+v", failed, told.Load(), s)
		}

		time.Sleep(time.Nanosecond)
		for range 1000 {
			wantError(t, v, errDown)
			v.Invalidate()
			time.Sleep(time.Millisecond)
		}
		if n := len(p.loads()) - 1 - failed; n > 2 {
			t.Errorf("%d loads during 1,000 reads after expiry", n)
		}

		p.fail(nil)
		time.Sleep(61 * time.Second)
		if s := v.Status(); !s.Valid || s.Err != nil || s.Failures != 0 {
			t.Errorf("after the outage: status %+v", s)
		}
	})
}

func TestValueWithoutExpiryIsServedUpToItsMaxAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &provider{}
		forever := refresh.New(t.Context(), p.load, quiet)
		wantValue(t, forever, 1)
		bounded := refresh.New(t.Context(), p.load, quiet, refresh.WithPeriod(time.Minute), refresh.WithMaxAge(time.Hour))
		wantValue(t, bounded, 2)
		p.fail(errDown)
		time.Sleep(90 * time.Second)
		if bounded.Status().Failures == 0 {
			t.Error("no renewal was tried within a period and a half")
		}
		time.Sleep(time.Hour - 90*time.Second - 1)
		wantValue(t, bounded, 2)
		time.Sleep(time.Nanosecond)
		wantError(t, bounded, errDown)
		wantValue(t, forever, 1)
	})
}

func TestShortLifetimesCauseNoHotLoop(t *testing.T) {
	for _, lifetime := range []time.Duration{-time.Hour, 1, time.Millisecond, 400 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			p := &provider{lifetime: lifetime}
			v := refresh.New(t.Context(), p.load, quiet)
			time.Sleep(10 * time.Minute)
			idle := len(p.loads())
			for end := time.Now().Add(10 * time.Second); time.Now().Before(end); time.Sleep(time.Millisecond) {
				if lifetime < 0 {
					wantError(t, v, refresh.ErrExpired)
				} else if _, err := v.Get(t.Context()); err != nil {
					t.Fatal(err)
				}
			}
			if read := len(p.loads()) - idle; idle > 50 || read > 21 {
				t.Errorf("lifetime %v: %d loads in ten idle minutes, %d in ten busy seconds", lifetime, idle, read)
			}
		})
	}
}

func TestProvidersNotBeforeIsRespected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &provider{err: retry.After(errDown, 10*time.Minute)}
		v := refresh.New(t.Context(), p.load, quiet)
		wantError(t, v, errDown)
		sleepToNextLoad(v)
		loads := p.loads()
		if gap := loads[1].Sub(loads[0]); gap < 10*time.Minute || gap >= 20*time.Minute {
			t.Errorf("tried again after %v", gap)
		}
	})
}

func TestHungLoadTimesOut(t *testing.T) {
	for want, opt := range map[time.Duration]refresh.Option{
		time.Minute: refresh.WithTimeout(0), time.Second: refresh.WithTimeout(time.Second),
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			wantError(t, refresh.New(t.Context(), (&provider{delay: time.Hour}).load, quiet, opt), context.DeadlineExceeded)
			if got := time.Since(start); got != want {
				t.Errorf("timed out after %v, want %v", got, want)
			}
		})
	}
}

func TestLoadThatIgnoresItsContextIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var loads, told atomic.Int32
		answer := make(chan int)
		v := refresh.New(t.Context(), func(context.Context) (int, time.Time, error) {
			loads.Add(1)
			return <-answer, time.Time{}, nil
		}, refresh.OnError(func(error) { told.Add(1) }))

		wantError(t, v, context.DeadlineExceeded)
		time.Sleep(time.Hour)
		wantError(t, v, context.DeadlineExceeded)
		const timeouts = 1 + int(time.Hour/(61*time.Second))
		if s := v.Status(); s.Err == nil || s.Failures != timeouts || loads.Load() != 1 || int(told.Load()) != timeouts {
			t.Errorf("%d loads, %d calls of the hook, status %+v", loads.Load(), told.Load(), s)
		}

		answer <- 7
		synctest.Wait()
		if wantValue(t, v, 7); v.Status().Err != nil {
			t.Errorf("status %+v", v.Status())
		}
	})
}

func TestPanicAndGoexitFailOneLoad(t *testing.T) {
	for want, end := range map[string]func(){"panicked: boom": func() { panic("boom") }, "ended its goroutine": runtime.Goexit} {
		synctest.Test(t, func(t *testing.T) {
			var loads atomic.Int32
			v := refresh.New(t.Context(), func(context.Context) (int, time.Time, error) {
				if loads.Add(1) == 1 {
					end()
				}
				return 7, time.Time{}, nil
			}, quiet)
			if _, err := v.Get(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
			sleepToNextLoad(v)
			wantValue(t, v, 7)
		})
	}
}

func TestHookMayUseTheValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		self := make(chan *refresh.Value[int], 1)
		var seen error
		v := refresh.New(t.Context(), (&provider{err: errDown, delay: time.Second}).load, refresh.OnError(func(error) {
			_, seen = (<-self).Get(t.Context())
		}))
		self <- v
		wantError(t, v, errDown)
		if !errors.Is(seen, errDown) {
			t.Errorf("the hook got %v", seen)
		}
	})
}

func TestFailuresAreLoggedWithoutAHook(t *testing.T) {
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	synctest.Test(t, func(t *testing.T) {
		wantError(t, refresh.New(t.Context(), (&provider{err: errDown}).load), errDown)
	})
	if !strings.Contains(logged.String(), errDown.Error()) {
		t.Errorf("logged %q", &logged)
	}
}
