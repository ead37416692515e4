package proxy_test

import (
	"errors"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

// reload starts from the node's first settings.
func (n *node) reload(change func(c *proxy.Config, api *proxy.Upstream)) error {
	c, api := n.config, n.config.Upstreams["api"]
	c.Upstreams = maps.Clone(c.Upstreams)
	change(&c, &api)
	c.Upstreams["api"] = api
	return n.Reload(c)
}

func TestReloadLosesNoRequestCopyOrCount(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(fake.Slow(time.Second, echo()))
		route := proxy.Route{TTL: time.Hour, WakePeriod: time.Minute}
		p := r.start(proxy.Upstream{Limit: limit("60/d"), Concurrency: 10}, route)
		var reloads sync.WaitGroup
		reloads.Go(func() {
			for i := range 100 {
				must(0, p.reload(func(c *proxy.Config, api *proxy.Upstream) {
					c.Routes = []proxy.Route{{Path: "/new", Token: strings.Repeat("x", i)}, route}
					api.Limit = limit("60/d,1000/s")
				}))
				time.Sleep(50 * time.Millisecond)
			}
		})
		together(500, func(i int) answer {
			time.Sleep(time.Duration(i) * 10 * time.Millisecond)
			return p.get(numbered(i%50), "Stagger-Device", "d").want(200, numbered(i%50))
		})
		reloads.Wait()
		r.wantCalls(50)
		p.get("/new").want(401, "")

		s := p.Status()
		if counts := s.Routes[1]; counts.Miss != 50 || counts.Hit+counts.Collapsed != 450 || s.Cache.Copies != 50 {
			r.Errorf("the status is %+v", s)
		}
		if day := s.Upstreams[0].Limits[1]; day.Limit.Count != 60 || day.Remaining != 10 {
			r.Errorf("the day's limit stands at %+v, want 10 left", day)
		}
		if devices := p.Devices(); len(devices) != 1 || devices[0].Devices != 1 {
			r.Errorf("the devices are %+v", devices)
		}
	})
}

func TestBadReloadChangesNothing(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Hour})
		for path, change := range map[string]func(*proxy.Config, *proxy.Upstream){
			"routes[0].ttl": func(c *proxy.Config, _ *proxy.Upstream) { c.Routes = []proxy.Route{{Path: "/b", TTL: -1}} },
			"store":         func(c *proxy.Config, _ *proxy.Upstream) { c.Store, c.Routes = "", []proxy.Route{{Path: "/b"}} },
		} {
			if wrong, ok := errors.AsType[*proxy.ConfigError](p.reload(change)); !ok || wrong.Path != path {
				r.Errorf("got %v, want an error at %s", wrong, path)
			}
			p.get("/a").want(200, "/a")
		}
		r.wantCalls(1)
	})
}

func TestReloadCannotBringInALimitThatWouldNotLast(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{}, onDisk(""))
		if err := p.reload(func(_ *proxy.Config, api *proxy.Upstream) { api.Limit = limit("300/d") }); err == nil {
			r.Error("the reload went through")
		}
	})
}

func TestUpstreamThatReturnsKeepsItsCount(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{Limit: limit("3/d")}, proxy.Route{})
		p.get("/a")
		for _, c := range []struct{ url, left string }{{"http://other.test", "2"}, {upstreamURL, "1"}} {
			must(0, p.reload(func(_ *proxy.Config, api *proxy.Upstream) { api.URL = c.url }))
			p.get("/a").want(200, "")
			p.wantMetric(`stagger_quota_remaining{upstream="api",limit="3/d"} ` + c.left)
		}
	})
}

func TestCopiesFromBeforeAChangeOfMeaningAreNotServed(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(say(200, `{"a":1,"b":2}`))
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Hour})
		for i, route := range []proxy.Route{{}, {Keep: []string{"a"}}, {Keep: []string{"b"}}, {IgnoreHeaders: []string{"Cookie"}}, {ForceTTL: true}} {
			route.TTL = time.Hour
			must(0, p.reload(func(c *proxy.Config, _ *proxy.Upstream) { c.Routes = []proxy.Route{route} }))
			p.get("/a")
			r.wantCalls(i + 1)
		}
	})
}

func TestReloadShrinksTheCache(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Hour})
		together(200, func(i int) answer { return p.get(numbered(i)) })
		must(0, p.reload(func(c *proxy.Config, _ *proxy.Upstream) { c.CacheSize = 64 << 10 }))
		if c := p.Status().Cache; c.Bytes > c.Size || c.Size != 64<<10 || c.Copies == 0 {
			r.Errorf("the cache stands at %+v", c)
		}
	})
}

func TestPurge(t *testing.T) {
	test := func(r *rig, folder string) {
		start := func() *node {
			return r.start(proxy.Upstream{}, proxy.Route{}, func(c *proxy.Config) {
				c.Routes = []proxy.Route{{Path: "/a", TTL: time.Hour}, {Path: "/b/", TTL: time.Hour}}
				if folder != "" {
					onDisk(folder)(c)
				}
			})
		}
		p := start()
		read := func(calls int) {
			r.Helper()
			p.get("/a")
			p.get("/b")
			r.wantCalls(calls)
			p.stop()
			p = start()
		}
		read(2)
		p.get("/b") // now in memory too
		must(0, p.Purge("/b"))
		read(3)
		must(0, p.Purge(""))
		p.stop()
		p = start()
		read(5)
		read(5)
		if err := p.Purge("/c"); !errors.Is(err, proxy.ErrNoRoute) {
			r.Errorf("got %v for a route that is not there", err)
		}
	}
	t.Run("disk", func(t *testing.T) { virtual(t, func(r *rig) { test(r, r.TempDir()) }) })
	t.Run("redis", func(t *testing.T) { withRedis(t, func(r *rig) { test(r, "") }) })
}

func TestPurgeReachesOtherReplicas(t *testing.T) {
	withRedis(t, func(r *rig) {
		nodes, _ := r.replicas(2, proxy.Upstream{}, proxy.Route{TTL: time.Hour})
		nodes[1].get("/a")
		r.Answer(say(200, "new"))
		must(0, nodes[0].Purge("/"))
		r.eventually("the purge", func() bool { return nodes[1].get("/a").body == "new" })
	})
}

func TestStatusCountsTheAgeOfAnswers(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: 100 * time.Hour})
		for _, wait := range []time.Duration{0, 2 * time.Minute, time.Minute, 30 * time.Hour} {
			time.Sleep(wait)
			p.get("/a")
		}
		got := map[time.Duration]uint64{}
		for _, bar := range p.Status().Routes[0].Ages {
			if bar.Count > 0 {
				got[bar.UpTo] = bar.Count
			}
		}
		if want := map[time.Duration]uint64{10 * time.Second: 1, 5 * time.Minute: 2, 0: 1}; !maps.Equal(got, want) {
			r.Errorf("got %v, want %v", got, want)
		}
	})
}
