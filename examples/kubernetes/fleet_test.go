package kubernetes

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/internal/load"
	"github.com/stagger/stagger/proxy"
)

// A meter counts events by the second, from when it was made.
type meter struct {
	start  time.Time
	mu     sync.Mutex
	series load.Series
}

func newMeter() *meter { return &meter{start: time.Now(), series: load.NewSeries(time.Hour)} }

func (m *meter) note() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.series.Add(time.Since(m.start))
}

// read returns the total and the peak of the seconds in [from, to).
func (m *meter) read(from, to int) (total, peak int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	peak, _ = m.series[from:to].Peak()
	return int(m.series[from:to].Total()), peak
}

type handlerTransport struct{ http.Handler }

func (h handlerTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, req.Clone(req.Context()))
	return w.Result(), nil
}

func TestPodsThatBootTogetherFetchApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fetches := newMeter()
		probes := make([]http.HandlerFunc, 300)
		for i := range probes {
			_, probes[i] = LoadFlags(t.Context(), fmt.Sprint("web-", i), func(context.Context) ([]byte, error) {
				fetches.note()
				return nil, nil
			})
		}
		readyAfter := func(wait time.Duration) (ready int) {
			time.Sleep(wait)
			synctest.Wait()
			for _, probe := range probes {
				w := httptest.NewRecorder()
				if probe(w, nil); w.Code == http.StatusOK {
					ready++
				}
			}
			return ready
		}
		first, last := readyAfter(0), readyAfter(30*time.Second)
		if total, peak := fetches.read(0, 30); first != 0 || last != 300 || total != 300 || peak > 12 {
			t.Errorf("%d ready and then %d, after %d fetches with a peak of %d", first, last, total, peak)
		}
	})
}

func TestWakeSlotsBringRandomNamesToTheFloor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		origin := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "flags") })
		p, err := proxy.New(proxy.Config{
			Upstreams: map[string]proxy.Upstream{"api": {URL: "http://api.test", Transport: handlerTransport{origin}}},
			Routes:    []proxy.Route{{TTL: time.Minute, WakePeriod: 5 * time.Minute}},
			Store:     "memory",
			Logger:    slog.New(slog.DiscardHandler),
		})
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		ctx, stop := context.WithTimeout(t.Context(), 15*time.Minute)
		defer stop()
		polls, client, random := newMeter(), &http.Client{Transport: handlerTransport{p}}, rand.New(rand.NewPCG(1, 2))
		var pods sync.WaitGroup
		for range 600 {
			name := fmt.Sprintf("web-7d9f8c6b5-%08x", random.Uint32())
			pods.Go(func() { _ = Poll(ctx, client, "http://proxy.test/flags", name, func(*http.Response) { polls.note() }) })
		}
		pods.Wait()
		if total, peak := polls.read(600, 900); total != 600 || peak != 2 {
			t.Errorf("%d polls in a period, with a peak of %d; want 600 and 2", total, peak)
		}
	})
}
