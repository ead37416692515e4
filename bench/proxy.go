package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/stagger/stagger/internal/fake"
)

func measureProxy(b *bench) error {
	for _, measure := range []func(*bench) error{measureHerds, measureLimit, measureGrid, measureReloads} {
		if err := measure(b); err != nil {
			return err
		}
	}
	return nil
}

// besidePeers plays one scene against stagger, nginx and Varnish, each started
// afresh before an origin of its own.
func (b *bench) besidePeers(what string, first http.Handler, scene func(origin, *server) string) error {
	var results []string
	for _, start := range []starter{b.proxyStarter(), b.startNginx, b.startVarnish} {
		o := startOrigin(first)
		defer o.Close()
		s, err := start(o.addr)
		if err != nil {
			return err
		}
		time.Sleep(500 * time.Millisecond) // the peers listen before their workers are up
		results = append(results, scene(o, s))
		s.stop()
	}
	row(what, results[0], "nginx "+results[1], "Varnish "+results[2])
	return nil
}

func measureHerds(b *bench) error {
	throttled := fake.Slow(originDelay, fake.Status(http.StatusTooManyRequests, "Retry-After", "30"))
	cold := func(keys int) func(origin, *server) string {
		return func(o origin, s *server) string {
			stampede(keys, s)
			return fmt.Sprintf("%d calls", len(o.Calls()))
		}
	}
	// Varnish serves any copy for 10 s past its expiry, failure or none.
	const expiry = "max-age=1, stale-while-revalidate=0, stale-if-error=600"
	stale := func(fail func(origin)) func(origin, *server) string {
		return func(o origin, s *server) string {
			getOnce(s.addr, keyPath(0))
			time.Sleep(2100 * time.Millisecond)
			fail(o)
			failed, _ := stampede(1, s)
			again, _ := stampede(1, s)
			return fmt.Sprintf("%d errors, %d calls", failed+again, len(o.Calls())-1)
		}
	}
	for _, c := range []struct {
		what  string
		first http.Handler
		scene func(origin, *server) string
	}{
		{"Cold, one key, 2,000 clients", fake.Slow(originDelay, document(smallAnswer, "max-age=600")), coldWait},
		{"Cold, one key, upstream answers 429", throttled, cold(1)},
		{"Cold, 200 keys, upstream answers 429", throttled, cold(200)},
		{"Stale copy, two herds, upstream answers 429 with Retry-After", document(smallAnswer, expiry), stale(func(o origin) { o.Answer(throttled) })},
		{"Stale copy, two herds, upstream is down", document(smallAnswer, expiry), stale(func(o origin) { o.Close() })},
	} {
		if err := b.besidePeers(c.what, c.first, c.scene); err != nil {
			return err
		}
	}
	return nil
}

// coldWait sends several herds, each for a new key, since one wait is noisy.
func coldWait(o origin, s *server) string {
	const herds = 7
	waits, failures := make([]time.Duration, herds), 0
	for key := range waits {
		failed, median := stampedeFrom(key, 1, s)
		waits[key], failures = median, failures+failed
		time.Sleep(300 * time.Millisecond) // for the last herd's connections to close
	}
	slices.Sort(waits)
	return fmt.Sprintf("%.2g calls a herd, median wait %d ms, %d errors", float64(len(o.Calls()))/herds, waits[herds/2].Milliseconds(), failures)
}

func measureLimit(b *bench) error {
	o := startOrigin(fake.Slow(originDelay, document(smallAnswer, "max-age=600")))
	defer o.Close()
	s, err := startProxy(b.stagger, o.addr, "--limit", "50/s")
	if err != nil {
		return err
	}
	defer s.stop()
	failed, _ := stampede(200, s)
	row("`--limit 50/s`, 200 cold keys", fmt.Sprintf("%d calls, peak %d in a second, %d errors", len(o.Calls()), o.Peak(time.Second), failed))
	return nil
}

func measureGrid(b *bench) error {
	o := startOrigin(fake.Slow(originDelay, document(smallAnswer, "")))
	defer o.Close()
	s, err := startProxy(b.stagger, o.addr, "--ttl", "15m", "--round", "latitude=0.02,longitude=0.02")
	if err != nil {
		return err
	}
	defer s.stop()
	near := func(x float64) float64 { return x + (rand.Float64()-0.5)*0.0199 }
	err = stream(s, 50_000, func(c caller, i int) response {
		return c.get(fake.Forecast(near(50+float64(i%20)*0.02), near(8+float64(i/20%25)*0.02)))
	})
	row("50,000 devices in 500 grid cells", fmt.Sprintf("%d calls", len(o.Calls())))
	return err
}
