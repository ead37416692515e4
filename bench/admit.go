package main

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/failsafe-go/failsafe-go/adaptivelimiter"
	"golang.org/x/time/rate"

	"github.com/stagger/stagger/admit"
	"github.com/stagger/stagger/retry"
)

const admitRate = 100

func measureAdmitModels(*bench) error {
	if err := rowsOfTest("TestAdmitFigures"); err != nil {
		return err
	}
	return rowsOfTest("TestAutoFigures", "-auto-seed=1")
}

func measureAdmit(*bench) error {
	measureBook()
	measureAutoCost()
	return measureRealHerd()
}

func measureBook() {
	for _, c := range []struct {
		name      string
		perSecond float64
	}{{"served", 1e9}, {"refused", admitRate}} {
		call := func(f func()) string {
			return timeCall(func(b *testing.B) {
				for b.Loop() {
					f()
				}
			}).String()
		}
		ours, peer := admit.New(c.perSecond), rate.NewLimiter(rate.Limit(c.perSecond), int(c.perSecond))
		row("`Book(time.Now())`, "+c.name, call(func() { ours.Book(time.Now()) }), "x/time/rate `Allow`: "+call(func() { peer.Allow() }))
	}
}

// measureAutoCost times a request that is let in, with a handler that does nothing.
func measureAutoCost() {
	request, w := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
	handler, peer := admit.Auto().Handler(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})), adaptivelimiter.NewWithDefaults[any]()
	row("`Auto().Handler`, a request that is let in", timeCall(func(b *testing.B) {
		for b.Loop() {
			handler.ServeHTTP(w, request)
		}
	}).String(), "failsafe-go's permit: "+timeCall(func(b *testing.B) {
		for b.Loop() {
			if permit, ok := peer.TryAcquirePermit(); ok {
				permit.Record()
			}
		}
	}).String())
}

// A stopwatch notes when things happen.
type stopwatch struct {
	start time.Time
	mu    sync.Mutex
	times []time.Duration
}

func newStopwatch() *stopwatch { return &stopwatch{start: time.Now()} }

func (s *stopwatch) note() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.times = append(s.times, time.Since(s.start))
}

func (s *stopwatch) last() time.Duration { return s.times[len(s.times)-1] }

// mostInASecond looks at every span of a second, not only at the clock's.
func (s *stopwatch) mostInASecond() (most int) {
	for i, at := range s.times {
		end, _ := slices.BinarySearch(s.times, at+time.Second)
		most = max(most, end-i)
	}
	return most
}

func measureRealHerd() error {
	handler, err := realHerd(&retry.Transport{}, func(l net.Listener, served func()) (net.Listener, *http.Server) {
		return l, &http.Server{Handler: admit.New(admitRate).Handler(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { served() }))}
	})
	if err != nil {
		return err
	}
	row("500 real clients on `retry.Transport`, through `Handler`", handler)

	listener, err := realHerd(&http.Transport{DisableKeepAlives: true}, func(l net.Listener, served func()) (net.Listener, *http.Server) {
		return admit.New(admitRate).Listener(l), &http.Server{
			Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}),
			ConnState: func(_ net.Conn, state http.ConnState) {
				if state == http.StateNew {
					served()
				}
			},
		}
	})
	if err != nil {
		return err
	}
	row("500 real clients that never retry, through `Listener`", listener)
	return nil
}

func realHerd(transport http.RoundTripper, setUp func(l net.Listener, served func()) (net.Listener, *http.Server)) (string, error) {
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	served := newStopwatch()
	listener, server := setUp(inner, served.note)
	go func() { _ = server.Serve(listener) }() // a failure shows in the clients
	defer server.Close()

	client := &http.Client{Transport: transport, Timeout: time.Minute}
	failures := make([]error, 500)
	var clients sync.WaitGroup
	for i := range failures {
		clients.Go(func() {
			resp, err := client.Get("http://" + inner.Addr().String())
			if err == nil {
				resp.Body.Close()
				if resp.StatusCode != http.StatusOK {
					err = errors.New(resp.Status)
				}
			}
			failures[i] = err
		})
	}
	clients.Wait()
	if err := errors.Join(failures...); err != nil {
		return "", err
	}
	return fmt.Sprintf("%d served in %.1f s, at most %d in any second", len(served.times), served.last().Seconds(), served.mostInASecond()), nil
}
