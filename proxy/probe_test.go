package proxy_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/proxy"
)

// failBadIDs has the upstream fail for bad IDs, and counts its other calls.
func failBadIDs(r *rig, others http.HandlerFunc) *atomic.Int64 {
	var calls atomic.Int64
	r.Answer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if strings.Contains(req.URL.Path, "bad") {
			broken(w, req)
			return
		}
		calls.Add(1)
		others(w, req)
	}))
	return &calls
}

func tripBreaker(p *node) {
	for i := range 20 {
		p.get(fmt.Sprint("/item/bad", i))
	}
	synctest.Wait()
}

func TestOnlyAHarmlessRequestIsRepeatedAsAProbe(t *testing.T) {
	for _, c := range []struct {
		method, url string
		ttl         time.Duration
		calls       int64
	}{
		{http.MethodGet, "/item/1?full", time.Hour, 2},
		{http.MethodGet, "/item/1", 0, 2},
		{http.MethodGet, "/item/send?to=1", 0, 1},
		{http.MethodGet, "/item/1/toggle", 0, 1},
		{http.MethodPost, "/item/1", time.Hour, 1},
		{http.MethodDelete, "/item/1", time.Hour, 1},
	} {
		virtual(t, func(r *rig) {
			p, calls := r.start(proxy.Upstream{}, proxy.Route{TTL: c.ttl}), failBadIDs(r, echo())
			p.send(r.Context(), c.method, c.url, nil).want(200, "")
			if tripBreaker(p); calls.Load() != c.calls {
				r.Errorf("%v: %d calls", c, calls.Load())
			}
		})
	}
}

func TestProbeDoesNotSendAKeyThatWasRemoved(t *testing.T) {
	virtual(t, func(r *rig) {
		route := proxy.Route{TTL: time.Hour, Key: &proxy.Key{Query: "key", Value: "old-secret"}}
		p, calls := r.start(proxy.Upstream{}, route), failBadIDs(r, say(200, "fine"))
		p.get("/item/1").want(200, "")
		config := p.config
		config.Routes = []proxy.Route{{TTL: time.Hour}}
		must(0, p.Reload(config))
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
		p.get("/item/1").want(200, "")
		var ended atomic.Bool
		calls := failBadIDs(r, func(w http.ResponseWriter, req *http.Request) {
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
