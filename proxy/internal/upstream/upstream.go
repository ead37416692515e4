// Package upstream makes the calls to one upstream, within its limits. A call
// passes through a chain of RoundTrippers, and its answer comes back up:
//
//	masker    keeps secrets out of the answer
//	repeater  tries a read again that met a closed connection
//	pauser    stops while the upstream has said to wait, or keeps failing
//	limiter   queues for a slot and for quota
//	listener  tells the pauser's breakers how the call went
//	sender    sends exactly one request, within the timeout
package upstream

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/disk"
	"github.com/stagger/stagger/proxy/internal/ledger"
	"github.com/stagger/stagger/proxy/internal/pause"
	"github.com/stagger/stagger/proxy/internal/quota"
	"github.com/stagger/stagger/proxy/internal/redis"
)

// DefaultConcurrency is how many calls run at once if no number is stated.
const DefaultConcurrency = 32

// An ID is what an upstream's count of calls and its pauses belong to.
type ID struct {
	URL    string // without a slash at its end
	Number int    // tells apart upstreams with the same URL
}

func (id ID) fileName() string { return pause.Digest(id.URL) + "-" + strconv.Itoa(id.Number) }

// File returns the upstream's file in the state folder.
func (id ID) File(folder *disk.Folder) *disk.Shared { return folder.Share("upstream-" + id.fileName()) }

// Settings describe an upstream.
type Settings struct {
	Name   string // for logs and metrics; with the URL, it also names the keys in Redis
	Limits []units.Limit

	// Concurrency is the most calls that all Replicas run at once. If it is
	// zero, DefaultConcurrency applies, and calls that hang make way for others.
	Concurrency int
	Replicas    int

	Queue     time.Duration // how long a call may wait for its turn
	Timeout   time.Duration // how long it may then take
	Pause     time.Duration // how long a pause starts at if the upstream does not say; zero for 2 s
	Header    http.Header   // sent with every call, in place of the caller's
	Secrets   []string      // the values of Header that are masked in answers
	Transport http.RoundTripper
}

func (s *Settings) concurrency() int {
	return max(cmp.Or(s.Concurrency, DefaultConcurrency)/max(s.Replicas, 1), 1)
}

// An Env is what the upstreams of one proxy share.
type Env struct {
	Redis   *redis.Conn  // may be nil
	Disk    *disk.Folder // may be nil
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
	pauses   *pause.Table
	report   *reporter
	stop     context.CancelFunc // ends the probes that no caller waits for
}

// New returns an upstream, which must be closed before env's stores are.
func New(id ID, s Settings, env Env) (*Upstream, error) {
	u := &Upstream{base: baseTransport(s.Transport, s.concurrency())}
	u.settings.Store(&s)
	u.report = &reporter{env: env, settings: &u.settings}
	u.report.register()
	u.limiter = newLimiter(listener{sender{&u.settings, u.base, u.report}, &u.settings, u.report}, &u.settings, u.report)
	u.limiter.budget = openBudget(id, env.Disk, &u.settings)
	name := pause.Digest(s.Name + " " + id.URL)
	stores := quota.Config{
		Name: name, FileName: id.fileName(), Limits: s.Limits, Timeout: s.Timeout,
		Redis: env.Redis, Folder: env.Disk, Log: u.report.log(), Changed: u.limiter.wake,
	}
	if env.Disk != nil {
		stores.Shared = id.File(env.Disk)
	}
	u.pauses = pause.Open(name, env.Redis, stores.Shared)
	lifetime, stop := context.WithCancel(context.Background())
	u.stop = stop
	u.RoundTripper = masker{repeater{pauser{u.limiter, &u.settings, u.pauses, u.report, lifetime}}, &u.settings, u.report}

	u.limiter.mu.Lock() // the quota may wake the limiter before Open has returned
	var err error
	u.limiter.quota, err = quota.Open(stores)
	u.limiter.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return u, nil
}

// Reload changes all settings but Transport. The count of calls,
// the pauses and the queue stay. Only one goroutine may call it at a time.
func (u *Upstream) Reload(s Settings) error {
	l := u.limiter
	l.mu.Lock()
	if err := l.quota.SetLimits(s.Limits, s.Timeout); err != nil {
		l.mu.Unlock()
		return err
	}
	u.settings.Store(&s)
	l.mu.Unlock()
	u.report.register()
	l.wake()
	return nil
}

// Name returns the name in the upstream's latest settings.
func (u *Upstream) Name() string { return u.settings.Load().Name }

// Resume lifts every pause, here and in the stores.
func (u *Upstream) Resume() error { return u.pauses.Lift() }

// Ready waits until the upstream has had its chance of a share in the quota.
func (u *Upstream) Ready() { u.limiter.quota.Ready() }

// A Status is how an upstream stands.
type Status struct {
	Running, Queued int
	pause.Status
	NoShare bool          // it has no quota to call with, and cannot reach the store for some
	Limits  []LimitStatus // from the shortest span to the longest
}

// A LimitStatus is how much of a limit all replicas have left.
type LimitStatus struct {
	Limit     units.Limit
	Remaining float64
	Wait      time.Duration // until it has room for a call
}

// Status returns how the upstream stands now, for calls of a weight.
func (u *Upstream) Status(weight float64) Status {
	s := Status{Status: u.pauses.Status()}
	l := u.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	s.Running, s.Queued = len(l.running), l.queue.length
	s.NoShare = l.quota.Stranded()
	usage, now := l.quota.Usage()
	for _, limit := range usage {
		s.Limits = append(s.Limits, LimitStatus{limitOf(limit), limit.Remaining().Calls(), limit.Wait(now, ledger.WeightOf(weight))})
	}
	return s
}

// Close ends the connections and the work in the background. A call that is
// still running stays counted.
func (u *Upstream) Close() {
	u.stop()
	u.limiter.budget.close(&u.limiter.mu)
	u.limiter.quota.Close()
	u.limiter.timer.Stop()
	(&http.Client{Transport: u.base}).CloseIdleConnections()
}
