package proxy_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

func (n *node) wantTold(parts ...string) {
	n.t.Helper()
	told := n.told()
	for _, part := range parts {
		if !strings.Contains(told, part) {
			n.t.Errorf("the operator is not told %q, only:\n%s", part, told)
		}
	}
}

func (n *node) as(device, target string) answer { return n.get(target, "Stagger-Device", device) }

// steadily makes requests at a rate, without waiting for their answers, and
// returns a function that waits for them all.
func steadily(perSecond int, length time.Duration, request func(i int)) (wait func()) {
	var wg sync.WaitGroup
	wg.Go(func() {
		for i := range perSecond * int(length/time.Second) {
			wg.Go(func() { request(i) })
			time.Sleep(time.Second / time.Duration(perSecond))
		}
	})
	return wg.Wait
}

func TestPoliteCallerIsServedBesideAGreedyOne(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(fake.Slow(originDelay, echo()))
		p := r.start(proxy.Upstream{Limit: limit("10/s")}, proxy.Route{TTL: time.Hour})
		defer steadily(200, 30*time.Second, func(i int) { p.as("greedy", numbered(i)) })()
		steadily(1, 30*time.Second, func(i int) { p.as("polite", fmt.Sprint("/polite/", i)).want(200, "") })()
		if peak := r.Peak(time.Second); peak != 10 {
			r.Errorf("%d calls in a second, want 10", peak)
		}
	})
}

func TestOneCallerCannotSpendTheDayOfOthers(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{Limit: limit("10000/d")}, proxy.Route{TTL: 10 * time.Minute})
		others := func(round int) {
			for i := range 10 {
				a := p.as(fmt.Sprint("device", i), fmt.Sprint("/hot/", i)).want(200, "")
				if status := a.header.Get("Cache-Status"); strings.Contains(status, "stand-in") {
					r.Fatalf("round %d: %s", round, status)
				}
			}
			p.as("device0", fmt.Sprint("/new/", round)).want(200, "")
		}
		others(0)
		for i := range 10_000 {
			p.as("greedy", numbered(i))
		}
		if calls := len(r.Calls()); calls < 5700 || calls > 5900 {
			r.Errorf("%d calls, want all but a 24th for each of the ten others", calls)
		}
		p.wantTold(`limit=10000/d reason=unfair`)
		for round := 1; round < 24*6; round++ {
			time.Sleep(10*time.Minute + time.Second)
			others(round)
		}
	})
}

func TestCallerWhoIsAloneMayUseItAll(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{Limit: limit("300/d")}, proxy.Route{TTL: time.Hour})
		p.as("long gone", "/a")
		time.Sleep(25 * time.Hour)
		for i := range 300 {
			p.as("alone", numbered(i)).want(200, "")
		}
	})
}

func TestCallersWhoAskAlikeLeaveNothingUnused(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{Limit: limit("300/d")}, proxy.Route{TTL: time.Hour})
		for i := range 300 {
			p.as(fmt.Sprint(i%3), numbered(i)).want(200, "")
		}
	})
}

// runAway has a caller ask for new answers, and returns how many it gets.
func (n *node) runAway(name string, requests int, header ...string) (served int) {
	for i := range requests {
		if n.get(fmt.Sprint("/", name, "?n=", i), header...).status == 200 {
			served++
		}
	}
	return served
}

func TestHeavyCallerIsStillHeldAfterARestart(t *testing.T) {
	for _, c := range []struct {
		name    string
		overlap bool // the new proxy then knows as much as after a crash
		most    int
	}{{"clean", false, 1}, {"overlapping", true, 1000 / 24}} {
		t.Run(c.name, func(t *testing.T) {
			virtual(t, func(r *rig) {
				start := func(dir string) *node {
					return r.start(proxy.Upstream{Limit: limit("1000/d")}, proxy.Route{TTL: time.Hour}, onDisk(dir))
				}
				dir := r.TempDir()
				p := start(dir)
				for i := range 20 {
					p.as(fmt.Sprint("device", i), numbered(i)).want(200, "")
				}
				if served := p.runAway("before", 600, "Authorization", "Bearer script"); served != 490 {
					r.Errorf("the script got %d of 980 calls, want half", served)
				}
				if time.Sleep(time.Second); !c.overlap {
					p.stop()
				}
				p = start(dir)
				if served := p.runAway("after", 100, "Authorization", "Bearer script"); served > c.most {
					r.Errorf("the script got %d more calls", served)
				}
				p.as("device0", "/new").want(200, "")
			})
		})
	}
}

func TestDevicesThatShareAKeyAreToldApart(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{Limit: limit("1000/d")}, proxy.Route{TTL: time.Hour})
		fleet := func(round int) {
			for i := range 20 {
				p.get(numbered(20*round+i), "X-Api-Key", "fleet", "Stagger-Device", fmt.Sprint(i)).want(200, "")
			}
		}
		fleet(0)
		p.runAway("another", 20, "X-Api-Key", "another")
		p.runAway("runaway", 600, "X-Api-Key", "fleet", "Stagger-Device", "runaway")
		fleet(8)
		for round := 1; round < 8; round++ {
			p.runAway(fmt.Sprint("runaway", round), 600, "X-Api-Key", "fleet", "Stagger-Device", "runaway")
			time.Sleep(3 * time.Hour)
			fleet(round)
		}
	})
}

func TestKeyGainsNothingByNamingManyDevices(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{Limit: limit("1000/d")}, proxy.Route{TTL: time.Hour})
		p.runAway("light", 20, "X-Api-Key", "light")
		for i := range 1000 {
			p.get(numbered(i), "X-Api-Key", "heavy", "Stagger-Device", fmt.Sprint(i))
		}
		if served := p.runAway("later", 400, "X-Api-Key", "light"); served != 400 {
			r.Errorf("the light key got %d of 400 calls", served)
		}
	})
}

func TestSmokeTestLeavesTheLimitToALoadBalancer(t *testing.T) {
	for _, c := range []struct {
		limit, smoke int
		gap          time.Duration // between the load balancer's requests
	}{{1000, 1, 0}, {1000, 3, 0}, {1000, 20, time.Minute}, {100, 1, 0}, {30, 1, 0}} {
		virtual(t, func(r *rig) {
			p := r.start(proxy.Upstream{Limit: limit(fmt.Sprint(c.limit, "/d"))}, proxy.Route{TTL: time.Hour})
			p.runAway("smoke", c.smoke, "Stagger-Device", "laptop")
			for i := range c.limit {
				p.get(numbered(i))
				time.Sleep(c.gap)
			}
			if served := len(r.Calls()) - c.smoke; served < c.limit*9/10 {
				r.Errorf("%+v: the load balancer got %d calls", c, served)
			}
		})
	}
}

func TestLimitSaysWhenItStartsAndStopsRefusing(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{Limit: limit("50/s,5/h")}, proxy.Route{TTL: time.Hour})
		for i := range 105 {
			p.get(numbered(i))
		}
		p.wantTold(`stagger_quota_remaining{upstream="api",limit="5/h"} 0`, `stagger_quota_remaining{upstream="api",limit="50/s"} 45`,
			`stagger_upstream_refusals_total{upstream="api",reason="spent"} 100`, `result="limited"} 100`, `result="failed"} 0`)
		time.Sleep(61 * time.Minute)
		p.get("/a").want(200, "")
		p.get("/b").want(200, "")
		for _, line := range []string{
			`"limit starts to refuse calls" upstream=api limit=5/h reason=spent cause="it is used up"`,
			`"limit has stopped refusing calls" upstream=api limit=5/h reason=spent refused=100`,
		} {
			if told := p.told(); strings.Count(told, line) != 1 {
				r.Errorf("want one line with %s in:\n%s", line, told)
			}
		}
	})
}
