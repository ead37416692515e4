package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/failsafe-go/failsafe-go/adaptivelimiter"

	"github.com/stagger/stagger/admit"
	"github.com/stagger/stagger/internal/crowd"
)

var autoSeed = flag.Uint64("auto-seed", 0, "run TestAutoFigures with this seed")

// A herdCase is a herd at a server that has just started.
type herdCase struct {
	name    string
	server  crowd.Server
	clients int
	least   float64 // seconds in which the server could serve them all
}

// pool is a server with workers and a queue.
func pool(work time.Duration, workers int) crowd.Server {
	return crowd.Server{Work: crowd.Fixed(work), Workers: workers}
}

func changing(s crowd.Server, factor float64) crowd.Server {
	s.ChangeAt, s.Change = 15*time.Second, factor
	return s
}

const milli = time.Millisecond

// usualServers finish work in a fraction of a second, on a pool of workers.
var usualServers = []herdCase{
	{"12 a second", pool(time.Second/3, 4), 900, 75},
	{"70 a second", pool(100*milli, 7), 6000, 6000.0 / 70},
	{"800 a second", pool(20*milli, 16), 16_000, 20},
	{"120 a second, and 40 after 15 s", changing(pool(100*milli, 12), 1.0/3), 4000, 70},
	{"40 a second, and 120 after 15 s", changing(pool(200*milli, 8), 3), 6000, 60},
	{"33 a second", pool(120*milli, 4), 3000, 90},
}

// hardServers are very small, very slow, uneven, or short of CPU.
var hardServers = []herdCase{
	{"2 a second, work of 1 s", pool(time.Second, 2), 120, 60},
	{"5,000 a second, work of 1 to 3 ms", crowd.Server{Work: crowd.Mixed(milli, 3*milli, 0.5), Workers: 10}, 50_000, 10},
	{"25 a second, work of 3 s", pool(3*time.Second, 75), 1500, 60},
	{"400 a second, work of 2.5 s", crowd.Server{Work: crowd.LogNormal(2500*milli, 0.15), Workers: 1000}, 16_000, 40},
	{"150 a second, a tenth of the work 30 times as long", crowd.Server{Work: crowd.Mixed(20*milli, 620*milli, 0.1), Workers: 12}, 6000, 40},
	{"3 a second on one shared core", crowd.Server{Work: crowd.Fixed(time.Second / 3), Speed: crowd.Cores(1)}, 180, 60},
	{"320 a second on 16 shared cores", crowd.Server{Work: crowd.LogNormal(50*milli, 0.8), Speed: crowd.Cores(16)}, 9600, 30},
	{"250 a second, thrashing past 40 at once", crowd.Server{Work: crowd.LogNormal(24*milli, 0.4), Speed: crowd.Thrashing(6, 40, 1.5)}, 10_000, 40},
	{"60 a second, thrashing past 15 at once", crowd.Server{Work: crowd.Fixed(50 * milli), Speed: crowd.Thrashing(3, 15, 0.7)}, 3000, 50},
}

// TestAutoFigures prints the rows of Auto that need virtual time. It fails only if a
// client of Auto is never served.
func TestAutoFigures(t *testing.T) {
	if *autoSeed == 0 {
		t.Skip("the benchmarks run this")
	}
	for _, c := range slices.Concat(usualServers, hardServers) {
		c.compare(t)
	}
	for _, c := range []struct {
		name string
		work func(*rand.Rand) time.Duration
	}{
		{"log-normal work, 1 % of it over 2 s", crowd.LogNormal(200*milli, 1.5)},
		{"work of 2 ms, and one in twelve of 4 s", crowd.Mixed(2*milli, 4*time.Second, 1.0/12)},
	} {
		for _, rise := range []time.Duration{time.Minute, 0} {
			row(fmt.Sprintf("Calm traffic from 20 to 300 a second within %v; %s", rise, c.name),
				calmRefusals(t, autoLimiter, c.work, rise), "failsafe-go: "+calmRefusals(t, failsafeLimiter, c.work, rise))
		}
	}
}

func (c herdCase) compare(t *testing.T) {
	ours, served := c.run(t, autoLimiter)
	if !served {
		t.Errorf("%s: %s", c.name, ours)
	}
	peer, _ := c.run(t, failsafeLimiter)
	row(fmt.Sprintf("%d clients, %s", c.clients, c.name), ours, "failsafe-go: "+peer)
}

func (c herdCase) run(t *testing.T, guard func(http.Handler) http.Handler) (figures string, allServed bool) {
	var got crowd.Outcome
	synctest.Test(t, func(*testing.T) {
		got = crowd.Herd{Clients: c.clients, GiveUp: 20 * time.Minute}.Run(guard(c.server.Start(*autoSeed)), *autoSeed)
	})
	if got.Served < c.clients {
		return fmt.Sprintf("%d back after 20 min", got.Served), false
	}
	return fmt.Sprintf("%.0f s, %.2f× the least, %.1f calls each", got.Took.Seconds(), got.Took.Seconds()/c.least, got.CallsEach), true
}

// calmRefusals sends traffic that begins to rise after half a minute to a server that
// never slows.
func calmRefusals(t *testing.T, guard func(http.Handler) http.Handler, work func(*rand.Rand) time.Duration, rise time.Duration) (figure string) {
	perSecond := func(at time.Duration) float64 {
		return 20 + 280*min(max(float64(at-30*time.Second)/float64(rise+1), 0), 1)
	}
	synctest.Test(t, func(*testing.T) {
		refused := crowd.Calm(guard(crowd.Server{Work: work}.Start(*autoSeed)), time.Minute+rise, perSecond, *autoSeed)
		figure = fmt.Sprintf("%.2f %% refused", 100*refused)
	})
	return figure
}

func autoLimiter(next http.Handler) http.Handler { return admit.Auto().Handler(next) }

// failsafeLimiter is failsafe-go's adaptive limiter, with its defaults.
func failsafeLimiter(next http.Handler) http.Handler {
	limiter := adaptivelimiter.NewWithDefaults[any]()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		permit, ok := limiter.TryAcquirePermit()
		if !ok {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		defer permit.Record()
		next.ServeHTTP(w, r)
	})
}
