//go:build go1.26

package retry_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/admit"
	"github.com/stagger/stagger/retry"
)

type handlerTransport struct{ http.Handler }

func (h handlerTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, req)
	return w.Result(), nil
}

// The callers share one Transport, whose budget would allow only a tenth of them.
func TestHerdReturnsAtItsBookedMoments(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		server := admit.New(100).Handler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("in")) }))
		transport := &retry.Transport{Base: handlerTransport{server}, Policy: retry.Policy{Attempts: 2}}
		var clients sync.WaitGroup
		for range 2000 {
			clients.Go(func() {
				if got, err := get(t.Context(), transport); got != "in" {
					t.Errorf("got %q, %v", got, err)
				}
			})
		}
		clients.Wait()
		if took := time.Since(start); took < 19*time.Second || took > 21*time.Second {
			t.Errorf("the last was served after %v", took)
		}
	})
}

func TestOnlyABookingIsFollowedExactly(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		device, retryAfter, sleep string
		from, to                  time.Duration
	}{
		"a booking":                {"", "30", "29.250", 29250 * time.Millisecond, 29250 * time.Millisecond},
		"a wake slot on an error":  {"", "", "287.412", 0, s},
		"a wake slot on a refusal": {"", "30", "287.412", 30 * s, 60 * s},
		"a wake slot before it":    {"", "30", "12.000", 30 * s, 60 * s},
		"a wake slot that agrees":  {"lamp-7", "30", "29.250", 30 * s, 60 * s},
		"nonsense":                 {"", "30", "NaN", 30 * s, 60 * s},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			server := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Retry-After", c.retryAfter)
				w.Header().Set("Stagger-Sleep", c.sleep)
				w.WriteHeader(http.StatusServiceUnavailable)
			})
			req := newRequest(t.Context(), http.MethodGet, "http://api.test/", nil)
			req.Header.Set("Stagger-Device", c.device)
			_, _ = send(&retry.Transport{Base: handlerTransport{server}, Policy: retry.Policy{Attempts: 2}}, req)
			if waited := time.Since(start); waited < c.from || waited > c.to {
				t.Errorf("%s: waited %v", name, waited)
			}
		})
	}
}

func TestPostIsRepeatedOnlyWhileNoHandlerHasSeenIt(t *testing.T) {
	const unhandled, booked, broken, served = "unhandled", "booked", "broken", "served"
	for _, answers := range [][]string{
		{unhandled, unhandled, served},
		{booked},
		{unhandled, booked},
		{unhandled, broken},
	} {
		synctest.Test(t, func(t *testing.T) {
			server := &fake{answer: func(n int) (*http.Response, error) {
				w := httptest.NewRecorder()
				switch answers[min(n, len(answers))-1] {
				case broken:
					return nil, errDown
				case unhandled:
					w.Header().Set("Stagger-Unhandled", "1")
					fallthrough
				case booked:
					admit.SetHeaders(w.Header(), time.Second)
					w.WriteHeader(http.StatusServiceUnavailable)
				}
				return w.Result(), nil
			}}
			_, err := send(&retry.Transport{Base: server}, newRequest(t.Context(), http.MethodPost, "http://api.test/", strings.NewReader("order")))
			if server.requests != len(answers) || errors.Is(err, errDown) != (answers[len(answers)-1] == broken) {
				t.Errorf("%v: %d requests, %v", answers, server.requests, err)
			}
		})
	}
}

func TestFromResponseLeavesWhatItCannotMark(t *testing.T) {
	refusal := &http.Response{StatusCode: http.StatusServiceUnavailable, Header: http.Header{"Retry-After": {"3"}}}
	if err := retry.FromResponse(nil, refusal); err != nil {
		t.Errorf("no error became %v", err)
	}
	if err := retry.FromResponse(errDown, nil); !errors.Is(err, errDown) || retry.Asked(err) != 0 {
		t.Errorf("with no response: %v", err)
	}
	if asked := retry.Asked(retry.FromResponse(errDown, refusal)); asked != 3*time.Second {
		t.Errorf("asked for %v", asked)
	}
}

func TestPostsThatAdmitRefusedAreEachHandledOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var handled atomic.Int64
		server := admit.New(10).Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			handled.Add(1)
			_, _ = io.Copy(w, r.Body)
		}))
		transport := &retry.Transport{Base: handlerTransport{server}}
		var clients sync.WaitGroup
		for range 200 {
			clients.Go(func() {
				req := newRequest(t.Context(), http.MethodPost, "http://api.test/", strings.NewReader("order"))
				if got, err := send(transport, req); got != "order" {
					t.Errorf("got %q, %v", got, err)
				}
			})
		}
		clients.Wait()
		if handled.Load() != 200 {
			t.Errorf("200 orders were handled %d times", handled.Load())
		}
	})
}
