package proxy

import (
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/slots"
)

// A metricSet's labels all come from the configuration, never from a request,
// so they are few and hold no secret.
type metricSet struct {
	set      *metrics.Set
	unrouted *metrics.Counter
}

// counters count a route's requests by how they were answered.
type counters struct {
	hit, miss, collapsed, stale, pass, failed, refused *metrics.Counter
}

func newMetrics(b *backend) *metricSet {
	m := &metricSet{set: metrics.NewSet()}
	m.unrouted = m.set.NewCounter(`stagger_requests_total{route="",result="refused"}`)
	m.set.RegisterMetricsWriter(func(w io.Writer) { writeDevices(w, b.slots) })
	m.set.NewGauge("stagger_cache_entries", func() float64 { n, _ := b.memory.Usage(); return float64(n) })
	m.set.NewGauge("stagger_cache_bytes", func() float64 { _, n := b.memory.Usage(); return float64(n) })
	if b.link != nil {
		m.set.NewGauge("stagger_store_up", func() float64 {
			if b.link.Up() {
				return 1
			}
			return 0
		})
	}
	return m
}

func (m *metricSet) counters(route string) *counters {
	counter := func(result string) *metrics.Counter {
		return m.set.NewCounter(fmt.Sprintf("stagger_requests_total{route=%q,result=%q}", route, result))
	}
	return &counters{
		counter("hit"), counter("miss"), counter("collapsed"), counter("stale"),
		counter("pass"), counter("failed"), counter("refused"),
	}
}

func (m *metricSet) watchTarget(t *target) {
	label := fmt.Sprintf("{upstream=%q}", t.name)
	m.set.NewGauge("stagger_upstream_running"+label, func() float64 { n, _ := t.gate.Load(); return float64(n) })
	m.set.NewGauge("stagger_upstream_queued"+label, func() float64 { _, n := t.gate.Load(); return float64(n) })
}

func writeDevices(w io.Writer, tables *slots.Tables) {
	for _, count := range tables.Counts(time.Now()) {
		label := fmt.Sprintf("{period=%q}", units.FormatDuration(count.Period))
		metrics.WriteGaugeUint64(w, "stagger_wake_devices"+label, uint64(count.Devices))
	}
}

// called counts a call to the upstream. Its reply is nil if there was none.
func (m *metricSet) called(rt *route, r *reply) {
	status := "none"
	if r != nil {
		status = strconv.Itoa(r.StatusCode)
		name := fmt.Sprintf("stagger_upstream_seconds{upstream=%q}", rt.target.name)
		m.set.GetOrCreatePrometheusHistogram(name).Update(r.received.Sub(r.sent).Seconds())
	}
	m.set.GetOrCreateCounter(fmt.Sprintf("stagger_upstream_calls_total{upstream=%q,status=%q}", rt.target.name, status)).Inc()
}

// WriteMetrics writes the metrics in the text format of Prometheus.
func (p *Proxy) WriteMetrics(w io.Writer) { p.metrics.set.WritePrometheus(w) }
