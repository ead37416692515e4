package cache

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/stagger/stagger/proxy/internal/upstream"
)

// A Result says where an answer came from.
type Result uint8

// The results.
const (
	Hit       Result = iota // a copy that needed no call
	Miss                    // a call that was made for this caller
	Collapsed               // a call that this caller shared
	StandIn                 // a copy in place of an answer that could not be had
	Passed                  // a call whose answer is streamed
	Failed                  // nothing could be had
)

// An Answer has a Copy, a Stream or a Failure. A Stream may have a Failure
// beside it, when it is the upstream's own error.
type Answer struct {
	Result  Result
	Copy    *Copy
	Own     http.Header    // to add to the copy's header, for this caller alone
	Stream  *http.Response // whose body must be closed
	Failure *Failure
	Stored  bool // the call's answer was kept
	Due     bool // the hit is near its expiry, and it is time to call Refresh

	forward        string // why the upstream was wanted, in the words of RFC 9211
	upstreamStatus int    // zero if there was no answer
	nearby         bool   // the stand-in is another cell's
}

// CacheStatus describes the answer as the value of a Cache-Status header (RFC
// 9211).
func (a *Answer) CacheStatus(now time.Time) string {
	if a.Result == Hit {
		if now.Before(a.Copy.Expires) {
			return "stagger; hit"
		}
		return "stagger; hit" + a.ttl(now)
	}
	forward, theirs := a.forward, a.upstreamStatus
	if a.Result == Failed {
		forward, theirs = "uri-miss", a.Failure.upstreamStatus
	}
	status := "stagger; fwd=" + forward
	if theirs != 0 {
		status += "; fwd-status=" + strconv.Itoa(theirs)
	}
	switch a.Result {
	case Collapsed:
		status += "; collapsed"
	case StandIn:
		status += a.ttl(now) + "; detail=stand-in"
		if a.nearby {
			status += "-nearby"
		}
	case Failed:
		status += "; detail=failed"
	}
	if a.Stored {
		status += "; stored"
	}
	return status
}

// ttl is negative from the moment that the copy expires.
func (a *Answer) ttl(now time.Time) string {
	left := a.Copy.Expires.Sub(now)
	if left <= 0 {
		left -= time.Second
	}
	return "; ttl=" + strconv.FormatInt(int64(left/time.Second), 10)
}

// A Failure is why there is no answer. Its text goes to callers, so it never
// holds anything that a caller or an upstream wrote.
type Failure struct {
	Status int
	Text   string
	Until  time.Time // asking again any sooner is pointless
	Quota  bool      // the upstream's limit is the cause

	Refusal upstream.Reason // why the call was held back, if it was
	Detail  string          // the network's own error, for the operator alone

	refused        bool // the call was held back, for no fault of its key
	upstreamStatus int
}

func failureOf(err error) *Failure {
	if r, ok := errors.AsType[*upstream.Refusal](err); ok {
		if r.Never {
			return &Failure{Status: http.StatusBadRequest, Text: r.Error(), refused: true}
		}
		return &Failure{
			Status: http.StatusServiceUnavailable, Text: r.Error(), Until: time.Now().Add(r.Wait),
			Quota: r.Quota(), Refusal: r.Reason, refused: true, upstreamStatus: r.Status,
		}
	}
	if f, ok := errors.AsType[*upstream.Failure](err); ok {
		return &Failure{Status: f.Status, Text: f.Text, Detail: f.Detail}
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return &Failure{Status: http.StatusServiceUnavailable, Text: "the request was canceled", refused: true}
	}
	return BodyFailure(err)
}

// BodyFailure is the failure for an error in reading a request's body.
func BodyFailure(err error) *Failure {
	if errors.As(err, new(*http.MaxBytesError)) {
		return &Failure{Status: http.StatusRequestEntityTooLarge, Text: "the request's body is too large"}
	}
	return &Failure{Status: http.StatusBadRequest, Text: "the request's body broke off"}
}
