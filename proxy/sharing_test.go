package proxy_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

func TestAnyHeaderKeepsCallersApart(t *testing.T) {
	for _, cacheable := range [][]string{{"Cache-Control", "max-age=600"}, {"Last-Modified", "Mon, 01 Jan 1990 00:00:00 GMT"}} {
		virtual(t, func(r *rig) {
			p := r.start(proxy.Upstream{}, proxy.Route{})
			for _, name := range []string{"Private-Token", "Api-Key", "X-Auth-Token", "X-Whoever"} {
				r.Answer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
					say(200, "for <"+req.Header.Get(name)+">", cacheable...)(w, req)
				}))
				for range 2 {
					p.get("/"+name, name, "alice").want(200, "<alice>")
					p.get("/"+name, name, "bob").want(200, "<bob>")
					p.get("/"+name).want(200, "<>")
				}
			}
			r.wantCalls(4 * 3)
		})
	}
}

func TestHarmlessAndIgnoredHeadersGoUpstreamAndKeepNobodyApart(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(http.HandlerFunc(mirror))
		p := r.start(proxy.Upstream{}, proxy.Route{IgnoreHeaders: []string{"x-serial"}})
		for i := range 5 {
			n := fmt.Sprint(i)
			p.get("/a", "User-Agent", n, "Traceparent", n, "X-Request-ID", n, "X-B3-SpanId", n, "X-Real-IP", n, "X-Serial", n).
				want(200, "X-Request-Id: 0\r\nX-Serial: 0")
		}
		r.wantCalls(1)
	})
}

func TestTTLRouteSendsAndKeysWhatIsNamedLikeACredential(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(http.HandlerFunc(mirror))
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute})
		for _, name := range []string{"Private-Token", "Ocp-Apim-Subscription-Key", "X-Client-Secret"} {
			p.get("/a", name, "alice").want(200, name+": alice")
			p.get("/a", name, "bob").want(200, name+": bob")
		}
	})
}

func TestTTLRouteObeysVaryOnAnIgnoredHeader(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			say(200, req.Header.Get("X-Unit"), "Vary", "X-Unit, User-Agent")(w, req)
		}))
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute, IgnoreHeaders: []string{"X-Unit"}})
		p.get("/a", "X-Unit", "metric").want(200, "metric")
		p.get("/a", "X-Unit", "imperial").want(200, "imperial")
		p.get("/a", "X-Unit", "metric", "User-Agent", "other").want(200, "metric")
		r.wantCalls(2)
	})
}

func TestReadWithABodyIsNotShared(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { _ = req.Write(w) }))
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute})
		for _, query := range []string{"cats", "dogs"} {
			p.send(r.Context(), http.MethodGet, "/search", strings.NewReader(query)).want(200, query)
		}
	})
}

func TestRequestIsLeftAsItWasFound(t *testing.T) {
	virtual(t, func(r *rig) {
		key := &proxy.Key{Value: upstreamKey, Header: "X-Api-Key"}
		p := r.start(proxy.Upstream{}, proxy.Route{Token: callerToken, Key: key, WakePeriod: time.Minute, Round: map[string]float64{"x": 1}})
		req := httptest.NewRequest(http.MethodGet, "/a?x=1.2", nil)
		req.Header = http.Header{
			"Authorization": {"Bearer " + callerToken}, "X-Api-Key": {"mine"}, "Stagger-Device": {"d"},
			"Connection": {"X-Hop"}, "X-Hop": {"1"}, "If-None-Match": {`"1"`}, "Via": {"1.1 cdn"},
		}
		before, w := req.Clone(req.Context()), httptest.NewRecorder()
		if p.ServeHTTP(w, req); w.Code != http.StatusOK || !reflect.DeepEqual(req, before) {
			r.Errorf("got %d, and the request is now %+v", w.Code, req)
		}
	})
}

func TestLinksLeadBackThroughTheProxy(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{URL: "http://upstream.test/base"}, proxy.Route{}, func(c *proxy.Config) {
			c.Routes = []proxy.Route{{Path: "/api", StripPath: true}, {Path: "/files"}}
		})
		for theirs, want := range map[string]string{
			"/base/dir/": "/api/dir/",
			"http://UPSTREAM.test:80/base/a%2Fb?x=1#f": "/api/a%2Fb?x=1#f",
			"dir/":                         "dir/",
			"?page=2":                      "?page=2",
			"/basement":                    "http://upstream.test/basement",
			"https://upstream.test/base/a": "https://upstream.test/base/a",
			"http://elsewhere.test/base/a": "http://elsewhere.test/base/a",
		} {
			r.Answer(fake.Status(302, "Location", theirs))
			p.get("/api/dir").wantHeader("Location", want)
		}
		r.Answer(fake.Status(302, "Location", "/base/other"))
		p.get("/files/a").wantHeader("Location", "/api/other")

		// A stored Link is completed for each caller.
		r.Answer(echo("Cache-Control", "max-age=60", "Link", `<http://upstream.test/base/list?page=2>; rel="next"; title="<x>", </base/list>; rel=first`))
		for _, host := range []string{"http://one.test", "https://two.test:8443"} {
			p.get(host+"/api/list").wantHeader("Link", "<"+host+`/api/list?page=2>; rel="next"; title="<x>", </api/list>; rel=first`)
		}
	})
}

func TestLinksOfAMountedProxy(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{})
		r.Answer(fake.Status(302, "Location", "http://upstream.test//elsewhere.test/"))
		p.get("/a").wantHeader("Location", "/.//elsewhere.test/")

		r.Answer(fake.Status(302, "Location", "/b"))
		w := httptest.NewRecorder()
		http.StripPrefix("/weather", p).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/weather/a", nil))
		if got := w.Header().Get("Location"); got != "/weather/b" {
			r.Errorf("Location is %q, want /weather/b", got)
		}
	})
}

// file serves a text with its ranges and conditions.
func file(text string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Etag", `"1"`)
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(text))
	}
}

func TestRangesAndConditionsShareTheWholeAnswer(t *testing.T) {
	for _, c := range []struct {
		ttl           time.Duration
		header, value string
		status        int
		body          string
		calls         int
	}{
		{0, "Range", "bytes=0-", 206, "0123456789", 1},
		{0, "Range", "bytes=2-4", 206, "234", 2},
		{0, "If-None-Match", `"1"`, 304, "", 2},
		{time.Minute, "Range", "bytes=2-4", 206, "234", 1},
		{time.Minute, "If-None-Match", `"1"`, 304, "", 1},
	} {
		virtual(t, func(r *rig) {
			r.Answer(fake.Slow(originDelay, file("0123456789", "Cache-Control", "max-age=60")))
			p := r.start(proxy.Upstream{}, proxy.Route{TTL: c.ttl})
			together(1000, func(int) answer { return p.get("/a", c.header, c.value).want(c.status, c.body) })
			p.get("/a").want(200, "0123456789")
			r.wantCalls(c.calls)
		})
	}
}

func TestRangeOfALargeAnswerGoesUpstream(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(file(strings.Repeat("0123456789", 1000), "Cache-Control", "max-age=60"))
		p := r.start(proxy.Upstream{}, proxy.Route{}, func(c *proxy.Config) { c.MaxAnswer = 1000 })
		for range 3 {
			p.get("/a", "Range", "bytes=2-4").want(206, "234").wantHeader("Cache-Status", "stagger; fwd=uri-miss; fwd-status=206")
		}
	})
}

func TestValidatorOfAPrivateAnswerGoesUpstream(t *testing.T) {
	for _, ttl := range []time.Duration{0, time.Minute} {
		virtual(t, func(r *rig) {
			r.Answer(file("mine", "Cache-Control", "private, max-age=60"))
			p := r.start(proxy.Upstream{}, proxy.Route{TTL: ttl})
			if ttl > 0 {
				p.get("/a", "Authorization", "token a") // until then, the route expects to store it
			}
			for range 3 {
				time.Sleep(time.Minute)
				p.get("/a", "Authorization", "token a", "If-None-Match", `"1"`).want(304, "").
					wantHeader("Cache-Status", "stagger; fwd=uri-miss; fwd-status=304")
			}
		})
	}
}

func TestSlowClockUpstreamIsCached(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			echo("Cache-Control", "max-age=60", "Date", time.Now().Add(-2*time.Minute).UTC().Format(http.TimeFormat))(w, req)
		}))
		p := r.start(proxy.Upstream{}, proxy.Route{})
		for range 45 {
			p.get("/a").want(200, "/a")
			time.Sleep(time.Second)
		}
		r.wantCalls(1)
	})
}

func TestForceTTL(t *testing.T) {
	for _, header := range [][]string{{"Set-Cookie", "cdn=1"}, {"Cache-Control", "private"}, {"Cache-Control", "no-cache"}} {
		virtual(t, func(r *rig) {
			r.Answer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				say(200, "for <"+req.Header.Get("Authorization")+">", header...)(w, req)
			}))
			p := r.start(proxy.Upstream{}, proxy.Route{TTL: 15 * time.Minute, ForceTTL: true})
			p.get("/a", "Authorization", "alice").want(200, "<alice>")
			p.get("/a").want(200, "<>")
			together(2000, func(int) answer { return p.get("/a").want(200, "<>").wantHeader("Set-Cookie", "") })
			r.wantCalls(2)
		})
	}
}

func TestHitsRepeatNoRateLimitCount(t *testing.T) {
	bothStores(t, func(r *rig) {
		r.Answer(echo("X-RateLimit-Remaining", "41", "RateLimit", `"day";r=41;t=50`))
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute})
		p.get("/a").wantHeader("X-RateLimit-Remaining", "41")
		p.get("/a").wantHeader("Cache-Status", "stagger; hit").wantHeader("X-RateLimit-Remaining", "").wantHeader("RateLimit", "")
	})
}
