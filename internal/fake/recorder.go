// Package fake has what the proxy's tests, demo and benchmarks run against:
// imitations of real upstreams, and a Redis server, all on loopback.
package fake

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

// A Recorder is a handler that notes when it is called. What it answers can be
// changed while it serves.
type Recorder struct {
	mu       sync.Mutex
	handler  http.Handler
	calls    []time.Time
	running  int
	together int
}

// Record returns a recorder that answers with handler.
func Record(handler http.Handler) *Recorder { return &Recorder{handler: handler} }

// Answer replaces the handler.
func (r *Recorder) Answer(handler http.Handler) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.handler = handler
}

func (r *Recorder) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	handler := r.handler
	r.calls = append(r.calls, time.Now())
	r.running++
	r.together = max(r.together, r.running)
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.running--
	}()
	handler.ServeHTTP(w, req)
}

// Calls returns the time of each call, in order.
func (r *Recorder) Calls() []time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// Together returns the most calls that have run at once.
func (r *Recorder) Together() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.together
}

// Peak returns the most calls in any span of the given length.
func (r *Recorder) Peak(span time.Duration) (peak int) {
	calls, first := r.Calls(), 0
	for last, at := range calls {
		for at.Sub(calls[first]) >= span {
			first++
		}
		peak = max(peak, last-first+1)
	}
	return peak
}

// Status answers every request with a status and headers, given as name, value.
func Status(status int, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Add(pair[0], pair[1])
		}
		w.WriteHeader(status)
	}
}

// Slow delays a handler.
func Slow(delay time.Duration, handler http.Handler) http.HandlerFunc {
	if delay <= 0 {
		return handler.ServeHTTP // pace.Timer says why no timer may be due already
	}
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(delay):
			handler.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}
}

// Transport calls a handler without a network, whatever a request's host.
func Transport(handler http.Handler) http.RoundTripper { return direct{handler} }

type direct struct{ http.Handler }

func (d direct) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	d.ServeHTTP(w, r)
	return w.Result(), nil
}
