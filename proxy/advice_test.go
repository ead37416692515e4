package proxy_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/proxy"
)

// wantLogged checks that the log has one line, with all the words.
func (n *node) wantLogged(words ...string) {
	n.t.Helper()
	var lines []string
	for line := range strings.Lines(n.told()) {
		if strings.HasPrefix(line, "time=") {
			lines = append(lines, line)
		}
	}
	for _, word := range words {
		if len(lines) != 1 || !strings.Contains(lines[0], word) {
			n.t.Errorf("the log is %q, want one line with %q", lines, word)
		}
	}
}

func (n *node) wantMetric(line string) {
	n.t.Helper()
	if told := n.told(); !strings.Contains(told, line+"\n") {
		n.t.Errorf("the metrics lack %s:\n%s", line, told)
	}
}

func TestMisspeltMidnightFieldIsLoggedOnce(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(say(200, `{"utc_offset_seconds":3600}`))
		p := r.startRoutes(
			proxy.Route{Path: "/right", TTL: time.Minute, UntilMidnight: "utc_offset_seconds"},
			proxy.Route{Path: "/wrong", TTL: time.Minute, UntilMidnight: "utc_offset"},
		)
		for _, target := range []string{"/right", "/wrong/1", "/wrong/2"} {
			p.get(target)
		}
		p.wantLogged("until_midnight", "/wrong")
	})
}

func TestReasonThatNothingIsCachedIsLoggedOnce(t *testing.T) {
	for _, c := range []struct {
		ttl            time.Duration
		header         []string
		reason, wayOut string
	}{
		{time.Hour, []string{"Set-Cookie", "cdn=1"}, "cookie", "force_ttl"},
		{time.Hour, []string{"Cache-Control", "private"}, "private", "force_ttl"},
		{time.Hour, []string{"Cache-Control", "no-cache", "Etag", `"1"`}, "no-cache", "force_ttl"},
		{time.Hour, []string{"Cache-Control", "no-store"}, "no-store", "upstream"},
		{0, nil, "no-lifetime", "--ttl"},
	} {
		virtual(t, func(r *rig) {
			r.Answer(echo(c.header...))
			p := r.start(proxy.Upstream{}, proxy.Route{TTL: c.ttl})
			for range 100 {
				p.get("/a")
			}
			p.wantLogged(c.reason, c.wayOut)
			p.wantMetric(fmt.Sprintf(`stagger_uncached_total{route="/",reason=%q} 100`, c.reason))
		})
	}
}

func TestHeaderThatKeepsCallersApartIsLoggedOnce(t *testing.T) {
	virtual(t, func(r *rig) {
		r.Answer(echo("Cache-Control", "max-age=60"))
		p := r.start(proxy.Upstream{}, proxy.Route{})
		for i := range 100 {
			p.get("/a", "X-Serial", fmt.Sprint("value-", i), "X-Model", "7")
			p.get("/b", "Private-Token", fmt.Sprint("value-", i))
		}
		p.wantLogged("X-Serial", "ignore_headers")
		p.wantMetric(`stagger_split_total{route="/",header="X-Serial"} 99`)
		if strings.Contains(p.told(), "value-") {
			r.Error("the log shows a header's value")
		}
	})
}

func TestHeaderThatATTLRouteDropsIsLoggedOnce(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute})
		for i := range 10 {
			p.get(numbered(i), "X-Tenant", "7", "User-Agent", "esp")
		}
		p.wantLogged("X-Tenant", "--header")
	})
}

func TestKeysThatNeverRepeatAreLoggedOnce(t *testing.T) {
	virtual(t, func(r *rig) {
		p := r.start(proxy.Upstream{}, proxy.Route{TTL: time.Minute})
		for i := range 1100 {
			p.get(numbered(i))
		}
		p.wantLogged("--drop")
	})
}

type stuckWriter chan struct{}

func (w stuckWriter) Write(p []byte) (int, error) {
	<-w
	return len(p), nil
}

func TestStuckLogHoldsUpNoRequest(t *testing.T) {
	virtual(t, func(r *rig) {
		stuck := make(stuckWriter)
		defer close(stuck)
		p := r.start(proxy.Upstream{}, proxy.Route{}, func(c *proxy.Config) {
			c.Logger, c.Routes = slog.New(slog.NewTextHandler(stuck, nil)), nil
			for i := range 70 {
				c.Routes = append(c.Routes, proxy.Route{Path: fmt.Sprint("/", i), TTL: time.Minute})
			}
		})
		var header []string
		for i := range 16 {
			header = append(header, fmt.Sprint("X-", i), "each is worth a line")
		}
		for i := range 70 {
			p.send(r.Context(), http.MethodGet, fmt.Sprint("/", i), nil, header...).want(200, "")
		}
		if strings.Contains(p.told(), "stagger_log_dropped_total 0\n") {
			r.Error("no dropped line is counted")
		}
		p.stop()
	})
}
