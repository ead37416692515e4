package server

import (
	"fmt"
	"net/http"
	runtimemetrics "runtime/metrics"

	"github.com/VictoriaMetrics/metrics"

	"github.com/stagger/stagger/proxy"
)

// admin serves health and metrics. A proxy without its Redis is still healthy:
// taking it out of service would only make things worse.
func admin(p *proxy.Proxy) http.Handler {
	metrics.ExposeMetadata(true)
	mux := http.NewServeMux()
	health := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }
	mux.HandleFunc("GET /healthz", health)
	mux.HandleFunc("GET /health", health)
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		p.WriteMetrics(w)
		metrics.WriteGaugeFloat64(w, "stagger_heap_live_bytes", liveHeap())
		metrics.WriteProcessMetrics(w)
	})
	return mux
}

func liveHeap() float64 {
	sample := []runtimemetrics.Sample{{Name: "/gc/heap/live:bytes"}}
	runtimemetrics.Read(sample)
	return float64(sample[0].Value.Uint64())
}
