package gate_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy/internal/gate"
)

func newGate(concurrency int, limits ...units.Limit) *gate.Gate {
	return gate.NewGate(limits, concurrency, gate.NewMemoryQuota(limits), gate.NewMemoryPauses())
}

var one = gate.Call{Weight: gate.WeightOf(1), Patience: time.Hour}

type arrival struct {
	at     time.Time
	weight gate.Weight
}

func peak(arrivals []arrival, span time.Duration) (most gate.Weight) {
	for _, first := range arrivals {
		var sum gate.Weight
		for _, a := range arrivals {
			if gap := a.at.Sub(first.at); gap >= 0 && gap <= span {
				sum += a.weight
			}
		}
		most = max(most, sum)
	}
	return most
}

// The upstream counts each call at any moment between its start and its answer.
func TestLimitsHoldWheneverTheUpstreamCounts(t *testing.T) {
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			limits := []units.Limit{{Count: 3 + random.IntN(20), Per: time.Second}, {Count: 30 + random.IntN(50), Per: 10 * time.Second}}
			g, arrivals := newGate(8, limits...), make([]arrival, 300)
			var wg sync.WaitGroup
			for i := range arrivals {
				call := gate.Call{Weight: gate.WeightOf(1 + 2*random.Float64()), Refresh: i%3 == 0, Patience: time.Hour}
				start, there, back := time.Duration(random.Int64N(2e10)), time.Duration(random.Int64N(1e9)), time.Duration(random.Int64N(1e8))
				wg.Go(func() {
					time.Sleep(start)
					pass, err := g.Enter(t.Context(), call)
					if err != nil {
						t.Errorf("%+v under %v: %v", call, limits, err)
						return
					}
					time.Sleep(there)
					arrivals[i] = arrival{time.Now(), call.Weight}
					time.Sleep(back)
					pass.Answered()
					pass.Leave()
				})
			}
			wg.Wait()
			for _, limit := range limits {
				if got := peak(arrivals, limit.Per); got > gate.WeightOf(float64(limit.Count)) {
					t.Errorf("seed %d: %d thousandths under %v", seed, got, limit)
				}
			}
		})
	}
}

func TestMissesGoAheadOfRefreshes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(1)
		var order []int
		var wg sync.WaitGroup
		for i, refresh := range []bool{false, true, false, true, false} {
			wg.Go(func() {
				call := one
				call.Refresh = refresh
				pass, _ := g.Enter(t.Context(), call)
				order = append(order, i)
				time.Sleep(time.Second)
				pass.Answered()
				pass.Leave()
			})
			synctest.Wait()
		}
		wg.Wait()
		if want := []int{0, 2, 4, 1, 3}; !slices.Equal(order, want) {
			t.Errorf("the order is %v, want %v", order, want)
		}
	})
}

func TestPauseGrowsWithEachFailedProbe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, probes := newGate(32), 0
		for end := time.Now().Add(time.Hour); time.Now().Before(end); probes++ {
			pass, err := g.Enter(t.Context(), one)
			if err != nil {
				t.Fatal(err)
			}
			length := pass.Throttled(0)
			pass.Leave()
			_, err = g.Enter(t.Context(), one)
			if refusal, ok := errors.AsType[*gate.Refusal](err); !ok || refusal.Wait != length || length > 5*time.Minute {
				t.Fatalf("during a pause of %v: %#v", length, err)
			}
			time.Sleep(length)
		}
		if probes > 60 {
			t.Errorf("%d probes in an hour", probes)
		}
	})
}

func TestProbeThatGetsNoAnswerMakesWayForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(32)
		pass, _ := g.Enter(t.Context(), one)
		pass.Throttled(time.Second)
		time.Sleep(time.Second)
		pass, _ = g.Enter(t.Context(), one)
		pass.Failed(true)
		if _, err := g.Enter(t.Context(), one); err != nil {
			t.Fatal(err)
		}
		if _, err := g.Enter(t.Context(), gate.Call{Weight: 1, Patience: time.Second}); err == nil {
			t.Error("a call went beside the second probe")
		}
	})
}
