package proxy_test

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

func TestHeadersSayWhatHappened(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(echo("Cache-Control", "max-age=60"))
		p := r.start(proxy.Upstream{}, proxy.Route{})
		p.get("/a").want(200, "/a").wantHeader("Cache-Status", "stagger; fwd=uri-miss; fwd-status=200; stored")
		time.Sleep(10 * time.Second)
		p.get("/a").want(200, "/a").wantHeader("Cache-Status", "stagger; hit").wantHeader("Age", "10")
		time.Sleep(time.Minute)
		r.Answer(fake.Status(500))
		p.get("/a").want(200, "/a").wantHeader("Age", "70").
			wantHeader("Cache-Status", "stagger; fwd=stale; fwd-status=500; ttl=-11; detail=stand-in")
	})
}

func TestConcurrentMissesMakeOneCall(t *testing.T) {
	bothStores(t, func(r *rig) {
		r.Answer(fake.Slow(100*time.Millisecond, echo("Cache-Control", "max-age=600")))
		p := r.start(proxy.Upstream{}, proxy.Route{})
		for _, a := range together(2000, func(int) answer { return p.get("/a") }) {
			a.want(200, "/a")
		}
		r.wantCalls(1)
	})
}

func TestCallerWhoLeavesCancelsNothing(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(fake.Slow(time.Second, echo()))
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute})
		ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
		defer cancel()
		go p.send(ctx, http.MethodGet, "/a", nil)
		time.Sleep(100 * time.Millisecond)
		p.get("/a").want(200, "/a")
		r.wantCalls(1)
	})
}

func TestPrivateAnswersAreFetchedSideBySide(t *testing.T) {
	for _, ttl := range []time.Duration{0, time.Minute} {
		t.Run(ttl.String(), func(t *testing.T) {
			virtual(t, func(r *rig) {
				var sessions atomic.Int32
				r.Answer(fake.Slow(time.Second, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
					echo("Cache-Control", "private", "Set-Cookie", fmt.Sprint("s=", sessions.Add(1)))(w, req)
				})))
				p := r.start(proxy.Upstream{}, proxy.Route{TTL: ttl})
				// The first time, nine wait for one to learn that it is private.
				for _, want := range []time.Duration{2 * time.Second, time.Second} {
					start, cookies := time.Now(), map[string]bool{}
					for _, a := range together(10, func(int) answer { return p.get("/a") }) {
						cookies[a.want(200, "/a").header.Get("Set-Cookie")] = true
					}
					if took := time.Since(start); len(cookies) != 10 || took != want {
						r.Errorf("%d cookies in %v, want 10 in %v", len(cookies), took, want)
					}
				}
			})
		})
	}
}

func TestCookieIsNeverShared(t *testing.T) {
	bothStores(t, func(r *rig) {
		r.Answer(echo("Cache-Control", "max-age=600", "Set-Cookie", "s=1"))
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: 10 * time.Minute})
		p.get("/a").wantHeader("Set-Cookie", "s=1")
		p.get("/a").want(200, "/a").wantHeader("Set-Cookie", "")
		r.wantCalls(1)
	})
}

func TestRevalidation(t *testing.T) {
	bothStores(t, func(r *rig) {
		r.Answer(say(200, "first", "Cache-Control", "no-cache", "Etag", `"1"`))
		p := r.start(proxy.Upstream{}, proxy.Route{})
		p.get("/a").want(200, "first")
		r.Answer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if req.Header.Get("If-None-Match") == `"1"` {
				fake.Status(304, "Cache-Control", "max-age=600")(w, req)
			}
		}))
		p.get("/a").want(200, "first").wantHeader("Cache-Status", "stagger; fwd=stale; fwd-status=304; stored")
		p.get("/a", "If-None-Match", `W/"1"`).want(304, "")
		p.get("/a", "Range", "bytes=1-3").want(206, "irs").wantHeader("Content-Range", "bytes 1-3/5")
		r.wantCalls(2)
	})
}

func TestStaleWhileRevalidate(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(say(200, "old", "Cache-Control", "max-age=1, stale-while-revalidate=60"))
		p := r.start(proxy.Upstream{}, proxy.Route{})
		p.get("/a")
		time.Sleep(3 * time.Second)
		r.Answer(fake.Slow(time.Second, say(200, "new", "Cache-Control", "max-age=60")))
		p.get("/a").want(200, "old")
		p.get("/a").want(200, "old")
		time.Sleep(2 * time.Second)
		p.get("/a").want(200, "new")
		r.wantCalls(2)
	})
}

func TestStaleCopyStandsIn(t *testing.T) {
	for name, fail := range map[string]func(*rig){
		"refused":   (*rig).goDown,
		"503":       func(r *rig) { r.Answer(fake.Status(503)) },
		"429":       func(r *rig) { r.Answer(fake.Status(429)) },
		"hangs":     func(r *rig) { r.Answer(fake.Slow(time.Hour, echo())) },
		"truncated": func(r *rig) { r.Answer(say(200, "ha", "Content-Length", "100", "Cache-Control", "max-age=60")) },
		"not JSON": func(r *rig) {
			r.Answer(say(200, `{"half":`, "Content-Type", "application/json", "Cache-Control", "max-age=60"))
		},
		"not JSON in gzip": func(r *rig) {
			r.Answer(say(200, zipped(`{"half":`), "Content-Type", "application/json", "Content-Encoding", "gzip", "Cache-Control", "max-age=60"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(r *rig) {
				r.Answer(say(200, "good", "Cache-Control", "max-age=1, stale-if-error=60"))
				p := r.start(proxy.Upstream{}, proxy.Route{})
				p.get("/a")
				time.Sleep(3 * time.Second)
				fail(r)
				for range 5 {
					p.get("/a", "Accept-Encoding", "gzip").want(200, "good")
				}
				time.Sleep(time.Minute)
				if a := p.get("/a"); a.status < 500 || a.header.Get("Retry-After") == "" {
					r.Errorf("past stale-if-error: %d %v, want an error with Retry-After", a.status, a.header)
				}
			})
		})
	}
}

func TestOnlyTheFirstCallersWaitForAHangingUpstream(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Second})
		p.get("/a")
		time.Sleep(2 * time.Second)
		r.Answer(fake.Slow(time.Hour, echo()))
		start := time.Now()
		for range 5 {
			p.get("/a").want(200, "/a")
		}
		if took := time.Since(start); took != 3*time.Second {
			r.Errorf("five callers in a row took %v, want 3s", took)
		}
	})
}

func TestRevokedAnswerDoesNotStandIn(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Second})
		p.get("/a")
		time.Sleep(2 * time.Second)
		r.Answer(fake.Status(403))
		p.get("/a").want(403, "")
		r.goDown()
		p.get("/a").want(502, "cannot be reached")
	})
}

func TestVariantsAreKeptApart(t *testing.T) {
	bothStores(t, func(r *rig) {
		r.Answer(fake.Slow(50*time.Millisecond, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			say(200, "in "+req.Header.Get("Accept-Language"), "Cache-Control", "max-age=600", "Vary", "accept-language")(w, req)
		})))
		p := r.start(proxy.Upstream{}, proxy.Route{})
		together(90, func(i int) answer {
			language := []string{"de", "en", "fr"}[i%3]
			return p.get("/a", "Accept-Language", language).want(200, "in "+language)
		})
		r.wantCalls(3)
		// A header that is for this hop only does not go upstream, so it must
		// not choose the variant either.
		p.get("/a", "Accept-Language", "es", "Connection", "Accept-Language")
		p.get("/a", "Accept-Language", "es").want(200, "in es")
	})
}

func TestGzipGoesOnlyToThoseWhoAskForIt(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(say(200, zipped("plain"), "Cache-Control", "max-age=60", "Content-Encoding", "gzip"))
		p := r.start(proxy.Upstream{}, proxy.Route{})
		p.get("/a", "Accept-Encoding", "gzip").wantHeader("Content-Encoding", "gzip")
		p.get("/a").want(200, "plain").wantHeader("Content-Encoding", "")
	})
}

func zipped(text string) string {
	var b strings.Builder
	w := gzip.NewWriter(&b)
	fmt.Fprint(w, text)
	w.Close()
	return b.String()
}

func TestWriteStreamsThroughAndInvalidates(t *testing.T) {
	bothStores(t, func(r *rig) {
		r.Answer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			body, _ := io.ReadAll(req.Body)
			say(200, req.Method+string(body), "Cache-Control", "max-age=600", "Location", "/b")(w, req)
		}))
		p := r.start(proxy.Upstream{}, proxy.Route{}, func(c *proxy.Config) { c.MaxBody = 100_000 })
		p.get("/a")
		p.get("/b")
		p.send(r.Context(), http.MethodPost, "/a", strings.NewReader("abc")).want(200, "POSTabc")
		p.get("/a").want(200, "GET")
		p.get("/b").want(200, "GET")
		r.wantCalls(5)

		large := strings.Repeat("x", 100_001)
		p.send(r.Context(), http.MethodPost, "/a", strings.NewReader(large)).want(413, "too large")
		r.wantCalls(5)
	})
}

func TestLargeAnswerStreamsThrough(t *testing.T) {
	virtual(t, func(r *rig) {
		body := strings.Repeat("0123456789", 50_000)
		r.Answer(say(200, body))
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute}, func(c *proxy.Config) { c.MaxAnswer = 100_000 })
		together(3, func(int) answer { return p.get("/a").want(200, body) })
		r.wantCalls(3)
	})
}

func TestEntriesStoredTogetherRefreshApart(t *testing.T) {
	virtual(t, func(r *rig) {
		const keys = 300
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: 100 * time.Second})
		together(keys, func(i int) answer { return p.get(numbered(i)) })
		refreshes := fake.Record(echo())
		r.Answer(refreshes)
		time.Sleep(75 * time.Second)
		for range 30 {
			time.Sleep(time.Second)
			for i := range keys {
				p.get(numbered(i))
			}
		}
		if n, peak := len(refreshes.Calls()), refreshes.Peak(time.Second); n != keys || peak > keys/6 {
			r.Errorf("%d refreshes with a peak of %d, want %d at about %d a second", n, peak, keys, keys/20)
		}
	})
}
