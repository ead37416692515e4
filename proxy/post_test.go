package proxy_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

func echoBody(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Etag", `"1"`)
	fmt.Fprintf(w, "%s %s %s%s.", r.Method, r.Header.Get("Content-Type"), body, r.Header.Get("If-None-Match"))
}

func (n *node) post(body string, header ...string) answer {
	return n.send(n.t.Context(), http.MethodPost, "/graphql", strings.NewReader(body), header...)
}

func TestPostsThatReadShareACallByTheirBodies(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(fake.Slow(time.Second, http.HandlerFunc(echoBody)))
		p := r.start(proxy.Upstream{Limit: limit("10/m")}, proxy.Route{TTL: time.Minute, PostReads: true})
		for _, a := range together(40, func(int) answer { return p.post("{a}", "Content-Type", jsonType) }) {
			a.want(200, "POST "+jsonType+" {a}.")
		}
		r.wantCalls(1)

		p.post("{b}", "Content-Type", jsonType).want(200, "{b}.")
		p.post("{a}", "Content-Type", "text/plain").want(200, "text/plain {a}.")
		p.post("{a}", "Content-Type", jsonType, "Authorization", "another").wantStatusEnding("stored")
		p.post("").want(200, "POST  .")
		p.get("/graphql").want(200, "GET  .")
		p.post("{a}", "Content-Type", jsonType, "If-None-Match", `"1"`).want(200, "{a}.").wantHeader("Cache-Status", "stagger; hit")
		r.wantCalls(6)

		time.Sleep(2 * time.Minute)
		p.post("{a}", "Content-Type", jsonType).want(200, "{a}.") // with no condition
	})
}

func TestLargePostPassesThrough(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(http.HandlerFunc(echoBody))
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute, PostReads: true})
		largest := strings.Repeat("x", 64<<10)
		for range 2 {
			p.post(largest).want(200, largest+".")
			p.post(largest+"y", "Content-Type", jsonType).want(200, jsonType+" "+largest+"y.")
		}
		r.wantCalls(3)
	})
}

func TestRouteWithAKeyServesPostsThatReadAndNoWrite(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(http.HandlerFunc(echoBody))
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute, PostReads: true, Key: &proxy.Key{Value: upstreamKey, Query: "key"}})
		p.post("{a}").want(200, "{a}.")
		p.post("{a}", "X-HTTP-Method-Override", "DELETE").want(405, "").wantHeader("Allow", "GET, HEAD, POST")
		p.send(r.Context(), http.MethodPut, "/graphql", nil).want(405, "")
	})
}
