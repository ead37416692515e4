package proxy_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

func TestUpstreamThatFailsEverywhereIsProbedAndThenRampedUp(t *testing.T) {
	virtual(t, func(r *rig) {
		const keys = 3000
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Hour, Stale: 24 * time.Hour})
		ask := func(i int) { p.as(fmt.Sprint(i%keys), numbered(i%keys)).want(200, "") }
		for i := range keys {
			ask(i)
		}
		time.Sleep(2 * time.Hour)

		r.Answer(fake.Slow(20*time.Millisecond, fake.Status(500)))
		wait := steadily(1000, 35*time.Second, ask)
		time.Sleep(10 * time.Second)
		r.Answer(fake.Slow(20*time.Millisecond, echo()))
		before := len(r.Calls())
		wait()

		if calls, lines := before-keys, strings.Count(p.told(), "level="); calls > 150 || lines > 6 {
			r.Errorf("the outage took %d calls and %d lines:\n%s", calls, lines, p.told())
		}
		after := r.Calls()[before:]
		if len(after) != keys || after[keys-1].Sub(after[0]) < 10*time.Second {
			r.Fatalf("%d calls in %v, want %d in 10 s or more", len(after), after[len(after)-1].Sub(after[0]), keys)
		}
		r.Logf("%d calls in the outage, then a ramp of %v", before-keys, after[keys-1].Sub(after[0]))
		p.wantTold("upstream keeps failing", "upstream is back")
	})
}

func TestFailingURLsDoNotStopHealthyOnes(t *testing.T) {
	const endless = 1 << 30
	for name, c := range map[string]struct {
		urls            int
		caller, healthy string
	}{
		"a few":               {10, "same", "/item?good="},
		"a whole endpoint":    {endless, "same", "/other?good="},
		"all of one caller's": {endless, "careless", "/item?good="},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(r *rig) {
				r.Answer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
					if !req.URL.Query().Has("good") {
						w.WriteHeader(http.StatusInternalServerError)
					}
				}))
				p := r.start(proxy.Upstream{}, proxy.Route{})
				defer steadily(50, 40*time.Second, func(i int) { p.as(c.caller, numbered(i%c.urls)) })()
				steadily(1, 40*time.Second, func(i int) { p.as("same", fmt.Sprint(c.healthy, i)).want(200, "") })()
			})
		})
	}
}

func TestCallsThatHangMakeWayForOthers(t *testing.T) {
	for name, c := range map[string]struct {
		callers int
		method  string
		hang    http.HandlerFunc
	}{
		"stalled uploads": {32, http.MethodPost, func(_ http.ResponseWriter, req *http.Request) { _, _ = io.Copy(io.Discard, req.Body) }},
		"hanging URLs":    {32, http.MethodGet, fake.Slow(time.Hour, echo())},
		"event streams": {300, http.MethodGet, func(w http.ResponseWriter, req *http.Request) {
			say(200, "data: hello\n\n", "Content-Type", "text/event-stream")(w, req)
			_ = http.NewResponseController(w).Flush()
			<-req.Context().Done()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(r *rig) {
				mux := http.NewServeMux()
				mux.Handle("/", echo())
				mux.Handle("/item", c.hang)
				r.Answer(mux)
				p := r.start(proxy.Upstream{}, proxy.Route{})
				ctx, leave := context.WithCancel(r.Context())
				var wg sync.WaitGroup
				for i := range c.callers {
					var body io.Reader
					if c.method == http.MethodPost {
						stalled, _ := io.Pipe()
						context.AfterFunc(ctx, func() { stalled.CloseWithError(ctx.Err()) })
						body = io.MultiReader(strings.NewReader(strings.Repeat("x", 100_000)), stalled)
					}
					wg.Go(func() { p.send(ctx, c.method, numbered(i), body) })
				}
				time.Sleep(originDelay)
				for i := range 5 {
					p.get(fmt.Sprint("/other/", i)).want(200, "/other")
				}
				synctest.Wait()
				r.wantCalls(c.callers + 5)
				leave()
				wg.Wait()
			})
		})
	}
}

// A mutedConn swallows what is written once it is muted.
type mutedConn struct {
	net.Conn
	muted atomic.Bool
}

func (c *mutedConn) Write(p []byte) (int, error) {
	if c.muted.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func TestSilentHTTP2ConnectionIsReplaced(t *testing.T) {
	virtual(t, func(r *rig) {
		var protocols http.Protocols
		protocols.SetUnencryptedHTTP2(true)
		h2 := &rig{T: r.T, conns: make(chan net.Conn), closed: make(chan struct{})}
		server := &http.Server{Handler: r.Recorder, Protocols: &protocols}
		go func() { _ = server.Serve(pipes{h2}) }()
		defer server.Close()

		var first atomic.Pointer[mutedConn]
		dial := func(ctx context.Context, network, address string) (net.Conn, error) {
			plain, err := h2.dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			conn := &mutedConn{Conn: plain}
			first.CompareAndSwap(nil, conn)
			return conn, nil
		}
		p := r.start(proxy.Upstream{}, proxy.Route{}, func(c *proxy.Config) {
			c.Upstreams["api"] = proxy.Upstream{URL: upstreamURL, Transport: &http.Transport{DialContext: dial, Protocols: &protocols}}
		})
		p.get("/a").want(200, "")
		first.Load().muted.Store(true)
		steadily(2, 40*time.Second, func(i int) {
			if a := p.get(numbered(i)); i >= 2*20 {
				a.want(200, "")
			}
		})()
	})
}

func TestStatusThatIsNoneIsABadGateway(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 099 Odd\r\nContent-Length: 0\r\n\r\n")
		}))
		r.start(proxy.Upstream{}, proxy.Route{}).get("/a").want(502, "not valid HTTP")
	})
}

func TestSecretsAreMaskedInAnyEscaping(t *testing.T) {
	virtual(t, func(r *rig) {
		spellings := []string{`abc%2bdef%2fghi%3d`, `abc\u002Bdef\/ghi=`, `fixed&#45;secret`}
		r.Answer(say(200, strings.Join(spellings, " "), "X-Echo", spellings[0]))
		p := r.start(proxy.Upstream{SendHeaders: http.Header{"X-Api-Key": {"fixed-secret"}}}, proxy.Route{Key: &proxy.Key{Value: "abc+def/ghi=", Query: "key"}})
		a := p.get("/a").want(200, "****")
		if slices.ContainsFunc(spellings, func(s string) bool { return strings.Contains(a.text(), s) }) {
			r.Errorf("the caller got %s", a.text())
		}
	})
}

func TestSendHeadersReplaceTheCallers(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(http.HandlerFunc(mirror))
		p := r.start(proxy.Upstream{SendHeaders: http.Header{"user-agent": {"weather/1.0"}}}, proxy.Route{})
		if a := p.get("/a", "User-Agent", "curl").want(200, "User-Agent: weather/1.0"); strings.Contains(a.body, "curl") {
			r.Errorf("the upstream got %q", a.body)
		}
	})
}
