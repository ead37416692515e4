package finding_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/finding"
	"github.com/stagger/stagger/cmd/stagger/internal/finding/findingtest"
	"github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

func wantPeriods(t *testing.T, set *traffic.SeriesSet, want ...time.Duration) finding.Result {
	t.Helper()
	a := finding.InSeries(set)
	if !slices.EqualFunc(a.Herds, want, func(h finding.Herd, period time.Duration) bool { return h.Period == period }) {
		t.Fatalf("herds %q, want %v", found(a), want)
	}
	return a
}

// setOf joins graphs under the names s0, s1 and so on.
func setOf(graphs ...*findingtest.Graph) *traffic.SeriesSet {
	set := graphs[0].Set()
	set.Series = nil
	for i, g := range graphs {
		set.Series = append(set.Series, traffic.Series{Name: fmt.Sprint("s", i), Values: g.Values})
	}
	return set
}

func TestRatesInGeneratedSeries(t *testing.T) {
	t.Parallel()
	const trials = 200
	missed, alarms := 0, 0
	for seed := range uint64(trials) {
		set, period := findingtest.SeriesWithHerd(seed)
		if a := finding.InSeries(set); len(a.Herds) == 0 || math.Abs(a.Herds[0].Period.Seconds()/period-1) > 0.01 {
			t.Logf("seed %d: a period of %.1f s gave %q", seed, period, found(a))
			missed++
		}
		if a := finding.InSeries(findingtest.SeriesWithoutHerd(seed)); len(a.Herds) > 0 {
			t.Logf("seed %d: no herd gave %q", seed, found(a))
			alarms++
		}
	}
	if 20*missed > trials || 100*alarms > trials {
		t.Errorf("%d missed and %d false alarms, of %d each", missed, alarms, trials)
	}
}

func TestDescribesAHerdInSeries(t *testing.T) {
	var graphs []*findingtest.Graph
	for i, height := range []float64{30, 0, 60, 10} {
		g := findingtest.NewGraph(uint64(i), 15, 720, 5)
		g.Noise(0.1)
		g.Repeat(3645, 300, 10, height)
		g.Burst(3645, 10, 2*height) // the restart that began it
		g.Gap(6000+float64(i)*100, 1500)
		graphs = append(graphs, g)
	}
	a := wantPeriods(t, setOf(graphs...), 5*time.Minute)
	h, began := a.Herds[0], graphs[0].Time(3645)
	if !h.Starts[0].Equal(began) || h.Offset != 45*time.Second || math.Abs(h.Peak-120) > 2 || math.Abs(h.Baseline-20) > 1 {
		t.Errorf("%+v, peak %v over %v; want 120 over 20 from %v", h.Offset, h.Peak, h.Baseline, began)
	}
	if !slices.EqualFunc(h.Series, []finding.Group{{Name: "s2", Share: 0.6}, {Name: "s0", Share: 0.3}, {Name: "s3", Share: 0.1}}, sameGroup) {
		t.Errorf("shares %v", h.Series)
	}
	if len(a.Spikes) != 1 || !a.Spikes[0].At.Equal(began) || a.Spikes[0].Peak != a.Peak {
		t.Errorf("spikes %+v, want the restart", a.Spikes)
	}
}

func TestShapesOfHerdsInSeries(t *testing.T) {
	for name, c := range map[string]struct {
		step, level, noise, period, width, height float64
		samples, smooth                           int
	}{
		"no noise":              {15, 10, 0, 300, 5, 50, 240, 1},
		"zero between":          {60, 0, 0, 3600, 5, 300, 1440, 1},
		"every other sample":    {30, 100, 0.05, 60, 5, 80, 360, 1},
		"smeared by rate":       {15, 100, 0.05, 300, 5, 400, 720, 8},
		"lost in the noise":     {15, 100, 0.2, 300, 10, 30, 2880, 1},
		"daily":                 {300, 100, 0.05, 86400, 600, 100, 2016, 1},
		"three times, at :00":   {60, 100, 0.05, 3600, 60, 100, 180, 1},
		"five cycles":           {15, 100, 0.05, 300, 10, 100, 100, 1},
		"between whole samples": {120, 100, 0.05, 300, 10, 100, 720, 1},
		"tiny values":           {15, 1e-6, 0.05, 600, 10, 1e-5, 720, 1},
	} {
		t.Run(name, func(t *testing.T) {
			g := findingtest.NewGraph(1, c.step, c.samples, c.level)
			g.Noise(c.noise)
			g.Repeat(float64(c.smooth-1)*c.step, c.period, c.width, c.height)
			g.Smooth(c.smooth)
			if a := wantPeriods(t, g.Set(), time.Duration(c.period)*time.Second); len(a.Spikes) > 0 {
				t.Errorf("spikes %+v", a.Spikes)
			}
		})
	}
}

func TestTwoHerdsInOneSeries(t *testing.T) {
	for _, first := range []float64{0, 1000} {
		g := findingtest.NewGraph(2, 15, 2880, 100)
		g.Noise(0.05)
		g.Repeat(0, 300, 10, 100)
		g.Repeat(first, 3600, 20, 400)
		wantPeriods(t, g.Set(), time.Hour, 5*time.Minute)
	}
}

func TestJobsThatFallBetweenEachOtherAreHerdsOfTheirOwn(t *testing.T) {
	g := findingtest.NewGraph(1, 60, 2880, 20)
	g.Noise(0.05)
	g.Repeat(12, 900, 20, 300)
	g.Repeat(460, 3600, 20, 250)
	g.Repeat(2245, 7200, 20, 200)
	wantPeriods(t, g.Set(), 15*time.Minute, time.Hour, 2*time.Hour)
}

func TestAHerdInASmallSeriesIsFound(t *testing.T) {
	large, small := findingtest.NewGraph(3, 30, 1000, 10_000), findingtest.NewGraph(4, 30, 1000, 2)
	large.Noise(0.1)
	small.Noise(0.1)
	small.Repeat(100, 600, 10, 20)
	if h := wantPeriods(t, setOf(large, small), 10*time.Minute).Herds[0]; h.Within != "s1" || math.Abs(h.Peak-22) > 1 {
		t.Errorf("peak %v within %q, want 22 within s1", h.Peak, h.Within)
	}
}

func TestSeriesThatTakeTurnsAreHerdsOfTheirOwnPeriod(t *testing.T) {
	first, second := findingtest.NewGraph(5, 15, 960, 10), findingtest.NewGraph(6, 15, 960, 10)
	first.Noise(0.1)
	second.Noise(0.1)
	first.Repeat(45, 600, 10, 90)
	second.Repeat(345, 600, 10, 80)
	for i, h := range wantPeriods(t, setOf(first, second), 10*time.Minute, 10*time.Minute).Herds {
		if len(h.Series) != 1 || h.Series[0].Name != fmt.Sprint("s", i) {
			t.Errorf("herd %d has the shares %v", i, h.Series)
		}
	}
}

func TestAHerdOnTopOfAnotherHasItsOwnShares(t *testing.T) {
	large, small := findingtest.NewGraph(7, 15, 1920, 10), findingtest.NewGraph(8, 15, 1920, 10)
	large.Noise(0.1)
	small.Noise(0.1)
	large.Repeat(45, 300, 10, 80)
	small.Repeat(45, 3600, 10, 30)
	if h := wantPeriods(t, setOf(large, small), 5*time.Minute, time.Hour).Herds[1]; len(h.Series) != 1 || h.Series[0].Name != "s1" {
		t.Errorf("shares %v, want s1 alone", h.Series)
	}
}

func TestBurstsThatCountInTwoSamplesAreNoSecondHerd(t *testing.T) {
	g := findingtest.NewGraph(9, 60, 1200, 40)
	g.Noise(0.02)
	g.Repeat(0, 720, 1, 60)
	g.Repeat(60, 5*720, 1, 60)
	wantPeriods(t, g.Set(), 12*time.Minute)
}

// pods returns a series for each pod, which spikes every five minutes from its offset.
func pods(count int, offset func(pod int, g *findingtest.Graph) float64) *traffic.SeriesSet {
	graphs := make([]*findingtest.Graph, count)
	for i := range graphs {
		graphs[i] = findingtest.NewGraph(uint64(i), 15, 960, 0.2)
		graphs[i].Noise(0.1)
		graphs[i].Repeat(offset(i, graphs[i]), 300, 1, 3)
	}
	return setOf(graphs...)
}

func TestALineForEachPodOfASpreadFleetIsNoHerd(t *testing.T) {
	for _, count := range []int{20, 40, 60, 200} {
		even := func(pod int, _ *findingtest.Graph) float64 { return float64(pod * 300 / count) }
		random := func(_ int, g *findingtest.Graph) float64 { return 300 * g.Float64() }
		for _, set := range []*traffic.SeriesSet{pods(count, even), pods(count, random)} {
			if a := wantPeriods(t, set); len(a.Fleets) != 1 || len(a.Fleets[0].Members) != count {
				t.Errorf("%d pods: fleets %+v", count, a.Fleets)
			}
		}
	}
}

func TestPodsInStepAmongSpreadOnesAreAHerd(t *testing.T) {
	wantPeriods(t, pods(60, func(pod int, _ *findingtest.Graph) float64 { return float64(max(pod-20, 0) * 300 / 40) }), 5*time.Minute)
}

func TestJobsWithASeriesForEachRunAreNamed(t *testing.T) {
	set := findingtest.NewGraph(1, 15, 2880, 20).Set()
	for hour := range 12 {
		g := findingtest.NewGraph(1, 15, 2880, math.NaN())
		g.Values[240*hour+1] = 90
		set.Series = append(set.Series, traffic.Series{Name: fmt.Sprintf("backup-%d-x2x4z", 29556420+60*hour), Values: g.Values})
	}
	if h := wantPeriods(t, set, time.Hour).Herds[0]; len(h.Series) != 12 || leader(h.Breakdowns, traffic.Workload) != "backup" {
		t.Errorf("shares %v and %v, want 12 pods of backup", h.Series, h.Breakdowns)
	}
}

func TestManySeriesRaiseNoFalseAlarm(t *testing.T) {
	var graphs []*findingtest.Graph
	for seed := range uint64(100) {
		g := findingtest.NewGraph(seed, 15, 1000, 10)
		g.Noise(0.3)
		graphs = append(graphs, g)
	}
	if a := wantPeriods(t, setOf(graphs...)); len(a.Spikes) > 0 {
		t.Errorf("spikes %+v", a.Spikes)
	}
}

func TestOddSeriesAreSurvived(t *testing.T) {
	odd := []float64{0, 0, 0, 1, -5, 1e300, -1e300, 1e-300, math.NaN()}
	for seed := range uint64(600) {
		g := findingtest.NewGraph(seed, []float64{0.001, 1, 15, 3600, 86400}[seed%5], 1+int(seed%97), 0)
		pattern := make([]float64, 1+g.IntN(12))
		for i := range pattern {
			pattern[i] = odd[g.IntN(len(odd))]
		}
		for i := range g.Values {
			g.Values[i] = pattern[i%len(pattern)]
		}
		for _, h := range finding.InSeries(setOf(g, g)).Herds {
			if h.Period <= 0 || !(h.Peak > h.Baseline) || math.IsInf(h.Without, 0) {
				t.Errorf("seed %d: period %v, peak %v over %v", seed, h.Period, h.Peak, h.Baseline)
			}
		}
	}
}
