package proxy_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

// serverTimeout stands for the 30 s of a real server.
const serverTimeout = 500 * time.Millisecond

// onSockets runs a test against a proxy behind a real server, once for each
// version of HTTP. Its get returns what the caller's client made of the answer.
func onSockets(t *testing.T, route proxy.Route, test func(r *rig, get func(path string) answer)) {
	t.Parallel()
	for _, protocol := range []string{"HTTP/1.1", "HTTP/2.0"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			front := httptest.NewUnstartedServer(r.start(proxy.Upstream{}, route))
			front.EnableHTTP2 = protocol == "HTTP/2.0"
			front.Config.WriteTimeout = serverTimeout
			front.Config.ReadTimeout, front.Config.IdleTimeout = 2*serverTimeout, time.Minute
			front.StartTLS()
			defer front.Close()

			test(r, func(path string) answer {
				resp, err := front.Client().Get(front.URL + path)
				if err != nil {
					return answer{t: t, body: err.Error()}
				}
				defer resp.Body.Close()
				body, err := io.ReadAll(resp.Body)
				if err != nil {
					return answer{t: t, body: err.Error()}
				}
				if resp.Proto != protocol {
					t.Errorf("the answer came in %s", resp.Proto)
				}
				return answer{t, resp.StatusCode, resp.Header, string(body)}
			})
		})
	}
}

func TestWaitForTheUpstreamOutlastsTheServersTimeouts(t *testing.T) {
	onSockets(t, proxy.Route{TTL: time.Minute}, func(r *rig, get func(string) answer) {
		r.Answer(fake.Slow(3*serverTimeout, echo()))
		get("/a").want(200, "/a")
	})
}

func TestSilenceInAStreamOutlastsTheServersTimeouts(t *testing.T) {
	onSockets(t, proxy.Route{}, func(r *rig, get func(string) answer) {
		r.Answer(drip("data: 1\n\n", 2, 3*serverTimeout, "Content-Type", "text/event-stream"))
		get("/a").want(200, "data: 1\n\ndata: 1\n\n")
	})
}

func TestStreamThatBreaksOffDoesNotLookWhole(t *testing.T) {
	onSockets(t, proxy.Route{}, func(r *rig, get func(string) answer) {
		r.Answer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			drip("half", 1, 0)(w, req)
			panic(http.ErrAbortHandler)
		}))
		get("/a").want(0, "")
	})
}

func TestLargeCopyArrivesWhole(t *testing.T) {
	onSockets(t, proxy.Route{TTL: time.Minute}, func(r *rig, get func(string) answer) {
		body := strings.Repeat("0123456789", 100_000)
		r.Answer(say(200, body))
		get("/a").want(200, body)
		get("/a").want(200, body).wantHeader("Cache-Status", "stagger; hit")
	})
}
