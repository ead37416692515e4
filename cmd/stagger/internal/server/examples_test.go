package server_test

import (
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/server/config"
	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

const rmvKey = "rmv-0123-4567"

// An example is a file of examples/, running before an upstream that is reached
// without a network, whatever its host.
type example struct {
	*testing.T
	*fake.Recorder
	proxy *proxy.Proxy
	down  atomic.Bool
}

func runExample(t *testing.T, name string, upstream http.Handler, test func(*example)) {
	t.Setenv("RMV_ACCESS_ID", rmvKey)
	file, err := config.Load("../../../../examples/"+name, func(c *config.Config) { c.Store = "memory" })
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		e, c := &example{T: t, Recorder: fake.Record(upstream)}, file.Proxy()
		c.Logger = slog.New(slog.DiscardHandler)
		for name, u := range c.Upstreams {
			u.Transport = e
			c.Upstreams[name] = u
		}
		if e.proxy, err = proxy.New(c); err != nil {
			t.Fatal(err)
		}
		defer e.proxy.Close()
		test(e)
	})
}

func (e *example) RoundTrip(r *http.Request) (*http.Response, error) {
	if e.down.Load() {
		return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	}
	return fake.Transport(e.Recorder).RoundTrip(r)
}

func (e *example) get(target string, header ...string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, target, nil)
	for pair := range slices.Chunk(header, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	e.proxy.ServeHTTP(w, r)
	return w
}

func (e *example) want(w *httptest.ResponseRecorder, status int, body string) {
	e.Helper()
	if w.Code != status || !strings.Contains(w.Body.String(), body) {
		e.Errorf("got %d %.200q, want %d with %q", w.Code, w.Body, status, body)
	}
}

func TestOpenMeteoExample(t *testing.T) {
	upstream := &fake.OpenMeteo{Delay: 20 * time.Millisecond}
	runExample(t, "open-meteo.yaml", upstream, func(e *example) {
		town := func(cells int) []*httptest.ResponseRecorder {
			answers := make([]*httptest.ResponseRecorder, 2*cells)
			var wg sync.WaitGroup
			for i := range answers {
				wg.Go(func() {
					answers[i] = e.get(fake.Forecast(50.001+float64(i%cells)*0.02, 8.682127), "Stagger-Device", strconv.Itoa(i))
				})
			}
			wg.Wait()
			return answers
		}
		town(400) // more than a minute's quota
		time.Sleep(2 * time.Minute)
		for _, w := range town(400) {
			e.want(w, 200, `"longitude":8.68,`)
		}
		// Pacing may let a neighbour's answer stand in for the last few cells.
		if calls, refused := len(e.Calls()), upstream.Refused(); calls < 390 || calls > 400 || refused > 0 {
			e.Errorf("the upstream got %d calls and refused %d, want about 400 and none", calls, refused)
		}

		time.Sleep(3 * time.Hour)
		e.Answer(http.HandlerFunc(fake.BrokenForecast))
		for _, w := range town(10) {
			if w.Code != 200 || !json.Valid(w.Body.Bytes()) {
				e.Fatalf("got %d %q, want the last good forecast", w.Code, w.Body)
			}
		}
		e.want(e.get(fake.Forecast(10, 10)), 502, "not the JSON")
	})
}

func TestRMVExampleCarriesATenMinuteOutage(t *testing.T) {
	for name, fail := range map[string]func(*example){
		"down":  func(e *example) { e.down.Store(true) },
		"quota": func(e *example) { e.Answer(fake.RMV{Key: rmvKey, Exhausted: true}) },
	} {
		t.Run(name, func(t *testing.T) {
			runExample(t, "rmv.yaml", fake.RMV{Key: rmvKey}, func(e *example) {
				soon := func() string { return time.Now().Add(5 * time.Minute).Format("15:04") }
				board := func(stop string) *httptest.ResponseRecorder {
					return e.get("/hapi/departureBoard?accessId=old&id=" + stop + "&format=json&time=" + soon())
				}
				e.want(board("3000010"), 200, `"time":"`)
				w := board("")
				if e.want(w, 400, "API_PARAM"); strings.Contains(w.Body.String(), rmvKey) {
					e.Errorf("the error shows the key: %s", w.Body)
				}
				time.Sleep(3 * time.Minute) // the device's last wake before the outage

				fail(e)
				for range 11 {
					e.want(board("3000010"), 200, `"3000010"`)
					if kind := board("3000011").Header().Get("Content-Type"); kind != "text/plain; charset=utf-8" {
						e.Errorf("a stop with no copy got %s", kind)
					}
					time.Sleep(time.Minute)
				}

				e.down.Store(false)
				e.Answer(fake.RMV{Key: rmvKey})
				time.Sleep(5 * time.Minute)
				e.want(board("3000010"), 200, soon())
			})
		})
	}
}

func TestRMVExampleServesAllOfADisplaysCalls(t *testing.T) {
	runExample(t, "rmv.yaml", fake.RMV{Key: rmvKey}, func(e *example) {
		w := e.get("/hapi/departureBoard?id=3000010&format=json&time=08:00")
		if e.want(w, 200, `"Product":[{"line":"S8","catOut":"S"}]`); w.Body.Len() > 5000 {
			e.Errorf("a board is %d bytes", w.Body.Len())
		}
		for _, call := range []string{"trip", "location.name", "location.nearbystops"} {
			e.want(e.get("/hapi/"+call+"?id=1"), 200, "Notes")
			w := e.get("/hapi/" + call)
			if e.want(w, 400, "API_PARAM"); strings.Contains(w.Body.String(), rmvKey) {
				e.Errorf("the error shows the key: %s", w.Body)
			}
		}
		e.want(e.get("/hapi/journeyDetail?id=1"), 404, "")
	})
}
