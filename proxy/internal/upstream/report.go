package upstream

import (
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"
)

// logInterval is the least time between two lines of one kind. An outage makes
// thousands of calls fail in the same way.
const logInterval = 10 * time.Second

// A reporter tells the operator about one upstream, in logs and metrics. Both
// name only what is in the settings, never a URL or a header.
type reporter struct {
	name    string
	log     *slog.Logger
	set     *metrics.Set
	seconds *metrics.PrometheusHistogram

	failures, pauses sampler
	registered       sync.Map // the names of the metrics
}

func newReporter(name string, env Env) *reporter {
	r := &reporter{name: name, log: env.Log.With("upstream", name), set: env.Metrics}
	r.seconds = r.set.GetOrCreatePrometheusHistogram(r.metric("stagger_upstream_seconds"))
	return r
}

// metric returns the full name of a metric with further labels, given as name,
// value.
func (r *reporter) metric(name string, labels ...string) string {
	name += fmt.Sprintf("{upstream=%q", r.name)
	for i := 0; i < len(labels); i += 2 {
		name += fmt.Sprintf(",%s=%q", labels[i], labels[i+1])
	}
	name += "}"
	r.registered.LoadOrStore(name, true)
	return name
}

func (r *reporter) gauge(name string, value func() float64, labels ...string) {
	name = r.metric(name, labels...)
	r.set.UnregisterMetric(name)
	r.set.NewGauge(name, value)
}

// called counts a call. Its status is zero if there was no answer.
func (r *reporter) called(status int, took time.Duration) {
	label := "none"
	if status != 0 {
		label = strconv.Itoa(status)
		r.seconds.Update(took.Seconds())
	}
	r.set.GetOrCreateCounter(r.metric("stagger_upstream_calls_total", "status", label)).Inc()
}

func (r *reporter) failed(route, cause string) {
	if times, due := r.failures.add(); due {
		r.log.Warn("upstream call failed", "route", route, "error", cause, "times", times)
	}
}

func (r *reporter) paused(route string, status int, length time.Duration) {
	if times, due := r.pauses.add(); due {
		r.log.Warn("upstream asked for a pause", "route", route, "status", status, "seconds", length.Seconds(), "times", times)
	}
}

func (r *reporter) close() {
	for name := range r.registered.Range {
		r.set.UnregisterMetric(name.(string))
	}
}

// A sampler picks the events of one kind that are logged.
type sampler struct {
	mu     sync.Mutex
	logged time.Time
	times  int
}

// add reports whether this event is due, and how many it stands for.
func (s *sampler) add() (times int, due bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.times++; time.Since(s.logged) < logInterval {
		return 0, false
	}
	times, s.times, s.logged = s.times, 0, time.Now()
	return times, true
}
