package proxy_test

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

func TestEveryWayOfSayingWaitIsHeard(t *testing.T) {
	const wait = 50 * time.Second
	for _, c := range []struct {
		status int
		header []string // "reset" stands for the Unix time at which the wait ends
	}{
		{403, []string{"Retry-After", "50"}},
		{403, []string{"X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "reset"}},
		{429, []string{"X-RateLimit-Reset", "reset"}},
		{429, []string{"RateLimit", `"default";r=0;t=50`}},
		{429, []string{"Retry-After-Ms", "50000"}},
		{429, []string{"Retry-After", "reset"}},
		{200, []string{"X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "reset"}},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			virtual(t, func(r *rig) {
				p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Second})
				p.get("/copy")
				time.Sleep(2 * time.Second)
				if last := &c.header[len(c.header)-1]; *last == "reset" {
					*last = strconv.FormatInt(time.Now().Add(wait).Unix(), 10)
				}
				r.Answer(say(c.status, "/copy", c.header...))
				p.get("/copy").want(200, "/copy")

				r.Answer(echo())
				time.Sleep(wait - time.Second)
				p.get("/copy").want(200, "/copy").wantHeader("X-RateLimit-Remaining", "")
				p.get("/copy?new").want(503, "pause")
				p.wantTold(`stagger_upstream_paused{upstream="api"} 1`, "upstream asked for a pause")
				r.wantCalls(2)
				time.Sleep(time.Second)
				p.get("/copy?new").want(200, "/copy?new")
				p.wantTold(`stagger_upstream_paused{upstream="api"} 0`)
			})
		})
	}
}

func TestPlainRefusalIsNoPause(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{})
		r.Answer(fake.Status(403, "X-RateLimit-Remaining", "4999", "X-RateLimit-Reset", "3600"))
		p.get("/a").want(403, "")
		r.Answer(fake.Status(500, "Retry-After", "3600"))
		p.get("/b").want(500, "")
		r.Answer(echo())
		p.get("/c").want(200, "")
	})
}

func TestPauseCoversTheKeyThatWasMeant(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{})
		r.Answer(fake.Status(429, "Retry-After", "86400"))
		p.get("/a?key=spent")
		p.get("/a", "X-Auth-Token", "drained")
		for i := range 2000 {
			p.get(numbered(i)+"&apikey=shared", "Cookie", fmt.Sprint("session=", i)).want(503, "pause")
		}
		r.wantCalls(3)

		r.Answer(echo())
		p.get("/a?b&key=spent").want(503, "pause")
		p.get("/a?b", "X-Auth-Token", "drained").want(503, "pause")
		p.get("/b?key=other").want(200, "")
		p.get("/b", "X-Auth-Token", "other").want(200, "")
		p.get("/b").want(200, "")
	})
}

func TestPauseCoversEveryoneWhenAllKeysAreRefused(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{})
		r.Answer(fake.Slow(originDelay, fake.Status(429, "Retry-After", "3600")))
		for round := range 60 {
			together(2000/(1+round*10), func(i int) answer { return p.get(fmt.Sprint("/a?apikey=", round, "-", i)).want(503, "pause") })
			time.Sleep(time.Minute)
		}
		if calls := len(r.Calls()); calls > 100 {
			r.Errorf("%d calls", calls)
		}
		p.wantTold("for=everyone")
	})
}

func TestSpentKeysDoNotPauseOthersForLong(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{})
		r.Answer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if req.FormValue("apikey") != "good" {
				fake.Status(429, "Retry-After", "86400")(w, req)
			}
		}))
		for i := range 5 {
			p.get(fmt.Sprint("/a?apikey=spent", i)).want(503, "pause")
		}
		time.Sleep(5 * time.Second)
		together(50, func(i int) answer { return p.get(numbered(i)+"&apikey=good").want(200, "") })
		p.get("/a?apikey=spent0").want(503, "pause")
	})
}

func TestPauseThatStatesNoLengthCanBeSet(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{Pause: time.Minute}, proxy.Route{QuotaSignal: &proxy.Signal{Status: 403, Contains: "secondary rate limit"}})
		r.Answer(say(403, "You have exceeded a secondary rate limit"))
		p.get("/a").want(503, "pause")
		r.Answer(echo())
		time.Sleep(time.Minute - time.Second)
		p.get("/a").want(503, "pause")
		time.Sleep(time.Second)
		p.get("/a").want(200, "")
	})
}
