package proxy

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/stagger/stagger/proxy/internal/cache"
	"github.com/stagger/stagger/proxy/internal/httpcache"
	"github.com/stagger/stagger/proxy/internal/slots"
	"github.com/stagger/stagger/proxy/internal/upstream"
)

// readAhead is how much of a request's body must have come before it may queue,
// so that a slow sender does not hold up the upstream. It is also the largest body
// that can be part of a key.
const readAhead = 64 << 10

// An exchange is one caller's request, and the means to answer it.
type exchange struct {
	w        http.ResponseWriter
	in       *http.Request
	request  request
	proxy    *Proxy
	endpoint *endpoint
	device   slots.Device
	body     io.Reader // to stream upstream; nil if there is none
	answer   cache.Answer
	now      time.Time // when the answer was had
	booked   time.Time // when to come back, for a caller who gets no answer
}

// ServeHTTP answers a request, and leaves it as it found it.
//
// While it waits for the upstream it suspends the server's WriteTimeout, and it
// gives the caller 30 s for a request's body and for each part of an answer. If
// a streamed answer breaks off, it panics with [http.ErrAbortHandler], so that
// the caller cannot take a part for the whole.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if x := p.receive(w, r); x != nil {
		x.send(&x.answer)
	}
}

// receive returns an exchange that has its answer, or nil if it has turned the
// request away.
//
// It is a call of its own so that its large frame is gone when the answer is
// written. net/http needs most of an 8 KiB stack for that, and growing the stack
// once more would cost each new connection about as much as the rest of a hit.
func (p *Proxy) receive(w http.ResponseWriter, r *http.Request) *exchange {
	e := p.settings.Load().match(r.URL.Path)
	if e == nil {
		p.unrouted.Inc()
		http.Error(w, "no route covers this path", http.StatusNotFound)
		return nil
	}
	x := &exchange{w: w, in: r, proxy: p, endpoint: e, device: slots.DeviceOf(r.Header), now: time.Now()}
	var rejected *rejection
	if x.request, rejected = e.accept(r); rejected != nil {
		x.reject(rejected.status, rejected.text)
		return nil
	}
	if x.hasBody() {
		if err := x.readBody(); err != nil {
			f := cache.BodyFailure(err)
			x.reject(f.Status, f.Text)
			return nil
		}
	}
	x.answer = x.findAnswer()
	return x
}

// hasBody reports whether a body goes upstream. With the route's key, only that
// of a POST that reads does.
func (x *exchange) hasBody() bool {
	return x.isPostRead() || x.in.ContentLength != 0 && x.endpoint.Key == nil
}

func (x *exchange) isPostRead() bool { return x.in.Method == http.MethodPost && x.request.isRead() }

// readBody waits for the start of the request's body. If that is all of a POST
// that reads, it becomes part of the request. Otherwise the body is streamed.
func (x *exchange) readBody() error {
	if x.in.ContentLength > x.endpoint.settings.config.MaxBody {
		return &http.MaxBytesError{Limit: x.endpoint.settings.config.MaxBody}
	}
	control := http.NewResponseController(x.w)
	_ = control.SetReadDeadline(time.Now().Add(callerTimeout))
	body := http.MaxBytesReader(x.w, cmp.Or[io.ReadCloser](x.in.Body, http.NoBody), x.endpoint.settings.config.MaxBody)
	start, err := io.ReadAll(io.LimitReader(body, readAhead+1))
	if err != nil {
		return err
	}
	if x.isPostRead() && len(start) <= readAhead {
		_ = control.SetReadDeadline(time.Time{})
		x.request.setBody(start)
	} else {
		x.body = io.MultiReader(bytes.NewReader(start), body)
	}
	x.now = time.Now()
	return nil
}

// findAnswer gets the answer: past the cache, from a shared board, or by the request's
// own key.
func (x *exchange) findAnswer() cache.Answer {
	if !x.cacheable() {
		return x.pass()
	}
	if x.endpoint.Rows != nil && !x.isPostRead() {
		if a, ok := x.fromBoard(); ok {
			return a
		}
		x.request = x.unshared()
	}
	return x.get(&x.request, func() *cache.Plan { return x.plan(&x.request) })
}

func (x *exchange) cacheable() bool {
	if !x.request.isRead() || x.body != nil {
		return false
	}
	return x.endpoint.TTL > 0 || !x.directives().NoStore() && !httpcache.HasPrecondition(x.request.header)
}

// directives returns what the caller may ask of the cache.
func (x *exchange) directives() httpcache.RequestDirectives {
	if x.endpoint.TTL > 0 {
		// One caller must not send everyone's request upstream.
		return httpcache.RequestDirectives{}
	}
	return httpcache.DirectivesOf(x.request.header)
}

// get answers a request through the cache. A hit has no need of a plan.
func (x *exchange) get(q *request, plan func() *cache.Plan) cache.Answer {
	lookup := cache.Request{Rules: &x.endpoint.rules, Key: q.key, Header: q.header, Directives: x.directives()}
	answer, hit := x.proxy.cache.Lookup(lookup, x.now)
	switch {
	case !hit:
		answer = x.await(func() cache.Answer { return x.proxy.cache.Fetch(x.in.Context(), lookup, plan()) })
		x.endpoint.advice.missed(q, &answer)
	case answer.Due:
		x.proxy.cache.Refresh(lookup, plan())
	}
	return answer
}

// plan says how to ask the upstream, for this caller.
func (x *exchange) plan(q *request) *cache.Plan {
	e := x.endpoint
	call := upstream.Call{Route: e.Path, Weight: e.Weight * float64(q.places()), HasTTL: e.TTL > 0, Signal: (*upstream.Signal)(e.QuotaSignal)}
	call.Credentials, call.Account = q.credentials()
	call.Caller, call.Group = x.caller(call.Account)
	call.Address = x.address()
	p := x.proxy // the call may outlive the exchange
	call.Outdated = func() bool { return p.settings.Load() != e.settings }
	if e.Key != nil {
		call.Secret, call.Account = e.Key.Value, []string{e.Key.Value}
	}
	coarse := q.coarseKey()
	return &cache.Plan{Out: q.outgoing(), Call: call, Resource: q.resource(), Coarse: coarse, CoarseResource: q.coarseResource(), Released: q.releasedKeys(coarse)}
}

// caller tells apart those who share a quota. The devices that share a credential
// are callers of their own, and its group.
func (x *exchange) caller(credentials []string) (caller, group string) {
	if len(credentials) > 0 {
		group = "credential " + strings.Join(credentials, "\n")
	}
	switch {
	case x.device.ID != "":
		return "device " + x.device.ID + "\n" + group, group
	case group != "":
		return group, group
	}
	return x.address(), ""
}

func (x *exchange) address() string {
	remote, _ := netip.ParseAddrPort(x.in.RemoteAddr)
	address := remote.Addr().Unmap()
	if address.Is6() {
		network, _ := address.Prefix(64) // one machine may have all of it
		address = network.Addr()
	}
	return "address " + address.String()
}

// pass streams a request and its answer, past the cache but not past the limits.
func (x *exchange) pass() cache.Answer {
	plan := x.plan(&x.request)
	if x.body != nil {
		plan.Out.Body, plan.Out.ContentLength = io.NopCloser(x.body), x.in.ContentLength
	}
	answer := x.await(func() cache.Answer { return cache.Forward(x.in.Context(), &x.endpoint.rules, plan) })
	if resp := answer.Stream; resp != nil && resp.StatusCode < http.StatusBadRequest {
		for _, changed := range x.request.changed(resp.Header) {
			for _, resource := range changed.resources() {
				x.proxy.cache.Invalidate(resource)
			}
		}
	}
	return answer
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
