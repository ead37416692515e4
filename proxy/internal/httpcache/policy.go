package httpcache

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Policy fills in what an upstream leaves unsaid.
type Policy struct {
	TTL      time.Duration // lifetime of successful responses that state none
	ForceTTL bool          // the TTL overrules private, no-cache and a cookie
	Stale    time.Duration // stale-if-error of responses that state none
}

// An Exchange is a request and the head of its response.
type Exchange struct {
	Request        http.Header
	Status         int
	Header         http.Header
	Sent, Received time.Time
}

// A Reason says why a response cannot be reused. The zero value is none.
type Reason string

// The reasons, as metrics spell them.
const (
	NoStore    Reason = "no-store"      // it says so, or varies by *
	Private    Reason = "private"       // it is marked private
	NoCache    Reason = "no-cache"      // it is stale from the start
	Cookie     Reason = "cookie"        // it sets a cookie, and states no lifetime
	Authorized Reason = "authorization" // it answers Authorization, and is not public
	NoLifetime Reason = "no-lifetime"   // it states none, and there is no TTL
	Unsuitable Reason = "unsuitable"    // by its status or its type
)

// Admit returns the entry for a response, still without its body, and why a
// shared cache may not store it, if so.
func (p Policy) Admit(x Exchange) (*Entry, Reason) {
	cc := parseDirectives(x.Header)
	if p.ForceTTL && successful(x.Status) {
		x.Header, cc = force(x.Header, cc)
	}
	e := &Entry{Status: x.Status, Header: x.Header.Clone(), Sent: x.Sent, Received: x.Received}
	DropOwn(e.Header)
	e.Header.Del("Age")
	if e.Header.Get("Date") == "" {
		e.Header.Set("Date", x.Received.UTC().Format(http.TimeFormat))
	}

	lifetime, age, unknown := p.freshness(x, cc)
	if cc.has("no-cache") {
		lifetime = 0
	}
	e.Born = x.Received.Add(-age)
	e.expireAfter(lifetime)
	p.allowStale(e, cc)

	switch forbidden := p.forbids(x, cc); {
	case forbidden != "":
		return e, forbidden
	case unknown != "":
		return e, unknown
	case e.Discard().After(x.Received):
		return e, ""
	case cc.has("no-cache") || statesLifetime(x.Header, cc):
		return e, NoCache
	default:
		return e, NoLifetime
	}
}

func (e *Entry) expireAfter(lifetime time.Duration) {
	e.Expires = e.Born.Add(lifetime)
	// Entries that are stored together come due apart, over the last fifth of
	// their time here.
	e.Due = e.Expires.Add(-rand.N(max(e.Expires.Sub(e.Received)/5, 1)))
}

// allowStale sets how long an entry may be served after it has expired.
func (p Policy) allowStale(e *Entry, cc directives) {
	if cc.has("no-cache", "must-revalidate", "proxy-revalidate") {
		return
	}
	e.WhileRefreshing, _ = cc.seconds("stale-while-revalidate")
	var stated bool
	// s-maxage implies proxy-revalidate, unless the upstream says otherwise.
	if e.OnFailure, stated = cc.seconds("stale-if-error"); !stated && e.Expires.After(e.Born) && !cc.has("s-maxage") {
		e.OnFailure = p.Stale
	}
}

// Retime returns an entry as it would be if it had been admitted under p's TTL
// and Stale. What the upstream has stated holds as before.
func (p Policy) Retime(stored *Entry) *Entry {
	e := *stored
	lifetime := e.Expires.Sub(e.Born)
	if lifetime <= 0 {
		return stored // no setting applies to it
	}
	header, cc := e.Header, parseDirectives(e.Header)
	if p.ForceTTL && successful(e.Status) {
		header, cc = force(header, cc)
	}
	if p.TTL > 0 && p.TTL != lifetime && !statesLifetime(header, cc) {
		e.expireAfter(p.TTL)
	}
	p.allowStale(&e, cc)
	return &e
}

// StateTTL returns a Cache-Control that says how long an entry lasts, if that
// comes from the TTL and the upstream has not spoken against caching. Otherwise it
// returns nil. The entry is of no use after end.
func (p Policy) StateTTL(e *Entry, end time.Time) []string {
	cc := parseDirectives(e.Header)
	if p.TTL == 0 || !successful(e.Status) || statesLifetime(e.Header, cc) || cc.has("no-cache", "no-store") {
		return nil
	}
	maxAge := "max-age=" + strconv.FormatInt(int64(min(p.TTL, end.Sub(e.Born))/time.Second), 10)
	return []string{strings.Join(append(slices.Clip(e.Header["Cache-Control"]), maxAge), ", ")}
}

func successful(status int) bool { return status/100 == 2 }

func statesLifetime(h http.Header, cc directives) bool {
	return cc.has("s-maxage", "max-age") || len(h["Expires"]) > 0
}

// force returns a response's header and directives without what would keep the
// TTL from applying. A response that is private or no-cache loses its lifetime
// too, which was not meant for a shared cache. The header's Cache-Control stays,
// for the caches further along.
func force(h http.Header, cc directives) (http.Header, directives) {
	maxAge, _ := cc.seconds("max-age")
	overruled := cc.has("private", "no-cache") || len(h["Set-Cookie"]) > 0 && maxAge == 0
	h = h.Clone()
	h.Del("Set-Cookie")
	if overruled {
		h.Del("Expires")
		for _, name := range []string{"private", "no-cache", "max-age", "s-maxage"} {
			delete(cc, name)
		}
	}
	return h, cc
}

// Reusable reports whether a cache may give a response again without asking: by
// the upstream's word, or by that of an operator who has set a TTL.
func Reusable(response http.Header, hasTTL bool) bool {
	cc := parseDirectives(response)
	shared, _ := cc.seconds("s-maxage")
	own, _ := cc.seconds("max-age")
	return (hasTTL || max(shared, own) > 0) && !cc.has("no-store", "no-cache")
}

// Personal reports whether a response is marked as meant for one caller.
func Personal(response http.Header) bool {
	return len(response["Set-Cookie"]) > 0 || parseDirectives(response).has("private", "no-store")
}

// forbids applies the prohibitions of RFC 9111 §3.
func (p Policy) forbids(x Exchange, cc directives) Reason {
	switch {
	case x.Status < http.StatusOK, Partial(x.Status),
		cc.has("must-understand") && http.StatusText(x.Status) == "",
		strings.HasPrefix(x.Header.Get("Content-Type"), "text/event-stream"): // it never ends
		return Unsuitable
	case cc.has("no-store"), slices.Contains(Vary(x.Header), "*"):
		return NoStore
	case cc.has("private"):
		return Private
	case cc["no-cache"] != "": // it names headers that must not be reused
		return NoCache
	case x.Request.Get("Authorization") != "" && p.TTL == 0 && !cc.has("public", "must-revalidate", "s-maxage"):
		return Authorized
	}
	return ""
}

// freshness returns a response's lifetime and its age on arrival (RFC 9111
// §4.2), or why there are no grounds for caching it at all.
func (p Policy) freshness(x Exchange, cc directives) (lifetime, age time.Duration, unknown Reason) {
	date, err := http.ParseTime(x.Header.Get("Date"))
	if err != nil {
		date = x.Received
	}
	age = initialAge(x)
	for _, name := range []string{"s-maxage", "max-age"} {
		if lifetime, ok := cc.seconds(name); ok {
			return lifetime, age, ""
		}
	}
	if lines := x.Header["Expires"]; len(lines) > 0 {
		expires, err := http.ParseTime(lines[0])
		if err != nil {
			return 0, age, ""
		}
		return min(max(expires.Sub(date), 0), maxSeconds*time.Second), age, ""
	}

	// The rest is guesswork, which a response that starts a session rules out.
	switch {
	case p.TTL > 0 && !successful(x.Status), p.TTL == 0 && !cc.has("public") && !cacheableByDefault(x.Status):
		return 0, age, Unsuitable
	case len(x.Header["Set-Cookie"]) > 0:
		return 0, age, Cookie
	case p.TTL > 0:
		return p.TTL, 0, ""
	}
	if modified, err := http.ParseTime(x.Header.Get("Last-Modified")); err == nil {
		lifetime = min(max(date.Sub(modified)/10, 0), 24*time.Hour)
	}
	return lifetime, age, ""
}

// initialAge is the corrected_age_value of RFC 9111 §4.2.3. Date plays no part:
// caches on the way state an Age, so an old Date only shows a slow clock.
func initialAge(x Exchange) time.Duration {
	var stated time.Duration
	if lines := x.Header["Age"]; len(lines) > 0 {
		var ok bool
		if stated, ok = parseSeconds(lines[0]); !ok || len(lines) > 1 {
			return maxSeconds * time.Second // of unknown age, so stale
		}
	}
	return stated + x.Received.Sub(x.Sent)
}

// cacheableByDefault lists the statuses of RFC 9110 §15.1.
func cacheableByDefault(status int) bool {
	switch status {
	case 200, 203, 204, 300, 301, 308, 404, 405, 410, 414, 501:
		return true
	}
	return false
}
