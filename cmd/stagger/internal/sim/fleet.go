// Package sim runs fleets on virtual time, to show what each way of timing
// their work does to the server they share.
package sim

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/internal/units"
)

// Limits of a simulation, which keep it to minutes and to a machine's memory.
const (
	MaxMembers  = 100_000_000
	MaxDuration = 400 * units.Day

	minPeriod     = time.Millisecond
	maxRuns       = 1e11 // of all strategies together
	maxStrategies = 32
)

// UsualDuration returns how long to watch a fleet with this period: an hour, or
// twelve periods if an hour would hold fewer than two.
func UsualDuration(period time.Duration) time.Duration {
	if period > time.Hour/2 {
		return 12 * min(period, MaxDuration/12)
	}
	return time.Hour
}

// A Fleet is machines that all start at time 0 and repeat one job.
type Fleet struct {
	Machines int
	Names    []string // if nil, host-0, host-1 …
	Job      string
	Period   time.Duration
	Duration time.Duration
	Seed     uint64
}

// DefaultFleet returns a fleet that is large enough to show a herd.
func DefaultFleet() Fleet {
	return Fleet{Machines: 2000, Period: 5 * time.Minute, Duration: time.Hour}
}

// Complete fills in the settings that follow from others, unless they are given.
func (f Fleet) Complete(given func(setting.Name) bool) Fleet {
	if f.Names != nil {
		f.Machines = len(f.Names)
	}
	if !given(setting.Duration) {
		f.Duration = UsualDuration(f.Period)
	}
	return f
}

func (f Fleet) name(machine int) string {
	if f.Names != nil {
		return f.Names[machine]
	}
	return "host-" + strconv.Itoa(machine)
}

// Check reports why the strategies cannot be compared on this fleet, if so.
func (f Fleet) Check(strategies []Strategy) error {
	period, duration := units.FormatDuration(f.Period), units.FormatDuration(f.Duration)
	perSecond := float64(f.Machines) / f.Period.Seconds()
	runs := perSecond * f.Duration.Seconds() * float64(len(strategies))
	switch {
	case f.Machines < 1:
		return setting.Errorf("%s %d is no fleet; use 1 or more", setting.Machines, f.Machines)
	case f.Machines > MaxMembers:
		return setting.Errorf("%s %d is too large to simulate; use %d or fewer", setting.Machines, f.Machines, MaxMembers)
	case f.Period < minPeriod:
		return setting.Errorf("%s %s is too short; it must be positive, and at least %v", setting.Period, period, minPeriod)
	case f.Duration < f.Period:
		return setting.Errorf("%s %s is shorter than %s %s; use %[4]s or more", setting.Duration, duration, setting.Period, period)
	case f.Duration > MaxDuration:
		return setting.Errorf("%s %s is too large to simulate; use %dd or less", setting.Duration, duration, MaxDuration/units.Day)
	case len(strategies) > maxStrategies:
		return fmt.Errorf("%d strategies are too many to compare; use %d or fewer", len(strategies), maxStrategies)
	case runs > maxRuns || perSecond > math.MaxInt32:
		return setting.Errorf("the simulation is too large: %.2g runs at %.2g a second, where the limits are %.0g and 2e+09; use fewer %s, a shorter %s or a longer %s",
			runs, perSecond, maxRuns, setting.Machines, setting.Duration, setting.Period)
	}
	for _, s := range strategies {
		if err := s.check(f.Period); err != nil {
			return err
		}
	}
	return nil
}

// Compare runs the fleet once under each strategy, which must pass Check, and
// tells progress the share done.
func (f Fleet) Compare(ctx context.Context, strategies []Strategy, progress func(done float64)) ([]Result, error) {
	return Each(strategies, progress, func(s Strategy, progress func(float64)) (Result, error) {
		r, err := Experiment{Members: f.Machines, Duration: f.Duration, Seed: f.Seed, Play: s.player(f)}.Measure(ctx, progress)
		r.Strategy, r.Meaning, r.Floor = s.name, s.meaning(), s.floor(f)
		return r, err
	})
}
