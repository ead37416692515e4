package proxy_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

func (n *node) reloadRoute(route proxy.Route) {
	n.t.Helper()
	n.config.Routes = []proxy.Route{route}
	if err := n.Reload(n.config); err != nil {
		n.t.Fatal(err)
	}
}

func TestNewTTLAndStaleApplyToTheCopiesThatExist(t *testing.T) {
	for _, step := range []string{"reload", "restart", "reload and later restart"} {
		t.Run(step, func(t *testing.T) {
			virtual(t, func(r *rig) {
				folder := r.TempDir()
				p := r.start(proxy.Upstream{}, proxy.Route{TTL: 15 * time.Minute, Stale: -1}, onDisk(folder))
				change := func(route proxy.Route, wait time.Duration) {
					if strings.HasPrefix(step, "reload") {
						p.reloadRoute(route)
						time.Sleep(wait)
						wait = 0
					}
					if strings.HasSuffix(step, "restart") {
						p.stop()
						p = r.start(proxy.Upstream{}, route, onDisk(folder))
						p.get("/a")
					}
					time.Sleep(wait)
				}
				p.get("/a")
				r.goDown()
				time.Sleep(10 * time.Minute)

				change(proxy.Route{TTL: time.Hour, Stale: -1}, 35*time.Minute)
				p.get("/a").want(200, "/a").wantHeader("Cache-Status", "stagger; hit").wantHeader("Cache-Control", "max-age=3600")
				change(proxy.Route{TTL: time.Minute, Stale: 12 * time.Hour}, 10*time.Hour)
				p.get("/a").want(200, "/a").wantStatusEnding("stand-in")
				change(proxy.Route{TTL: time.Minute, Stale: time.Hour}, time.Second)
				p.get("/a").want(502, "")
			})
		})
	}
}

func TestNewTTLAppliesToTheCopiesInRedis(t *testing.T) {
	withRedis(t, func(r *rig) {
		old := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Millisecond, Stale: -1})
		old.get("/a")
		old.stop()
		r.start(proxy.Upstream{}, proxy.Route{TTL: time.Hour}).get("/a").wantHeader("Cache-Status", "stagger; hit")
		r.wantCalls(1)
	})
}

func TestNewTTLLeavesTheUpstreamsOwnLifetime(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(echo("Cache-Control", "max-age=60"))
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute})
		p.get("/a")
		p.reloadRoute(proxy.Route{TTL: time.Hour})
		time.Sleep(2 * time.Minute)
		p.get("/a")
		r.wantCalls(2)
	})
}

func TestCopyOutlastsANewCoarseGridButNotAWrite(t *testing.T) {
	grid := func(step float64) proxy.Route {
		return proxy.Route{TTL: time.Hour, StaleRound: map[string]float64{"lat": step}}
	}
	routes := []proxy.Route{{TTL: time.Hour}, grid(1), grid(5), {TTL: time.Hour, StaleIgnores: []string{"lat"}}}
	for _, step := range []string{"reload", "restart"} {
		t.Run(step, func(t *testing.T) {
			bothStores(t, func(r *rig) {
				where := onDisk(r.TempDir())
				if r.redis != nil {
					where = func(*proxy.Config) {}
				}
				p := r.start(proxy.Upstream{}, routes[0], where)
				change := func(route proxy.Route) {
					if step == "reload" {
						p.reloadRoute(route)
						return
					}
					p.stop()
					p = r.start(proxy.Upstream{}, route, where)
				}
				for i, route := range routes {
					version := fmt.Sprint("version ", i)
					r.Answer(say(200, version))
					p.send(r.Context(), http.MethodPut, "/?lat=51.1", nil)
					change(route)
					p.get("/?lat=51.1").want(200, version).wantStatusEnding("stored")
					for _, other := range routes {
						change(other)
						p.get("/?lat=51.1").want(200, version).wantStatusEnding("hit")
					}
				}
			})
		})
	}
}

func TestCopyFromBeforeTheCoarseGridStillStandsIn(t *testing.T) {
	virtual(t, func(r *rig) {
		folder, route := r.TempDir(), proxy.Route{TTL: time.Minute, Stale: 12 * time.Hour}
		p := r.start(proxy.Upstream{}, route, onDisk(folder))
		p.get("/?lat=50.1")
		p.stop()
		time.Sleep(time.Hour)
		r.goDown()
		route.StaleRound = map[string]float64{"lat": 1}
		r.start(proxy.Upstream{}, route, onDisk(folder)).get("/?lat=50.1").want(200, "50.1").wantStatusEnding("stand-in")
	})
}

func TestWriteOutdatesItsOwnCopyAndItsCellsStandIn(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Hour, StaleRound: map[string]float64{"lat": 1}}, onDisk(r.TempDir()))
		p.get("/?lat=50.1")
		p.get("/?lat=50.2")
		p.send(r.Context(), http.MethodPut, "/?lat=50.2", nil)
		r.goDown()
		p.get("/?lat=50.1").want(200, "50.1").wantStatusEnding("hit")
		p.get("/?lat=50.2").want(502, "")
	})
}

func TestOneCellsErrorDropsOnlyItsOwnCopy(t *testing.T) {
	virtual(t, func(r *rig) {
		folder := r.TempDir()
		route := proxy.Route{TTL: time.Minute, Round: map[string]float64{"lat": 0.1}, StaleRound: map[string]float64{"lat": 1}}
		p := r.start(proxy.Upstream{}, route, onDisk(folder))
		p.get("/?lat=50.1")
		p.get("/?lat=50.2")
		r.Answer(fake.Status(404))
		p.get("/?lat=50.3").want(404, "")
		p.get("/?lat=50.1").want(200, "50.1")
		p.get("/?lat=50.2").want(200, "50.2")

		time.Sleep(2 * time.Minute)
		p.get("/?lat=50.2").want(404, "") // whose copy stood in for the others
		p.stop()
		r.goDown()
		r.start(proxy.Upstream{}, route, onDisk(folder)).get("/?lat=50.2").want(502, "")
	})
}

func TestLongerTTLBringsBackNoCopyOfWhatIsGone(t *testing.T) {
	for _, route := range []proxy.Route{{TTL: time.Minute, StaleIgnores: []string{"time"}}, {TTL: time.Minute, Stale: -1}} {
		virtual(t, func(r *rig) {
			p := r.start(proxy.Upstream{}, route, onDisk(r.TempDir()))
			p.get("/?time=1")
			time.Sleep(2 * time.Minute)
			r.Answer(fake.Status(404))
			p.get("/?time=1").want(404, "")
			route.TTL = time.Hour
			p.reloadRoute(route)
			p.get("/?time=1").want(404, "")
		})
	}
}

func TestAnswerAboutADayThatHasEndedIsAFailure(t *testing.T) {
	virtual(t, func(r *rig) { // it starts at midnight UTC
		r.Answer(fake.Slow(2*time.Second, say(200, `[{"zone":7200},{"zone":-3600}]`, "Content-Type", jsonType)))
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Hour, UntilMidnight: "zone"})
		time.Sleep(time.Hour - time.Second)
		p.get("/").want(502, "has ended")
		p.get("/").want(200, "zone")
	})
}
