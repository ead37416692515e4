// Package devices simulates a fleet of sleeping devices after a power cut. Each
// device runs the planner of package sleep, on virtual time.
package devices

import (
	"context"
	"fmt"
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/cmd/stagger/internal/sim"
	"github.com/stagger/stagger/internal/load"
	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/sleep"
)

// maxWakes, of all strategies together, keeps a simulation to minutes.
const maxWakes = 5e9

// A Fleet is devices that all get power back at Start, and repeat one fetch.
type Fleet struct {
	Devices   int
	MACs      []uint64 // if nil, made up: in steps of 4, or scattered
	Scattered bool

	Interval    time.Duration
	Window      time.Duration // 0 means no offset
	FetchAtBoot bool
	Quiet       sleep.Hours // in the zone of Start
	ClockError  float64     // each sleep clock is off by its own share, up to this either way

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
			return nil, fmt.Errorf("%q is not a device's MAC address; list addresses like 24:0a:c4:00:01:10, or name their --column", id)
		}
	}
	return macs, nil
}

// UsualDuration returns a duration that shows what the fleet's settings do.
func (f Fleet) UsualDuration() time.Duration {
	bounded := func(d time.Duration) time.Duration { return min(d, sim.MaxDuration) }
	shown := sim.UsualDuration(f.Interval)
	if f.Quiet != (sleep.Hours{}) {
		shown = max(shown, units.Day+time.Hour)
	}
	return bounded(shown + bounded(f.OutageAt) + bounded(f.Outage))
}

// Check reports why the strategies cannot be compared on this fleet, if so.
func (f Fleet) Check(strategies []Strategy) error {
	text := units.FormatDuration
	wakes := float64(f.Devices) * float64(len(strategies)) * f.Duration.Seconds() / f.Interval.Seconds()
	switch {
	case f.Devices < 1 || f.Devices > sim.MaxMembers:
		return fmt.Errorf("--devices %d cannot be simulated; use 1 to %d", f.Devices, sim.MaxMembers)
	case f.Interval < sleep.MinInterval || f.Interval > sleep.MaxInterval:
		return fmt.Errorf("--interval %s is out of range; use %s to %dd", text(f.Interval), sleep.MinInterval, sleep.MaxInterval/units.Day)
	case f.Window > f.Interval:
		return fmt.Errorf("--window %s is longer than --interval %s; use %[2]s or less", text(f.Window), text(f.Interval))
	case f.Window != 0 && f.Window < sleep.MinInterval:
		return fmt.Errorf("--window %s is too short; use %s or more, or 0 for no offset", text(f.Window), sleep.MinInterval)
	case f.Duration < f.Interval || f.Duration > sim.MaxDuration:
		return fmt.Errorf("--duration %s is out of range; use %s (the interval) to %dd", text(f.Duration), text(f.Interval), sim.MaxDuration/units.Day)
	case f.Outage > f.Duration-f.OutageAt:
		return fmt.Errorf("--outage %s from %s on outlasts --duration %s; use a longer duration", text(f.Outage), text(f.OutageAt), text(f.Duration))
	case f.Start.Year() <= 2020 || f.Start.Year() > 2100:
		return fmt.Errorf("--start %s is out of range, as a device takes an early date for an unset clock; use a year from 2021 to 2100", f.Start.Format(time.DateOnly))
	case wakes > maxWakes:
		return fmt.Errorf("the simulation is too large: %.2g wakes, where the limit is %.0g; use fewer --devices, a shorter --duration or a longer --interval", wakes, maxWakes)
	}
	if _, err := sleep.New(f.config(None)); err != nil {
		return fmt.Errorf("--quiet %s: %w", f.Quiet, err) // all else was checked above
	}
	return nil
}

// Compare runs the fleet once under each strategy, which must pass Check, and
// tells progress the share done. The load counts every request; periods, gaps
// and first runs count those that succeed.
func (f Fleet) Compare(ctx context.Context, strategies []Strategy, progress func(done float64)) ([]sim.Result, error) {
	return sim.Each(strategies, progress, func(s Strategy, progress func(float64)) (sim.Result, error) {
		r, err := sim.Experiment{Members: f.Devices, Duration: f.Duration, Seed: f.Seed, Play: f.player(s)}.Measure(ctx, progress)
		r.Strategy, r.Meaning, r.Floor = string(s), s.meaning(), load.Floor(f.Devices, f.Window)
		return r, err
	})
}
