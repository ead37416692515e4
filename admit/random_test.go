//go:build go1.26

package admit_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/admit"
	"github.com/stagger/stagger/internal/crowd"
)

var (
	firstModel = flag.Uint64("first-model", 0, "the seed of the first random server")
	models     = flag.Uint64("models", 12, "how many random servers of each kind to try")
)

// A model is a herd that a server could let in within leastTime.
type model struct {
	perSecond      float64
	atOnce         int // workers or cores
	sigma          float64
	sharedCPU      bool
	hidden, proxy  bool // how the limiter hears of timeouts
	over           time.Duration
	cheapPerSecond float64
}

const leastTime = 40 * time.Second

// between draws a number whose logarithm is spread evenly.
func between(r *rand.Rand, low, high float64) float64 { return low * math.Pow(high/low, r.Float64()) }

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// herdBehindCheapRequests builds up over some seconds, beside health checks and static files.
func herdBehindCheapRequests(r *rand.Rand) model {
	m := model{perSecond: between(r, 5, 80), sigma: r.Float64() / 2, sharedCPU: r.IntN(2) == 0, cheapPerSecond: between(r, 5, 150)}
	m.atOnce = int(math.Ceil(m.perSecond * between(r, 0.02, 1)))
	m.over = seconds(leastTime.Seconds() / between(r, 1.5, 10))
	timeouts := r.IntN(3)
	m.hidden, m.proxy = timeouts == 1, timeouts == 2
	return m
}

// tinyServerWithHiddenTimeouts slows all of its work down alike, and never hears that callers left.
func tinyServerWithHiddenTimeouts(r *rand.Rand) model {
	m := model{perSecond: between(r, 2, 8), sigma: r.Float64() / 2, sharedCPU: true, hidden: true}
	m.atOnce = int(math.Ceil(m.perSecond * between(r, 0.1, 1)))
	m.over = time.Duration(r.IntN(3)) * 10 * time.Second
	return m
}

// run returns the time in which the herd was let in, over the least, or infinity.
func (m model) run(t *testing.T, seed uint64) (ratio float64) {
	server := crowd.Server{Work: crowd.LogNormal(seconds(float64(m.atOnce)/m.perSecond), m.sigma), Workers: m.atOnce}
	if m.sharedCPU {
		server.Workers, server.Speed = 0, crowd.Cores(m.atOnce)
	}
	herd := crowd.Herd{Clients: int(m.perSecond * leastTime.Seconds()), Over: m.over, GiveUp: 3 * leastTime}
	synctest.Test(t, func(*testing.T) {
		var others sync.WaitGroup
		defer others.Wait()
		l, handler := admit.Auto(), server.Start(seed)
		if m.cheapPerSecond > 0 {
			cheap := l.Handler(crowd.Server{Work: crowd.LogNormal(3*ms, 0.5)}.Start(seed))
			others.Go(func() { crowd.Calm(cheap, 2*leastTime, steady(m.cheapPerSecond), seed) })
			time.Sleep(10 * time.Second)
		}
		if m.proxy {
			handler = crowd.Proxy(handler, &others)
		}
		if handler = l.Handler(handler); m.hidden {
			handler = crowd.HideTimeouts(handler)
		}
		got := herd.Run(handler, seed)
		if ratio = got.Took.Seconds() / leastTime.Seconds(); got.Served < herd.Clients {
			ratio = math.Inf(1)
		}
	})
	return ratio
}

func TestAutoDoesNotCollapseOnRandomServers(t *testing.T) {
	for name, draw := range map[string]func(*rand.Rand) model{
		"behind cheap requests": herdBehindCheapRequests,
		"tiny":                  tinyServerWithHiddenTimeouts,
	} {
		var slow []string
		for seed := *firstModel; seed < *firstModel+*models; seed++ {
			m := draw(rand.New(rand.NewPCG(seed, 0)))
			switch ratio := m.run(t, seed); {
			case math.IsInf(ratio, 1):
				t.Errorf("%s, seed %d: collapsed: %+v", name, seed, m)
			case ratio > 1.5+3/leastTime.Seconds():
				slow = append(slow, fmt.Sprintf("%.2f", ratio))
			}
		}
		if t.Logf("%s: %d of %d were slow: %v times the least", name, len(slow), *models, slow); len(slow) > int(*models/4) {
			t.Fail()
		}
	}
}
