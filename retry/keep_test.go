//go:build go1.26

package retry_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/admit"
	"github.com/stagger/stagger/retry"
)

// keepWaits runs n+1 sessions under Keep, and returns the waits between them.
func keepWaits(t *testing.T, p retry.Policy, n int, session func(i int) error) (waits []time.Duration) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		ended := time.Now()
		err := retry.Keep(ctx, p, func(context.Context) error {
			waits = append(waits, time.Since(ended))
			if len(waits) > n {
				cancel()
			}
			defer func() { ended = time.Now() }()
			return session(len(waits) - 1)
		})
		if !errors.Is(err, context.Canceled) || waits[0] != 0 {
			t.Fatalf("Keep returned %v, and first dialled after %v", err, waits[0])
		}
	})
	return waits[1:]
}

// keepFleet runs clients until each has connected, and returns how long that took.
func keepFleet(t *testing.T, clients int, dial func() error) time.Duration {
	start := time.Now()
	var fleet sync.WaitGroup
	for range clients {
		fleet.Go(func() {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			_ = retry.Keep(ctx, retry.Policy{}, func(context.Context) error {
				err := dial()
				if err == nil {
					cancel()
				}
				return err
			})
		})
	}
	fleet.Wait()
	return time.Since(start)
}

func TestKeepSpreadsAFailover(t *testing.T) {
	var perSecond [6]int
	for range 400 {
		waits := keepWaits(t, retry.Policy{}, 1, func(int) error { time.Sleep(time.Hour); return errDown })
		perSecond[waits[0]/time.Second]++
	}
	if peak := slices.Max(perSecond[:]); peak > 130 { // six standard deviations above 80
		t.Errorf("dials in each second: %v", perSecond)
	}
}

func TestKeepStartsAgainOnlyAfterAHealthySession(t *testing.T) {
	timeout := fmt.Errorf("dial: %w", os.ErrDeadlineExceeded)
	for name, c := range map[string]struct {
		lasts   time.Duration
		err     error
		healthy bool
	}{
		"dropped at once":             {50 * time.Millisecond, errDown, false},
		"closed at once":              {50 * time.Millisecond, nil, false},
		"a dial's timeout, as text":   {45 * time.Second, errors.New("timed out"), false},
		"the system's dial timeout":   {131 * time.Second, timeout, false},
		"closed by a load balancer":   {30 * time.Second, nil, true},
		"cut by a load balancer":      {time.Minute, errDown, true},
		"a day":                       {24 * time.Hour, errDown, true},
		"a day, then a missed answer": {24 * time.Hour, timeout, true},
	} {
		const failures = 15 // enough to reach Cap
		waits := keepWaits(t, retry.Policy{}, failures+1, func(i int) error {
			if i < failures {
				return errDown
			}
			time.Sleep(c.lasts)
			return c.err
		})
		if last := waits[failures]; c.healthy && last > 5*time.Second || !c.healthy && last < 15*time.Second {
			t.Errorf("%s: waited %v", name, last)
		}
	}
}

func TestKeepNeverGivesUp(t *testing.T) {
	p := retry.Policy{Attempts: 2, Budget: &retry.Budget{Reserve: 1}}
	for name, c := range map[string]struct {
		err      error
		from, to time.Duration
	}{
		"a failure":      {errDown, 1, 30 * time.Second},
		"a booking":      {retry.Booked(errDown, 1234*time.Millisecond), 1234 * time.Millisecond, 1234 * time.Millisecond},
		"a long booking": {retry.Booked(errDown, time.Hour), time.Hour, time.Hour},
		"a long wait":    {retry.After(errDown, time.Hour), time.Hour, 2 * time.Hour},
		"an absurd wait": {retry.After(errDown, math.MaxInt64), 24 * time.Hour, 48 * time.Hour},
	} {
		waits := keepWaits(t, p, 200, func(int) error { return c.err })
		if least, most := slices.Min(waits), slices.Max(waits); least < c.from || most > c.to {
			t.Errorf("%s: waits from %v to %v", name, least, most)
		}
	}
}

func TestKeepBacksOffFromAShortRetryAfterButNotFromBookings(t *testing.T) {
	const refusals = 15
	after := keepWaits(t, retry.Policy{}, refusals, func(int) error { return retry.After(errDown, time.Second) })
	booked := keepWaits(t, retry.Policy{}, refusals+1, func(i int) error {
		if i < refusals {
			return retry.Booked(errDown, time.Minute)
		}
		return errDown
	})
	if after[refusals-1] < 15*time.Second || booked[refusals] > 5*time.Second {
		t.Errorf("after Retry-After: %v\nafter bookings: %v", after, booked)
	}
}

func TestKeepEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var heard []retry.Failure
		var sessions []context.Context
		p := retry.Policy{OnFailure: func(f retry.Failure) { heard = append(heard, f) }}
		err := retry.Keep(t.Context(), p, func(ctx context.Context) error {
			if sessions = append(sessions, ctx); len(sessions) == 1 {
				return nil
			}
			return retry.Permanent(errDown)
		})
		if !errors.Is(err, retry.ErrPermanent) || !errors.Is(err, errDown) || sessions[0].Err() == nil {
			t.Errorf("got %v; the first session's context has %v", err, sessions[0].Err())
		}
		if len(heard) != 2 || heard[0].Err == nil || heard[0].Wait <= 0 || !errors.Is(heard[1].Stop, retry.ErrPermanent) {
			t.Errorf("OnFailure heard %v", heard)
		}

		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err = retry.Keep(ctx, retry.Policy{}, func(context.Context) error { return retry.Booked(errDown, time.Hour) })
		if !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Minute {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestFleetIsBackSoonAfterAnOutage(t *testing.T) {
	for outage, within := range map[time.Duration]time.Duration{
		time.Second: 5 * time.Second, 15 * time.Second: 10 * time.Second, time.Hour: 30 * time.Second,
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			took := keepFleet(t, 400, func() error {
				if time.Since(start) < outage {
					return errDown
				}
				return nil
			})
			if took > outage+within {
				t.Errorf("after an outage of %v the last was back %v later", outage, took-outage)
			}
		})
	}
}

func TestKeepAddsNothingToBookings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := handlerTransport{admit.New(40).Handler(http.NotFoundHandler())}
		took := keepFleet(t, 400, func() error {
			resp, _ := server.RoundTrip(newRequest(t.Context(), http.MethodGet, "http://api.test/", nil))
			defer resp.Body.Close()
			if resp.StatusCode == http.StatusServiceUnavailable {
				return retry.FromResponse(errDown, resp)
			}
			return nil
		})
		if took > 12*time.Second {
			t.Errorf("400 clients at 40 a second took %v", took)
		}
	})
}

func TestBackoffKeepsToItsSettings(t *testing.T) {
	for _, c := range []struct {
		policy      retry.Policy
		first, last time.Duration
	}{
		{retry.Policy{}, 5 * time.Second, 30 * time.Second},
		{retry.Policy{Base: 2 * time.Minute}, 2 * time.Minute, 2 * time.Minute},
		{retry.Policy{Cap: time.Second}, time.Second, time.Second},
		{retry.Policy{Base: time.Second, Cap: math.MaxInt64}, time.Second, math.MaxInt64},
	} {
		b := c.policy.Backoff()
		var longestFirst time.Duration
		for range 100 {
			b.Reset()
			longestFirst = max(longestFirst, b.NextBackOff())
			for range 200 {
				b.NextBackOff()
			}
			if wait := b.NextBackOff(); wait < c.last/2 || wait > c.last {
				t.Fatalf("%+v: a late wait of %v", c.policy, wait)
			}
		}
		if longestFirst < c.first/2 || longestFirst > c.first {
			t.Errorf("%+v: first waits of up to %v", c.policy, longestFirst)
		}
	}
}
