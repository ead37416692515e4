package proxy_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

// twoUpstreams has the routes /a and /b, each with an upstream of its own.
func twoUpstreams() proxy.Config {
	c := proxy.Config{Upstreams: map[string]proxy.Upstream{}}
	for _, name := range []string{"a", "b"} {
		c.Upstreams[name] = proxy.Upstream{URL: "http://" + name + ".test", Limit: limit("5000/d")}
		c.Routes = append(c.Routes, proxy.Route{Path: "/" + name, Upstream: name, TTL: 24 * time.Hour, WakePeriod: time.Hour})
	}
	return c
}

func swapped(c *proxy.Config) { c.Routes = []proxy.Route{c.Routes[1], c.Routes[0]} }

// slot returns the second of the hour in which a device is told to wake.
func (a answer) slot() int64 {
	return time.Now().Add(must(time.ParseDuration(a.header.Get("Stagger-Sleep")+"s"))).Unix() % 3600
}

func (n *node) slotsOf(target string, devices int) (seconds []int64) {
	for i := range devices {
		seconds = append(seconds, n.get(target, "Stagger-Device", fmt.Sprint("device-", i)).slot())
	}
	return seconds
}

func TestSuccessorThatStartsEarlyLosesNothingAndRevivesNothing(t *testing.T) {
	for name, outdate := range map[string]func(*node){
		"a write":        func(n *node) { n.send(n.t.Context(), http.MethodPut, "/a/1", nil) },
		"a purge":        func(n *node) { must(0, n.Purge("/a")) },
		"a purge of all": func(n *node) { must(0, n.Purge("")) },
	} {
		for by := range 2 {
			t.Run(fmt.Sprint(name, " through ", by), func(t *testing.T) {
				virtual(t, func(r *rig) {
					start := func(dir string) *node { return r.startConfig(twoUpstreams(), onDisk(dir)) }
					r.Answer(say(200, "old"))
					first := start(r.TempDir())
					first.get("/a/1")
					second := start(first.config.State)
					second.get("/a/1").want(200, "old")
					r.wantCalls(1)

					r.Answer(say(200, "new"))
					outdate([]*node{first, second}[by])
					first.get("/a/1").want(200, "new")
					first.get("/b/late")
					first.stop()
					calls := len(r.Calls())
					for range 2 {
						second.get("/a/1").want(200, "new")
						second.get("/b/late").want(200, "new")
						second.stop()
						second = start(first.config.State)
					}
					r.wantCalls(calls)
				})
			})
		}
	}
}

func TestWriteDuringANeighboursFetchIsNotUndone(t *testing.T) {
	virtual(t, func(r *rig) {
		dir := r.TempDir()
		reader, writer := r.startIn(dir, "5000/d"), r.startIn(dir, "5000/d")
		time.Sleep(time.Second)
		r.Answer(fake.Slow(2*time.Second, say(200, "old")))
		var read sync.WaitGroup
		read.Go(func() { reader.get("/a").want(200, "old") })
		time.Sleep(time.Second)
		r.Answer(say(200, "new"))
		writer.send(r.Context(), http.MethodPut, "/a", nil).want(200, "")
		read.Wait()
		r.startIn(r.afterKill(dir), "5000/d").get("/a").want(200, "new")
		reader.get("/a").want(200, "new")
	})
}

func TestSuccessorKnowsTheSlotsAndPausesThatCameAfterItsStart(t *testing.T) {
	virtual(t, func(r *rig) {
		dir := r.TempDir()
		first, second := r.startConfig(twoUpstreams(), onDisk(dir)), r.startConfig(twoUpstreams(), onDisk(dir))
		want := first.slotsOf("/a", 50)
		r.Answer(fake.Status(429, "Retry-After", "3600"))
		first.get("/a/more")
		first.stop()
		second.get("/a", "Stagger-Device", "a newcomer, who must not displace anyone")
		if got := second.slotsOf("/a", 50); !slices.Equal(got, want) {
			r.Errorf("the devices have moved from %v to %v", want, got)
		}
		second.get("/a/more?other").want(503, "pause")
		r.wantCalls(2)
	})
}

func TestOrderAndNumberOfRoutesPlayNoPart(t *testing.T) {
	virtual(t, func(r *rig) {
		dir := r.TempDir()
		onlyB := func(c *proxy.Config) { delete(c.Upstreams, "a"); c.Routes = c.Routes[1:] }
		var want []int64
		for i, change := range []func(*proxy.Config){func(*proxy.Config) {}, swapped, onlyB, swapped} {
			p := r.startConfig(twoUpstreams(), onDisk(dir), change)
			if got := p.slotsOf("/b", 20); i == 0 {
				want = got
			} else if !slices.Equal(got, want) {
				r.Errorf("at start %d the devices have moved from %v to %v", i, want, got)
			}
			p.get("/a")
			p.stop()
			time.Sleep(100 * time.Second)
		}
		r.wantCalls(2)
	})
}

func TestProxiesForDifferentUpstreamsLeaveEachOtherAlone(t *testing.T) {
	virtual(t, func(r *rig) {
		dir := r.TempDir()
		start := func(url string) *node {
			small := func(c *proxy.Config) { c.CacheSize = 64 << 10 }
			return r.start(proxy.Upstream{URL: url}, proxy.Route{TTL: time.Hour, WakePeriod: time.Hour}, onDisk(dir), small)
		}
		quiet, busy := start("http://quiet.test"), start("http://busy.test")
		quiet.slotsOf("/a", 3)
		for i := range 100 {
			busy.get(numbered(i), "Stagger-Device", "lamp")
		}
		must(0, busy.Purge(""))
		busy.stop()
		quiet.stop()
		quiet = start("http://quiet.test")
		quiet.get("/a").wantHeader("Cache-Status", "stagger; hit")
		if got := quiet.Devices(); got[0].Devices != 3 {
			r.Errorf("the devices are %+v, want 3", got)
		}
	})
}

func TestWriteThatRedisWasAwayForOutlastsARestart(t *testing.T) {
	withRedis(t, func(r *rig) {
		cable := must(fake.NewCable(r.redis.Addr))
		defer cable.Close()
		dir := r.TempDir()
		p := r.startIn(dir, "50/s", func(c *proxy.Config) { c.Store = "redis://" + cable.Addr })
		r.Answer(say(200, "old"))
		p.get("/a")
		r.eventually("the copy is saved", func() bool { return len(r.client().Keys(r.Context(), "*:entry:*").Val()) == 1 })
		cable.Cut(true)
		r.Answer(say(200, "new"))
		p.send(r.Context(), http.MethodPut, "/a", nil).want(200, "")
		p.stop()
		r.startIn(dir, "50/s").get("/a").want(200, "new")
	})
}
