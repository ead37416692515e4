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
		if calls := len(r.Calls()); calls < 4900 || calls > 5100 {
			r.Errorf("%d calls, want about half of the day's", calls)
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
		time.Sleep(7 * time.Hour)
		for i := range 299 {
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

func TestRefreshesThatFitAreNeverHeldBack(t *testing.T) {
	for text, c := range map[string]struct {
		keys  int
		every time.Duration
	}{
		"50/m":   {40, 61 * time.Second},
		"1000/d": {36, time.Hour},
		"100/d":  {90, 25 * time.Hour},
	} {
		t.Run(text, func(t *testing.T) {
			virtual(t, func(r *rig) {
				p := r.start(proxy.Upstream{Limit: limit(text)}, proxy.Route{TTL: time.Second, Stale: 48 * time.Hour})
				const rounds = 50
				for range rounds {
					for i := range c.keys {
						p.get(numbered(i))
					}
					time.Sleep(c.every)
				}
				r.wantCalls(rounds * c.keys)
			})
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
