package upstream_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/upstream"
)

// An origin plays the upstream's part in one call. Status 0 is a lost connection.
type origin func() (status int)

type originKey struct{}

type transport struct{}

func (transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if status := req.Context().Value(originKey{}).(origin)(); status != 0 {
		return &http.Response{StatusCode: status, Header: http.Header{}, Body: http.NoBody}, nil
	}
	return nil, io.ErrUnexpectedEOF
}

func settings(concurrency int, limits ...units.Limit) upstream.Settings {
	return upstream.Settings{Limits: limits, Concurrency: concurrency, Queue: time.Hour, Timeout: time.Hour, Transport: transport{}}
}

func open(t *testing.T, s upstream.Settings) *upstream.Upstream {
	u, err := upstream.New(upstream.ID{}, s, upstream.Env{Log: slog.New(slog.DiscardHandler), Metrics: metrics.NewSet()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(u.Close)
	return u
}

func send(u *upstream.Upstream, call upstream.Call, o origin) error {
	ctx := upstream.WithCall(context.WithValue(context.Background(), originKey{}, o), &call)
	resp, err := u.RoundTrip(httptest.NewRequestWithContext(ctx, http.MethodGet, "http://upstream.test/", nil))
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func answer(status int) origin { return func() int { return status } }

func refusalOf(err error) upstream.Refusal {
	if r, ok := errors.AsType[*upstream.Refusal](err); ok {
		return *r
	}
	return upstream.Refusal{}
}

var one = upstream.Call{Weight: 1}

type arrival struct {
	at     time.Time
	weight float64
}

func peak(arrivals []arrival, span time.Duration) (most float64) {
	for _, first := range arrivals {
		var sum float64
		for _, a := range arrivals {
			if gap := a.at.Sub(first.at); gap >= 0 && gap <= span {
				sum += a.weight
			}
		}
		most = max(most, sum)
	}
	return most
}

// The upstream counts each call at any moment between its start and its answer.
func TestLimitsHoldWheneverTheUpstreamCounts(t *testing.T) {
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			limits := []units.Limit{{Count: 3 + random.IntN(20), Per: time.Second}, {Count: 30 + random.IntN(50), Per: 10 * time.Second}}
			u, arrivals := open(t, settings(8, limits...)), make([]arrival, 300)
			var wg sync.WaitGroup
			for i := range arrivals {
				call := upstream.Call{Weight: 1 + float64(random.IntN(16))/8}
				if i%3 == 0 {
					call.Need = upstream.Background
				}
				start, there, back := time.Duration(random.Int64N(2e10)), time.Duration(random.Int64N(1e9)), time.Duration(random.Int64N(1e8))
				wg.Go(func() {
					time.Sleep(start)
					err := send(u, call, func() int {
						time.Sleep(there)
						arrivals[i] = arrival{time.Now(), call.Weight}
						time.Sleep(back)
						return http.StatusOK
					})
					if err != nil {
						t.Errorf("%+v under %v: %v", call, limits, err)
					}
				})
			}
			wg.Wait()
			for _, limit := range limits {
				if got := peak(arrivals, limit.Per); got > float64(limit.Count) {
					t.Errorf("seed %d: %v calls under %v", seed, got, limit)
				}
			}
		})
	}
}

func TestOrderOfTheQueue(t *testing.T) {
	miss := func(caller string) upstream.Call { return upstream.Call{Caller: caller} }
	refresh := func(age time.Duration) upstream.Call { return upstream.Call{Need: upstream.Background, Age: age} }
	for name, c := range map[string]struct {
		calls []upstream.Call
		want  []int
	}{
		"misses go ahead of refreshes": {[]upstream.Call{one, refresh(0), one, refresh(0), one}, []int{0, 2, 4, 1, 3}},
		"the oldest copy goes first":   {[]upstream.Call{one, refresh(2), refresh(1), refresh(3)}, []int{0, 3, 1, 2}},
		"callers take turns":           {[]upstream.Call{one, miss("a"), miss("a"), miss("a"), miss("b"), refresh(0)}, []int{0, 1, 4, 5, 2, 3}},
	} {
		synctest.Test(t, func(t *testing.T) {
			u := open(t, settings(1))
			var order []int
			var wg sync.WaitGroup
			for i, call := range c.calls {
				wg.Go(func() {
					_ = send(u, call, func() int {
						order = append(order, i)
						time.Sleep(time.Second)
						return http.StatusOK
					})
				})
				synctest.Wait()
			}
			if wg.Wait(); !slices.Equal(order, c.want) {
				t.Errorf("%s: the order is %v, want %v", name, order, c.want)
			}
		})
	}
}

func TestPauseGrowsWithEachFailedProbe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u, probes := open(t, settings(32)), 0
		for end := time.Now().Add(time.Hour); time.Now().Before(end); probes++ {
			told := refusalOf(send(u, one, answer(429)))
			if next := refusalOf(send(u, one, answer(200))); told.Status != 429 || next.Wait != told.Wait || told.Wait > 5*time.Minute {
				t.Fatalf("after %+v: %+v", told, next)
			}
			time.Sleep(told.Wait)
		}
		if probes > 60 {
			t.Errorf("%d probes in an hour", probes)
		}
	})
}

func TestProbeThatGetsNoAnswerMakesWayForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := open(t, settings(32))
		time.Sleep(refusalOf(send(u, one, answer(429))).Wait)
		_ = send(u, one, answer(0))
		err := send(u, one, func() int {
			if send(u, upstream.Call{Need: upstream.Refresh}, answer(200)) == nil {
				t.Error("a call went beside the second probe")
			}
			return http.StatusOK
		})
		if err != nil {
			t.Error(err)
		}
	})
}

func TestCallThatOutweighsALimitHoldsUpNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u, start := open(t, settings(1, units.Limit{Count: 10, Per: time.Second})), time.Now()
		if r := refusalOf(send(u, upstream.Call{Weight: 11}, answer(200))); r.Reason != upstream.Spent || time.Since(start) > 0 {
			t.Errorf("got %+v after %v", r, time.Since(start))
		}
	})
}

func TestReloadKeepsTheCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := open(t, settings(1))
		for _, c := range []struct {
			limit units.Limit
			calls int
		}{
			{units.Limit{Count: 10, Per: 24 * time.Hour}, 10},
			{units.Limit{Count: 15, Per: 24 * time.Hour}, 5},
			{units.Limit{Count: 12, Per: 24 * time.Hour}, 0},
			{units.Limit{Count: 18, Per: 12 * time.Hour}, 3},
		} {
			if err := u.Reload(settings(1, c.limit)); err != nil {
				t.Fatal(err)
			}
			calls := 0
			for calls < 100 && send(u, one, answer(200)) == nil {
				calls++
			}
			if calls != c.calls {
				t.Errorf("%v allows %d more calls, want %d", c.limit, calls, c.calls)
			}
		}
	})
}
