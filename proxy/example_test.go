package proxy_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/stagger/stagger/proxy"
)

// Two devices in one grid cell share a call.
func Example() {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "sunny at ", r.FormValue("latitude"))
	}))
	defer api.Close()

	p, err := proxy.New(proxy.Config{
		Upstreams: map[string]proxy.Upstream{
			"weather": {URL: api.URL, Limit: []proxy.Limit{{Count: 50, Per: time.Second}}},
		},
		Routes: []proxy.Route{{TTL: 15 * time.Minute, Round: map[string]float64{"latitude": 0.02}}},
	})
	if err != nil {
		log.Print(err)
		return
	}
	defer p.Close()

	// A real program would call http.ListenAndServe(address, p).
	for _, target := range []string{"/forecast?latitude=50.111", "/forecast?latitude=50.118"} {
		w := httptest.NewRecorder()
		p.ServeHTTP(w, httptest.NewRequest(http.MethodGet, target, nil))
		fmt.Printf("%s (%s)\n", w.Body, w.Header().Get("Cache-Status"))
	}
	// Output:
	// sunny at 50.12 (stagger; fwd=uri-miss; fwd-status=200; stored)
	// sunny at 50.12 (stagger; hit)
}
