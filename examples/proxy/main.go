// Proxy sends 2,000 weather displays at an imitation of Open-Meteo, first
// directly and then through stagger's proxy. It needs no network:
//
//	go run ./examples/proxy
package main

import (
	"fmt"
	"io"
	"log"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"sync"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stagger/stagger/internal/fake"
	"github.com/stagger/stagger/proxy"
)

const (
	devices = 2000
	period  = 300 // seconds
	ttl     = 2 * time.Second
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	upstream := fake.Record(&fake.OpenMeteo{Delay: 20 * time.Millisecond})
	origin := httptest.NewServer(upstream)
	defer origin.Close()
	p, err := proxy.New(settings(origin.URL))
	if err != nil {
		return err
	}
	defer p.Close()
	front := httptest.NewServer(p)
	defer front.Close()

	fmt.Printf("The power is back, and %d displays in one town ask for the weather.\n\n", devices)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "\tGot a forecast\tUpstream calls\tPeak of next wakes")
	for _, scene := range []struct {
		name, url string
		upstream  http.Handler
		after     time.Duration
	}{
		{"Directly", origin.URL, &fake.OpenMeteo{Delay: 20 * time.Millisecond}, 0},
		{"Through the proxy", front.URL, &fake.OpenMeteo{Delay: 20 * time.Millisecond}, 0},
		{"Later, while the upstream says 429", front.URL, fake.Status(http.StatusTooManyRequests), ttl},
	} {
		time.Sleep(scene.after)
		upstream.Answer(scene.upstream)
		before := len(upstream.Calls())
		served, peak, err := wake(scene.url)
		if err != nil {
			return err
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%d a second\n", scene.name, served, len(upstream.Calls())-before, peak)
	}
	return nil
}

// settings are those of examples/open-meteo.yaml, with less time to wait.
func settings(url string) proxy.Config {
	return proxy.Config{
		Upstreams: map[string]proxy.Upstream{
			"open-meteo": {URL: url, Limit: []proxy.Limit{{Count: 600, Per: time.Minute}}, Concurrency: 4},
		},
		Routes: []proxy.Route{{
			Weight: 2.2, TTL: ttl, WakePeriod: period * time.Second,
			Round: map[string]float64{"latitude": 0.02, "longitude": 0.02},
		}},
		Store:  "memory",
		Logger: slog.New(slog.DiscardHandler),
	}
}

// wake has every device ask once. It returns how many got a forecast, and the
// most that will next wake in one second.
func wake(url string) (served, peak int, err error) {
	const connections = 100 // within any limit on open files
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}}
	defer client.CloseIdleConnections()
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(connections)
	wakes, town := map[int64]int{}, rand.New(rand.NewPCG(1, 1))
	for range devices {
		req, err := http.NewRequest(http.MethodGet, url+fake.Forecast(50.05+town.Float64()/10, 8.61+town.Float64()/10), nil)
		if err != nil {
			return 0, 0, err
		}
		req.Header.Set("Stagger-Device", fmt.Sprintf("%012x", town.Uint64()>>16))
		group.Go(func() error {
			resp, err := client.Do(req)
			if err != nil {
				return err
			}
			defer resp.Body.Close()
			sleep, err := strconv.ParseFloat(resp.Header.Get("Stagger-Sleep"), 64)
			if err != nil {
				sleep = period // nobody has told it better
			}
			second := time.Now().Add(time.Duration(sleep * float64(time.Second))).Unix()
			_, err = io.Copy(io.Discard, resp.Body)
			mu.Lock()
			defer mu.Unlock()
			if resp.StatusCode == http.StatusOK {
				served++
			}
			wakes[second]++
			peak = max(peak, wakes[second])
			return err
		})
	}
	err = group.Wait()
	return served, peak, err
}
