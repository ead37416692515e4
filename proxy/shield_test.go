package proxy_test

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

const originDelay = 100 * time.Millisecond

func TestLimitHoldsAndServesEveryone(t *testing.T) {
	bothStores(t, func(r *rig) {
		r.Answer(fake.Slow(originDelay, echo()))
		p := r.start(proxy.Upstream{Limit: limit("50/s"), Queue: time.Minute}, proxy.Route{TTL: 10 * time.Minute})
		together(1200, func(i int) answer { return p.get(numbered(i%120)).want(200, numbered(i%120)) })
		r.wantCalls(120)
		if peak, together := r.Peak(time.Second), r.Together(); peak > 50 || together > 32 {
			r.Errorf("%d calls in a second and %d at once, want at most 50 and 32", peak, together)
		}
	})
}

func TestSpentQuotaFailsMissesAtOnceAndSparesHits(t *testing.T) {
	bothStores(t, func(r *rig) {
		p := r.start(proxy.Upstream{Limit: limit("100/s,7/d"), Queue: time.Hour}, proxy.Route{TTL: 10 * time.Minute, Weight: 2.2})
		for i := range 3 {
			p.get(numbered(i)).want(200, "")
		}
		a := p.get(numbered(3)).want(503, "quota is used up")
		if wait, _ := strconv.Atoi(a.header.Get("Retry-After")); wait < 86000 {
			r.Errorf("Retry-After is %d, want about a day", wait)
		}
		p.get(numbered(0)).want(200, "")
		r.wantCalls(3)
	})
}

func TestCallsThatNeverArriveUseNoQuota(t *testing.T) {
	bothStores(t, func(r *rig) {
		p := r.start(proxy.Upstream{Limit: limit("2/d")}, proxy.Route{TTL: 10 * time.Minute})
		r.down.Store(true)
		for i := range 5 {
			p.get(numbered(i)).want(502, "cannot be reached")
		}
		r.down.Store(false)
		p.get("/a").want(200, "")
	})
}

func TestRepeatAfterHangUpCountsAgainstTheLimit(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(fake.Slow(originDelay, echo()))
		p := r.start(proxy.Upstream{Limit: limit("11/h")}, proxy.Route{TTL: 10 * time.Minute})
		together(10, func(i int) answer { return p.get(numbered(i)) }) // ten idle connections
		r.Answer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
		p.get("/a").want(503, "quota")
		r.wantCalls(11)
	})
}

func TestHerdStopsAtA429(t *testing.T) {
	for keys, most := range map[int]int{1: 1, 200: 32} {
		t.Run(strconv.Itoa(keys), func(t *testing.T) {
			bothStores(t, func(r *rig) {
				r.Answer(fake.Slow(originDelay, say(429, `{"error":true}`, "Retry-After", "600")))
				p := r.start(proxy.Upstream{}, proxy.Route{})
				waits := map[int]bool{}
				for _, a := range together(2000, func(i int) answer { return p.get(numbered(i % keys)) }) {
					a.want(503, "pause").wantHeader("Content-Type", "text/plain; charset=utf-8")
					wait, _ := strconv.Atoi(a.header.Get("Retry-After"))
					if waits[wait] = true; wait < 570 {
						r.Fatalf("Retry-After is %d, want it after the upstream's 600", wait)
					}
				}
				if calls := len(r.Calls()); calls > most || len(waits) < 100 {
					r.Errorf("%d calls and %d different waits, want at most %d and at least 100", calls, len(waits), most)
				}
			})
		})
	}
}

func TestPauseIsForOneCredential(t *testing.T) {
	bothStores(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{})
		r.Answer(fake.Status(503, "Retry-After", "600"))
		p.get("/a?apikey=spent")
		p.get("/a", "X-Api-Key", "drained")
		r.Answer(echo())
		p.get("/a?b&apikey=spent").want(503, "pause")
		p.get("/a?b", "X-Api-Key", "drained").want(503, "pause")
		p.get("/a?apikey=other").want(200, "")
		r.wantCalls(3)
	})
}

func TestOneProbeEndsAPause(t *testing.T) {
	bothStores(t, func(r *rig) {
		p := r.start(proxy.Upstream{Queue: time.Minute}, proxy.Route{TTL: 10 * time.Minute})
		herd := func(status int) {
			time.Sleep(1100 * time.Millisecond)
			together(50, func(i int) answer { return p.get(numbered(i)).want(status, "") })
		}
		r.Answer(fake.Status(429, "Retry-After", "1"))
		p.get("/item")
		r.Answer(fake.Slow(originDelay, fake.Status(429, "Retry-After", "1")))
		herd(503)
		r.wantCalls(2)
		r.Answer(fake.Slow(originDelay, echo()))
		herd(200)
		if calls := r.Calls(); calls[3].Sub(calls[2]) < originDelay {
			r.Errorf("a second call came %v after the probe, before its answer", calls[3].Sub(calls[2]))
		}
	})
}

func TestStaleCopiesCarryAPause(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Second})
		together(200, func(i int) answer { return p.get(numbered(i)) })
		time.Sleep(2 * time.Second)
		r.Answer(fake.Status(429, "Retry-After", "30"))
		p.get(numbered(0)).want(200, "")
		for range 29 {
			time.Sleep(time.Second)
			together(200, func(i int) answer { return p.get(numbered(i)).want(200, numbered(i)) })
		}
		r.wantCalls(201)
	})
}

func TestFailuresBackOffByKey(t *testing.T) {
	for status, ttl := range map[int]time.Duration{500: 0, 502: time.Minute, 404: time.Minute} {
		t.Run(strconv.Itoa(status), func(t *testing.T) {
			virtual(t, func(r *rig) {
				r.Answer(fake.Slow(originDelay, fake.Status(status)))
				p := r.start(proxy.Upstream{}, proxy.Route{TTL: ttl})
				for range 600 {
					together(5, func(int) answer { return p.get("/bad").want(status, "") })
					time.Sleep(originDelay)
				}
				if calls := len(r.Calls()); calls > 15 {
					r.Errorf("%d calls in a minute", calls)
				}
				r.Answer(echo())
				p.get("/good").want(200, "")
				time.Sleep(time.Minute)
				p.get("/bad").want(200, "")
			})
		})
	}
}

func TestQueueIsBounded(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(fake.Slow(time.Hour, echo()))
		p := r.start(proxy.Upstream{Concurrency: 1, Queue: 2 * time.Second, Timeout: 5 * time.Second}, proxy.Route{})
		start := time.Now()
		together(2, func(i int) answer {
			if i == 0 {
				return p.get("/slow").want(504, "in time")
			}
			time.Sleep(time.Second)
			defer func() {
				if took := time.Since(start); took != 3*time.Second {
					r.Errorf("refused after %v, want 3s", took)
				}
			}()
			return p.get("/queued").want(503, "too many requests")
		})
	})
}

func TestDailyQuotaLastsTheDay(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{Limit: limit("480/d")}, proxy.Route{TTL: time.Minute, Stale: 24 * time.Hour})
		for range 24 {
			before := len(r.Calls())
			for range 30 {
				for i := range 10 {
					p.get(numbered(i)).want(200, "")
				}
				time.Sleep(2 * time.Minute)
			}
			if calls := len(r.Calls()) - before; calls < 15 {
				r.Fatalf("%d refreshes in an hour, want about 18", calls)
			}
		}
		if peak := r.Peak(24 * time.Hour); peak > 480 {
			r.Errorf("%d calls in a day", peak)
		}
	})
}

func TestRequestThatOutweighsALimitIsAtFault(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{Limit: limit("3/d")}, proxy.Route{TTL: time.Minute, Round: map[string]float64{"latitude": 0.1}})
		p.get("/a?latitude=1,2,3,4").want(400, "counts as 4 calls").wantHeader("Retry-After", "")
		p.get("/a?latitude=1,2,3").want(200, "")
	})
}
