package proxy

import (
	"bufio"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/stagger/stagger/proxy/internal/cache"
	"github.com/stagger/stagger/proxy/internal/httpcache"
	"github.com/stagger/stagger/proxy/internal/route"
	"github.com/stagger/stagger/proxy/internal/slots"
	"github.com/stagger/stagger/proxy/internal/upstream"
)

// readAhead is how much of a request's body must have come before it may queue,
// so that a slow sender does not hold up the upstream.
const readAhead = 64 << 10

// An exchange is one caller's request, and the means to answer it.
type exchange struct {
	w        http.ResponseWriter
	in       *http.Request
	request  route.Request
	endpoint *endpoint
	cache    *cache.Cache
	device   slots.Device
	now      time.Time // when the answer was had
}

// ServeHTTP answers a request, and leaves it as it found it.
//
// While it waits for the upstream it suspends the server's WriteTimeout, and it
// gives the caller 30 s for a request's body and for each part of an answer. If
// a streamed answer breaks off, it panics with [http.ErrAbortHandler], so that
// the caller cannot take a part for the whole.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s := p.settings.Load()
	matched := s.table.Match(r.URL.Path)
	if matched == nil {
		p.metrics.unrouted.Inc()
		http.Error(w, "no route covers this path", http.StatusNotFound)
		return
	}
	x := exchange{w: w, in: r, endpoint: s.endpoints[matched.Index], cache: p.cache, device: slots.DeviceOf(r.Header), now: time.Now()}
	var rejection *route.Rejection
	if x.request, rejection = matched.Accept(r); rejection != nil {
		x.reject(rejection.Status, rejection.Text)
		return
	}

	directives, cacheable := x.directives()
	if !cacheable {
		x.pass()
		return
	}
	lookup := cache.Request{Rules: &x.endpoint.rules, Key: x.request.Key, Header: x.request.Header, Directives: directives}
	answer, hit := p.cache.Lookup(lookup, x.now)
	switch {
	case !hit:
		answer = x.await(func() cache.Answer { return p.cache.Fetch(r.Context(), lookup, x.plan()) })
		x.endpoint.advice.missed(&x.request, &answer)
	case answer.Due:
		p.cache.Refresh(lookup, x.plan())
	}
	x.send(&answer)
}

// directives returns what the caller may ask of the cache, and whether the cache
// can answer it at all.
func (x *exchange) directives() (_ httpcache.RequestDirectives, cacheable bool) {
	if !x.request.IsRead() || x.hasBody() {
		return httpcache.RequestDirectives{}, false
	}
	if x.endpoint.TTL > 0 {
		// One caller must not send everyone's request upstream.
		return httpcache.RequestDirectives{}, true
	}
	d := httpcache.DirectivesOf(x.request.Header)
	return d, !d.NoStore() && !httpcache.HasPrecondition(x.request.Header)
}

// hasBody reports whether a body goes upstream. None does with the route's key.
func (x *exchange) hasBody() bool { return x.in.ContentLength != 0 && x.endpoint.Key == nil }

// plan says how to ask the upstream, for this caller.
func (x *exchange) plan() *cache.Plan {
	e := x.endpoint
	call := upstream.Call{Route: e.Path, Weight: e.Weight * float64(x.request.Places()), Signal: (*upstream.Signal)(e.QuotaSignal)}
	call.Credentials, call.Account = x.request.Credentials()
	call.Caller = x.caller(call.Account)
	if e.Key != nil {
		call.Secret, call.Account = e.Key.Value, []string{e.Key.Value}
	}
	return &cache.Plan{Out: x.request.Outgoing(), Call: call, Resource: x.request.Resource(), Coarse: x.request.CoarseKey()}
}

// caller tells apart those who share a quota.
func (x *exchange) caller(credentials []string) string {
	if len(credentials) > 0 {
		return "credential " + strings.Join(credentials, "\n")
	}
	if x.device.ID != "" {
		return "device " + x.device.ID
	}
	remote, _ := netip.ParseAddrPort(x.in.RemoteAddr)
	address := remote.Addr().Unmap()
	if address.Is6() {
		network, _ := address.Prefix(64) // one machine may have all of it
		address = network.Addr()
	}
	return "address " + address.String()
}

// pass streams a request and its answer, past the cache but not past the limits.
func (x *exchange) pass() {
	plan := x.plan()
	if x.hasBody() {
		if err := x.attachBody(plan.Out); err != nil {
			f := cache.BodyFailure(err)
			x.reject(f.Status, f.Text)
			return
		}
	}
	answer := x.await(func() cache.Answer { return cache.Forward(x.in.Context(), &x.endpoint.rules, plan) })
	if resp := answer.Stream; resp != nil && resp.StatusCode < http.StatusBadRequest {
		for _, changed := range x.request.Changed(resp.Header) {
			x.cache.Invalidate(changed.Resource(), changed.WriterKeys()...)
		}
	}
	x.send(&answer)
}

func (x *exchange) attachBody(out *http.Request) error {
	if x.in.ContentLength > x.endpoint.maxBody {
		return &http.MaxBytesError{Limit: x.endpoint.maxBody}
	}
	_ = http.NewResponseController(x.w).SetReadDeadline(time.Now().Add(callerTimeout))
	body := bufio.NewReaderSize(http.MaxBytesReader(x.w, x.in.Body, x.endpoint.maxBody), readAhead)
	if _, err := body.Peek(readAhead); err != nil && err != io.EOF {
		return err
	}
	out.Body, out.ContentLength = io.NopCloser(body), x.in.ContentLength
	return nil
}

// await waits for the upstream. The time is not the caller's fault, and on
// HTTP/2 a write deadline resets the stream even if nothing is being written.
func (x *exchange) await(get func() cache.Answer) cache.Answer {
	suspendDeadline(x.w)
	answer := get()
	renewDeadline(x.w)
	x.now = time.Now()
	return answer
}
