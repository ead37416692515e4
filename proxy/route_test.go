package proxy_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

func mirror(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "public, max-age=600")
	fmt.Fprintln(w, r.Host, r.URL.RequestURI())
	_ = r.Header.Write(w)
}

func TestCredentialsAreKeptApart(t *testing.T) {
	for _, ttl := range []time.Duration{0, 10 * time.Minute} {
		t.Run(ttl.String(), func(t *testing.T) {
			bothStores(t, func(r *rig) {
				r.Answer(fake.Slow(50*time.Millisecond, http.HandlerFunc(mirror)))
				p := r.start(proxy.Upstream{}, proxy.Route{KeyHeaders: []string{"x-tenant"}, TTL: ttl})
				names := []string{"Authorization", "X-Api-Key", "Cookie", "X-Tenant"}
				together(80, func(i int) answer {
					name, value := names[i%4], fmt.Sprint("caller-", i/4%2)
					return p.get("/a", name, value).want(200, name+": "+value)
				})
				if a := p.get("/a"); strings.Contains(a.body, "caller-") {
					r.Errorf("a caller without credentials got %q", a.body)
				}
				r.wantCalls(9)
			})
		})
	}
}

func TestTTLRouteSendsOnlyWhatIsInTheKey(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(http.HandlerFunc(mirror))
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute, Headers: []string{"Accept-Language"}, Drop: []string{"cachebust"}})
		a := p.get("/a?b=2&a=3&cachebust=1&a=1", "Accept-Language", "de", "X-Mood", "odd").want(200, "/a?a=3&a=1&b=2\n")
		if !strings.Contains(a.body, "Accept-Language: de") || strings.Contains(a.body, "X-Mood") {
			r.Errorf("the upstream got %q", a.body)
		}
		p.get("/a?a=3&a=1&b=2", "Accept-Language", "de", "Cache-Control", "no-cache")
		r.wantCalls(1)
		p.get("/a?a=3&a=1&b=2", "Accept-Language", "en").want(200, "Accept-Language: en")
	})
}

func TestRound(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{Round: map[string]float64{"lat": 0.02, "n": 5}})
		for query, want := range map[string]string{
			"lat=50.110924&x=1.2345": "lat=50.12&x=1.2345",
			"lat=-0.001":             "lat=0",
			"lat=-33.8688":           "lat=-33.86",
			"lat=5.0111e1":           "lat=50.12",
			"lat=50.111%2C8.682":     "lat=50.12,8.68",
			"lat=1.111&lat=2.222":    "lat=1.12&lat=2.22",
			"%6CAT=50.111":           "%6CAT=50.12",
			"n=13&lat=":              "n=15&lat=",
		} {
			if got := p.get("/?" + query).body; got != "/?"+want {
				r.Errorf("%s went upstream as %s, want %s", query, got, want)
			}
		}
		for _, value := range []string{"50.110924N", "NaN", "Inf", "1,"} {
			p.get("/?lat="+value).want(400, "lat must be a number")
		}
	})
}

func TestFiftyThousandDevicesInFiveHundredCells(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: 15 * time.Minute, Round: map[string]float64{"latitude": 0.02, "longitude": 0.02}})
		together(500, func(cell int) (last answer) {
			random := rand.New(rand.NewPCG(1, uint64(cell)))
			near := func(x float64) float64 { return x + (random.Float64()-0.5)*0.0199 }
			for range 100 {
				last = p.get(fmt.Sprintf("/?latitude=%f&longitude=%f", near(50+float64(cell/25)*0.02), near(8+float64(cell%25)*0.02))).want(200, "")
			}
			return last
		})
		r.wantCalls(500)
	})
}

func TestRoutes(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(http.HandlerFunc(mirror))
		p := r.startConfig(proxy.Config{
			Upstreams: map[string]proxy.Upstream{"one": {URL: "http://one.test"}, "two": {URL: "http://two.test/base/"}},
			Routes:    []proxy.Route{{Path: "/api", Upstream: "one"}, {Path: "/api/two/", Upstream: "two", StripPath: true}},
		})
		p.get("/api/a%2Fb?x=%20").want(200, "one.test /api/a%2Fb?x=%20\n")
		p.get("/api/t%77o/x").want(200, "two.test /base/x\n")
		p.get("/api/twofold").want(200, "one.test /api/twofold\n")
		p.get("http://elsewhere.test/api/c").want(200, "one.test /api/c\n")
		p.get("/apiary").want(404, "no route")
		if a := p.get("/api/d", "X-Forwarded-Host", "elsewhere.test"); strings.Contains(a.body, "elsewhere") {
			r.Errorf("the upstream got %q", a.body)
		}
	})
}

func TestRouteWithKeyServesOnlyReadsUnderItsPath(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{Path: "/public", Key: &proxy.Key{Value: upstreamKey, Header: "Authorization", Prefix: "Bearer "}})
		p.send(r.Context(), http.MethodPost, "/public/a", nil).want(405, "")
		for _, path := range []string{"/../x", "/%2e%2e/x", "/..%2Fx", "/..%5Cx", "/..;/x", "/%252e%252e/x"} {
			p.get("/public"+path).want(400, "out of its route")
		}
		r.wantCalls(0)

		r.Answer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			fmt.Fprint(w, req.Header.Get("Authorization") == "Bearer "+upstreamKey, req.Header["X-Http-Method-Override"], req.Header["Range"])
		}))
		p.get("/public/a", "Authorization", "mine", "X-HTTP-Method-Override", "DELETE", "Range", "bytes=0-1").want(200, "true [] []")
	})
}

func TestDoubledSlashDoesNotGetPastAToken(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.startRoutes(proxy.Route{Path: "/"}, proxy.Route{Path: "/api/private", Token: callerToken})
		p.get("/api//private/a").want(400, "")
		p.get("/api//public").want(200, "/api//public")
		r.wantCalls(1)
	})
}

func TestToken(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(http.HandlerFunc(mirror))
		p := r.start(proxy.Upstream{}, proxy.Route{Token: callerToken})
		a := p.get("/a", "Authorization", "Bearer "+callerToken).want(200, "").wantHeader("Cache-Control", "private, max-age=600")
		if strings.Contains(a.body, callerToken) {
			r.Errorf("the token went upstream: %q", a.body)
		}
		p.get("/a", "Stagger-Token", callerToken).want(200, "")
		p.get("/a").want(401, "token")
		p.get("/a", "Authorization", "Bearer wrong").want(401, "token")
		r.wantCalls(1)
	})
}

func TestSecretsReachNobody(t *testing.T) {
	bothStores(t, func(r *rig) {
		const theirs = "callers-own-secret"
		r.Answer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			var status int
			_, _ = fmt.Sscanf(req.URL.Path, "/%d", &status)
			w.Header().Set("Link", req.URL.RequestURI())
			w.WriteHeader(status)
			for _, c := range []byte(fmt.Sprint(req.URL.RequestURI(), req.URL.Query())) {
				_, _ = w.Write([]byte{c})
				_ = http.NewResponseController(w).Flush()
			}
		}))
		var seen strings.Builder
		for i, ttl := range []time.Duration{0, 10 * time.Minute} {
			plain := r.start(proxy.Upstream{}, proxy.Route{TTL: ttl})
			keyed := r.start(proxy.Upstream{}, proxy.Route{TTL: ttl, Key: &proxy.Key{Value: upstreamKey, Query: "k"}})
			plain.get("/200?apikey="+theirs).want(200, theirs) // to be stored
			keyed.get("/200?k=mine").want(200, "/200?k=****")
			for _, status := range []int{400, 404, 500, 429} {
				fmt.Fprint(&seen, plain.get(fmt.Sprintf("/%d?apikey=%s%d", status, theirs, i)).text())
				fmt.Fprint(&seen, keyed.get(fmt.Sprintf("/%d", status)).text())
			}
			fmt.Fprint(&seen, keyed.get("/200").text(), plain.told(), keyed.told())
			if r.redis != nil {
				seen.WriteString(r.dumpRedis())
				r.client().FlushAll(r.Context()) // or the pause would last
			}
		}
		for _, secret := range []string{theirs, upstreamKey, url.QueryEscape(upstreamKey)} {
			if i := strings.Index(seen.String(), secret); i >= 0 {
				r.Errorf("%s got out: %q", secret, seen.String()[max(i-80, 0):i+len(secret)])
			}
		}
	})
}

func (a answer) text() string { return fmt.Sprint(a.header, a.body) }
