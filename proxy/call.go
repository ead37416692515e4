package proxy

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"net/http"
	"time"

	upstream "github.com/stagger/stagger/proxy/internal/gate"
	"github.com/stagger/stagger/proxy/internal/httpcache"
	"github.com/stagger/stagger/proxy/internal/slots"
	"github.com/stagger/stagger/retry"
)

// signalWindow is how much of a body is searched for a route's quota signal.
const signalWindow = 16 << 10

// A failure is why there is no answer. Its text goes to callers, so it never
// holds anything that a caller or an upstream wrote.
type failure struct {
	status int
	text   string
	until  time.Time // asking again any sooner is pointless
	held   bool      // the gate or a pause is the cause, not this key
	theirs int       // the upstream's status, if there was one
}

func refused(err error) *failure {
	f := &failure{status: http.StatusServiceUnavailable, text: "the proxy is shutting down", until: time.Now(), held: true}
	if refusal, ok := errors.AsType[*upstream.Refusal](err); ok {
		f.text, f.until = refusal.Error(), f.until.Add(refusal.Wait)
	}
	return f
}

func (p *Proxy) broken(r *route, text string, err error) *failure {
	if errors.Is(err, context.Canceled) {
		return refused(err)
	}
	f := &failure{status: http.StatusBadGateway, text: text}
	if errors.Is(err, errTimeout) {
		f.status, f.text = http.StatusGatewayTimeout, errTimeout.Error()
	}
	if err != nil {
		text += ": " + describe(err)
	}
	p.log.Warn("upstream call failed", "route", r.name, "error", text)
	return f
}

// enter waits for the gate to let a request through.
func (q *request) enter(ctx context.Context, refresh bool, patience time.Duration) (*upstream.Pass, *failure) {
	call := upstream.Call{Credential: q.account(), Weight: q.route.weight, Refresh: refresh, Patience: patience}
	pass, err := q.route.target.gate.Enter(ctx, call)
	if err != nil {
		return nil, refused(err)
	}
	return pass, nil
}

// call sends a request, and tells the gate what came of it. A request to slow
// down is a failure; any other status is a reply, with its secrets masked.
func (p *Proxy) call(ctx context.Context, q *request, out *http.Request, pass *upstream.Pass) (*reply, *failure) {
	r, err := q.route.target.send(ctx, out, pass)
	if errors.Is(err, errHungUp) && isRead(out.Method) {
		// An idle connection may have closed just then. Queue for another try.
		var f *failure
		if pass, f = q.enter(ctx, false, q.route.target.queue); f != nil {
			return nil, f
		}
		p.metrics.called(q.route, nil)
		r, err = q.route.target.send(ctx, out, pass)
	}
	p.metrics.called(q.route, r)
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, &failure{status: http.StatusRequestEntityTooLarge, text: bodyTooLarge}
	} else if err != nil {
		return nil, p.broken(q.route, "the upstream cannot be reached", err)
	}

	if told, ok := q.route.throttles(r); ok {
		length := pass.Throttled(told)
		r.close()
		p.log.Warn("upstream asked for a pause", "route", q.route.name, "status", r.StatusCode, "seconds", length.Seconds())
		f := refused(&upstream.Refusal{Reason: upstream.Paused, Wait: length})
		f.theirs = r.StatusCode
		return nil, f
	}
	pass.Answered()
	if r.StatusCode >= http.StatusInternalServerError {
		p.log.Warn("upstream call failed", "route", q.route.name, "status", r.StatusCode)
	}

	httpcache.DropHopByHop(r.Header)
	delete(r.Header, slots.SleepHeader)
	if m := q.mask(r.StatusCode); len(m) > 0 {
		if coding := r.Header.Get("Content-Encoding"); coding != "" && coding != "identity" && r.Body != http.NoBody {
			r.close()
			return nil, p.broken(q.route, "the upstream's answer is in an encoding that was not asked for", nil)
		}
		m.applyToHeader(r.Header)
		r.body = &maskReader{mask: m, source: r.body}
	}
	return r, nil
}

// throttles reports whether a reply asks for a pause, and of what length if it
// says.
func (rt *route) throttles(r *reply) (time.Duration, bool) {
	told, stated := retry.ParseAfter(r.Header, r.received)
	switch {
	case r.StatusCode == http.StatusTooManyRequests, r.StatusCode == http.StatusServiceUnavailable && stated:
		return told, true
	case rt.signal == nil || r.StatusCode != rt.signal.Status:
		return 0, false
	}
	buffered := bufio.NewReaderSize(r.body, signalWindow)
	r.body = buffered
	head, _ := buffered.Peek(signalWindow) // a broken body fails again when it is read
	return told, bytes.Contains(head, []byte(rt.signal.Contains))
}

// mask returns what must not appear in an answer. A successful answer may tell
// callers their own credentials, since it is stored for them alone.
func (q *request) mask(status int) mask {
	m := mask{}.with(q.route.secret)
	if status >= http.StatusBadRequest {
		for _, credential := range q.credentials() {
			m = m.withCredential(credential)
		}
	}
	return m
}
