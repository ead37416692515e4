package server

import (
	"fmt"
	"net/http"

	"github.com/VictoriaMetrics/metrics"
)

func (s *server) adminPages() http.Handler {
	metrics.ExposeMetadata(true)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", serveHealth)
	mux.HandleFunc("GET /health", serveHealth)
	mux.HandleFunc("GET /metrics", s.serveMetrics)
	return mux
}

// serveHealth calls a proxy without its Redis or its upstream healthy: taking it
// out of service would only make things worse.
func serveHealth(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

func (s *server) serveMetrics(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	s.proxy.WriteMetrics(w)
	metrics.WriteCounterUint64(w, "stagger_stderr_dropped_total", s.stderr.Dropped())
	metrics.WriteGaugeUint64(w, "stagger_heap_live_bytes", runtimeBytes(liveHeap))
	metrics.WriteProcessMetrics(w)
}
