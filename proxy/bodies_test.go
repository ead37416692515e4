package proxy_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/proxy"
)

const jsonType = "application/json"

// drip sends a text again and again, with a pause after each.
func drip(text string, times int, pause time.Duration, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		say(200, "", header...)(w, r)
		for i := 0; i < times && r.Context().Err() == nil; i++ {
			fmt.Fprint(w, text)
			_ = http.NewResponseController(w).Flush()
			time.Sleep(pause)
		}
	}
}

// listen returns what a caller has got when it hangs up.
func (n *node) listen(target string, patience time.Duration) string {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	w := httptest.NewRecorder()
	func() {
		defer func() { _ = recover() }()
		n.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, target, nil))
	}()
	return w.Body.String()
}

func TestOddJSONIsPassedOnButNeverReplacesAGoodCopy(t *testing.T) {
	for name, c := range map[string]struct {
		odd  http.Handler
		want string
	}{
		"empty":   {say(200, "", "Content-Type", jsonType), ""},
		"lines":   {say(200, "{}\n{}\n", "Content-Type", jsonType), "{}\n{}\n"},
		"endless": {drip("{}\n", 1e6, 900*time.Millisecond, "Content-Type", jsonType), "{}\n{}\n{}\n{}\n{}\n"},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(r *rig) {
				r.Answer(say(200, `"good"`, "Content-Type", jsonType))
				p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Second})
				p.get("/old")
				r.Answer(c.odd)
				for range 3 {
					time.Sleep(time.Minute)
					if got := p.listen("/new", 4*time.Second); got != c.want {
						r.Errorf("got %q, want %q", got, c.want)
					}
					p.get("/old").want(200, `"good"`)
				}
				time.Sleep(time.Minute) // for the upstream to see that all have left
			})
		})
	}
}

func TestEndlessStreamReachesEveryCaller(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(drip("tick\n", 1e6, time.Second))
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute})
		together(3, func(int) (none answer) {
			if ticks := strings.Count(p.listen("/a", 5*time.Minute), "tick\n"); ticks < 290 {
				r.Errorf("%d ticks in 300 s", ticks)
			}
			return none
		})
		time.Sleep(2 * time.Second)
	})
}

func TestSlowBodyIsSharedAndStored(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(drip("row\n", 5, time.Second))
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute})
		together(100, func(int) answer { return p.get("/a").want(200, strings.Repeat("row\n", 5)) })
		p.get("/a").wantHeader("Cache-Status", "stagger; hit")
		r.wantCalls(1)
	})
}

func TestSlowJSONThatBreaksOffIsNotPassedOn(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(drip("[1,", 5, time.Second, "Content-Type", jsonType))
		r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute}).get("/a").want(502, "not the JSON")
	})
}

func TestFullCacheTakesInANewAnswer(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Hour}, func(c *proxy.Config) { c.CacheSize = 64 << 10 })
		for i := range 200 {
			for range 10 {
				p.get(numbered(i))
			}
			p.get("/hot")
		}
		r.wantCalls(201)
	})
}

// A stalledCaller takes the first part of an answer, and no more until it is
// let go. It counts what it gets.
type stalledCaller struct {
	*httptest.ResponseRecorder
	letGo <-chan struct{}
	bytes int
}

func (c *stalledCaller) Write(p []byte) (int, error) {
	<-c.letGo
	c.bytes += len(p)
	return len(p), nil
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestBodiesInTransitCountTowardsTheMemoryBound(t *testing.T) {
	const cacheSize, callers = 16 << 20, 60
	body := make([]byte, 2<<20)
	for _, lengthStated := range []bool{true, false} {
		virtual(t, func(r *rig) {
			r.Answer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if lengthStated {
					w.Header().Set("Content-Length", fmt.Sprint(len(body)))
				}
				_, _ = w.Write(body)
			}))
			p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Hour}, func(c *proxy.Config) { c.CacheSize = cacheSize })
			before, letGo := liveHeap(), make(chan struct{})
			var all sync.WaitGroup
			for i := range callers {
				all.Go(func() {
					c := &stalledCaller{ResponseRecorder: httptest.NewRecorder(), letGo: letGo}
					if p.ServeHTTP(c, httptest.NewRequest(http.MethodGet, numbered(i), nil)); c.bytes != len(body) {
						r.Errorf("caller %d got %d bytes", i, c.bytes)
					}
				})
			}
			time.Sleep(10 * time.Second)
			if used := liveHeap() - before; used > cacheSize*3/2 {
				r.Errorf("%d stalled callers hold %d MB", callers, used>>20)
			}
			r.Answer(echo())
			p.get("/small").wantHeader("Cache-Status", "stagger; fwd=uri-miss; fwd-status=200; stored")

			close(letGo)
			all.Wait()
			synctest.Wait()
			r.Answer(say(200, string(body)))
			p.get("/large").wantHeader("Cache-Status", "stagger; fwd=uri-miss; fwd-status=200; stored")
		})
	}
}
