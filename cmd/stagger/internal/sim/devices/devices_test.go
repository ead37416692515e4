package devices_test

import (
	"context"
	"errors"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"
	_ "time/tzdata" // the tests must not depend on the machine's zone files

	"github.com/stagger/stagger/cmd/stagger/internal/sim"
	"github.com/stagger/stagger/cmd/stagger/internal/sim/devices"
	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/sleep"
)

var night = sleep.Hours{From: 22*time.Hour + 30*time.Minute, To: 5*time.Hour + 30*time.Minute}

func thousand() devices.Fleet {
	return devices.Fleet{
		Devices: 1000, Tasks: []sleep.Task{{Interval: 5 * time.Minute}}, Window: time.Minute,
		Start: time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC), Duration: time.Hour,
	}
}

func run(t *testing.T, f devices.Fleet, s devices.Strategy) sim.Result {
	t.Helper()
	if err := f.Check([]devices.Strategy{s}); err != nil {
		t.Fatal(err)
	}
	results, err := f.Compare(t.Context(), []devices.Strategy{s}, func(float64) {})
	if err != nil {
		t.Fatal(err)
	}
	return results[0]
}

func TestPeaksAfterAPowerCut(t *testing.T) {
	for want, strategy := range map[int]devices.Strategy{1000: devices.None, 67: devices.Modulo, 18: devices.Stagger} {
		r := run(t, thousand(), strategy)
		if r.Peak() != want || r.Floor != 17 || r.Load[:60].Total() != 1000 {
			t.Errorf("%s: peak %d, want %d; floor %d; %d first fetches", r.Strategy, r.Peak(), want, r.Floor, r.Load[:60].Total())
		}
		if r.MeanPeriod != 5*time.Minute || r.LongestGap != 5*time.Minute {
			t.Errorf("%s: mean period %v, longest gap %v", r.Strategy, r.MeanPeriod, r.LongestGap)
		}
	}
}

func TestScatteredAddressesPeakAsAHashDoes(t *testing.T) {
	f := thousand()
	f.Scattered = true
	for _, strategy := range []devices.Strategy{devices.Modulo, devices.Stagger} {
		if r := run(t, f, strategy); r.Peak() < 22 || r.Peak() > 35 {
			t.Errorf("%s: peak %d", r.Strategy, r.Peak())
		}
	}
}

func TestFetchAtBootHerdsOnce(t *testing.T) {
	f := thousand()
	f.FetchAtBoot = true
	if r := run(t, f, devices.Stagger); r.Load[0] != 1000 || slices.Max(r.Load[1:]) != 18 {
		t.Errorf("%d at boot, then a peak of %d", r.Load[0], slices.Max(r.Load[1:]))
	}
}

func TestNoMorningPeaksAboveTheFirstBoot(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	f := thousand()
	f.Window, f.Quiet, f.Duration = 5*time.Minute, night, 7*units.Day
	f.Start = time.Date(2026, 3, 25, 12, 0, 0, 0, berlin) // the clocks change on the 29th
	r := run(t, f, devices.Stagger)

	boot := slices.Max(r.Load[:300])
	for date := 26; date <= 32; date++ {
		morning := time.Date(2026, 3, date, 5, 30, 0, 0, berlin).Sub(f.Start) / time.Second
		asleep, waking := r.Load[morning-5*3600:morning], r.Load[morning:morning+300]
		if asleep.Total() != 0 || waking.Total() != 1000 || slices.Max(waking) > boot {
			t.Errorf("day %d: %d fetches at night, then %d with a peak of %d; the boot's was %d",
				date, asleep.Total(), waking.Total(), slices.Max(waking), boot)
		}
	}
	if r.Peak() != int(boot) {
		t.Errorf("the week's peak is %d, the boot's %d", r.Peak(), boot)
	}
}

func TestClockErrorDoesNotAddUp(t *testing.T) {
	f := thousand()
	f.ClockError, f.Duration = 0.01, 12*time.Hour
	r := run(t, f, devices.Stagger)
	if r.LongestGap < 302*time.Second || (r.MeanPeriod-f.Tasks[0].Interval).Abs() > 10*time.Millisecond {
		t.Errorf("longest gap %v, mean period %v", r.LongestGap, r.MeanPeriod)
	}
	if last := r.Load[len(r.Load)-301:]; last[65:295].Total() != 0 {
		t.Errorf("%d devices have drifted out of the window", last[65:295].Total())
	}
}

func TestFleetReturnsToItsSlotsAfterAnOutage(t *testing.T) {
	f := thousand()
	calm := run(t, f, devices.Stagger)
	f.OutageAt, f.Outage = 10*time.Minute, 20*time.Minute
	r := run(t, f, devices.Stagger)
	if r.Load.Total() <= calm.Load.Total() || r.Peak() > 2*calm.Peak() || r.LongestGap != 25*time.Minute {
		t.Errorf("%d requests, peak %d, longest gap %v", r.Load.Total(), r.Peak(), r.LongestGap)
	}
	if !slices.Equal(r.Load[1800:], calm.Load[1800:]) {
		t.Error("the load after the outage is not what it would have been")
	}
}

func TestSameSeedSameResultOnAnyNumberOfCores(t *testing.T) {
	f := thousand()
	f.Scattered, f.ClockError = true, 0.01
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := run(t, f, devices.Stagger)
	runtime.GOMAXPROCS(4)
	if !reflect.DeepEqual(one, run(t, f, devices.Stagger)) {
		t.Error("four cores gave another result")
	}
	if f.Seed++; reflect.DeepEqual(one, run(t, f, devices.Stagger)) {
		t.Error("another seed gave the same result")
	}
}

func TestCancelStopsTheRun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := thousand().Compare(ctx, []devices.Strategy{devices.None}, func(float64) { cancel() })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestEachIntervalIsATask(t *testing.T) {
	f := thousand()
	f.Tasks, f.Duration = []sleep.Task{{Interval: 3 * time.Hour}, {Interval: 3 * time.Minute}}, 6*time.Hour
	r := run(t, f, devices.Stagger)
	if got := r.Load[:6*3600].Total(); got != 1000*(2+120) || r.LongestGap != 3*time.Hour || r.Floor != 34 || r.Peak() < r.Floor {
		t.Errorf("%d requests, longest gap %v, floor %d, peak %d", got, r.LongestGap, r.Floor, r.Peak())
	}
}
