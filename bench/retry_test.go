package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/hashicorp/go-retryablehttp"
	"golang.org/x/oauth2"

	"github.com/stagger/stagger/internal/load"
	"github.com/stagger/stagger/refresh"
	"github.com/stagger/stagger/refresh/oauth"
	"github.com/stagger/stagger/retry"
)

var errServerDown = errors.New("connection refused")

// TestRetryFigures prints the rows of the retry section that need virtual time.
// It fails only if a scenario does not play out.
func TestRetryFigures(t *testing.T) {
	ourTransport := func(base http.RoundTripper) http.RoundTripper { return &retry.Transport{Base: base} }
	peerTransport := func(base http.RoundTripper) http.RoundTripper {
		client := retryablehttp.NewClient()
		client.HTTPClient.Transport, client.Logger = base, nil
		return &retryablehttp.RoundTripper{Client: client}
	}
	ourSource := func(ctx context.Context, fetch tokenFunc) oauth2.TokenSource {
		return oauth.NewSource(ctx, func(context.Context) (*oauth2.Token, error) { return fetch() }, refresh.OnError(func(error) {}))
	}
	peerSource := func(_ context.Context, fetch tokenFunc) oauth2.TokenSource {
		return oauth2.ReuseTokenSource(nil, fetch)
	}

	sideBySide(t, "2,000 clients told `Retry-After: 30`", toldToWait, ourTransport, "retryablehttp", peerTransport)
	sideBySide(t, "One transport, 10,000 calls to a dead server", deadServer, ourTransport, "retryablehttp", peerTransport)
	sideBySide(t, "2,000 clients reconnect through an outage of 20 s", reconnecting, ourLoop, "cenkalti/backoff v7", peerLoop)
	sideBySide(t, "2,000 one-hour tokens issued in one second", issuedTogether, ourSource, "x/oauth2", peerSource)
	sideBySide(t, "Provider down, token still valid, 1,000 reads in the second of the first failure", providerDown, ourSource, "x/oauth2", peerSource)
}

func sideBySide[T any](t *testing.T, what string, scenario func(*testing.T, T) string, ours T, peerName string, peer T) {
	var ourFigure, peerFigure string
	synctest.Test(t, func(t *testing.T) { ourFigure = scenario(t, ours) })
	synctest.Test(t, func(t *testing.T) { peerFigure = scenario(t, peer) })
	row(what, ourFigure, peerName+": "+peerFigure)
}

type (
	wrapTransport = func(http.RoundTripper) http.RoundTripper
	newSource     = func(context.Context, tokenFunc) oauth2.TokenSource

	serverFunc func() (*http.Response, error)
	tokenFunc  func() (*oauth2.Token, error)
)

func (f serverFunc) RoundTrip(*http.Request) (*http.Response, error) { return f() }
func (f tokenFunc) Token() (*oauth2.Token, error)                    { return f() }

func callThrough(transport http.RoundTripper) error {
	resp, err := (&http.Client{Transport: transport}).Get("http://api.test/")
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func hourToken() *oauth2.Token {
	return &oauth2.Token{AccessToken: "token", Expiry: time.Now().Add(time.Hour)}
}

// fleetSeries runs 2,000 members, and counts the time that each returns.
func fleetSeries(member func() time.Duration) load.Series {
	times := make([]time.Duration, 2000)
	var members sync.WaitGroup
	for i := range times {
		members.Go(func() { times[i] = member() })
	}
	members.Wait()
	series := load.NewSeries(2 * time.Hour)
	for _, at := range times {
		series.Add(at)
	}
	return series
}

// A reconnectLoop runs session until it returns a nil error.
type reconnectLoop = func(ctx context.Context, session func() error)

func ourLoop(ctx context.Context, session func() error) {
	ctx, connected := context.WithCancel(ctx)
	defer connected()
	_ = retry.Keep(ctx, retry.Policy{}, func(context.Context) error {
		err := session()
		if err == nil {
			connected()
		}
		return err
	})
}

// peerLoop is the usual loop: when a connection is lost, retry the dial.
func peerLoop(ctx context.Context, session func() error) {
	_ = session()
	_, _ = backoff.Retry(ctx, func() (int, error) { return 0, session() })
}

func reconnecting(t *testing.T, loop reconnectLoop) string {
	const outage = 20 * time.Second
	down := time.Now().Add(time.Hour)
	var mu sync.Mutex
	var last time.Duration
	dials := load.NewSeries(time.Hour)
	back := fleetSeries(func() time.Duration {
		loop(t.Context(), func() error {
			if time.Now().Before(down) {
				time.Sleep(time.Until(down)) // connected
				return errServerDown
			}
			mu.Lock()
			defer mu.Unlock()
			last = time.Since(down)
			dials.Add(last)
			if last < outage {
				return errServerDown
			}
			return nil
		})
		return time.Since(down)
	})
	if early := back[:outage/time.Second].Total(); early > 0 {
		t.Errorf("%d clients gave up", early)
	}
	peak, _ := dials.Peak()
	return fmt.Sprintf("peak %d a second, %.1f dials each, all back %.0f s after the server", peak, float64(dials.Total())/float64(back.Total()), (last - outage).Seconds())
}

func toldToWait(t *testing.T, wrap wrapTransport) string {
	start := time.Now()
	series := fleetSeries(func() time.Duration {
		requests := 0
		err := callThrough(wrap(serverFunc(func() (*http.Response, error) {
			if requests++; requests == 1 {
				return &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"30"}}, Body: http.NoBody}, nil
			}
			return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
		})))
		if err != nil || requests != 2 {
			t.Errorf("%d requests: %v", requests, err)
		}
		return time.Since(start)
	})
	peak, _ := series.Peak()
	return fmt.Sprintf("%d early, peak %d a second", series[:30].Total(), peak)
}

func deadServer(t *testing.T, wrap wrapTransport) string {
	const calls = 10_000
	requests := 0
	transport := wrap(serverFunc(func() (*http.Response, error) { requests++; return nil, errServerDown }))
	for range calls {
		if err := callThrough(transport); !errors.Is(err, errServerDown) {
			t.Fatal(err)
		}
	}
	return fmt.Sprintf("%.2f requests a call", float64(requests)/calls)
}

// issuedTogether reads each token every ten seconds, since x/oauth2 renews only
// when it is read, and only in the last ten.
func issuedTogether(t *testing.T, open newSource) string {
	start := time.Now()
	series := fleetSeries(func() time.Duration {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		issued := make(chan time.Duration, 2)
		source := open(ctx, func() (*oauth2.Token, error) { issued <- time.Since(start); return hourToken(), nil })
		for wait := 5 * time.Second; len(issued) < 2; wait = 10 * time.Second {
			if _, err := source.Token(); err != nil {
				t.Error(err)
			}
			time.Sleep(wait)
		}
		<-issued
		return <-issued
	})
	peak, _ := series.Peak()
	return fmt.Sprintf("renewals peak at %d a second, %d after expiry", peak, series[3600:].Total())
}

func providerDown(t *testing.T, open newSource) string {
	start := time.Now()
	failed := make(chan struct{}, 2000)
	source := open(t.Context(), func() (*oauth2.Token, error) {
		if time.Since(start) == 0 {
			return hourToken(), nil
		}
		failed <- struct{}{}
		return nil, errServerDown
	})
	reads, refused := 0, 0
	for ; reads < 1000; time.Sleep(time.Millisecond) {
		_, err := source.Token()
		if err != nil {
			refused++
		}
		if len(failed) > 0 {
			reads++
		}
	}
	if time.Since(start) >= time.Hour {
		t.Error("the token expired before the reads ended")
	}
	return fmt.Sprintf("%d errors, %d loads", refused, len(failed))
}
