package finding_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/cmd/stagger/internal/finding"
	"github.com/stagger/stagger/cmd/stagger/internal/finding/findingtest"
	fields "github.com/stagger/stagger/cmd/stagger/internal/traffic"
)

// found lists the herds as "period×clients", in order of period.
func found(a finding.Result) (herds []string) {
	for _, h := range slices.SortedFunc(slices.Values(a.Herds), func(x, y finding.Herd) int { return int(x.Period - y.Period) }) {
		herds = append(herds, fmt.Sprintf("%.0fs×%d", h.Period.Seconds(), len(h.Members)))
	}
	return herds
}

// leader returns the largest group of a field.
func leader(breakdowns []finding.Breakdown, field fields.Field) string {
	for _, b := range breakdowns {
		if b.Field == field {
			return b.Groups[0].Name
		}
	}
	return ""
}

func wantHerds(t *testing.T, traffic *findingtest.Traffic, want ...string) finding.Result {
	t.Helper()
	a := finding.InLog(traffic.Log(), "poll")
	if got := found(a); !slices.Equal(got, want) {
		t.Fatalf("herds %q, want %q", got, want)
	}
	return a
}

func TestFindsNineteenInTwenty(t *testing.T) {
	t.Parallel()
	const logs = 60
	missed := 0
	for seed := range uint64(logs) {
		traffic, timer := findingtest.WithHerd(seed, 150)
		a := finding.InLog(traffic.Log(), "poll")
		if len(a.Herds) == 0 || math.Abs(a.Herds[0].Period.Seconds()/timer.Period-1) > 0.01 {
			t.Logf("seed %d: %+v gave %q", seed, timer, found(a))
			missed++
		}
	}
	if 20*missed > logs {
		t.Errorf("missed %d herds of %d", missed, logs)
	}
}

func TestFalseAlarmsAreRare(t *testing.T) {
	t.Parallel()
	const logs = 105
	alarms := 0
	for seed := range uint64(logs) {
		traffic, kind := findingtest.WithoutHerd(seed, 300)
		if a := finding.InLog(traffic.Log(), "poll"); findingtest.FalseAlarm(a) {
			t.Logf("seed %d: %s traffic gave %q", seed, kind, found(a))
			alarms++
		}
	}
	if 100*alarms > logs {
		t.Errorf("%d false alarms in %d logs", alarms, logs)
	}
}

func TestDescribesAHerd(t *testing.T) {
	traffic := findingtest.New(1, 7200)
	traffic.Herd(findingtest.Timer{Name: "web", Clients: 2000, Period: 300, First: 3650, Jitter: 4})
	first := traffic.Time(3650)
	traffic.Steady(7200, traffic.Visitors(5000))

	h := wantHerds(t, traffic, "300s×2000").Herds[0]
	if h.Period != 5*time.Minute || len(h.Starts) != 12 || h.Requests != 2000 || h.Floor != 7 {
		t.Errorf("period %v, %d bursts of %d, floor %d; want 5m, 12 of 2000, 7", h.Period, len(h.Starts), h.Requests, h.Floor)
	}
	if (h.Width-4*time.Second).Abs() > 200*time.Millisecond || h.Starts[0].Sub(first).Abs() > 5*time.Second {
		t.Errorf("%v wide from %v, want 4s from %v", h.Width, h.Starts[0], first)
	}
	if h.PeakShare < 0.98 || leader(h.Breakdowns, fields.Path) != "/poll" {
		t.Errorf("%v of the peak, on %v; want nearly all, on /poll", h.PeakShare, h.Breakdowns)
	}
}

func TestReplayPutsEachMemberInItsSlot(t *testing.T) {
	traffic := findingtest.New(2, 3600)
	traffic.Herd(findingtest.Timer{Name: "web", Clients: 2000, Period: 300, First: 10, Jitter: 1})
	a := wantHerds(t, traffic, "300s×2000")

	var want [300]float64
	for _, id := range a.Herds[0].Members {
		want[stagger.PhaseOf(id, "poll").Offset(5*time.Minute)/time.Second]++
	}
	for i, got := range a.Replayed.Values[300:] {
		if second := (a.Replayed.Start.Unix() + int64(i)) % 300; got != want[second] {
			t.Fatalf("second %d of the cycle has %v requests, want %v", second, got, want[second])
		}
	}
	if peak := a.Herds[0].SpreadPeak; peak > 8 || peak != a.ReplayedPeak {
		t.Errorf("the herd peaks at %v and the log at %v, want both 8 or less", peak, a.ReplayedPeak)
	}
}

func TestSeparatesTwoHerds(t *testing.T) {
	for name, c := range map[string]struct {
		a, b findingtest.Timer
		want []string
	}{
		"small under large": {findingtest.Timer{Clients: 50, Period: 60, Jitter: 1}, findingtest.Timer{Clients: 1000, Period: 300, Jitter: 20}, []string{"60s×50", "300s×1000"}},
		"large over small":  {findingtest.Timer{Clients: 500, Period: 60, Jitter: 3}, findingtest.Timer{Clients: 50, Period: 120, Jitter: 1}, []string{"60s×500", "120s×50"}},
		"two to three":      {findingtest.Timer{Clients: 100, Period: 120, Width: 5}, findingtest.Timer{Clients: 80, Period: 180, Width: 5}, []string{"120s×100", "180s×80"}},
		"opposite phases":   {findingtest.Timer{Clients: 100, Period: 200, Width: 2}, findingtest.Timer{Clients: 100, Period: 200, First: 100, Width: 2}, []string{"200s×100", "200s×100"}},
	} {
		t.Run(name, func(t *testing.T) {
			traffic := findingtest.New(3, 2400)
			c.a.Name, c.b.Name = "a", "b"
			traffic.Herd(c.a)
			traffic.Herd(c.b)
			traffic.Steady(3000, traffic.Pool("user", 3000))
			wantHerds(t, traffic, c.want...)
		})
	}
}

func TestSeparatesTwoHerdsByTimingAlone(t *testing.T) {
	traffic := findingtest.New(4, 3600)
	traffic.Unnamed = true
	traffic.Herd(findingtest.Timer{Clients: 100, Period: 60, Jitter: 2})
	traffic.Herd(findingtest.Timer{Clients: 400, Period: 300, Jitter: 2})
	traffic.Steady(5000, traffic.Pool("user", 1))
	if a := wantHerds(t, traffic, "60s×0", "300s×0"); !a.TimingOnly || a.ReplayedPeak > 20 {
		t.Errorf("TimingOnly %v, replayed peak %v", a.TimingOnly, a.ReplayedPeak)
	}
}

func TestARestartDoesNotMakeASecondHerd(t *testing.T) {
	traffic := findingtest.New(5, 1000)
	traffic.Herd(findingtest.Timer{Name: "web", Clients: 100, Period: 60, Jitter: 1})
	traffic.Span = 3000
	traffic.Herd(findingtest.Timer{Name: "web", Clients: 100, Period: 60, First: 1521, Jitter: 1})
	if h := wantHerds(t, traffic, "60s×100").Herds[0]; len(h.Starts) != 17+25 {
		t.Errorf("%d bursts, want 42", len(h.Starts))
	}
}

func TestStepsWithinAWakeAreNoHerdOfTheirOwn(t *testing.T) {
	traffic := findingtest.New(6, 3000)
	for step := range 6 {
		traffic.Herd(findingtest.Timer{Name: "web", Clients: 100, Period: 300, First: 20 + 3*float64(step), Jitter: 0.2})
	}
	wantHerds(t, traffic, "300s×100")
}

func TestAWideSwellIsNoHerdAtTwiceItsPeriod(t *testing.T) {
	traffic := findingtest.New(10, 6000)
	traffic.Herd(findingtest.Timer{Name: "web", Clients: 1000, Period: 300, Width: 150})
	wantHerds(t, traffic)
}

func TestAHerdThatDissolvesIsStillFound(t *testing.T) {
	traffic := findingtest.New(11, 40_000)
	traffic.Herd(findingtest.Timer{Name: "web", Clients: 500, Period: 300, First: 100, Walk: 6})
	a := finding.InLog(traffic.Log(), "poll")
	if len(a.Herds) != 1 || math.Abs(a.Herds[0].Period.Seconds()-300) > 1 || a.Herds[0].PeakShare < 0.9 {
		t.Errorf("herds %q, want one of 300s that makes the peak", found(a))
	}
}

func TestSpreadFleetIsMeasuredAgainstTheFloor(t *testing.T) {
	traffic := findingtest.New(8, 3000)
	traffic.Hashed(findingtest.Timer{Name: "web", Clients: 2000, Period: 300, Jitter: 0.1})
	traffic.Steady(3000, traffic.Visitors(5000))
	a := wantHerds(t, traffic)
	if len(a.Fleets) != 1 {
		t.Fatalf("%d fleets, want one", len(a.Fleets))
	}
	f := a.Fleets[0]
	if f.Period != 5*time.Minute || len(f.Members)/10 != 200 || f.Floor != 7 || f.Peak < 12 || f.SpreadPeak > 9 {
		t.Errorf("%d members every %v: peak %v, spread %v, floor %d", len(f.Members), f.Period, f.Peak, f.SpreadPeak, f.Floor)
	}
}

func TestAFleetEndsWhenMostOfItDoes(t *testing.T) {
	traffic := findingtest.New(8, 3000)
	traffic.Hashed(findingtest.Timer{Name: "old", Clients: 500, Period: 300})
	traffic.Span *= 2
	traffic.Hashed(findingtest.Timer{Name: "forgotten", Clients: 3, Period: 300})
	if fleets := wantHerds(t, traffic).Fleets; len(fleets) != 1 || fleets[0].Last.Sub(traffic.Time(3000)).Abs() > 5*time.Minute {
		t.Errorf("%d fleets, want one that ends at %v", len(fleets), traffic.Time(3000))
	}
}

func TestStrayTimesChangeNothing(t *testing.T) {
	traffic := findingtest.New(9, 60)
	traffic.Herd(findingtest.Timer{Name: "web", Clients: 50, Period: 10, Jitter: 1})
	for _, year := range []int{1969, 1970, 2099} {
		traffic.Stray(time.Date(year, 1, 1, 0, 0, 0, 5e8, time.UTC), "web-1")
	}
	if a := wantHerds(t, traffic, "10s×50"); a.Strays != 3 || a.To.Sub(a.From) > time.Minute {
		t.Errorf("%d strays outside %v to %v, want 3 outside a minute", a.Strays, a.From, a.To)
	}
}

func TestTinyLogs(t *testing.T) {
	for requests := 1; requests < 60; requests++ {
		traffic := findingtest.New(uint64(requests), float64(requests%7+1))
		traffic.Unnamed = requests%2 == 0
		traffic.Steady(requests, traffic.Pool("user", 9))
		a := wantHerds(t, traffic)
		shown := 0.0
		for _, n := range a.Load.Values {
			shown += n
		}
		if shown != float64(requests) {
			t.Errorf("the chart of %d requests shows %v", requests, shown)
		}
	}
}

func TestARoundPeriodIsReportedRound(t *testing.T) {
	const trials = 100
	odd := 0
	for seed := range uint64(trials) {
		traffic := findingtest.New(seed, 1800)
		traffic.Herd(findingtest.Timer{Name: "web", Clients: 50, Period: 300, First: 100, Jitter: 10})
		if a := finding.InLog(traffic.Log(), "poll"); len(a.Herds) != 1 || a.Herds[0].Period != 5*time.Minute {
			odd++
		}
	}
	if 100*odd > trials {
		t.Errorf("%d of %d logs did not give exactly five minutes", odd, trials)
	}
}

// Whatever timers a log mixes, its herds are parts of it.
func TestMixedTimersAreSurvived(t *testing.T) {
	t.Parallel()
	for seed := range uint64(100) {
		traffic := findingtest.New(seed, 0)
		traffic.Span, traffic.WholeSeconds, traffic.Unnamed = traffic.Scale(5, 1e6), seed%2 == 0, seed%5 == 0
		traffic.StartAtMidnight()
		traffic.Request(0, "first", "/")
		for range 1 + traffic.IntN(4) {
			period := math.Ceil(traffic.Span / traffic.Scale(2, 40))
			traffic.Herd(findingtest.Timer{
				Name: fmt.Sprint("fleet", traffic.IntN(2)), Clients: int(traffic.Scale(1, 60)), Period: period, First: float64(traffic.IntN(2)) * traffic.Between(0, traffic.Span),
				Jitter: period * traffic.Scale(1e-4, 0.6), Walk: period * traffic.Scale(1e-5, 0.05), Miss: traffic.Between(0, 0.5), Renamed: traffic.IntN(4) == 0, Extra: traffic.IntN(3),
			})
		}
		a := finding.InLog(traffic.Log(), "poll")
		shares := 0.0
		for _, h := range a.Herds {
			if shares += h.PeakShare; h.Period <= 0 || h.Advised <= 0 || h.Peak > a.Peak || h.SpreadPeak < 1 || h.Last.Before(h.Starts[0]) || shares > 1.001 {
				t.Errorf("seed %d: period %v, peak %v of %v, spread %v, shares %v", seed, h.Period, h.Peak, a.Peak, h.SpreadPeak, shares)
			}
		}
	}
}
