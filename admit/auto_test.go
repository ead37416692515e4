//go:build go1.26

package admit_test

import (
	"bufio"
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/admit"
	"github.com/stagger/stagger/internal/crowd"
)

const ms = time.Millisecond

func steady(perSecond float64) func(time.Duration) float64 {
	return func(time.Duration) float64 { return perSecond }
}

func TestAutoLetsAHerdInAtTheServersPace(t *testing.T) {
	for name, c := range map[string]struct {
		server        crowd.Server
		clients       int
		within        time.Duration
		mostCallsEach float64
	}{
		"33 a second":  {crowd.Server{Work: crowd.Fixed(120 * ms), Workers: 4}, 3000, 92 * time.Second, 3.5},
		"slows down":   {crowd.Server{Work: crowd.Fixed(100 * ms), Workers: 12, ChangeAt: 5 * time.Second, Change: 1. / 3}, 2000, 44 * time.Second, 3.5},
		"speeds up":    {crowd.Server{Work: crowd.Fixed(200 * ms), Workers: 8, ChangeAt: 15 * time.Second, Change: 3}, 6000, 81 * time.Second, 3.5},
		"slow work":    {crowd.Server{Work: crowd.LogNormal(3*time.Second, 0.1), Workers: 60}, 1200, 93 * time.Second, 7},
		"two a second": {crowd.Server{Work: crowd.Fixed(500 * ms), Speed: crowd.Cores(1)}, 100, 78 * time.Second, 10},
		"thrashes":     {crowd.Server{Work: crowd.Fixed(40 * ms), Speed: crowd.Thrashing(4, 30, 2)}, 2000, 33 * time.Second, 4},
	} {
		synctest.Test(t, func(t *testing.T) {
			l := admit.Auto()
			got := crowd.Herd{Clients: c.clients, GiveUp: 5 * time.Minute}.Run(l.Handler(c.server.Start(1)), 1)
			t.Logf("%s: %+v", name, got)
			if got.Served != c.clients || got.Took > c.within || got.CallsEach > c.mostCallsEach {
				t.Fail()
			}
			time.Sleep(time.Second)
			if s := l.Stats(); s.InFlight+s.Held+s.Waiting != 0 || float64(s.Admitted+s.Booked)/float64(c.clients) != got.CallsEach {
				t.Errorf("%s: afterwards %+v", name, s)
			}
		})
	}
}

func TestAutoRefusesNoCalmTraffic(t *testing.T) {
	for name, work := range map[string]func(*rand.Rand) time.Duration{
		"a long tail":  crowd.LogNormal(300*ms, 1.5),
		"some reports": crowd.Mixed(5*ms, 3*time.Second, 0.1),
		"long polls":   crowd.Mixed(10*ms, 30*time.Second, 0.1),
	} {
		synctest.Test(t, func(t *testing.T) {
			jump := func(at time.Duration) float64 {
				if at < 20*time.Second {
					return 10
				}
				return 150
			}
			if refused := crowd.Calm(admit.Auto().Handler(crowd.Server{Work: work}.Start(1)), 40*time.Second, jump, 1); refused > 0 {
				t.Errorf("%s: %.2f %% refused", name, 100*refused)
			}
		})
	}
}

func TestAutoStartsAfreshAfterAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, back := admit.Auto(), time.Now().Add(30*time.Second)
		server := crowd.Server{Work: crowd.Fixed(200 * ms), Workers: 20}.Start(1)
		got := crowd.Herd{Clients: 1000, GiveUp: time.Hour}.Run(l.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if time.Now().Before(back) {
				admit.SetHeaders(w.Header(), l.Refuse())
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			server.ServeHTTP(w, r)
		})), 1)
		if got.Served != 1000 || got.Took > 45*time.Second || got.CallsEach > 10 {
			t.Errorf("%+v, where 40s is the least", got)
		}
	})
}

func TestCallersWhoChangeTheirMindsAreNoOverload(t *testing.T) {
	for _, patience := range []time.Duration{150 * ms, 3 * time.Second, 30 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			var calls atomic.Int32
			h := admit.Auto().Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if _, leaves := r.Context().Deadline(); leaves {
					<-r.Context().Done()
				} else {
					time.Sleep(100 * ms)
				}
			}))
			everyThirdLeaves := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				if calls.Add(1)%3 == 0 {
					r = r.WithContext(ctx)
				}
				h.ServeHTTP(w, r)
			})
			if refused := crowd.Calm(everyThirdLeaves, time.Minute, steady(50), 1); refused > 0.002 {
				t.Errorf("leaving after %v: %.2f %% refused", patience, 100*refused)
			}
		})
	}
}

// Behind a proxy, a handler returns when its caller leaves, and the server works on.
func TestAutoRecoversWhenWorkTakesAlmostTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := crowd.Server{Work: crowd.Fixed(675 * ms), Speed: crowd.Cores(3)}.Start(1)
		var work sync.WaitGroup
		got := crowd.Herd{Clients: 240, GiveUp: 5 * time.Minute}.Run(admit.Auto().Handler(crowd.Proxy(server, &work)), 1)
		if work.Wait(); got.Served != 240 || got.Took > 100*time.Second {
			t.Errorf("%+v, where 54s is the least", got)
		}
	})
}

func TestCheapRequestsDoNotHideAnOverload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := admit.Auto()
		var cheap sync.WaitGroup
		cheap.Go(func() {
			crowd.Calm(l.Handler(crowd.Server{Work: crowd.Fixed(2 * ms)}.Start(1)), 100*time.Second, steady(100), 1)
		})
		time.Sleep(5 * time.Second)
		got := crowd.Herd{Clients: 1500, GiveUp: 10 * time.Minute}.Run(l.Handler(crowd.Server{Work: crowd.Fixed(100 * ms), Workers: 3}.Start(1)), 1)
		t.Logf("%+v", got)
		if cheap.Wait(); got.Served != 1500 || got.Took > 65*time.Second {
			t.Errorf("%+v, where 50s is the least", got)
		}
	})
}

func TestOutageDuringAHerdMakesNoNewOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := admit.Auto()
		h := l.Handler(crowd.Server{Work: crowd.Fixed(50 * ms), Workers: 2}.Start(1))
		var herd sync.WaitGroup
		for range 5000 {
			herd.Go(func() { ask(t.Context(), h) })
		}
		herd.Wait()
		var returns tally
		for range 400 {
			work, _ := l.Begin(t.Context())
			work.Fail()
			returns.times = append(returns.times, time.Now().Add(l.Refuse()))
		}
		slices.SortFunc(returns.times, time.Time.Compare)
		if most := returns.most(100 * ms); most > 40 {
			t.Errorf("%d of 400 return within a tenth of a second", most)
		}
	})
}

func TestWorkThatNeverEndsShutsNobodyOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := admit.Auto()
		for range l.Stats().Limit {
			l.Begin(t.Context())
		}
		for i := range 100 {
			work, _ := l.Begin(t.Context())
			if work == nil {
				t.Fatalf("caller %d was refused", i)
			}
			time.Sleep(ms)
			work.Done()
			work.Fail() // too late to count
		}
		time.Sleep(10 * time.Second)
		if wait := l.Book(time.Now()); wait != 0 || l.Stats().InFlight != 0 {
			t.Errorf("told %v, with %+v", wait, l.Stats())
		}
	})
}

func TestCallerWhoLeavesWhileHeldIsNotBooked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := admit.Auto()
		for range l.Stats().Limit {
			l.Begin(t.Context())
		}
		ctx, cancel := context.WithTimeout(t.Context(), 100*ms)
		defer cancel()
		if work, wait := l.Begin(ctx); work != nil || wait != 0 || l.Stats().Held != 0 || l.Stats().Booked != 0 {
			t.Errorf("told %v, with %+v", wait, l.Stats())
		}
	})
}

func TestWorkEndsWhenTheAnswerBegins(t *testing.T) {
	for name, c := range map[string]struct {
		act      func(http.ResponseWriter)
		inFlight int
	}{
		"a header is set": {func(w http.ResponseWriter) { w.Header().Set("A", "b") }, 1},
		"early hints":     {func(w http.ResponseWriter) { w.WriteHeader(http.StatusEarlyHints) }, 1},
		"a status":        {func(w http.ResponseWriter) { w.WriteHeader(http.StatusOK) }, 0},
		"a body":          {func(w http.ResponseWriter) { _, _ = io.WriteString(w, "a") }, 0},
		"a copy":          {func(w http.ResponseWriter) { _, _ = w.(io.ReaderFrom).ReadFrom(strings.NewReader("a")) }, 0},
		"a flush":         {func(w http.ResponseWriter) { w.(http.Flusher).Flush() }, 0},
		"a hijack": {func(w http.ResponseWriter) {
			conn, _, _ := w.(http.Hijacker).Hijack()
			conn.Close()
		}, 0},
	} {
		l, inFlight := admit.Auto(), make(chan int, 1)
		server := httptest.NewServer(l.Handler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if err := http.NewResponseController(w).SetWriteDeadline(time.Time{}); err != nil {
				t.Error(err)
			}
			c.act(w)
			inFlight <- l.Stats().InFlight
			panic(http.ErrAbortHandler)
		})))
		if resp, err := server.Client().Get(server.URL); err == nil {
			resp.Body.Close()
		}
		during := <-inFlight
		if server.Close(); during != c.inFlight || l.Stats().InFlight != 0 {
			t.Errorf("%s: %d in flight, and %d after a panic", name, during, l.Stats().InFlight)
		}
	}
}

func TestAutoListenerAcceptsAsTheServerAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener, cpu := admit.Auto().Listener(&backlog{}), crowd.Server{Work: crowd.Fixed(20 * ms), Speed: crowd.Cores(1)}.Start(1)
		time.AfterFunc(time.Minute, func() { listener.Close() })
		var served atomic.Int32
		var connections sync.WaitGroup
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			connections.Go(func() {
				began := time.Now()
				if cpu.ServeHTTP(nil, nil); time.Since(began) < 2*time.Second {
					served.Add(1)
				}
				_ = conn.SetDeadline(began) // nobody reads
				_, _ = conn.Write([]byte("welcome"))
			})
		}
		if connections.Wait(); served.Load() < 2900 {
			t.Errorf("%d of a possible 3,000 were served in good time", served.Load())
		}
	})
}

func TestDrainEndsRequestsOverTheWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stopping, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		var ended tally
		h := admit.Drain(stopping, 20*time.Second, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/socket" { // it leaves the connection to a goroutine, which knows no context
				_, _, _ = w.(http.Hijacker).Hijack()
				return
			}
			<-r.Context().Done()
			ended.note()
		}))
		start := time.Now()
		var callers sync.WaitGroup
		for range 200 {
			callers.Go(func() { ask(t.Context(), h) })
			callers.Go(func() {
				server, client := net.Pipe()
				h.ServeHTTP(hijackable{conn: server}, httptest.NewRequest(http.MethodGet, "/socket", nil))
				_, _ = client.Read(make([]byte, 1))
				ended.note()
			})
		}
		time.Sleep(75 * time.Second)
		ask(t.Context(), h) // a latecomer
		callers.Wait()
		if ended.times[0].Sub(start) < time.Minute || time.Since(start) > 81*time.Second || ended.most(time.Second) > 60 {
			t.Errorf("ended from %v to %v, up to %d a second", ended.times[0].Sub(start), time.Since(start), ended.most(time.Second))
		}
	})
}

type hijackable struct {
	http.ResponseWriter
	conn net.Conn
}

func (h hijackable) Hijack() (net.Conn, *bufio.ReadWriter, error) { return h.conn, nil, nil }

func TestSlowerWorkIsNoOverload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := crowd.Server{Work: crowd.LogNormal(200*ms, 0.3), ChangeAt: 30 * time.Second, Change: 0.1}
		refused := crowd.Calm(admit.Auto().Handler(server.Start(1)), 3*time.Minute, steady(40), 1)
		if t.Logf("%.1f %% refused", 100*refused); refused > 0.1 {
			t.Fail()
		}
	})
}

func TestQuickErrorsAreNoMeasureOfAServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		warm, server := time.Now().Add(4*time.Second), crowd.Server{Work: crowd.Fixed(1200 * ms), Workers: 48}.Start(1)
		got := crowd.Herd{Clients: 800, GiveUp: 5 * time.Minute}.Run(admit.Auto().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if time.Now().After(warm) {
				server.ServeHTTP(w, r)
				return
			}
			time.Sleep(20 * ms)
			w.WriteHeader(http.StatusInternalServerError)
		})), 1)
		if got.Served != 800 || got.Took > 39*time.Second {
			t.Errorf("%+v, where 24s is the least", got)
		}
	})
}

// At first long polls cannot be told from a server that hangs. Later none is refused.
func TestServerWithOnlyLongPolls(t *testing.T) {
	for name, work := range map[string]func(*rand.Rand) time.Duration{
		"all run out":    crowd.Fixed(30 * time.Second),
		"some end early": crowd.LogNormal(15*time.Second, 0.7),
	} {
		synctest.Test(t, func(t *testing.T) {
			h := admit.Auto().Handler(crowd.Server{Work: work}.Start(1))
			var first float64
			var polls sync.WaitGroup
			polls.Go(func() { first = crowd.Calm(h, 40*time.Second, steady(5), 1) })
			time.Sleep(40 * time.Second)
			later := crowd.Calm(h, 2*time.Minute, steady(10), 2)
			polls.Wait()
			if t.Logf("%s: %.0f %% refused at first, %.1f %% later", name, 100*first, 100*later); first > 0.25 || later > 0 {
				t.Fail()
			}
		})
	}
}

func TestHerdBesideCallersWhoChangeTheirMinds(t *testing.T) {
	for _, patience := range []time.Duration{100 * ms, 400 * ms, 2 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			l := admit.Auto()
			leaves := l.Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
			var others sync.WaitGroup
			others.Go(func() { crowd.Calm(withTimeout(leaves, patience), 100*time.Second, steady(30), 1) })
			server := crowd.Server{Work: crowd.LogNormal(200*ms, 0.3), Workers: 8}
			got := crowd.Herd{Clients: 1600, GiveUp: 5 * time.Minute}.Run(l.Handler(server.Start(1)), 1)
			if others.Wait(); got.Served != 1600 || got.Took > 63*time.Second {
				t.Errorf("leaving after %v: %+v, where 40s is the least", patience, got)
			}
		})
	}
}

func TestHerdWithAShortTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var work sync.WaitGroup
		h := admit.Auto().Handler(crowd.Proxy(crowd.Server{Work: crowd.Fixed(200 * ms), Workers: 8}.Start(1), &work))
		var served atomic.Int32
		crowd.Calm(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithTimeout(t.Context(), 1500*ms)
			defer cancel()
			if h.ServeHTTP(w, r.WithContext(ctx)); ctx.Err() == nil && w.Header().Get("Retry-After") == "" {
				served.Add(1)
			}
		}), time.Minute, steady(120), 1)
		if work.Wait(); served.Load() < 1600 {
			t.Errorf("%d of a possible 2,400 were served in time", served.Load())
		}
	})
}

// One backend is down, so a few requests hang. That is no reason to refuse the others.
func TestRequestsThatHangAreNoOverload(t *testing.T) {
	for _, oneIn := range []int32{8, 20, 200} {
		synctest.Test(t, func(t *testing.T) {
			var calls atomic.Int32
			h := admit.Auto().Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if calls.Add(1)%oneIn == 0 {
					<-r.Context().Done()
				} else {
					time.Sleep(100 * ms)
				}
			}))
			rising := func(at time.Duration) float64 { return 50 + 4*at.Seconds() }
			if refused := crowd.Calm(withTimeout(h, crowd.Timeout), time.Minute, rising, 1); refused > 0.002 {
				t.Errorf("one in %d hangs: %.2f %% refused", oneIn, 100*refused)
			}
		})
	}
}

func withTimeout(next http.Handler, timeout time.Duration) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), timeout)
		defer cancel()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}
