package proxy

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	bodyTooLarge = "the request's body is too large"

	// readAhead is how much of a request's body must have come before it may
	// queue, so that a slow sender does not hold up the upstream.
	readAhead = 64 << 10
)

// passThrough streams a request and its answer, past the cache but not past
// the gate.
func (p *Proxy) passThrough(x *exchange) {
	out := x.outgoing(x.r.Method)
	if x.r.ContentLength != 0 && x.route.key == nil && !p.attachBody(x, out) {
		return
	}
	x.waited = true
	pass, failed := x.enter(x.r.Context(), false, x.route.target.queue)
	var r *reply
	if failed == nil {
		r, failed = p.call(x.r.Context(), &x.request, out, pass)
	}
	if failed != nil {
		x.sendFailure(failed)
		return
	}
	defer r.close()

	reason := "method"
	switch x.r.Method {
	case http.MethodGet, http.MethodHead:
		reason = "bypass"
	case http.MethodOptions:
	default:
		if r.StatusCode < http.StatusBadRequest {
			p.invalidate(x, out.URL, r.Header)
		}
	}
	x.sendStream(r, cacheStatus(reason, r.StatusCode, ""))
}

// attachBody reports false if it has had to refuse the request.
func (p *Proxy) attachBody(x *exchange, out *http.Request) bool {
	if x.r.ContentLength > p.maxBody {
		x.refuse(http.StatusRequestEntityTooLarge, bodyTooLarge)
		return false
	}
	_ = http.NewResponseController(x.w).SetReadDeadline(time.Now().Add(clientTimeout))
	body := bufio.NewReaderSize(http.MaxBytesReader(x.w, x.r.Body, p.maxBody), readAhead)
	_, err := body.Peek(readAhead)
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		x.refuse(http.StatusRequestEntityTooLarge, bodyTooLarge)
	case err != nil && err != io.EOF:
		x.refuse(http.StatusBadRequest, "the request's body broke off")
	default:
		out.Body, out.ContentLength = io.NopCloser(body), x.r.ContentLength
		return true
	}
	return false
}

// invalidate drops what a write has changed (RFC 9111 §4.4): the caller's own
// copies, and those for callers without credentials.
func (p *Proxy) invalidate(x *exchange, written *url.URL, response http.Header) {
	changed := []*url.URL{x.url}
	for _, name := range []string{"Location", "Content-Location"} {
		if text := response.Get(name); text != "" {
			if u, err := written.Parse(text); err == nil && (u.Host == written.Host || u.Host == x.r.Host) {
				changed = append(changed, x.route.localURL(u))
			}
		}
	}
	for _, u := range changed {
		own, _ := x.route.keyOf(u, x.header, nil)
		p.store.Delete(own)
		if public, _ := x.route.keyOf(u, nil, nil); public != own {
			p.store.Delete(public)
		}
	}
}

// localURL is the reverse of upstreamURL.
func (r *route) localURL(u *url.URL) *url.URL {
	path := strings.TrimPrefix(u.Path, strings.TrimSuffix(r.target.base.Path, "/"))
	if r.strip {
		path = r.prefix + path
	}
	return &url.URL{Path: path, RawPath: u.RawPath, RawQuery: u.RawQuery}
}
