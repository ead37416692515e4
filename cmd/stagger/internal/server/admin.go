package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/stagger/stagger/cmd/stagger/internal/server/status"
	"github.com/stagger/stagger/internal/units"
)

func (s *server) adminPages() http.Handler {
	metrics.ExposeMetadata(true)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", serveHealth)
	mux.HandleFunc("GET /health", serveHealth)
	mux.HandleFunc("GET /metrics", s.serveMetrics)
	mux.HandleFunc("GET /status", s.serveStatus)
	mux.Handle("GET /{$}", http.RedirectHandler("status", http.StatusFound))
	mux.HandleFunc("POST /purge", s.servePurge)
	mux.HandleFunc("POST /resume", s.serveResume)
	return mux
}

// serveHealth calls a proxy without its Redis or its upstream healthy: taking it
// out of service would only make things worse.
func serveHealth(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

func (s *server) serveMetrics(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	s.proxy.WriteMetrics(w)
	metrics.WriteCounterUint64(w, "stagger_stderr_dropped_total", s.stderr.Dropped())
	metrics.WriteCounterUint64(w, "stagger_access_log_dropped_total", s.access.queue.Dropped())
	var failed uint64
	if s.reloadFailed.Load() {
		failed = 1
	}
	metrics.WriteGaugeUint64(w, "stagger_reload_failed", failed)
	if certificate := s.certificate.Load(); certificate != nil {
		metrics.WriteGaugeFloat64(w, "stagger_certificate_expiry_timestamp_seconds", float64(certificate.Leaf.NotAfter.Unix()))
	}
	metrics.WriteGaugeUint64(w, "stagger_heap_live_bytes", runtimeBytes(liveHeap))
	metrics.WriteProcessMetrics(w)
}

func (s *server) sample() { s.history.Add(time.Now(), s.proxy.Status(), s.problems()) }

func (s *server) sampleDevices() { s.history.AddDevices(time.Now(), s.proxy.Devices()) }

func (s *server) serveStatus(w http.ResponseWriter, r *http.Request) {
	s.sampleDevices()
	state := s.proxy.Status()
	state.Cache.Copies = max(state.Cache.Copies, s.proxy.SavedCopies())
	report := s.history.Report(time.Now(), state, s.problems())
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Vary", "Accept")
	if strings.Contains(r.Header.Get("Accept"), "application/json") {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(report) // the caller has gone
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if err := report.Document().WriteHTML(w); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

// problems returns those that the proxy itself cannot know of.
func (s *server) problems() (found []status.Problem) {
	if s.reloadFailed.Load() {
		found = append(found, status.Problem{
			Key: "reload", Cause: "The last reload failed, so the old settings are in force.",
			Next: "Run stagger proxy --check on the file, mend it, and send SIGHUP again.",
		})
	}
	// A certificate is renewed with a third of its life left, however long that is.
	if c := s.certificate.Load(); c != nil && time.Until(c.Leaf.NotAfter) < min(c.Leaf.NotAfter.Sub(c.Leaf.NotBefore)/6, 14*units.Day) {
		found = append(found, status.Problem{
			Key: "certificate", Cause: "The certificate is valid only until " + c.Leaf.NotAfter.UTC().Format(time.DateTime) + " UTC.",
			Next: "Renew it. The new files are served without a restart.",
		})
	}
	return found
}
