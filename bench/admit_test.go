package main

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"

	"github.com/stagger/stagger/admit"
	"github.com/stagger/stagger/internal/crowd"
	"github.com/stagger/stagger/internal/load"
	"github.com/stagger/stagger/retry"
)

// TestAdmitFigures prints the rows of the admit section that need virtual time.
// It fails only if a client is never served.
func TestAdmitFigures(t *testing.T) {
	booking := func(next http.Handler) http.Handler { return admit.New(admitRate).Handler(next) }
	transport := func(base http.RoundTripper) http.RoundTripper { return &retry.Transport{Base: base} }
	jitter := func(base http.RoundTripper) http.RoundTripper {
		return &retry.Transport{Base: base, Policy: retry.Policy{Attempts: math.MaxInt, Base: time.Second}}
	}
	obedient := repeatAfter(func(h http.Header) time.Duration {
		seconds, _ := strconv.Atoi(h.Get("Retry-After"))
		return time.Duration(seconds) * time.Second
	})

	row("10,000 clients at once on `retry.Transport`, 100 a second", reconnect(t, booking, transport, 0),
		"x/time/rate and full jitter: "+reconnect(t, plainLimiter(""), jitter, 0))
	row("The same, obeying `Retry-After` exactly", reconnect(t, booking, obedient, 0),
		"x/time/rate and `Retry-After: 30`: "+reconnect(t, plainLimiter("30"), obedient, 0))
	row("9,000 on `retry.Transport`, beside 1,000 that retry every second", reconnect(t, booking, transport, 1000))
	row("9,000 that obey `Retry-After`, beside the same", reconnect(t, booking, obedient, 1000))
	row("10,000 at once, beside a steady 50 a second", besideSteadyTraffic(t))
}

func besideSteadyTraffic(t *testing.T) (figures string) {
	synctest.Test(t, func(*testing.T) {
		server := admit.New(admitRate).Handler(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		var steady sync.WaitGroup
		steady.Go(func() { crowd.Herd{Clients: 50 * 240, Over: 4 * time.Minute, GiveUp: time.Hour}.Run(server, 1) })
		got := crowd.Herd{Clients: 10_000, GiveUp: time.Hour}.Run(server, 2)
		steady.Wait()
		figures = fmt.Sprintf("served in %.0f s, %.2f calls each, %d with over four", got.Took.Seconds(), got.CallsEach, got.OverFourCalls)
	})
	return figures
}

func plainLimiter(retryAfter string) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		limiter := rate.NewLimiter(admitRate, admitRate)
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if limiter.Allow() {
				next.ServeHTTP(w, r)
				return
			}
			w.Header().Set("Retry-After", retryAfter)
			w.WriteHeader(http.StatusServiceUnavailable)
		})
	}
}

func repeatAfter(wait func(http.Header) time.Duration) wrapTransport {
	return func(base http.RoundTripper) http.RoundTripper {
		return serverFunc(func() (*http.Response, error) {
			for {
				resp, err := base.RoundTrip(nil)
				if err != nil || resp.StatusCode == http.StatusOK {
					return resp, err
				}
				time.Sleep(wait(resp.Header))
			}
		})
	}
}

// reconnect starts 10,000 clients at once, of which some are impatient, and
// reports on the others.
func reconnect(t *testing.T, guard func(http.Handler) http.Handler, wrap wrapTransport, impatient int) (figures string) {
	const clients = 10_000
	synctest.Test(t, func(t *testing.T) {
		calls, done := newStopwatch(), newStopwatch()
		server := guard(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		request := httptest.NewRequest(http.MethodGet, "http://api.test/", nil)
		call := serverFunc(func() (*http.Response, error) {
			w := httptest.NewRecorder()
			server.ServeHTTP(w, request)
			return w.Result(), nil
		})
		var fleet sync.WaitGroup
		for i := range clients {
			fleet.Go(func() {
				if i*impatient%clients < impatient {
					_ = callThrough(repeatAfter(func(http.Header) time.Duration { return time.Second })(call))
					return
				}
				resp, err := wrap(serverFunc(func() (*http.Response, error) { calls.note(); return call() })).RoundTrip(request.WithContext(t.Context()))
				if err != nil || resp.StatusCode != http.StatusOK {
					t.Errorf("a client was not served: %v", err)
					return
				}
				resp.Body.Close()
				done.note()
			})
		}
		fleet.Wait()
		series := load.NewSeries(done.last() + time.Second)
		for _, at := range calls.times {
			series.Add(at)
		}
		peak, _ := series[1:].Peak()
		figures = fmt.Sprintf("served in %.0f s, %.2f calls each, then at most %d a second",
			done.last().Seconds(), float64(len(calls.times))/float64(clients-impatient), peak)
	})
	return figures
}
