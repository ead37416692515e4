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
	"github.com/stagger/stagger/proxy/internal/httpcache"
)

// WriteMetrics writes the proxy's metrics in the text format of Prometheus.
// Their names start with stagger_, and their labels hold no secret.
func (p *Proxy) WriteMetrics(w io.Writer) {
	// Counting devices walks the tables, so it is done once for both gauges.
	for _, count := range p.Devices() {
		label := fmt.Sprintf("{period=%q}", units.FormatDuration(count.Period))
		p.metrics.set.GetOrCreateGauge("stagger_wake_devices"+label, nil).Set(float64(count.Devices))
		p.metrics.set.GetOrCreateGauge("stagger_wake_overdue"+label, nil).Set(float64(count.Overdue))
	}
	p.metrics.set.GetOrCreateCounter("stagger_log_dropped_total").Set(p.logQueue.Dropped())
	p.metrics.set.WritePrometheus(w)
	statusGauges(p.Status()).WritePrometheus(w)
}

// statusGauges are made anew for each scrape, so that a route or a limit that a
// reload has removed keeps no alert firing.
func statusGauges(s Status) *metrics.Set {
	set := metrics.NewSet()
	if failing := set.NewGauge("stagger_save_failing", nil); s.SaveError != "" {
		failing.Set(1)
	}
	for _, r := range s.Routes {
		if failing := set.NewGauge(fmt.Sprintf("stagger_route_failing{route=%q}", r.Path), nil); r.Fault != nil {
			failing.Set(1)
		}
	}
	for _, u := range s.Upstreams {
		for _, l := range u.Limits {
			name := fmt.Sprintf("stagger_quota_wait_seconds{upstream=%q,limit=%q}", u.Name, units.Limit(l.Limit))
			set.GetOrCreateGauge(name, nil).Set(l.Wait.Seconds())
		}
	}
	return set
}

type metricSet struct {
	set      *metrics.Set
	unrouted *metrics.Counter
	routes   map[string]*routeCounts // by path, so that they outlast a reload
}

func newMetrics(p *Proxy) *metricSet {
	m := &metricSet{set: metrics.NewSet(), routes: map[string]*routeCounts{}}
	m.unrouted = m.set.NewCounter(`stagger_requests_total{route="",result="refused"}`)
	m.set.NewGauge("stagger_cache_entries", func() float64 { n, _ := p.cache.Usage(); return float64(n) })
	m.set.NewGauge("stagger_cache_bytes", func() float64 { _, n := p.cache.Usage(); return float64(n) })
	if p.redis != nil {
		m.set.NewGauge("stagger_store_up", func() float64 {
			if p.redis.Up() {
				return 1
			}
			return 0
		})
	}
	return m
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

func (m *metricSet) route(path string) *routeCounts {
	if c := m.routes[path]; c != nil {
		return c
	}
	c := &routeCounts{set: m.set, path: path}
	m.routes[path] = c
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

func (c *routeCounts) uncached(reason httpcache.Reason) {
	c.counter("stagger_uncached_total", "reason", string(reason)).Inc()
}

func (c *routeCounts) split(header string) { c.counter("stagger_split_total", "header", header).Inc() }
