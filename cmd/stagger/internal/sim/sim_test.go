package sim_test

import (
	"context"
	"errors"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/cmd/stagger/internal/sim"
	"github.com/stagger/stagger/internal/load"
)

var fleet = sim.Fleet{Machines: 2000, Period: 5 * time.Minute, Duration: time.Hour, Seed: 1}

func play(t *testing.T, f sim.Fleet, name string) sim.Result {
	t.Helper()
	strategy, err := sim.ParseStrategy(name)
	if err != nil {
		t.Fatal(err)
	}
	results, err := f.Compare(t.Context(), []sim.Strategy{strategy}, func(float64) {})
	if err != nil {
		t.Fatal(err)
	}
	return results[0]
}

func TestStrategies(t *testing.T) {
	for _, c := range []struct {
		name               string
		lowest, highest    int
		floor              int
		period, tolerance  float64
		longest, firstRuns float64
	}{
		{"none", 2000, 2000, 7, 300, 0, 300, 300},
		{"walk:1s", 1000, 1080, 7, 299.5, 0.02, 300, 300},
		{"walk:10s", 105, 140, 7, 299.5, 0.15, 309, 309},
		{"add:30s", 70, 105, 7, 315, 0.25, 330, 330},
		{"once:60s", 38, 62, 34, 300, 0, 300, 60},
		{"hash", 12, 20, 7, 300, 0, 300, 300},
		{"stagger", 7, 8, 7, 300, 0, 300, 300},
		{"stagger:60s", 34, 36, 34, 300, 0, 300, 60},
		{"stagger:0", 2000, 2000, 7, 300, 0, 300, 300},
		{"balanced", 7, 7, 7, 300, 0, 300, 300},
	} {
		r := play(t, fleet, c.name)
		if r.Peak() < c.lowest || r.Peak() > c.highest || r.Floor != c.floor {
			t.Errorf("%s: peak %d, floor %d; want %d to %d, and %d", c.name, r.Peak(), r.Floor, c.lowest, c.highest, c.floor)
		}
		if mean := r.MeanPeriod.Seconds(); mean < c.period-c.tolerance || mean > c.period+c.tolerance {
			t.Errorf("%s: mean period %v, want %v s", c.name, r.MeanPeriod, c.period)
		}
		if r.LongestGap.Round(time.Second).Seconds() != c.longest || r.LatestFirstRun.Round(time.Second).Seconds() != c.firstRuns {
			t.Errorf("%s: longest gap %v, latest first run %v", c.name, r.LongestGap, r.LatestFirstRun)
		}
	}
}

func TestBalancedIsExactWhereTheFleetDividesThePeriod(t *testing.T) {
	f := fleet
	f.Machines = 3000
	if r := play(t, f, "balanced"); r.Peak() != 10 || r.MeanPerSecond != 10 {
		t.Errorf("peak %d, mean %v; want 10 and 10", r.Peak(), r.MeanPerSecond)
	}
}

func TestSimulatorMatchesRealTickers(t *testing.T) {
	simulated := play(t, fleet, "stagger").Load
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		tickers := make([]*stagger.Ticker, fleet.Machines)
		for i := range tickers {
			tickers[i] = stagger.NewTicker(fleet.Period, stagger.WithID("host-"+strconv.Itoa(i), ""))
			defer tickers[i].Stop()
		}
		ticked := make(load.Series, len(simulated))
		for range fleet.Duration / fleet.Period {
			time.Sleep(fleet.Period)
			for _, ticker := range tickers {
				ticked.Add((<-ticker.C).Sub(start))
			}
		}
		if !slices.Equal(ticked, simulated) {
			t.Error("real tickers and the simulator differ in some second")
		}
	})
}

func TestResultDependsOnTheSeedAndNotOnTheCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, name := range []string{"walk:10s", "add:30s", "once:60s"} {
		runtime.GOMAXPROCS(1)
		alone := play(t, fleet, name)
		runtime.GOMAXPROCS(5)
		if !reflect.DeepEqual(alone, play(t, fleet, name)) {
			t.Errorf("%s differs between one core and five", name)
		}
		other := fleet
		other.Seed++
		if slices.Equal(alone.Load, play(t, other, name).Load) {
			t.Errorf("%s ignores the seed", name)
		}
	}
}

func TestCancellingStopsALongRun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f := fleet
	f.Machines = sim.MaxMembers
	_, err := f.Compare(ctx, sim.DefaultStrategies(f.Period), func(done float64) {
		if cancel(); done > 0.01 {
			t.Error("still running")
		}
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("error %v, want context.Canceled", err)
	}
}

func FuzzStrategy(f *testing.F) {
	for _, name := range []string{"none", "walk:59", "add:1d", "once:1ns", "Stagger:1m", "balanced:", ":"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		small := sim.Fleet{Machines: 3, Period: time.Minute, Duration: 3 * time.Minute}
		if s, err := sim.ParseStrategy(name); err != nil || small.Check([]sim.Strategy{s}) != nil {
			return
		}
		if r := play(t, small, name); r.Strategy != name || r.MeanPeriod <= 0 || r.LongestGap+1 < r.MeanPeriod {
			t.Errorf("%q: mean period %v, longest gap %v", r.Strategy, r.MeanPeriod, r.LongestGap)
		}
	})
}
