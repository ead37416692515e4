package upstream

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"
)

const (
	maxHeaderBytes = 64 << 10
	// streamIdle is how long a stream may be silent.
	streamIdle = 5 * time.Minute
)

var (
	errTimeout = errors.New("the upstream did not answer in time")
	errHungUp  = errors.New("the upstream closed the connection")
	errStatus  = errors.New("the status is not that of an answer")
)

// A sender sends a request exactly once, within the timeout. What goes wrong
// on the way comes out as a [*Failure].
type sender struct {
	settings *atomic.Pointer[Settings]
	base     http.RoundTripper
	report   *reporter
}

// baseTransport returns what carries the requests: given, or by default a
// transport of its own.
func baseTransport(given http.RoundTripper, idle int) http.RoundTripper {
	if given == nil {
		given = &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			DialContext:            (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			ForceAttemptHTTP2:      true,
			TLSHandshakeTimeout:    10 * time.Second,
			MaxIdleConnsPerHost:    idle,
			IdleConnTimeout:        90 * time.Second,
			MaxResponseHeaderBytes: maxHeaderBytes,
		}
	}
	t, ok := given.(*http.Transport)
	if !ok {
		return given
	}
	t = t.Clone()
	if t.HTTP2 == nil {
		t.HTTP2 = &http.HTTP2Config{
			// All calls share one connection, which would be kept if it went silent.
			SendPingTimeout: 10 * time.Second, PingTimeout: 5 * time.Second,
			// This much is held for each caller who reads slowly.
			MaxReceiveBufferPerStream: 256 << 10,
		}
	}
	// The transport would quietly repeat a request that met a closed connection,
	// and the quota would not see it. Proxy is the one hook that runs before
	// each attempt and can stop it.
	proxy := t.Proxy
	t.Proxy = func(req *http.Request) (*url.URL, error) {
		if a, ok := req.Context().Value(attemptKey{}).(*attempt); ok && a.connected.Load() {
			return nil, errHungUp
		}
		if proxy == nil {
			return nil, nil
		}
		return proxy(req)
	}
	return t
}

// An attempt is one request on its way, and then the body of its answer.
type attempt struct {
	route  string
	report *reporter

	caller   context.Context
	ctx      context.Context
	cancel   context.CancelCauseFunc
	deadline *time.Timer

	dialled, connected atomic.Bool
	uploadErr          atomic.Pointer[error]
	streams            atomic.Bool
	body               io.ReadCloser
}

type attemptKey struct{}

func (s sender) RoundTrip(req *http.Request) (*http.Response, error) {
	x, settings := exchangeOf(req), s.settings.Load()
	a := &attempt{route: x.Route, report: s.report, caller: req.Context()}
	a.ctx, a.cancel = context.WithCancelCause(req.Context())
	a.deadline = time.AfterFunc(settings.Timeout, func() { a.cancel(errTimeout) })

	x.sent = time.Now()
	resp, err := s.base.RoundTrip(a.outgoing(req, settings))
	x.reached = err == nil || !a.unsent(err)
	if err == nil && resp.StatusCode < http.StatusOK {
		_ = resp.Body.Close()
		err = errStatus
	}
	if err != nil {
		defer a.end()
		s.report.called(0, 0)
		return nil, a.failure("the upstream cannot be reached", err)
	}
	s.report.called(resp.StatusCode, time.Since(x.sent))
	a.body, resp.Body, resp.Request = resp.Body, a, req
	x.onStream = append(x.onStream, func() { a.streams.Store(true) })
	return resp, nil
}

func (a *attempt) outgoing(req *http.Request, settings *Settings) *http.Request {
	out := req.Clone(httptrace.WithClientTrace(context.WithValue(a.ctx, attemptKey{}, a), &httptrace.ClientTrace{
		GetConn: func(string) { a.dialled.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { a.connected.Store(true) },
	}))
	if out.Body != nil && out.Body != http.NoBody {
		out.Body = upload{out.Body, a}
	}
	if out.Header == nil {
		out.Header = http.Header{}
	}
	maps.Copy(out.Header, settings.Header)
	if host := settings.Header.Get("Host"); host != "" {
		out.Host = host
	}
	// Left to itself, the transport asks for gzip and unpacks it, so that the
	// answer can be searched.
	if x := exchangeOf(req); x.Secret != "" || x.Signal != nil || len(x.Credentials)+len(settings.Secrets) > 0 {
		delete(out.Header, "Accept-Encoding")
	}
	if len(out.Header["User-Agent"]) == 0 {
		out.Header.Set("User-Agent", "stagger")
	}
	out.Header.Add("Via", "1.1 stagger")
	return out
}

// unsent reports whether the request surely did not leave. A transport that
// tells nothing of its connections leaves only its error to go by.
func (a *attempt) unsent(err error) bool {
	network, ok := errors.AsType[*net.OpError](err)
	return !a.connected.Load() && (a.dialled.Load() || ok && network.Op == "dial")
}

func (a *attempt) Read(p []byte) (int, error) {
	if a.streams.Load() {
		a.deadline.Reset(streamIdle)
	}
	n, err := a.body.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // only a bare EOF is a clean end
		err = a.failure("the upstream's answer broke off", err)
	}
	return n, err
}

func (a *attempt) Close() error {
	defer a.end()
	return a.body.Close()
}

func (a *attempt) end() {
	a.deadline.Stop()
	a.cancel(nil)
}

// failure returns the error as it is if the caller is the cause, and otherwise
// reports it as the upstream's.
func (a *attempt) failure(text string, err error) error {
	if uploadErr := a.uploadErr.Load(); uploadErr != nil {
		return *uploadErr
	}
	f := &Failure{Status: http.StatusBadGateway, Text: text, hungUp: errors.Is(err, errHungUp)}
	switch {
	case a.caller.Err() != nil:
		return a.caller.Err()
	case errors.Is(context.Cause(a.ctx), errTimeout):
		f.Status, f.Text, err = http.StatusGatewayTimeout, errTimeout.Error(), errTimeout
	case a.ctx.Err() != nil: // the body was closed
		return a.ctx.Err()
	case errors.Is(err, errStatus):
		f.Text = "the upstream's answer is not valid HTTP"
	}
	f.Detail = describe(err)
	a.report.failed(a.route, text+": "+f.Detail)
	return f
}

// An upload is a request's body, whose errors are not the upstream's.
type upload struct {
	io.ReadCloser
	attempt *attempt
}

func (u upload) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	if err != nil && err != io.EOF {
		u.attempt.uploadErr.Store(&err)
	}
	return n, err
}

// describe returns a transport's error in words that are safe to log. Only
// errors from below HTTP are quoted, as the others may quote the exchange.
func describe(err error) string {
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Error()
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificate.Error()
	}
	for _, known := range []error{errTimeout, errHungUp, errStatus, io.ErrUnexpectedEOF, io.EOF} {
		if errors.Is(err, known) {
			return known.Error()
		}
	}
	return "the connection was lost, or the answer is not valid HTTP"
}

// A repeater sends a read once more if it met a closed connection, since an
// idle one may close at any moment. The second attempt queues like the first.
type repeater struct{ next http.RoundTripper }

func (r repeater) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := r.next.RoundTrip(req)
	if f, ok := errors.AsType[*Failure](err); ok && f.hungUp && isPlainRead(req) {
		return r.next.RoundTrip(req)
	}
	return resp, err
}

func isPlainRead(req *http.Request) bool {
	return (req.Method == http.MethodGet || req.Method == http.MethodHead) && (req.Body == nil || req.Body == http.NoBody)
}
