package proxy_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

func (a answer) wantStatusEnding(want string) answer {
	a.t.Helper()
	if got := a.header.Get("Cache-Status"); !strings.HasSuffix(got, want) {
		a.t.Errorf("Cache-Status is %q, want it to end in %q", got, want)
	}
	return a
}

func TestLatestAnswerFromNearbyStandsIn(t *testing.T) {
	virtual(t, func(r *rig) {
		folder, route := r.TempDir(), proxy.Route{
			TTL: 15 * time.Minute, Stale: 12 * time.Hour,
			Round: map[string]float64{"lat": 0.02}, StaleRound: map[string]float64{"lat": 0.2, "height": 100},
		}
		p := r.start(proxy.Upstream{}, route, onDisk(folder))
		p.get("/?lat=50.021").want(200, "lat=50.02")
		p.get("/?lat=50.041").want(200, "lat=50.04") // its own, while that can be had
		p.get("/?lat=50&height=low")
		p.stop()

		time.Sleep(time.Hour)
		r.Answer(fake.Status(429, "Retry-After", "86400"))
		p = r.start(proxy.Upstream{}, route, onDisk(folder))
		p.get("/?lat=49.95").want(200, "lat=50.04").wantStatusEnding("detail=stand-in-nearby").wantHeader("Age", "3600")
		p.get("/?lat=50.04").want(200, "lat=50.04").wantStatusEnding("detail=stand-in")
		p.get("/?lat=50.15").want(503, "")
		p.get("/?lat=50.04&unit=F").want(503, "")
		p.get("/?lat=50.04", "Authorization", "another").want(503, "")
		p.get("/?lat=50&height=high").want(503, "")
		time.Sleep(12 * time.Hour)
		p.get("/?lat=50.04").want(503, "")
	})
}

const board = `{"Departure": [{"time": "08:00", "notes": "long", "Product": [{"line": "S8", "icon": {}}]}], "version": 2}`

func TestKeepTrimsJSON(t *testing.T) {
	const trimmed = `{"Departure":[{"time":"08:00","Product":[{"line":"S8"}]}]}`
	for _, header := range []string{"max-age=60", "private", "no-cache"} {
		virtual(t, func(r *rig) {
			r.Answer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				if strings.Contains(req.Header.Get("If-None-Match"), `"1"`) {
					w.WriteHeader(http.StatusNotModified)
					return
				}
				say(200, zipped(board), "Content-Type", jsonType, "Content-Encoding", "gzip", "Etag", `"1"`, "Cache-Control", header)(w, req)
			}))
			p := r.start(proxy.Upstream{}, proxy.Route{Keep: []string{"Departure.time", "Departure.Product.line"}})
			for range 2 {
				p.get("/a", "Accept-Encoding", "gzip").want(200, trimmed).
					wantHeader("Content-Length", fmt.Sprint(len(trimmed))).wantHeader("Etag", `W/"1"`)
			}

			r.Answer(say(400, `{"errorCode":"API_PARAM"}`, "Content-Type", jsonType))
			p.get("/b").want(400, "API_PARAM")
			r.Answer(say(200, "<html>", "Cache-Control", header))
			p.get("/c").want(200, "<html>")
		})
	}
}

func TestKeepThatMatchesNothingIsLoggedOnce(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(say(200, board, "Content-Type", jsonType))
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute, Keep: []string{"departure.time"}})
		for i := range 30 {
			p.get(numbered(i)).want(502, "none of the fields")
		}
		p.wantLogged("--keep")
	})
}

func TestGzipIsMadeOnceForThoseWhoAcceptIt(t *testing.T) {
	virtual(t, func(r *rig) {
		text := "[" + strings.Repeat(board+",", 50) + "0]"
		r.Answer(say(200, text, "Content-Type", jsonType, "Etag", `"1"`))
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute})
		p.get("/a").want(200, text).wantHeader("Content-Encoding", "").wantHeader("Vary", "Accept-Encoding").wantHeader("Etag", `"1"`)
		sizes := map[int64]bool{p.Status().Cache.Bytes: true}
		for range 3 {
			a := p.get("/a", "Accept-Encoding", "gzip, br").wantHeader("Content-Encoding", "gzip").wantHeader("Vary", "Accept-Encoding")
			a.wantHeader("Content-Length", fmt.Sprint(len(a.body))).wantHeader("Etag", `W/"1"`)
			if got := must(io.ReadAll(must(gzip.NewReader(strings.NewReader(a.body))))); string(got) != text || len(a.body) > len(text)/10 {
				r.Errorf("%d bytes unpack to %.80q", len(a.body), got)
			}
			sizes[p.Status().Cache.Bytes] = true
		}
		if len(sizes) != 2 {
			r.Errorf("the cache had the sizes %v, want it to grow once", sizes)
		}
		p.get("/a", "Accept-Encoding", "gzip", "If-None-Match", `W/"1"`).want(304, "")
		p.get("/a", "Accept-Encoding", "gzip", "Range", "bytes=1-12").want(206, `{"Departure"`)
		r.wantCalls(1)

		r.Answer(say(200, text, "Content-Type", jsonType, "Cache-Control", "no-transform"))
		p.get("/b", "Accept-Encoding", "gzip").want(200, text)
	})
}

func TestTTLIsStatedForTheCachesInFront(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: 15 * time.Minute, ForceTTL: true, Headers: []string{"Accept-Language"}})
		p.get("/a")
		time.Sleep(time.Minute)
		p.get("/a").wantHeader("Cache-Control", "max-age=900").wantHeader("Age", "60").wantHeader("Vary", "Accept-Language")
		p.get("/a", "Private-Token", "alice").wantHeader("Cache-Control", "private, max-age=900")
		for theirs, want := range map[string]string{"max-age=5": "max-age=5", "no-cache": "no-cache", "private": "private, max-age=900"} {
			r.Answer(echo("Cache-Control", theirs))
			p.get("/"+theirs).wantHeader("Cache-Control", want)
		}
		r.Answer(echo("Set-Cookie", "s=1"))
		p.get("/cookie").wantHeader("Cache-Control", "private, max-age=900")
		r.Answer(fake.Status(404))
		p.get("/none").wantHeader("Cache-Control", "")
	})
}

func TestRefusedCallersAreBookedAtTheLimitsRate(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(fake.Status(429, "Retry-After", "60"))
		p := r.start(proxy.Upstream{Limit: limit("100/s,1200/m")}, proxy.Route{})
		p.get("/a")
		bySecond := map[string]int{}
		for i := range 400 {
			bySecond[p.get(numbered(i)).want(503, "pause").header.Get("Retry-After")]++
		}
		for second := 61; second < 80; second++ {
			if n := bySecond[fmt.Sprint(second)]; n != 20 {
				r.Errorf("%d callers are booked for second %d, want 20", n, second)
			}
		}
	})
}

func TestFleetFarLargerThanItsQuotaIsAlwaysAnswered(t *testing.T) {
	virtual(t, func(r *rig) {
		const devices, period = 1500, 3 * time.Hour
		route := proxy.Route{
			TTL: 15 * time.Minute, Stale: 12 * time.Hour,
			Round: map[string]float64{"x": 0.1}, StaleRound: map[string]float64{"x": 1},
		}
		p := r.start(proxy.Upstream{Limit: limit("450/d")}, route)
		var ages []int
		for wake := range 16 * devices {
			place := rand.New(rand.NewPCG(uint64(wake%devices), 0))
			a := p.get(fmt.Sprint("/?x=", 130*place.Float64()*place.Float64())).want(200, "")
			if ages = append(ages, must(strconv.Atoi(a.header.Get("Age")))); r.Failed() {
				r.Fatalf("after %v", time.Duration(wake)*period/devices)
			}
			time.Sleep(period / devices)
		}
		// The limit pays for each of the 130 cells every seven hours.
		if slices.Sort(ages); ages[len(ages)/2] > 7*3600/2 || ages[len(ages)*99/100] > 9*3600 {
			r.Errorf("the median age is %d s, and the 99th percentile %d s", ages[len(ages)/2], ages[len(ages)*99/100])
		}
	})
}
