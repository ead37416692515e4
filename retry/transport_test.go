//go:build go1.26

package retry_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/internal/load"
	"github.com/stagger/stagger/retry"
)

// A fake is a server on synctest's clock. It is told which request this is,
// counted from 1.
type fake struct {
	answer   func(n int) (*http.Response, error)
	requests int
}

func (f *fake) RoundTrip(*http.Request) (*http.Response, error) {
	f.requests++
	return f.answer(f.requests)
}

func answering(status int, retryAfter string) *fake {
	return &fake{answer: func(n int) (*http.Response, error) {
		body := io.NopCloser(strings.NewReader(fmt.Sprint("answer ", n)))
		return &http.Response{StatusCode: status, Header: http.Header{"Retry-After": {retryAfter}}, Body: body}, nil
	}}
}

func newRequest(ctx context.Context, method, url string, body io.Reader) *http.Request {
	req, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		panic(err)
	}
	return req
}

// send returns the body of the response, or the error.
func send(transport http.RoundTripper, req *http.Request) (string, error) {
	resp, err := (&http.Client{Transport: transport}).Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

func get(ctx context.Context, transport http.RoundTripper) (string, error) {
	return send(transport, newRequest(ctx, http.MethodGet, "http://api.test/", nil))
}

func TestStatusesThatAreRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for status, want := range map[int]int{200: 1, 403: 1, 404: 1, 500: 1, 501: 1, 429: 5, 502: 5, 503: 5, 504: 5} {
			if got, err := get(t.Context(), &retry.Transport{Base: answering(status, "")}); got != fmt.Sprint("answer ", want) {
				t.Errorf("status %d: got %q, %v; want answer %d", status, got, err, want)
			}
		}
	})
}

func TestEveryWaitSignalIsObeyed(t *testing.T) {
	for _, c := range waitCases {
		if c.status < 400 || c.want < 0 {
			continue
		}
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(noon))
			server := &fake{answer: func(n int) (*http.Response, error) {
				if n > 1 {
					return response(200, ""), nil
				}
				return response(c.status, c.header), nil
			}}
			if _, err := get(t.Context(), &retry.Transport{Base: server}); err != nil || server.requests != 2 || time.Since(noon) < c.want {
				t.Errorf("%d with %q: %d requests in %v, %v", c.status, c.header, server.requests, time.Since(noon), err)
			}
		})
	}
}

func TestRequestsThatAreRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for name, c := range map[string]struct {
			method string
			change func(*http.Request)
			want   int
		}{
			"PUT":            {http.MethodPut, nil, 5},
			"DELETE":         {http.MethodDelete, nil, 5},
			"POST":           {http.MethodPost, nil, 1},
			"PATCH":          {http.MethodPatch, nil, 1},
			"keyed POST":     {http.MethodPost, func(r *http.Request) { r.Header.Set("Idempotency-Key", "1") }, 5},
			"streamed body":  {http.MethodPut, func(r *http.Request) { r.GetBody = nil }, 1},
			"broken GetBody": {http.MethodPut, func(r *http.Request) { r.GetBody = func() (io.ReadCloser, error) { return nil, errDown } }, 1},
		} {
			req := newRequest(t.Context(), c.method, "http://api.test/", strings.NewReader("abc"))
			if c.change != nil {
				c.change(req)
			}
			if got, err := send(&retry.Transport{Base: answering(503, "")}, req); got != fmt.Sprint("answer ", c.want) {
				t.Errorf("%s: got %q, %v; want answer %d", name, got, err, c.want)
			}
		}
	})
}

func TestClientsToldRetryAfterComeBackApart(t *testing.T) {
	for _, layout := range []string{"30", http.TimeFormat, "Monday, 02-Jan-06 15:04:05 GMT", time.ANSIC} {
		synctest.Test(t, func(t *testing.T) {
			start, told := time.Now(), layout
			if layout != "30" {
				told = start.Add(30 * time.Second).UTC().Format(layout)
			}
			waits := make([]time.Duration, 2000)
			var clients sync.WaitGroup
			for i := range waits {
				clients.Go(func() {
					_, _ = get(t.Context(), &retry.Transport{Base: answering(429, told), Policy: retry.Policy{Attempts: 2}})
					waits[i] = time.Since(start)
				})
			}
			clients.Wait()
			series := load.NewSeries(time.Minute)
			for _, wait := range waits {
				if wait < 30*time.Second || wait >= time.Minute {
					t.Fatalf("told %q, came back after %v", told, wait)
				}
				series.Add(wait)
			}
			// The mean is 67 and the usual peak 84. Chance passes 100 about once
			// in 1,000 runs, so the figure itself is tested with seeded draws.
			if peak, _ := series.Peak(); peak > 120 {
				t.Errorf("told %q, peak of %d a second", told, peak)
			}
		})
	}
}

func TestResponseIsHandedBackRatherThanWaitInVain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		for told, ctx := range map[string]context.Context{"301": t.Context(), "99999999999999999999": t.Context(), "30": ctx} {
			if got, err := get(ctx, &retry.Transport{Base: answering(503, told)}); got != "answer 1" || time.Since(start) != 0 {
				t.Errorf("told %s: got %q, %v after %v", told, got, err, time.Since(start))
			}
		}
	})
}

func TestCancelDuringTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		_, err := get(ctx, &retry.Transport{Base: answering(503, "30")})
		if !errors.Is(err, context.Canceled) || !errors.Is(err, retry.StatusError{Host: "api.test", Code: 503}) {
			t.Errorf("got %v", err)
		}
	})
}

func TestDeadHostSpendsOnlyItsOwnBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dead := &fake{answer: func(int) (*http.Response, error) { return nil, errDown }}
		transport := &retry.Transport{Base: dead}
		for range 10_000 {
			if _, err := get(t.Context(), transport); !errors.Is(err, errDown) {
				t.Fatal(err)
			}
		}
		if dead.requests < 11_000 || dead.requests > 11_100 {
			t.Errorf("%d requests for 10,000 calls", dead.requests)
		}

		// Enough other hosts fail for budgets to be forgotten, but not this one.
		for i := range 5000 {
			if _, err := send(transport, newRequest(t.Context(), http.MethodGet, fmt.Sprintf("http://h%d.test/", i), nil)); !errors.Is(err, retry.ErrAttempts) {
				t.Fatal(err)
			}
		}
		if _, err := send(transport, newRequest(t.Context(), http.MethodGet, "http://API.test/", nil)); !errors.Is(err, retry.ErrBudget) {
			t.Errorf("the dead host again: %v", err)
		}
	})
}
