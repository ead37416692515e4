package proxy_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

// refuseBadIDs has the upstream refuse bad IDs, and counts its other calls.
func refuseBadIDs(r *rig, refusal, others http.HandlerFunc) *atomic.Int64 {
	var calls atomic.Int64
	r.Answer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if strings.Contains(req.URL.Path, "bad") {
			refusal(w, req)
			return
		}
		calls.Add(1)
		others(w, req)
	}))
	return &calls
}

func tripBreaker(p *node) {
	time.Sleep(time.Minute) // or the last success would outweigh the failures
	for i := range 20 {
		p.get(fmt.Sprint("/item/bad", i))
	}
	synctest.Wait()
}

func TestOnlyWhatACacheMayAnswerIsRepeatedAsAProbe(t *testing.T) {
	for _, c := range []struct {
		method, cacheControl string
		ttl                  time.Duration
		calls                int64
	}{
		{http.MethodGet, "max-age=60", 0, 2},
		{http.MethodGet, "private, max-age=60", time.Hour, 2},
		{http.MethodGet, "", time.Hour, 2},
		{http.MethodGet, "", 0, 1},
		{http.MethodGet, "max-age=0", 0, 1},
		{http.MethodGet, "no-store", time.Hour, 1},
		{http.MethodGet, "no-cache", time.Hour, 1},
		{http.MethodGet, "no-store, max-age=60", 0, 1},
		{http.MethodPost, "max-age=60", time.Hour, 1},
		{http.MethodDelete, "max-age=60", time.Hour, 1},
	} {
		for _, refusal := range []http.HandlerFunc{broken, throttledLong} {
			virtual(t, func(r *rig) {
				p := r.start(proxy.Upstream{}, proxy.Route{TTL: c.ttl})
				calls := refuseBadIDs(r, refusal, echo("Cache-Control", c.cacheControl))
				p.send(r.Context(), c.method, "/item/open", nil).want(200, "")
				if tripBreaker(p); calls.Load() != c.calls {
					r.Errorf("%v: %d calls", c, calls.Load())
				}
			})
		}
	}
}

func TestProbeDoesNotSendAKeyThatWasRemoved(t *testing.T) {
	virtual(t, func(r *rig) {
		route := proxy.Route{TTL: time.Hour, Key: &proxy.Key{Query: "key", Value: "old-secret"}}
		p, calls := r.start(proxy.Upstream{}, route), refuseBadIDs(r, broken, storable)
		p.get("/item/1").want(200, "")
		config := p.config
		config.Routes = []proxy.Route{{TTL: time.Hour}}
		must(0, p.Reload(config))
		time.Sleep(time.Minute)
		for i := range 20 { // by many credentials, so that the breaker covers the old one too
			p.get(fmt.Sprint("/item/bad", i), "Authorization", fmt.Sprint("Bearer ", i))
		}
		if synctest.Wait(); calls.Load() != 1 {
			r.Error("the old key was sent again")
		}
	})
}

func TestCloseEndsAProbe(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Hour})
		r.Answer(storable)
		p.get("/item/1").want(200, "")
		var ended atomic.Bool
		calls := refuseBadIDs(r, broken, func(w http.ResponseWriter, req *http.Request) {
			hanging(w, req)
			ended.Store(true)
		})
		tripBreaker(p)
		p.stop()
		if synctest.Wait(); calls.Load() != 1 || !ended.Load() {
			r.Errorf("%d probes; ended is %v", calls.Load(), ended.Load())
		}
	})
}

// A probe often finds room under such a limit, which must not be taken for its end.
func TestLimitThatLetsSomeCallsThroughIsStillHeeded(t *testing.T) {
	virtual(t, func(r *rig) {
		c := newCrowd(r, proxy.Upstream{})
		var lastTenth, refused atomic.Int64
		tenPerSecond := func(w http.ResponseWriter, req *http.Request) {
			if tenth := time.Now().UnixMilli() / 100; lastTenth.Swap(tenth) != tenth {
				storable(w, req)
				return
			}
			refused.Add(1)
			fake.Status(429, "Retry-After", "1")(w, req)
		}
		var all score
		c.stream(rand.New(rand.NewPCG(1, 2)), 40, time.Minute, &all, func(i int) request {
			return request{fmt.Sprint("/item/", i), "", balancer, tenPerSecond}
		})
		if c.callers.Wait(); refused.Load() > all.asked.Load()/3 {
			r.Errorf("%d of %d requests went on to be refused", refused.Load(), all.asked.Load())
		}
	})
}

// Nothing tells that a new path will hang, so each takes a slot for 2 s of its 30.
func TestHangingCallsAreBounded(t *testing.T) {
	for folder, most := range map[string]int64{"/": 16 * proxy.DefaultConcurrency, "/slow/": 8 * proxy.DefaultConcurrency} {
		virtual(t, func(r *rig) {
			c := newCrowd(r, proxy.Upstream{})
			var running, peak atomic.Int64
			c.stream(nil, 50, 40*time.Second, new(score), func(i int) request {
				return request{fmt.Sprint(folder, i), "", balancer, func(w http.ResponseWriter, req *http.Request) {
					peak.Store(max(peak.Load(), running.Add(1)))
					hanging(w, req)
					running.Add(-1)
				}}
			})
			c.callers.Wait()
			if r.Logf("in %s, %d calls hung at once", folder, peak.Load()); peak.Load() > most {
				r.Fail()
			}
		})
	}
}
