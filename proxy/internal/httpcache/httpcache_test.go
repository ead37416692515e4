package httpcache_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/proxy/internal/httpcache"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func date(offset time.Duration) string { return noon.Add(offset).Format(http.TimeFormat) }

// header reads lines that are separated by |.
func header(lines string) http.Header {
	h := http.Header{}
	for line := range strings.SplitSeq(lines, "|") {
		if name, value, ok := strings.Cut(line, ": "); ok {
			h.Add(strings.Replace(name, "CC", "Cache-Control", 1), value)
		}
	}
	return h
}

func admit(p httpcache.Policy, request string, status int, response string) (*httpcache.Entry, bool) {
	e, reason := p.Admit(httpcache.Exchange{Request: header(request), Status: status, Header: header(response), Sent: noon, Received: noon})
	return e, reason == ""
}

func TestAdmit(t *testing.T) {
	const never = time.Duration(-1)
	for _, c := range []struct {
		ttl      time.Duration
		request  string
		status   int
		response string
		fresh    time.Duration
	}{
		{0, "", 200, "", never},
		{0, "", 200, "CC: MaX-aGe=060", time.Minute},
		{0, "", 200, "CC: max-age=600|CC: s-maxage=60", time.Minute},
		{0, "", 200, `CC: x="a, max-age=600", max-age="60"`, time.Minute},
		{0, "", 200, "CC: max-age=99999999999999999999", 1 << 31 * time.Second},
		{0, "", 200, "CC: max-age=-60", never},
		{0, "", 200, "CC: max-age=60|Age: 20", 40 * time.Second},
		{0, "", 200, "CC: max-age=60|Age: soon", never},
		{0, "", 200, "CC: max-age=60|Date: " + date(-2*time.Minute), time.Minute},
		{0, "", 200, "Date: " + date(time.Hour) + "|Expires: " + date(2*time.Hour), time.Hour},
		{0, "", 200, "Expires: 0", never},
		{0, "", 200, "Last-Modified: " + date(-10*time.Hour), time.Hour},
		{0, "", 403, "Last-Modified: " + date(-10*time.Hour), never},
		{0, "", 200, `CC: no-cache, max-age=60|Etag: "1"`, 0},
		{0, "", 200, `CC: no-cache="X-User", max-age=60|Etag: "1"`, never},
		{0, "", 200, "CC: max-age=60|Vary: Accept, *", never},
		{0, "", 206, "CC: max-age=60", never},
		{0, "", 599, "CC: max-age=60, must-understand", never},
		{0, "Authorization: x", 200, "CC: max-age=60", never},
		{0, "Authorization: x", 200, "CC: max-age=60, public", time.Minute},

		{time.Hour, "", 200, "Date: " + date(-48*time.Hour), time.Hour},
		{time.Hour, "Authorization: x", 200, "", time.Hour},
		{time.Hour, "", 200, "CC: max-age=60", time.Minute},
		{time.Hour, "", 200, "CC: private", never},
		{time.Hour, "", 200, "CC: no-store", never},
		{time.Hour, "", 200, "CC: no-cache", never},
		{time.Hour, "", 200, "Set-Cookie: s=1", never},
		{time.Hour, "", 200, "Content-Type: text/event-stream", never},
		{time.Hour, "", 302, "", never},
		{time.Hour, "", 404, "", never},
	} {
		got := never
		if e, ok := admit(httpcache.Policy{TTL: c.ttl}, c.request, c.status, c.response); ok {
			got = e.Expires.Sub(noon)
		}
		if got != c.fresh {
			t.Errorf("ttl %v, %q, %d %q: fresh for %v, want %v", c.ttl, c.request, c.status, c.response, got, c.fresh)
		}
	}
}

func TestForceTTL(t *testing.T) {
	for response, want := range map[string]time.Duration{
		"CC: private, max-age=0":              time.Hour,
		"CC: no-cache|Expires: 0":             time.Hour,
		"Set-Cookie: s=1":                     time.Hour,
		"Set-Cookie: s=1|Expires: 0":          time.Hour,
		"Set-Cookie: s=1|CC: max-age=60":      time.Minute,
		"CC: max-age=60":                      time.Minute,
		"CC: private, no-store":               0,
		"Set-Cookie: s=1|CC: private|Vary: *": 0,
	} {
		var got time.Duration
		e, ok := admit(httpcache.Policy{TTL: time.Hour, ForceTTL: true}, "", 200, response)
		if ok {
			got = e.Expires.Sub(noon)
		}
		if got != want || e.Header.Get("Set-Cookie") != "" {
			t.Errorf("%q: fresh for %v with %v, want %v and no cookie", response, got, e.Header, want)
		}
	}
}

func TestStandsIn(t *testing.T) {
	for directives, want := range map[string]bool{
		"max-age=1":                     true,
		"max-age=1, stale-if-error=5":   false,
		"max-age=1, must-revalidate":    false,
		"max-age=1, proxy-revalidate":   false,
		"s-maxage=1":                    false,
		"s-maxage=1, stale-if-error=60": true,
		"max-age=0":                     false,
	} {
		e, _ := admit(httpcache.Policy{Stale: time.Hour}, "", 200, "CC: "+directives)
		if got := e.StandsIn(noon.Add(30 * time.Second)); got != want {
			t.Errorf("%s: stands in is %t", directives, got)
		}
	}
}

func TestRequestDirectives(t *testing.T) {
	e, _ := admit(httpcache.Policy{}, "", 200, "CC: max-age=60")
	for wish, want := range map[string]bool{
		"": true, "max-age=40": true, "min-fresh=20": true,
		"no-cache": false, "max-age=0": false, "max-age=20": false, "min-fresh=40": false,
	} {
		if got := httpcache.DirectivesOf(header("CC: "+wish)).Accept(e, noon.Add(30*time.Second)); got != want {
			t.Errorf("%q: accepted is %t", wish, got)
		}
	}
}

func TestNotModified(t *testing.T) {
	response := header(`Etag: "a,b"|Last-Modified: ` + date(0))
	for request, want := range map[string]bool{
		`If-None-Match: "x", W/"a,b"`:                        true,
		`If-None-Match: *`:                                   true,
		`If-None-Match: "x"|If-Modified-Since: ` + date(0):   false,
		"If-Modified-Since: " + date(0):                      true,
		"If-Modified-Since: " + date(-time.Second):           false,
		"If-Modified-Since: Tuesday, 01-Jan-30 12:00:00 GMT": true,
		"If-Modified-Since: yesterday":                       false,
	} {
		if got := httpcache.NotModified(header(request), response); got != want {
			t.Errorf("%s: not modified is %t", request, got)
		}
	}
}

func TestAcceptsGzip(t *testing.T) {
	for value, want := range map[string]bool{
		"gzip": true, "br, GZIP ; q=0.5": true, "gzip, identity;q=0.5": true,
		"": false, "*": false, "gzip;q=0": false, "gzip;q=0.5, identity": false, "identity;q=1,chunked;q=0.1,*;q=0": false,
	} {
		if got := httpcache.AcceptsGzip(http.Header{"Accept-Encoding": {value}}); got != want {
			t.Errorf("%q: got %t", value, got)
		}
	}
}

func FuzzCacheControl(f *testing.F) {
	f.Add(`public, max-age=60, x="a\",b"`, "10")
	f.Add(`s-maxage="1, stale-if-error=99999999999`, "-1")
	f.Fuzz(func(t *testing.T, directives, age string) {
		x := httpcache.Exchange{Status: 200, Header: http.Header{"Cache-Control": {directives}, "Age": {age}}, Sent: noon, Received: noon}
		policy := httpcache.Policy{TTL: time.Minute, Stale: time.Hour}
		if e, _ := policy.Admit(x); e.Due.After(e.Expires) || e.Expires.Before(e.Born) || e.Discard().Before(e.Expires) {
			t.Errorf("times out of order: %+v", e)
		}
		httpcache.MakePrivate(x.Header)
		if _, reason := policy.Admit(x); reason == "" {
			t.Errorf("%q may be stored", x.Header.Get("Cache-Control"))
		}
	})
}
