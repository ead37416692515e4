// Package upstream makes the calls to one upstream, within its limits.
package upstream

import (
	"cmp"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/redis"
	"github.com/stagger/stagger/retry"
)

// DefaultConcurrency is how many calls run at once if no number is stated.
const DefaultConcurrency = 32

// Settings describe an upstream.
type Settings struct {
	Name, URL string // together they name what is stored about it
	Limits    []units.Limit

	// Concurrency is the most calls that all Replicas run at once. If it is
	// zero, DefaultConcurrency applies, and calls that hang make way for others.
	Concurrency int
	Replicas    int

	Queue     time.Duration // how long a call may wait for its turn
	Timeout   time.Duration // how long it may then take
	Header    http.Header   // sent with every call, in place of the caller's
	Transport http.RoundTripper
}

func (s *Settings) concurrency() int {
	return max(cmp.Or(s.Concurrency, DefaultConcurrency)/max(s.Replicas, 1), 1)
}

// An Env is what the upstreams of one proxy share.
type Env struct {
	Redis   *redis.Conn // may be nil
	Log     *slog.Logger
	Metrics *metrics.Set
}

// An Upstream is an [http.RoundTripper] for requests whose context comes from
// [WithCall]. Its errors are a [*Refusal], a [*Failure], [ErrNeedless], and
// those of the request's context and body.
type Upstream struct {
	http.RoundTripper
	settings atomic.Pointer[Settings]
	base     http.RoundTripper
	limiter  *limiter
	report   *reporter
}

// New returns an upstream, which must be closed before env's stores are.
func New(s Settings, env Env) (*Upstream, error) {
	u := &Upstream{base: baseTransport(s.Transport, s.concurrency()), report: newReporter(s.Name, env)}
	u.settings.Store(&s)
	u.limiter = newLimiter(sender{&u.settings, u.base, u.report}, &s, env, u.report)
	u.RoundTripper = masker{repeater{u.limiter}, u.report}
	u.report.gauge("stagger_upstream_running", func() float64 { n, _ := u.limiter.gate.Load(); return float64(n) })
	u.report.gauge("stagger_upstream_queued", func() float64 { _, n := u.limiter.gate.Load(); return float64(n) })
	return u, nil
}

// Ready waits until the upstream has its part of a shared quota.
func (u *Upstream) Ready() {}

// Close ends the connections and the work in the background.
func (u *Upstream) Close() {
	(&http.Client{Transport: u.base}).CloseIdleConnections()
	u.report.close()
}

// Backoff returns a random delay that doubles with the failures up to a cap.
// Unlike a client's, it is never under floor: the proxy has a herd behind it,
// and a delay near zero would be taken up at once.
func Backoff(failures int, floor, limit time.Duration) time.Duration {
	return floor + retry.Policy{Base: floor, Cap: limit - floor}.Delay(failures)
}
