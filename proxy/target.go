package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	upstream "github.com/stagger/stagger/proxy/internal/gate"
)

const maxHeaderBytes = 64 << 10

var (
	errTimeout = errors.New("the upstream did not answer in time")
	errHungUp  = errors.New("the upstream closed the connection")
)

// A target is an upstream, with its connections and its gate.
type target struct {
	name      string
	base      *url.URL
	queue     time.Duration
	timeout   time.Duration
	gate      *upstream.Gate
	transport http.RoundTripper
}

func newTransport(c Upstream) http.RoundTripper {
	if t, ok := c.Transport.(*http.Transport); ok {
		t = t.Clone()
		t.Proxy, t.MaxIdleConnsPerHost = refuseRepeats, c.Concurrency
		return t
	} else if c.Transport != nil {
		return c.Transport
	}
	return &http.Transport{
		Proxy:                  refuseRepeats,
		DialContext:            (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		ForceAttemptHTTP2:      true,
		TLSHandshakeTimeout:    10 * time.Second,
		MaxIdleConnsPerHost:    c.Concurrency,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
}

// A reply is an upstream's response whose body is still to be read. It holds a
// place among the running calls until it is closed.
type reply struct {
	*http.Response
	body           io.Reader // Body, masked
	sent, received time.Time
	pass           *upstream.Pass
	deadline       *time.Timer
	cancel         context.CancelCauseFunc
}

func (r *reply) close() {
	r.deadline.Stop()
	_ = r.Body.Close()
	r.cancel(nil)
	r.pass.Leave()
}

// send makes exactly one request. Go's transport would quietly repeat one that
// met a closed connection, which the quota would not see; send stops that, and
// fails with errHungUp. If it fails, it has finished with the pass.
func (t *target) send(ctx context.Context, out *http.Request, pass *upstream.Pass) (*reply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	ctx = context.WithValue(ctx, connectedKey{}, &connected)
	r := &reply{sent: time.Now(), pass: pass, cancel: cancel}
	r.deadline = time.AfterFunc(t.timeout, func() { cancel(errTimeout) })

	var err error
	if r.Response, err = t.transport.RoundTrip(out.WithContext(ctx)); err != nil { //nolint:bodyclose // the reply closes it
		r.deadline.Stop()
		cancel(nil)
		pass.Failed(connected.Load())
		pass.Leave()
		return nil, err
	}
	r.body, r.received = r.Body, time.Now()
	return r, nil
}

type connectedKey struct{}

// refuseRepeats is a Transport.Proxy: the one hook that runs before each of a
// request's attempts and can stop it.
func refuseRepeats(out *http.Request) (*url.URL, error) {
	if connected, ok := out.Context().Value(connectedKey{}).(*atomic.Bool); ok && connected.Load() {
		return nil, errHungUp
	}
	return http.ProxyFromEnvironment(out)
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
	for _, known := range []error{errTimeout, errHungUp, io.ErrUnexpectedEOF, io.EOF} {
		if errors.Is(err, known) {
			return known.Error()
		}
	}
	return "the answer is not valid HTTP"
}
