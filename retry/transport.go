package retry

import (
	"fmt"
	"io"
	"net/http"
	"time"
)

// Draining a response frees its connection for the retry. Past these limits a
// new connection is cheaper.
const (
	maxDrainBytes = 1 << 20
	maxDrainTime  = 250 * time.Millisecond
)

// A Transport is an [http.RoundTripper] that retries connection errors and the
// statuses 429, 502, 503 and 504, and a 403 that states a wait. It takes what
// [ParseWait] reads as in [After]. To a server that uses package admit it
// returns at the exact moment, as in [Booked].
//
// It repeats only what is safe to repeat: GET, HEAD, OPTIONS, TRACE, QUERY, PUT
// and DELETE, any request with an Idempotency-Key or X-Idempotency-Key header,
// and any that admit refused before a handler saw it. A request with a body
// also needs GetBody, which [http.NewRequest] sets for bodies held in memory.
//
// When the policy stops, the caller gets the last response, unread, or an
// [*Error] if the last attempt got none.
//
// The zero Transport is ready for use, by several goroutines at once. Share
// one, for it holds the budgets. Do not copy or change it after its first use.
type Transport struct {
	// Base makes each attempt. The default is [http.DefaultTransport].
	Base http.RoundTripper
	// Policy applies to each request. If it has no Budget, each host gets one.
	Policy Policy

	budgets hostBudgets
}

// A StatusError is how [Policy.OnFailure] hears of a response that a
// [Transport] counts as a failure.
type StatusError struct {
	Host string
	Code int
}

func (e StatusError) Error() string {
	return fmt.Sprintf("%s answered %d %s", e.Host, e.Code, http.StatusText(e.Code))
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.base().RoundTrip(req)
	if req.URL == nil {
		return resp, err
	}
	failure := failureOf(req, resp, err)
	again := failure != nil && repeatable(req, resp)
	policy := t.Policy
	if policy.Budget == nil {
		policy.Budget = t.budgets.of(req.URL.Host, again)
	}
	policy.Budget.Earn()
	if !again {
		return resp, err
	}
	return t.repeat(policy, req, resp, failure)
}

// repeat goes on with a request whose first attempt failed, with or without a
// response.
func (t *Transport) repeat(policy Policy, req *http.Request, resp *http.Response, failure error) (*http.Response, error) {
	ctx := req.Context()
	for attempt := 1; failure != nil; attempt++ {
		at, stop := policy.plan(ctx, attempt, failure)
		var next *http.Request
		if stop == nil {
			next, stop = replay(req) // first, for if it fails the response is still wanted
		}
		if stop != nil && resp != nil {
			break
		}
		if stop == nil {
			discard(resp)
			if stop = sleepUntil(ctx, at); stop != nil && hasBody(next) {
				next.Body.Close()
			}
		}
		if stop != nil {
			return nil, &Error{Attempts: attempt, Reason: stop, Last: failure}
		}
		var err error
		resp, err = t.base().RoundTrip(next)
		failure = failureOf(req, resp, err)
		if !repeatable(req, resp) { // this time it may have reached the handler
			return resp, err
		}
	}
	return resp, nil
}

// CloseIdleConnections passes [http.Client.CloseIdleConnections] on to Base.
func (t *Transport) CloseIdleConnections() {
	(&http.Client{Transport: t.base()}).CloseIdleConnections()
}

func (t *Transport) base() http.RoundTripper {
	if t.Base == nil {
		return http.DefaultTransport
	}
	return t.Base
}

// failureOf returns the outcome of an attempt as the policy should see it.
func failureOf(req *http.Request, resp *http.Response, err error) error {
	if err != nil {
		if willRecur(req, err) {
			return Permanent(err)
		}
		return err
	}
	switch resp.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
	case http.StatusForbidden:
		if _, stated := ParseWait(resp, time.Now()); !stated {
			return nil
		}
	default:
		return nil
	}
	return markWait(StatusError{Host: req.URL.Host, Code: resp.StatusCode}, req, resp)
}

// repeatable reports whether req can safely be sent again after an attempt that
// got resp, or nil.
func repeatable(req *http.Request, resp *http.Response) bool {
	replayable := !hasBody(req) || req.GetBody != nil
	return replayable && (idempotent(req) || unhandled(resp))
}

func idempotent(req *http.Request) bool {
	switch req.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace, "QUERY", http.MethodPut, http.MethodDelete:
		return true
	}
	// As in net/http, a key with no values counts, and is not sent.
	_, keyed := req.Header["Idempotency-Key"]
	_, xKeyed := req.Header["X-Idempotency-Key"]
	return keyed || xKeyed
}

func hasBody(req *http.Request) bool { return req.Body != nil && req.Body != http.NoBody }

// replay returns req with its body unread. A RoundTripper may not change the
// request it was given, so that takes a copy.
func replay(req *http.Request) (*http.Request, error) {
	if !hasBody(req) {
		return req, nil
	}
	body, err := req.GetBody()
	if err != nil {
		return nil, fmt.Errorf("%w: replaying the request's body: %w", ErrPermanent, err)
	}
	next := *req
	next.Body = body
	return &next, nil
}

func discard(resp *http.Response) {
	if resp == nil || resp.Body == nil {
		return
	}
	stalled := time.AfterFunc(maxDrainTime, func() { resp.Body.Close() })
	_, _ = io.CopyN(io.Discard, resp.Body, maxDrainBytes) // an error costs only the connection
	if stalled.Stop() {
		resp.Body.Close()
	}
}
