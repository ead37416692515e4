package httpcache

import (
	"net/http"
	"time"
)

// RequestDirectives are what a request's Cache-Control asks of a cache. The zero
// value asks nothing.
type RequestDirectives struct{ directives directives }

// DirectivesOf reads the directives of a request.
func DirectivesOf(request http.Header) RequestDirectives {
	return RequestDirectives{parseDirectives(request)}
}

// NoStore reports whether the answer to the request must not be stored.
func (r RequestDirectives) NoStore() bool { return r.directives.has("no-store") }

// OnlyIfCached reports whether the request must not go upstream.
func (r RequestDirectives) OnlyIfCached() bool { return r.directives.has("only-if-cached") }

// Accept reports whether e answers the request without a call upstream.
func (r RequestDirectives) Accept(e *Entry, now time.Time) bool {
	if r.directives == nil {
		return e.usable(now)
	}
	if limit, ok := r.directives.seconds("max-age"); ok && e.Age(now) >= limit {
		return false
	}
	margin, _ := r.directives.seconds("min-fresh")
	return !r.directives.has("no-cache") && e.usable(now.Add(margin))
}

// HasPrecondition reports whether a request has a condition that only the
// upstream can test (RFC 9111 §4.3.2).
func HasPrecondition(request http.Header) bool {
	return request["If-Match"] != nil || request["If-Unmodified-Since"] != nil
}
