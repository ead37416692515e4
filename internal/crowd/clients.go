package crowd

import (
	"context"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// Timeout is how long a client waits for an answer.
const Timeout = 5 * time.Second

// A Herd is clients that each call until they are served. They obey a booking, and
// otherwise back off with full jitter, from 1 s up to 30 s.
type Herd struct {
	Clients int
	Over    time.Duration // the span within which they first call
	GiveUp  time.Duration // when those that are left stop
}

// An Outcome is what became of a Herd.
type Outcome struct {
	Served        int
	Took          time.Duration // until the last of them was
	CallsEach     float64
	OverFourCalls int // clients who needed that many
}

// Run lets the herd loose on a handler, and returns when all its work has ended.
func (h Herd) Run(handler http.Handler, seed uint64) (outcome Outcome) {
	var (
		mu    sync.Mutex
		calls int
		all   sync.WaitGroup
	)
	start := time.Now()
	for i := range h.Clients {
		all.Add(1)
		go func() {
			defer all.Done()
			random := rand.New(rand.NewPCG(seed, uint64(i)))
			time.Sleep(time.Duration(random.Int64N(int64(h.Over) + 1)))
			for nth, backoff := 1, time.Second; time.Since(start) < h.GiveUp; nth, backoff = nth+1, min(2*backoff, 30*time.Second) {
				served, wait := call(handler, &all)
				mu.Lock()
				calls++
				if nth == 5 {
					outcome.OverFourCalls++
				}
				if served {
					outcome.Served++
					outcome.Took = time.Since(start)
				}
				mu.Unlock()
				if served {
					return
				}
				if wait == 0 {
					wait = time.Duration(random.Int64N(int64(backoff)))
				}
				time.Sleep(wait)
			}
		}()
	}
	all.Wait()
	outcome.CallsEach = float64(calls) / float64(h.Clients)
	return outcome
}

// call makes one request. Its handler may outlast it, and is counted in handlers.
func call(handler http.Handler, handlers *sync.WaitGroup) (served bool, booked time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), Timeout)
	defer cancel()
	w, answered := &answer{}, make(chan struct{})
	handlers.Add(1)
	go func() {
		defer handlers.Done()
		defer close(answered)
		handler.ServeHTTP(w, new(http.Request).WithContext(ctx))
	}()
	select {
	case <-answered:
		booked, _ = time.ParseDuration(w.header.Get("Stagger-Sleep") + "s")
		return !w.refused, booked
	case <-ctx.Done():
		return false, 0
	}
}

// Calm sends patient callers at random moments, at a rate that may change with the
// time, and returns the share that was refused.
func Calm(handler http.Handler, span time.Duration, perSecond func(time.Duration) float64, seed uint64) float64 {
	var (
		calls   int
		refused atomic.Int64
		all     sync.WaitGroup
	)
	random := rand.New(rand.NewPCG(seed, 2))
	for start := time.Now(); time.Since(start) < span; calls++ {
		all.Add(1)
		go func() {
			defer all.Done()
			var w answer
			if handler.ServeHTTP(&w, new(http.Request)); w.refused {
				refused.Add(1)
			}
		}()
		time.Sleep(time.Duration(random.ExpFloat64() / perSecond(time.Since(start)) * float64(time.Second)))
	}
	all.Wait()
	return float64(refused.Load()) / float64(calls)
}

// An answer is a ResponseWriter that keeps only what a client acts on.
type answer struct {
	header  http.Header
	refused bool
}

func (a *answer) Header() http.Header {
	if a.header == nil {
		a.header = http.Header{}
	}
	return a.header
}

func (a *answer) Write(body []byte) (int, error) { return len(body), nil }
func (a *answer) WriteHeader(status int)         { a.refused = status != http.StatusOK }
