package httpcache

import (
	"net/http"
	"time"
)

// An Entry is a complete response, and how long it may be used. It does not
// change once it is stored. Its field names are part of the stored format.
type Entry struct {
	Status int
	Header http.Header
	Body   []byte

	Sent     time.Time // zero in the copies of earlier releases
	Received time.Time
	Born     time.Time // when its age was zero
	Expires  time.Time // when it turns stale
	Due      time.Time // when a hit starts a refresh

	// For this long after it expires it may be served during a refresh, or in
	// place of a failure.
	WhileRefreshing time.Duration
	OnFailure       time.Duration

	// Start is when the rows of a shared board begin. It is zero otherwise.
	Start time.Time

	// An index is no response. It stands in the place of responses that
	// differ by the request headers in Vary, and that are stored under keys
	// made from Family.
	Vary   []string
	Family string
}

// IsIndex reports whether e only points to the variants of a response.
func (e *Entry) IsIndex() bool { return e.Family != "" }

// Age returns the time since the upstream made or confirmed the response.
func (e *Entry) Age(now time.Time) time.Duration { return max(now.Sub(e.Born), 0) }

// usable reports whether e may be served without waiting for the upstream.
func (e *Entry) usable(now time.Time) bool { return now.Sub(e.Expires) < e.WhileRefreshing }

// StandsIn reports whether e may be served when the upstream fails.
func (e *Entry) StandsIn(now time.Time) bool {
	return e.Status < http.StatusBadRequest && now.Sub(e.Expires) < max(e.OnFailure, e.WhileRefreshing)
}

// Shareable reports whether e may answer all who waited while it was fetched,
// as opposed to needing a validation for each.
func (e *Entry) Shareable() bool { return e.Expires.After(e.Born) || e.WhileRefreshing > 0 }

// Discard returns the time after which e is not worth keeping.
func (e *Entry) Discard() time.Time {
	grace := max(e.WhileRefreshing, e.OnFailure)
	if hasValidator(e.Header) {
		// It can still save the transfer of its body.
		return latest(e.Expires.Add(grace), latest(e.Expires, e.Received).Add(time.Hour))
	}
	return e.Expires.Add(grace)
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
