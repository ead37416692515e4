package proxy_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gofrs/flock"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

// kill stops a proxy, and returns a folder with what kill -9 would have left.
func (r *rig) kill(n *node) (folder string) {
	synctest.Wait()
	defer n.stop()
	return r.afterKill(n.config.State)
}

// spend asks for new URLs until it is refused, or has had so many.
func (n *node) spend(most int) (served int) {
	for served < most && n.get(fmt.Sprint("/", rand.Int())).status == 200 {
		served++
	}
	return served
}

// startIn runs a proxy with a state folder, beside Redis if the rig has that.
func (r *rig) startIn(dir, limits string, changes ...func(*proxy.Config)) *node {
	r.Helper()
	changes = append(changes, func(c *proxy.Config) {
		if c.State = dir; r.redis == nil {
			c.Store = ""
		}
	})
	return r.start(proxy.Upstream{Limit: limit(limits), Queue: time.Second}, proxy.Route{TTL: time.Hour}, changes...)
}

func TestQuotaOutlastsRestarts(t *testing.T) {
	virtual(t, func(r *rig) {
		dir := r.TempDir()
		for _, most := range []int{120, 1000, 1000} {
			p := r.startIn(dir, "300/d")
			p.spend(most)
			p.stop()
			time.Sleep(3 * time.Hour)
		}
		r.wantCalls(300)
		time.Sleep(16 * time.Hour)
		if served := r.startIn(dir, "300/d").spend(1000); served != 120 {
			r.Errorf("%d calls a day after the first 120", served)
		}
	})
}

func TestKillWastesLittleAndNeverOverspends(t *testing.T) {
	for kills, least := range map[int]int{1: 285, 20: 150} {
		virtual(t, func(r *rig) {
			r.Answer(fake.Slow(originDelay, echo()))
			random, dir := rand.New(rand.NewPCG(1, 0)), r.TempDir()
			for range kills {
				p := r.startIn(dir, "300/d")
				var callers sync.WaitGroup
				for range 8 {
					callers.Go(func() { p.spend(1 + 10/kills) })
				}
				time.Sleep(time.Duration(random.Int64N(int64(originDelay))))
				dir = r.kill(p)
				callers.Wait()
			}
			r.startIn(dir, "300/d").spend(1000)
			if calls := len(r.Calls()); calls > 300 || calls < least {
				r.Errorf("%d calls across %d kills", calls, kills)
			}
		})
	}
}

func TestPauseOutlastsAKill(t *testing.T) {
	virtual(t, func(r *rig) {
		start := func(dir string) *node {
			return r.start(proxy.Upstream{}, proxy.Route{TTL: time.Second, Stale: 2 * time.Hour}, onDisk(dir))
		}
		p := start(r.TempDir())
		together(200, func(i int) answer { return p.get(numbered(i)) })
		time.Sleep(3 * time.Second)
		r.Answer(fake.Status(429, "Retry-After", "3600"))
		p.get("/item")

		p = start(r.kill(p))
		r.Answer(echo())
		time.Sleep(59 * time.Minute)
		together(200, func(i int) answer { return p.get(numbered(i)).want(200, numbered(i)) })
		r.wantCalls(201)
		time.Sleep(time.Minute)
		p.get("/b").want(200, "")
	})
}

func TestProxiesOfOneMachineKeepOneLimit(t *testing.T) {
	virtual(t, func(r *rig) {
		dir := r.TempDir()
		first, second := r.startIn(dir, "300/d"), r.startIn(dir, "300/d")
		first.spend(50)
		second.spend(50)
		first.stop()

		// It now finds the file of the first, and must free the share of its own.
		r.startIn(r.kill(second), "300/d").spend(1000)
		if calls := len(r.Calls()); calls > 300 || calls < 285 {
			r.Errorf("%d calls", calls)
		}
	})
}

func TestDamageNeverCostsTheLimit(t *testing.T) {
	for pattern, want := range map[string]int{"replica-*.db": 300, "upstream-*.db": 300, "*.db": 100} {
		t.Run(pattern, func(t *testing.T) {
			virtual(t, func(r *rig) {
				dir := r.TempDir()
				p := r.startIn(dir, "300/d")
				p.spend(100)
				p.stop()
				for _, path := range must(filepath.Glob(filepath.Join(dir, pattern))) {
					must(0, os.WriteFile(path, []byte(strings.Repeat("damage", 10_000)), 0o600))
				}
				for restart := range 2 {
					p = r.startIn(dir, "300/d")
					if p.spend(1000); restart == 0 {
						p.wantTold("damaged")
					}
					p.stop()
				}
				r.wantCalls(want)
			})
		})
	}
}

func TestShareOfAKilledNeighbourComesFree(t *testing.T) {
	virtual(t, func(r *rig) {
		dir := r.TempDir()
		r.startIn(dir, "300/d").spend(50)
		second := r.startIn(dir, "300/d")
		second.spend(50)
		dir = r.kill(second)

		// Its journal is held at first, as if it were still running.
		journal := must(filepath.Glob(filepath.Join(dir, "replica-*.1.v1.db")))[0]
		held := flock.New(strings.TrimSuffix(journal, ".db") + ".lock")
		must(0, held.Lock())
		survivor := r.startIn(dir, "300/d")
		must(0, held.Unlock())
		time.Sleep(15 * time.Second)
		survivor.spend(1000)
		if calls := len(r.Calls()); calls > 300 || calls < 285 {
			r.Errorf("%d calls", calls)
		}
	})
}

// named gives the upstreams of one URL, each with a route of its name.
func named(names ...string) func(*proxy.Config) {
	return func(c *proxy.Config) {
		u := slices.Collect(maps.Values(c.Upstreams))[0]
		c.Upstreams, c.Routes = map[string]proxy.Upstream{}, nil
		for _, name := range names {
			c.Upstreams[name] = u
			c.Routes = append(c.Routes, proxy.Route{Path: "/" + name, Upstream: name})
		}
	}
}

func (n *node) wantLeft(want map[string]float64) {
	n.t.Helper()
	got := map[string]float64{}
	for _, u := range n.Status().Upstreams {
		got[u.Name] = u.Limits[0].Remaining
	}
	if !maps.Equal(got, want) {
		n.t.Errorf("the quota left is %v, want %v", got, want)
	}
}

func TestCountOutlastsANewNameAndStaysApartFromAnotherKeys(t *testing.T) {
	bothStores(t, func(r *rig) {
		dir := r.TempDir()
		run := func(call string, want map[string]float64) {
			r.Helper()
			p := r.startIn(dir, "300/d", named(slices.Collect(maps.Keys(want))...))
			p.get(call).want(200, "")
			p.wantLeft(want)
			p.stop()
		}
		run("/default", map[string]float64{"default": 299})
		run("/paid", map[string]float64{"paid": 298})
		run("/free", map[string]float64{"free": 299, "paid": 298})
		run("/basic", map[string]float64{"basic": 298, "paid": 298})
		run("/basic", map[string]float64{"basic": 297})
		run("/paid", map[string]float64{"basic": 297, "paid": 297})
	})
}

func TestReloadThatRenamesKeepsTheCount(t *testing.T) {
	bothStores(t, func(r *rig) {
		p := r.start(proxy.Upstream{Limit: limit("300/d")}, proxy.Route{})
		p.get("/a")
		c := p.config
		named("weather")(&c)
		err := p.Reload(c)
		if r.redis != nil {
			if err == nil || !strings.Contains(err.Error(), "needs a restart") {
				r.Errorf("got %v", err)
			}
			p.wantLeft(map[string]float64{"api": 299})
			return
		}
		p.get("/weather").want(200, "")
		p.wantMetric(`stagger_quota_remaining{upstream="weather",limit="300/d"} 298`)
		p.wantMetric(`stagger_upstream_calls_total{upstream="weather",status="200"} 1`)
	})
}

func TestLimitThatIsTakenOutAndPutBackKeepsItsCount(t *testing.T) {
	virtual(t, func(r *rig) {
		dir := r.TempDir()
		p := r.startIn(dir, "300/d")
		p.spend(100)
		must(0, p.reload(func(_ *proxy.Config, api *proxy.Upstream) { api.Limit = nil }))
		p.spend(10)
		p.stop()

		p = r.startIn(dir, "300/m")
		p.spend(10)
		time.Sleep(time.Hour)
		must(0, p.reload(func(_ *proxy.Config, api *proxy.Upstream) { api.Limit = limit("300/d") }))
		p.spend(1000)
		r.wantCalls(300)
	})
}

func TestFirstStartWithoutRedisSaysThatNoCallGoes(t *testing.T) {
	withRedis(t, func(r *rig) {
		r.redis.Kill()
		p := r.startIn(r.TempDir(), "50/s")
		p.wantTold("no calls are made")
		p.get("/a").want(503, "cannot reach the store")
		if u := p.Status().Upstreams[0]; !u.NoShare {
			r.Errorf("the status is %+v", u)
		}
	})
}
