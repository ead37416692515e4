package status_test

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/server/status"
	"github.com/stagger/stagger/proxy"
)

// An origin is an upstream's behaviour.
type origin func(*http.Request) (*http.Response, error)

func answering(code int) origin {
	return func(r *http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: code, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("text")), ContentLength: 4, Request: r}, nil
	}
}

// A watched is a real proxy and its history, on virtual time.
type watched struct {
	*testing.T
	origin  atomic.Pointer[origin]
	proxy   *proxy.Proxy
	history status.History
	callers sync.WaitGroup
}

func (w *watched) RoundTrip(r *http.Request) (*http.Response, error) { return (*w.origin.Load())(r) }

func (w *watched) answer(o origin) { w.origin.Store(&o) }

func watch(t *testing.T, limits []proxy.Limit, test func(*watched)) {
	synctest.Test(t, func(t *testing.T) {
		w := &watched{T: t}
		w.answer(answering(http.StatusOK))
		var err error
		w.proxy, err = proxy.New(proxy.Config{
			Upstreams: map[string]proxy.Upstream{"api": {URL: "http://api.test", Transport: w, Limit: limits}},
			Routes:    []proxy.Route{{Path: "/", Upstream: "api", TTL: 5 * time.Second, Stale: 24 * time.Hour}},
			Store:     "memory",
			Logger:    slog.New(slog.DiscardHandler),
		})
		if err != nil {
			t.Fatal(err)
		}
		defer w.proxy.Close()
		defer w.callers.Wait()
		w.history.Add(time.Now(), w.proxy.Status(), nil)
		test(w)
	})
}

// second lets callers ask for some URLs, and returns the report a second later.
func (w *watched) second(urls int) status.Report {
	for i := range urls {
		w.callers.Go(func() {
			r := httptest.NewRequest(http.MethodGet, fmt.Sprint("/item?n=", i), nil)
			r.Header.Set("Stagger-Device", fmt.Sprint(i))
			w.proxy.ServeHTTP(httptest.NewRecorder(), r)
		})
	}
	time.Sleep(time.Second)
	synctest.Wait()
	w.history.Add(time.Now(), w.proxy.Status(), nil)
	return w.history.Report(time.Now(), w.proxy.Status(), nil)
}

// recovers mends the upstream, and wants the fleet to become all right and stay so.
func (w *watched) recovers(warm bool) {
	w.answer(answering(http.StatusOK))
	for mended := time.Now(); !w.second(3).OK; {
		if time.Since(mended) > 10*time.Minute {
			w.Fatalf("after recovery: %q", w.second(3).Problems)
		}
	}
	for second := range 180 {
		// Calls from the outage take 30 s to time out, and their URLs then back off.
		if r := w.second(3); !r.OK && (warm || second > 110) {
			w.Fatalf("after recovery: %q", r.Problems)
		}
	}
}

func TestBrokenUpstreamIsNeverAllRight(t *testing.T) {
	for name, c := range map[string]struct {
		origin      origin
		cause, last string
	}{
		"stopped": {func(*http.Request) (*http.Response, error) { return nil, errors.New("refused") }, "cannot be reached", "connection"},
		"hanging": {func(r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, r.Context().Err()
		}, "does not answer in time", "answer"},
		"401": {answering(401), "refuses the credential", "401"},
		"429": {answering(429), "has asked for a pause", "429"},
		"500": {answering(500), "is failing", "500"},
	} {
		for _, warm := range []bool{true, false} {
			t.Run(fmt.Sprint(name, " warm=", warm), func(t *testing.T) {
				watch(t, nil, func(w *watched) {
					if warm && !w.second(3).OK {
						w.Fatal("a working upstream is not all right")
					}
					time.Sleep(time.Minute)
					w.answer(c.origin)
					began := time.Now()
					w.second(3)
					w.second(3) // a call that has hung for 2 s may only be slow
					for range 20 * 60 {
						r := w.second(3)
						if r.OK {
							w.Fatalf("all right after %v", time.Since(began))
						}
						p := r.Details[0]
						if !strings.Contains(p.Cause, c.cause) || !strings.Contains(p.Last, c.last) || p.Since.Sub(began).Abs() > time.Second || p.Next == "" {
							w.Fatalf("after %v: %q", time.Since(began), r.Problems)
						}
					}

					w.recovers(warm)
				})
			})
		}
	}
}

func TestUpstreamThatFailsNowAndThenIsNotAllRightInBetween(t *testing.T) {
	watch(t, nil, func(w *watched) {
		var calls atomic.Int32
		w.answer(func(r *http.Request) (*http.Response, error) {
			if calls.Add(1)%4 == 0 {
				return answering(500)(r)
			}
			return answering(200)(r)
		})
		for second := range 600 {
			if r := w.second(1); r.OK && second > 120 {
				w.Fatalf("all right after %d s", second)
			}
		}
	})
}

func TestUpstreamThatRejectsEverythingIsNotAllRight(t *testing.T) {
	for code, cause := range map[int]string{404: "rejects every request", 301: "redirects every request"} {
		watch(t, nil, func(w *watched) {
			w.answer(answering(code))
			if r := w.second(3); !r.OK {
				w.Errorf("a few wrong URLs: %q", r.Problems)
			}
			if r := w.second(30); r.OK || !strings.Contains(r.Problems[0], cause) {
				w.Errorf("nothing but wrong URLs: %q", r.Problems)
			}
		})
	}
}

func TestSpentQuotaStaysOnThePageWhileCopiesStandIn(t *testing.T) {
	watch(t, []proxy.Limit{{Count: 10, Per: 24 * time.Hour}}, func(w *watched) {
		w.second(10)
		time.Sleep(time.Hour)
		r := w.second(10)
		if r.Routes[0].StandIns != 10 || len(r.Problems) != 1 || !strings.Contains(r.Problems[0], "is used up. Calls resume in 23h") {
			w.Errorf("got %+v and %q", r.Routes, r.Problems)
		}
	})
}
