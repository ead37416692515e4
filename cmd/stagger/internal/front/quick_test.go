package front

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/admit"
	"github.com/stagger/stagger/internal/crowd"
)

// get has the crowd's requests ask for a path.
func get(next http.Handler, path string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, httptest.NewRequestWithContext(r.Context(), http.MethodGet, path, nil))
	})
}

func TestHealthChecksPassDuringAHerd(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		server  crowd.Server
		clients int // that it can serve in 40 s
	}{
		"a costly path":      {crowd.Server{Work: crowd.Fixed(100 * ms), Speed: crowd.Cores(1)}, 400},
		"it thrashes":        {crowd.Server{Work: crowd.Fixed(320 * ms), Speed: crowd.Thrashing(8, 27, 1.4)}, 1000},
		"another quick path": {crowd.Server{Work: crowd.Fixed(10 * ms), Workers: 1}, 4000},
	} {
		synctest.Test(t, func(t *testing.T) {
			mux := http.NewServeMux()
			mux.Handle("/login", c.server.Start(1))
			mux.Handle("/health", crowd.Server{Work: crowd.Fixed(ms)}.Start(1))
			h := passQuick(mux, admit.Auto().Handler)

			var checks sync.WaitGroup
			var refused float64
			checks.Go(func() {
				refused = crowd.Calm(get(h, "/health"), time.Minute, func(time.Duration) float64 { return 20 }, 1)
			})
			time.Sleep(10 * time.Second)
			herd := crowd.Herd{Clients: c.clients, Over: 10 * time.Second, GiveUp: 5 * time.Minute}
			got := herd.Run(crowd.HideTimeouts(get(h, "/login")), 1)
			checks.Wait()
			if t.Logf("%s: %+v, and %.1f %% of checks refused", name, got, 100*refused); refused > 0 || got.Served != c.clients || got.Took > 63*time.Second {
				t.Fail()
			}
		})
	}
}
