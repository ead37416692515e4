package front

import (
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stagger/stagger/admit"
)

const (
	// dialTimeout allows for one lost packet, and ends while the caller still waits for its booking.
	dialTimeout = 2500 * time.Millisecond

	// keepIdle is shorter than servers keep an idle connection: 2 s for Gunicorn, 5 s for
	// Node. A POST that is sent just as the server closes one would fail.
	keepIdle = time.Second
	maxIdle  = 1024
)

// An upstream is the server behind the proxy.
type upstream struct {
	url       *url.URL
	transport *http.Transport
	failure   atomic.Pointer[error] // of the latest call, or nil if that was answered
}

func newUpstream(u *url.URL) *upstream {
	return &upstream{url: u, transport: &http.Transport{
		DialContext:           (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSHandshakeTimeout:   headerTimeout,
		ExpectContinueTimeout: time.Second,
		IdleConnTimeout:       keepIdle,
		MaxIdleConnsPerHost:   maxIdle,
		DisableCompression:    true, // that is between the caller and the server
	}}
}

// proxy returns a handler that passes requests on. When one gets no answer, its caller
// is booked in limiter, unless that is nil.
func (u *upstream) proxy(limiter *admit.Limiter) http.Handler {
	return &httputil.ReverseProxy{
		Rewrite:    u.rewrite,
		Transport:  u.transport,
		BufferPool: &buffers{},
		// It would write a line for each stream that a stopping server cuts off.
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelWarn),
		ModifyResponse: func(*http.Response) error {
			u.failure.Store(nil)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() != nil { // the caller has left, or is being drained
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			u.failure.Store(&err)
			answerFailure(w, err, limiter)
		},
	}
}

// rewrite keeps the request as the server would have got it without the proxy: its Host,
// its query, and what a load balancer in front has said about it.
func (u *upstream) rewrite(r *httputil.ProxyRequest) {
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	r.SetURL(u.url)
	r.Out.Host = r.In.Host
	r.Out.Header["X-Forwarded-For"] = r.In.Header["X-Forwarded-For"]
	r.SetXForwarded()
	for _, name := range []string{"Forwarded", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := r.In.Header[name]; ok {
			r.Out.Header[name] = values
		}
	}
}

func answerFailure(w http.ResponseWriter, err error, limiter *admit.Limiter) {
	status := http.StatusBadGateway
	if limiter != nil {
		admit.SetHeaders(w.Header(), limiter.Refuse())
		// After any other failure the server may have acted on the request.
		if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
			status = http.StatusServiceUnavailable
			w.Header().Set("Stagger-Unhandled", "1")
		}
	}
	w.Header().Set("Cache-Control", "no-store")
	http.Error(w, "The server does not answer. Try again later.", status)
}

// buffers spares each answer a new buffer for copying.
type buffers struct{ pool sync.Pool }

type buffer = [32 << 10]byte

func (b *buffers) Get() []byte {
	if used, ok := b.pool.Get().(*buffer); ok {
		return used[:]
	}
	return new(buffer)[:]
}

func (b *buffers) Put(used []byte) { b.pool.Put((*buffer)(used)) }
