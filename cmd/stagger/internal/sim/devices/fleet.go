// Package devices simulates a fleet of sleeping devices after a power cut. Each
// device runs the planner of package sleep, on virtual time.
package devices

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/cmd/stagger/internal/sim"
	"github.com/stagger/stagger/internal/load"
	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/sleep"
)

// maxWakes, of all strategies together, keeps a simulation to minutes.
const maxWakes = 5e9

// A Fleet is devices that all get power back at Start, and repeat their tasks.
type Fleet struct {
	Devices   int
	MACs      []uint64 // if nil, made up: in steps of 4, or scattered
	Scattered bool

	Tasks       []sleep.Task
	Window      time.Duration // 0 means no offset
	Together    time.Duration
	FetchAtBoot bool
	Quiet       sleep.Hours // in the zone of Start, as all hours are
	QuietOn     []sleep.DayHours
	ClockError  float64 // each sleep clock is off by its own share, up to this either way

	// The upstream fails every request for Outage, from OutageAt after Start.
	Outage, OutageAt time.Duration

	Start    time.Time
	Duration time.Duration
	Seed     uint64
}

// ParseMACs reads the addresses of a fleet.
func ParseMACs(ids []string) ([]uint64, error) {
	macs := make([]uint64, len(ids))
	for i, id := range ids {
		var ok bool
		if macs[i], ok = stagger.ParseMAC(id); !ok || macs[i] == 0 {
			return nil, setting.Errorf("%q is not a device's MAC address; list addresses like 24:0a:c4:00:01:10, or name their %s", id, setting.Column)
		}
	}
	return macs, nil
}

// DefaultFleet returns the usual settings, which Complete finishes.
func DefaultFleet() Fleet {
	return Fleet{
		Devices: 1000, Tasks: []sleep.Task{{Interval: 5 * time.Minute}}, Window: sleep.DefaultWindow,
		Start: time.Date(2026, time.January, 5, 12, 0, 0, 0, time.UTC),
	}
}

// Complete fills in the settings that follow from others, unless they are given.
// The duration is one that shows what the other settings do.
func (f Fleet) Complete(given func(setting.Name) bool) Fleet {
	if f.MACs != nil {
		f.Devices = len(f.MACs)
	}
	if !given(setting.Window) {
		f.Window = min(f.Window, slices.Min(f.intervals()))
	}
	if !given(setting.Duration) {
		bounded := func(d time.Duration) time.Duration { return min(d, sim.MaxDuration) }
		var shown time.Duration
		for _, task := range f.Tasks {
			shown = max(shown, sim.UsualDuration(task.Interval), f.cycle(task)+time.Hour)
		}
		f.Duration = bounded(shown + bounded(f.OutageAt) + bounded(f.Outage))
	}
	return f
}

// intervals returns the time between each task's fetches.
func (f Fleet) intervals() []time.Duration {
	intervals := make([]time.Duration, len(f.Tasks))
	for i, task := range f.Tasks {
		if intervals[i] = task.Interval; task.Daily {
			intervals[i] = units.Day
		}
	}
	return intervals
}

// cycle returns how long the hours of a task take to repeat, or 0 without hours.
func (f Fleet) cycle(task sleep.Task) time.Duration {
	switch {
	case len(f.QuietOn) > 0 || len(task.ActiveOn) > 0:
		return 7 * units.Day
	case f.Quiet != sleep.Hours{} || task.Active != sleep.Hours{} || task.Daily:
		return units.Day
	}
	return 0
}

// Check reports why the strategies cannot be compared on this fleet, if so.
func (f Fleet) Check(strategies []Strategy) error {
	text := units.FormatDuration
	longest := slices.Max(f.intervals())
	wakes := 0.0
	for _, interval := range f.intervals() {
		if interval < sleep.MinInterval || interval > sleep.MaxInterval {
			return setting.Errorf("%s %s is out of range; use %s to %dd", setting.Interval, text(interval), sleep.MinInterval, sleep.MaxInterval/units.Day)
		}
		wakes += float64(f.Devices) * float64(len(strategies)) * f.Duration.Seconds() / interval.Seconds()
	}
	switch {
	case f.Devices < 1 || f.Devices > sim.MaxMembers:
		return setting.Errorf("%s %d cannot be simulated; use 1 to %d", setting.Devices, f.Devices, sim.MaxMembers)
	case f.Together != 0 && (f.Together < sleep.MinInterval || f.Together > longest):
		return setting.Errorf("%s %s is out of range; use %s to %s (the interval)", setting.Together, text(f.Together), sleep.MinInterval, text(longest))
	case f.Window > longest:
		return setting.Errorf("%s %s is longer than %s %s; use %[4]s or less", setting.Window, text(f.Window), setting.Interval, text(longest))
	case f.Window != 0 && f.Window < sleep.MinInterval:
		return setting.Errorf("%s %s is too short; use %s or more, or 0 for no offset", setting.Window, text(f.Window), sleep.MinInterval)
	case f.Duration < longest || f.Duration > sim.MaxDuration:
		return setting.Errorf("%s %s is out of range; use %s (the interval) to %dd", setting.Duration, text(f.Duration), text(longest), sim.MaxDuration/units.Day)
	case f.Outage > f.Duration-f.OutageAt:
		return setting.Errorf("%s %s from %s on outlasts %s %s; use a longer duration", setting.Outage, text(f.Outage), text(f.OutageAt), setting.Duration, text(f.Duration))
	case f.Start.Year() <= 2020 || f.Start.Year() > 2100:
		return setting.Errorf("%s %s is out of range, as a device takes an early date for an unset clock; use a year from 2021 to 2100",
			setting.Start, f.Start.Format(time.DateOnly))
	case wakes > maxWakes:
		return setting.Errorf("the simulation is too large: %.2g wakes, where the limit is %.0g; use fewer %s, a shorter %s or a longer %s",
			wakes, maxWakes, setting.Devices, setting.Duration, setting.Interval)
	}
	_, err := sleep.New(f.config(None)) // only hours and tasks are left to refuse
	switch {
	case err == nil:
		return nil
	case f.Quiet != sleep.Hours{}:
		return setting.Errorf("with %s %s: %w", setting.Quiet, f.Quiet, err)
	}
	return err
}

// Compare runs the fleet once under each strategy, which must pass Check, and
// tells progress the share done. The load counts every request; periods, gaps
// and first runs count those that succeed.
func (f Fleet) Compare(ctx context.Context, strategies []Strategy, progress func(done float64)) ([]sim.Result, error) {
	return sim.Each(strategies, progress, func(s Strategy, progress func(float64)) (sim.Result, error) {
		r, err := sim.Experiment{Members: f.Devices, Duration: f.Duration, Seed: f.Seed, Play: f.player(s)}.Measure(ctx, progress)
		r.Strategy, r.Meaning, r.Floor = s.name, s.meaning, f.floor()
		return r, err
	})
}

// floor is the peak of even spacing when power returns, and the tasks that
// share a window are all due.
func (f Fleet) floor() int {
	floor, requests := 0, map[time.Duration]int{}
	for i, interval := range f.intervals() {
		window := min(cmp.Or(f.Tasks[i].Window, f.Window), interval)
		if f.Window == 0 {
			window = 0
		}
		requests[window] += f.Devices
		floor = max(floor, load.Floor(requests[window], window))
	}
	return floor
}
