package proxy_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/proxy"
)

func (a answer) age() time.Duration {
	seconds, _ := strconv.Atoi(a.header.Get("Age"))
	return time.Duration(seconds) * time.Second
}

func (a answer) stoodIn() bool { return strings.Contains(a.header.Get("Cache-Status"), "stand-in") }

func TestRefreshesThatFitAreNeverHeldBack(t *testing.T) {
	for text, c := range map[string]struct {
		keys  int
		every time.Duration
	}{
		"50/m":   {40, 61 * time.Second},
		"1000/d": {36, time.Hour},
		"300/d":  {130, 13 * time.Hour},
		"100/d":  {90, 25 * time.Hour},
	} {
		t.Run(text, func(t *testing.T) {
			virtual(t, func(r *rig) {
				p := r.start(proxy.Upstream{Limit: limit(text)}, proxy.Route{TTL: time.Second, Stale: 48 * time.Hour})
				const rounds = 30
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

// 50 copies on 480 calls a day take turns of two and a half hours, however often
// each is asked for and whichever is asked for first.
func TestOldestCopiesGetAShortQuota(t *testing.T) {
	for name, gap := range map[string]time.Duration{"spread out": 18 * time.Second, "in batches": 0} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(r *rig) {
				p := r.start(proxy.Upstream{Limit: limit("480/d")}, proxy.Route{TTL: time.Minute, Stale: 24 * time.Hour})
				var oldest time.Duration
				var firstDay int
				for round := range 2 * 48 {
					if round == 48 {
						oldest, firstDay = 0, len(r.Calls())
					}
					for i := range 100 {
						key := i / 2 * (i % 2) // every other request is for one copy
						oldest = max(oldest, p.get(numbered(key)).want(200, "").age())
						time.Sleep(gap)
					}
					time.Sleep(30*time.Minute - 100*gap)
				}
				if calls := len(r.Calls()) - firstDay; calls < 440 || oldest > 7*time.Hour/2 {
					r.Errorf("the second day had %d calls, and a copy of %v", calls, oldest)
				}
			})
		})
	}
}

func TestCopiesThatAreNeverAskedForAgainWasteNoQuota(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{Limit: limit("240/d")}, proxy.Route{TTL: time.Minute, Stale: 48 * time.Hour})
		for range 2 {
			p.runAway("once", 100)
			time.Sleep(2 * time.Minute)
		}
		var firstDay int
		for minute := range 48 * 60 {
			if minute == 24*60 {
				firstDay = len(r.Calls())
			}
			p.get("/often").want(200, "")
			time.Sleep(time.Minute)
		}
		if calls := len(r.Calls()) - firstDay; calls < 200 {
			r.Errorf("%d calls on the second day", calls)
		}
	})
}

func TestRefreshesLeaveRoomForSteadyMisses(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{Limit: limit("2000/d")}, proxy.Route{TTL: time.Second, Stale: 24 * time.Hour})
		const minutes = 2 * 24 * 60
		for minute := range minutes {
			p.get(numbered(minute)).want(200, "")
			p.get(fmt.Sprint("/hot/", minute%10)).want(200, "")
			time.Sleep(time.Minute)
		}
		if refreshed := len(r.Calls()) - minutes; refreshed < 900 {
			r.Errorf("%d refreshes in two days, of the 1,120 that misses leave", refreshed)
		}
	})
}

func TestRefreshesGoFreelyAgainOnceTheyFit(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{Limit: limit("1000/h")}, proxy.Route{TTL: time.Second, Stale: time.Hour})
		for i := range 7200 {
			p.get(numbered(i % 10))
			time.Sleep(time.Second)
		}
		random := rand.New(rand.NewPCG(1, 2))
		for i := range 1500 {
			if p.get(numbered(i%10)).stoodIn() && i > 100 {
				r.Fatalf("request %d was held back at 70 %% of the limit", i)
			}
			time.Sleep(time.Duration(random.ExpFloat64() * float64(time.Hour/700)))
		}
	})
}
