//go:build go1.26

package admit_test

import (
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/admit"
)

// A tally notes when callers are served.
type tally struct {
	mu    sync.Mutex
	times []time.Time
}

func (c *tally) note() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.times = append(c.times, time.Now())
}

func (c *tally) ServeHTTP(http.ResponseWriter, *http.Request) { c.note() }

// most returns the most served within any span of this length.
func (c *tally) most(span time.Duration) (most int) {
	for i, at := range c.times {
		end, _ := slices.BinarySearchFunc(c.times, at.Add(span), time.Time.Compare)
		most = max(most, end-i)
	}
	return most
}

func ask(ctx context.Context, h http.Handler) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
	return w
}

func TestRefusalSaysWhenToComeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var served tally
		h := admit.New(3).Handler(&served)
		var told []string
		for range 7 {
			if w := ask(t.Context(), h); w.Code == http.StatusServiceUnavailable && w.Header().Get("Cache-Control") == "no-store" && w.Header().Get("Stagger-Unhandled") == "1" {
				told = append(told, w.Header().Get("Retry-After")+" "+w.Header().Get("Stagger-Sleep"))
			}
		}
		if want := []string{"2 1.001", "2 1.334", "2 1.667", "3 2.001"}; served.most(1) != 3 || !slices.Equal(told, want) {
			t.Errorf("%d served at once, and the rest told %q; want 3 and %q", served.most(1), told, want)
		}
	})
}

func TestHandlerPassesNoSecondAboveTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var served tally
		var callers sync.WaitGroup
		h := admit.New(100).Handler(&served)
		for range 5000 {
			callers.Go(func() {
				asked := time.Now()
				if ask(t.Context(), h); time.Since(asked) > time.Second/2 {
					t.Errorf("held for %v", time.Since(asked))
				}
			})
			time.Sleep(time.Millisecond)
		}
		callers.Wait()
		if len(served.times) < 500 || served.most(time.Second) != 100 {
			t.Errorf("%d served, and %d in one second", len(served.times), served.most(time.Second))
		}
	})
}

func TestHandlerRefusesNobodyBelowTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var served tally
		var callers sync.WaitGroup
		h, random := admit.New(100).Handler(&served), rand.New(rand.NewPCG(1, 2))
		for range 10_000 {
			callers.Go(func() { ask(t.Context(), h) })
			time.Sleep(time.Duration(random.ExpFloat64() / 90 * float64(time.Second)))
		}
		callers.Wait()
		if len(served.times) != 10_000 {
			t.Errorf("%d served", len(served.times))
		}
	})
}

func TestRequestThatEndsWhileHeldIsNotServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var served tally
		h := admit.New(1).Handler(&served)
		ask(t.Context(), h)
		time.Sleep(600 * time.Millisecond)
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		if w := ask(ctx, h); w.Code != http.StatusServiceUnavailable || len(served.times) != 1 {
			t.Errorf("status %d, and %d served", w.Code, len(served.times))
		}
	})
}

func TestConnectionCanBeUpgraded(t *testing.T) {
	server := httptest.NewServer(admit.New(1).Handler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := w.(http.Hijacker).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\nframe")
	})))
	defer server.Close()
	req, _ := http.NewRequest(http.MethodGet, server.URL, nil)
	req.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}}
	resp, err := server.Client().Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if frame, _ := io.ReadAll(resp.Body); string(frame) != "frame" {
		t.Errorf("%s, then %q", resp.Status, frame)
	}
}
