package proxy

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/cache"
)

// WriteMetrics writes the proxy's metrics in the text format of Prometheus.
// Their names start with stagger_, and their labels hold no secret.
func (p *Proxy) WriteMetrics(w io.Writer) {
	p.metrics.WritePrometheus(w)
	p.gauges().WritePrometheus(w)
}

// gauges are made anew for each scrape, so that whatever a reload has removed keeps
// no alert firing.
func (p *Proxy) gauges() *metrics.Set {
	set, s := metrics.NewSet(), p.Status()
	gauge := func(name string, value float64) { set.GetOrCreateGauge(name, nil).Set(value) }
	oneIf := map[bool]float64{true: 1}

	set.NewCounter("stagger_log_dropped_total").Set(p.logQueue.Dropped())
	gauge("stagger_cache_entries", float64(s.Cache.Copies))
	gauge("stagger_cache_bytes", float64(s.Cache.Bytes))
	gauge("stagger_save_failing", oneIf[s.SaveError != ""])
	if p.redis != nil {
		gauge("stagger_store_up", oneIf[s.StoreUp])
	}
	for _, r := range s.Routes {
		gauge(fmt.Sprintf("stagger_route_failing{route=%q}", r.Path), oneIf[r.Fault != nil])
	}
	for _, u := range s.Upstreams {
		label := fmt.Sprintf("{upstream=%q}", u.Name)
		gauge("stagger_upstream_running"+label, float64(u.Running))
		gauge("stagger_upstream_queued"+label, float64(u.Queued))
		gauge("stagger_upstream_paused"+label, oneIf[u.Pauses > 0])
		gauge("stagger_upstream_failing"+label, oneIf[u.Failing])
		for _, l := range u.Limits {
			label := fmt.Sprintf("{upstream=%q,limit=%q}", u.Name, units.Limit(l.Limit))
			gauge("stagger_quota_remaining"+label, l.Remaining)
			gauge("stagger_quota_wait_seconds"+label, l.Wait.Seconds())
		}
	}
	for _, d := range p.Devices() {
		label := fmt.Sprintf("{period=%q}", units.FormatDuration(d.Period))
		gauge("stagger_wake_devices"+label, float64(d.Devices))
		gauge("stagger_wake_overdue"+label, float64(d.Overdue))
	}
	return set
}

// routeCounts count a route's requests by how they were answered.
type routeCounts struct {
	set  *metrics.Set
	path string

	byResult         [cache.Failed + 1]*metrics.Counter
	limited, refused *metrics.Counter
	ages             [len(ageBounds) + 1]atomic.Uint64
	health           health
}

var ageBounds = [...]time.Duration{
	10 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, units.Day,
}

func (p *Proxy) countsOf(path string) *routeCounts {
	if c := p.counts[path]; c != nil {
		return c
	}
	c := &routeCounts{set: p.metrics, path: path}
	p.counts[path] = c
	requests := func(result string) *metrics.Counter { return c.counter("stagger_requests_total", "result", result) }
	c.byResult = [...]*metrics.Counter{
		cache.Hit: requests("hit"), cache.Miss: requests("miss"), cache.Collapsed: requests("collapsed"),
		cache.StandIn: requests("stale"), cache.Passed: requests("pass"), cache.Failed: requests("failed"),
	}
	c.limited, c.refused = requests("limited"), requests("refused")
	return c
}

func (c *routeCounts) counter(name, label, value string) *metrics.Counter {
	return c.set.GetOrCreateCounter(fmt.Sprintf("%s{route=%q,%s=%q}", name, c.path, label, value))
}

func (c *routeCounts) answered(a *cache.Answer, now time.Time) {
	if a.Copy != nil {
		bar, _ := slices.BinarySearch(ageBounds[:], a.Copy.Age(now))
		c.ages[bar].Add(1)
	}
	switch {
	case a.Failure == nil:
		c.byResult[a.Result].Inc()
		return
	case a.Failure.Status < http.StatusInternalServerError:
		c.refused.Inc()
		return
	case a.Failure.Quota:
		c.limited.Inc()
	default:
		c.byResult[cache.Failed].Inc()
	}
	c.health.unanswered(a.Failure, now)
}

// reused returns how many callers got an answer that was fetched for another.
func (c *routeCounts) reused() uint64 {
	return c.byResult[cache.Hit].Get() + c.byResult[cache.Collapsed].Get() + c.byResult[cache.StandIn].Get()
}
