package httpcache

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A Policy fills in what an upstream leaves unsaid.
type Policy struct {
	TTL   time.Duration // lifetime of successful responses that state none
	Stale time.Duration // stale-if-error of responses that state none
}

// An Exchange is a request and the head of its response.
type Exchange struct {
	Request        http.Header
	Status         int
	Header         http.Header
	Sent, Received time.Time
}

// Admit returns the entry for a response, still without its body, and whether
// a shared cache may store it. An entry never holds a cookie.
func (p Policy) Admit(x Exchange) (e *Entry, storable bool) {
	cc := parseDirectives(x.Header)
	e = &Entry{Status: x.Status, Header: x.Header.Clone(), Received: x.Received}
	e.Header.Del("Set-Cookie")
	e.Header.Del("Age")
	if e.Header.Get("Date") == "" {
		e.Header.Set("Date", x.Received.UTC().Format(http.TimeFormat))
	}

	lifetime, age, known := p.freshness(x, cc)
	if cc.has("no-cache") {
		lifetime = 0
	}
	e.Born = x.Received.Add(-age)
	e.Expires = e.Born.Add(lifetime)
	// Entries that are stored together come due apart, over the last fifth of
	// their time here.
	e.Due = e.Expires.Add(-rand.N(max((lifetime-age)/5, 1)))
	if !cc.has("no-cache", "must-revalidate", "proxy-revalidate") {
		e.WhileRefreshing, _ = cc.seconds("stale-while-revalidate")
		var stated bool
		// s-maxage implies proxy-revalidate, unless the upstream says otherwise.
		if e.OnFailure, stated = cc.seconds("stale-if-error"); !stated && lifetime > 0 && !cc.has("s-maxage") {
			e.OnFailure = p.Stale
		}
	}
	return e, known && p.permits(x, cc) && e.Discard().After(x.Received)
}

// Personal reports whether a response is marked as meant for one caller.
func Personal(response http.Header) bool {
	return len(response["Set-Cookie"]) > 0 || parseDirectives(response).has("private", "no-store")
}

// permits applies the prohibitions of RFC 9111 §3.
func (p Policy) permits(x Exchange, cc directives) bool {
	switch {
	case cc.has("no-store", "private"),
		cc["no-cache"] != "", // it names headers that must not be reused
		cc.has("must-understand") && http.StatusText(x.Status) == "",
		x.Status < http.StatusOK, x.Status == http.StatusPartialContent, x.Status == http.StatusNotModified,
		slices.Contains(Vary(x.Header), "*"),
		strings.HasPrefix(x.Header.Get("Content-Type"), "text/event-stream"): // it never ends
		return false
	case x.Request.Get("Authorization") != "" && p.TTL == 0:
		return cc.has("public", "must-revalidate", "s-maxage")
	}
	return true
}

// freshness returns a response's lifetime and its age on arrival (RFC 9111
// §4.2), and whether there are grounds for caching it at all.
func (p Policy) freshness(x Exchange, cc directives) (lifetime, age time.Duration, known bool) {
	date, err := http.ParseTime(x.Header.Get("Date"))
	if err != nil {
		date = x.Received
	}
	age = initialAge(x, date)
	for _, name := range []string{"s-maxage", "max-age"} {
		if lifetime, ok := cc.seconds(name); ok {
			return lifetime, age, true
		}
	}
	if lines := x.Header["Expires"]; len(lines) > 0 {
		expires, err := http.ParseTime(lines[0])
		if err != nil {
			return 0, age, true
		}
		return min(max(expires.Sub(date), 0), maxSeconds*time.Second), age, true
	}

	// The rest is guesswork, which a response that starts a session rules out.
	switch {
	case len(x.Header["Set-Cookie"]) > 0:
		return 0, age, false
	case p.TTL > 0:
		return p.TTL, 0, x.Status < http.StatusMultipleChoices
	case !cc.has("public") && !cacheableByDefault(x.Status):
		return 0, age, false
	}
	if modified, err := http.ParseTime(x.Header.Get("Last-Modified")); err == nil {
		lifetime = min(max(date.Sub(modified)/10, 0), 24*time.Hour)
	}
	return lifetime, age, true
}

func initialAge(x Exchange, date time.Time) time.Duration {
	// Date is cut to the second, so a fraction of one is no sign of age.
	apparent := min(x.Received.Sub(date), maxSeconds*time.Second).Truncate(time.Second)
	var stated time.Duration
	if lines := x.Header["Age"]; len(lines) > 0 {
		var ok bool
		if stated, ok = parseSeconds(lines[0]); !ok || len(lines) > 1 {
			return maxSeconds * time.Second // of unknown age, so stale
		}
	}
	return max(apparent, stated+x.Received.Sub(x.Sent))
}

// cacheableByDefault lists the statuses of RFC 9110 §15.1.
func cacheableByDefault(status int) bool {
	switch status {
	case 200, 203, 204, 300, 301, 308, 404, 405, 410, 414, 501:
		return true
	}
	return false
}
