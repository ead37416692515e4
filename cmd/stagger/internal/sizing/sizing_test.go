package sizing_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/sizing"
	"github.com/stagger/stagger/internal/load"
	"github.com/stagger/stagger/internal/units"
)

const second = time.Second

func ask(t *testing.T, devices int, interval time.Duration, limits string) sizing.Question {
	t.Helper()
	q := sizing.Question{Devices: devices, Interval: interval, Weight: 1}
	if limits != "" {
		var err error
		if q.Limits, err = units.ParseLimits(limits); err != nil {
			t.Fatal(err)
		}
	}
	return q
}

func within(q sizing.Question, window time.Duration) sizing.Plan {
	q.Window = &window
	return sizing.Answer(q)
}

func TestMeanRates(t *testing.T) {
	for _, c := range []struct {
		devices int
		window  time.Duration
		want    float64
	}{{100, 30, 3.3}, {1000, 60, 16.7}, {10_000, 120, 83.3}, {10_000, 180, 55.6}, {1000, 0, 1000}} {
		if got := within(ask(t, c.devices, 300*second, ""), c.window*second).Mean; math.Abs(got-c.want) > 0.05 {
			t.Errorf("%d devices over %d s: mean %v, want %v", c.devices, c.window, got, c.want)
		}
	}
}

func TestAdviceWithoutALimit(t *testing.T) {
	for devices, window := range map[int]time.Duration{1: 30, 100: 30, 1000: 60, 5000: 120, 10_000: 180, 10_001: 181, 50_000: 300} {
		plan := sizing.Answer(ask(t, devices, 300*second, ""))
		if plan.Window != window*second || !plan.Fits || plan.ProxyAdvised != (devices > 10_000) {
			t.Errorf("%d devices: %+v", devices, plan)
		}
		if plan.Floor > plan.NumberedPeak || plan.NumberedPeak > min(plan.Floor+3, plan.Peak) {
			t.Errorf("%d devices: floor %d, numbered %d, random %d", devices, plan.Floor, plan.NumberedPeak, plan.Peak)
		}
	}
}

// percentile99 returns the 99th percentile of the peaks of simulated fleets.
func percentile99(devices int, window time.Duration, peak func(offsets []time.Duration) int) int {
	r := rand.New(rand.NewPCG(1, 2))
	offsets, peaks := make([]time.Duration, devices), make([]int, 1500)
	for i := range peaks {
		for j := range offsets {
			offsets[j] = time.Duration(r.Int64N(int64(window)))
		}
		peaks[i] = peak(offsets)
	}
	slices.Sort(peaks)
	return peaks[len(peaks)*99/100]
}

func near(got, want int) bool { return math.Abs(float64(got-want)) <= max(2, 0.02*float64(want)) }

func TestPeakMatchesSimulation(t *testing.T) {
	for devices, window := range map[int]time.Duration{
		1: time.Minute, 2: time.Hour, 50: 2 * second, 100: 30 * second, 300: 2500 * time.Millisecond,
		500: time.Hour, 1000: time.Minute, 10_000: 2 * time.Minute,
	} {
		want := percentile99(devices, window, func(offsets []time.Duration) int {
			series := load.NewSeries(window)
			for _, offset := range offsets {
				series.Add(offset)
			}
			peak, _ := series.Peak()
			return peak
		})
		if got := sizing.RandomPeak(devices, window); !near(got, want) {
			t.Errorf("%d devices over %v: peak %d, simulated %d", devices, window, got, want)
		}
	}
}

func TestBusiestMinuteMatchesSimulation(t *testing.T) {
	const devices = 300
	for _, c := range []struct{ window, interval time.Duration }{{70, 300}, {110, 300}, {300, 300}, {80, 80}, {75, 80}, {900, 3600}, {45, 45}, {30, 45}} {
		window, interval := c.window*second, c.interval*second
		want := percentile99(devices, window, func(offsets []time.Duration) (peak int) {
			slices.Sort(offsets)
			request := func(i int) time.Duration { return offsets[i%devices] + time.Duration(i/devices)*interval }
			for first, end := 0, 0; first < devices; first++ {
				for request(end) < request(first)+time.Minute {
					end++
				}
				peak = max(peak, end-first)
			}
			return peak
		})
		if got := within(ask(t, devices, interval, "1/m"), window).Limits[0].Needed; !near(int(got), want) {
			t.Errorf("window %v of %v: %v in a minute, simulated %d", window, interval, got, want)
		}
	}
}

func TestWindowIsTheSmallestThatFits(t *testing.T) {
	for _, limits := range []string{"20/s", "600/m", "50/s,300/m,300000/d", "100/10s", "8/100ms"} {
		q := ask(t, 1000, 300*second, limits)
		plan := sizing.Answer(q)
		narrower := within(q, plan.Window-second)
		if !plan.Fits || plan.ProxyAdvised || narrower.Fits || narrower.WindowThatFits != plan.Window || narrower.ProxyAdvised {
			t.Errorf("%s: %+v\na second less: %+v", limits, plan, narrower)
		}
	}
}

func TestWaysOutOfAQuotaThatIsTooSmall(t *testing.T) {
	q := ask(t, 1000, 300*second, "600/m,10000/d")
	q.Weight, q.Keys = 2.2, 200
	plan := sizing.Answer(q)
	if plan.Fits || !plan.ProxyAdvised || plan.Window != q.Interval || plan.WindowThatFits != 0 || plan.Limits[1].Needed != 633_600 {
		t.Fatalf("%+v", plan)
	}
	if plan.HitRateThatFits != 0.985 { // 15 devices × 288 × 2.2 is 9,504
		t.Errorf("hit rate %v, want 0.985", plan.HitRateThatFits)
	}
	if plan.ShortestTTL != 3802*second { // 200 × 2.2 × 86,400 / 10,000
		t.Errorf("TTL %v, want 3802 s", plan.ShortestTTL)
	}

	const bySteadyRate = 19_008 * second
	if q.Interval = plan.IntervalThatFits; q.Interval < bySteadyRate || q.Interval > bySteadyRate*102/100 || !sizing.Answer(q).Fits {
		t.Errorf("the interval %v does not just fit", q.Interval)
	}
}

func TestQuotaMayBeUsedInFull(t *testing.T) {
	q := ask(t, 100, time.Hour, "110/h")
	q.Weight = 1.1
	if plan := sizing.Answer(q); !plan.Fits {
		t.Errorf("%+v", plan)
	}
}

func TestNoWayOutIfOneRequestIsTooHeavy(t *testing.T) {
	q := ask(t, 10, time.Hour, "2/s")
	q.Weight, q.Keys = 3, 5
	if plan := sizing.Answer(q); plan.Fits || plan.IntervalThatFits != 0 || plan.HitRateThatFits != 0 || plan.ShortestTTL != 0 {
		t.Errorf("%+v", plan)
	}
}

func TestPeakOfTheLargestFleet(t *testing.T) {
	// At this size a second's count is normal, and 1 in 6,000 lies 3.588 sigma out.
	mean := sizing.MaxDevices / 60.0
	want := mean + 3.588*math.Sqrt(mean*59/60)
	if got := sizing.RandomPeak(sizing.MaxDevices, time.Minute); math.Abs(float64(got)-want) > 10 {
		t.Errorf("peak %d, want about %.0f", got, want)
	}
}
