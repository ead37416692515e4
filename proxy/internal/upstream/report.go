package upstream

import (
	"fmt"
	"log/slog"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/stagger/stagger/internal/throttle"
	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/pause"
)

// A reporter tells the operator about one upstream, in logs and metrics. Both
// name only what is in the settings, never a URL or a header.
type reporter struct {
	env   Env
	named atomic.Pointer[named]

	failures, pauses, pausesOfAll, outages, recoveries throttle.Warning
}

// named is the part of a reporter that changes with the upstream's name.
type named struct {
	name     string
	log      *slog.Logger
	seconds  *metrics.PrometheusHistogram
	refusals map[Reason]*metrics.Counter
}

// setName must be called first, and again when the name may have changed.
func (r *reporter) setName(name string) {
	n := &named{name: name, log: r.env.Log.With("upstream", name), refusals: map[Reason]*metrics.Counter{}}
	n.seconds = r.env.Metrics.GetOrCreatePrometheusHistogram(n.metric("stagger_upstream_seconds"))
	for reason := range reasonTexts {
		n.refusals[reason] = r.env.Metrics.GetOrCreateCounter(n.metric("stagger_upstream_refusals_total", "reason", string(reason)))
	}
	r.named.Store(n)
}

func (r *reporter) log() *slog.Logger { return r.named.Load().log }

// metric returns the full name of a metric with further labels, given as name,
// value.
func (n *named) metric(name string, labels ...string) string {
	name += fmt.Sprintf("{upstream=%q", n.name)
	for i := 0; i < len(labels); i += 2 {
		name += fmt.Sprintf(",%s=%q", labels[i], labels[i+1])
	}
	return name + "}"
}

// called counts a call. Its status is zero if there was no answer.
func (r *reporter) called(status int, took time.Duration) {
	label := "none"
	if status != 0 {
		label = strconv.Itoa(status)
		r.named.Load().seconds.Update(took.Seconds())
	}
	r.env.Metrics.GetOrCreateCounter(r.named.Load().metric("stagger_upstream_calls_total", "status", label)).Inc()
}

func (r *reporter) failed(route, cause string) {
	r.failures.Log(r.log(), slog.LevelWarn, "upstream call failed", "route", route, "error", cause)
}

func (r *reporter) refused(reason Reason) { r.named.Load().refusals[reason].Inc() }

func (r *reporter) paused(call *Call, status int, p pause.Pause) {
	warning, whom, where := &r.pauses, "one credential", "one"
	if p.AllCallers {
		warning, whom = &r.pausesOfAll, "everyone"
	} else if len(call.Account) == 0 {
		whom = "callers without a credential"
	}
	if p.ManyPaths {
		where = "many"
	}
	warning.Log(r.log(), slog.LevelWarn, "upstream asked for a pause",
		"route", call.Route, "status", status, "seconds", p.Length.Seconds(), "for", whom, "paths", where)
}

func (r *reporter) limitRefuses(limit units.Limit, reason Reason, cause string) {
	if reason == Paced { // nobody goes without an answer, and a large fleet is meant to run like this
		r.log().Info("refreshes are being paced, so that the limit lasts", "limit", limit.String())
		return
	}
	r.log().Warn("limit starts to refuse calls", "limit", limit.String(), "reason", string(reason), "cause", cause)
}

func (r *reporter) limitAllows(limit units.Limit, reason Reason, refused int) {
	if reason == Paced {
		r.log().Info("refreshes are no longer paced", "limit", limit.String(), "held_back", refused)
		return
	}
	r.log().Info("limit has stopped refusing calls", "limit", limit.String(), "reason", string(reason), "refused", refused)
}

func (r *reporter) tripped(route string) {
	r.outages.Log(r.log(), slog.LevelWarn, "upstream keeps failing; calls give way to probes", "route", route)
}

func (r *reporter) recovered(route string, outage time.Duration) {
	r.recoveries.Log(r.log(), slog.LevelInfo, "upstream is back; calls ramp up", "route", route, "seconds", outage.Seconds())
}
