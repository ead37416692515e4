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
	env      Env
	settings *atomic.Pointer[Settings] // for the name, which a reload may change

	failures, pauses, pausesOfAll, outages, recoveries throttle.Warning
}

// register makes the metrics that should be there before anything has happened.
func (r *reporter) register() {
	r.seconds()
	for reason := range reasonTexts {
		r.counter("stagger_upstream_refusals_total", "reason", string(reason))
	}
}

func (r *reporter) log() *slog.Logger { return r.env.Log.With("upstream", r.settings.Load().Name) }

func (r *reporter) counter(name, label, value string) *metrics.Counter {
	return r.env.Metrics.GetOrCreateCounter(fmt.Sprintf("%s{upstream=%q,%s=%q}", name, r.settings.Load().Name, label, value))
}

func (r *reporter) seconds() *metrics.PrometheusHistogram {
	return r.env.Metrics.GetOrCreatePrometheusHistogram(fmt.Sprintf("stagger_upstream_seconds{upstream=%q}", r.settings.Load().Name))
}

// called counts a call. Its status is zero if there was no answer.
func (r *reporter) called(status int, took time.Duration) {
	label := "none"
	if status != 0 {
		label = strconv.Itoa(status)
		r.seconds().Update(took.Seconds())
	}
	r.counter("stagger_upstream_calls_total", "status", label).Inc()
}

func (r *reporter) failed(route, cause string) {
	r.failures.Log(r.log(), slog.LevelWarn, "upstream call failed", "route", route, "error", cause)
}

func (r *reporter) refused(reason Reason) {
	r.counter("stagger_upstream_refusals_total", "reason", string(reason)).Inc()
}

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
