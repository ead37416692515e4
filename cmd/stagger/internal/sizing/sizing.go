// Package sizing finds, by arithmetic, the window that a fleet of devices needs
// and the peak that it will have.
package sizing

import (
	"math"
	"slices"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/setting"
	"github.com/stagger/stagger/internal/load"
	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/sleep"
)

const (
	// maxDevices is the largest fleet that is planned. The peak of a numbered
	// fleet takes a step for each device.
	maxDevices = 100_000_000

	// MaxDirect is the largest fleet that should call an upstream whose limits
	// are not known, without a caching proxy in between.
	MaxDirect = 10_000
)

// A Question describes a fleet and its upstream.
type Question struct {
	Devices  int
	Interval time.Duration  // between two requests of one device
	Window   *time.Duration // nil asks for one
	Limits   []units.Limit
	Weight   float64 // what one request costs against the limits
	Keys     int     // distinct answers behind a proxy; 0 if not known
	Grid     *Grid   // finds the Keys from the places of the devices

	Quiet, Active sleep.Hours // zero if there are none
}

// DefaultQuestion returns the usual settings, for a fleet of no size yet.
func DefaultQuestion() Question { return Question{Interval: 5 * time.Minute, Weight: 1} }

// Check reports why the question has no answer, if so.
func (q Question) Check() error {
	interval, openings := units.FormatDuration(q.Interval), q.openings()
	switch {
	case q.Devices < 1 || q.Devices > maxDevices:
		return setting.Errorf("%s %d is out of range; use 1 to %d", setting.Devices, q.Devices, maxDevices)
	case q.Interval < sleep.MinInterval || q.Interval > sleep.MaxInterval:
		return setting.Errorf("%s %s is out of range; use %s to %dd", setting.Interval, interval, sleep.MinInterval, sleep.MaxInterval/units.Day)
	case q.Window != nil && *q.Window > q.Interval:
		return setting.Errorf("%s %s is longer than %s %s; use %[4]s or less", setting.Window, units.FormatDuration(*q.Window), setting.Interval, interval)
	case math.IsNaN(q.Weight) || q.Weight < 1e-3 || q.Weight > 1e9:
		return setting.Errorf("%s %g is out of range; use 0.001 to 1e9", setting.Weight, q.Weight)
	case len(Question{Active: q.Active}.openings()) == 0:
		return setting.Errorf("the active hours %s are empty, so no device ever asks; use two different times", q.Active)
	case len(openings) == 0:
		return setting.Errorf("%s %s covers all the active hours, so no device ever asks", setting.Quiet, q.Quiet)
	case q.Window != nil && *q.Window > slices.Max(openings):
		return setting.Errorf("%s %s is longer than the hours in which devices ask; use %s or less",
			setting.Window, units.FormatDuration(*q.Window), units.FormatDuration(slices.Max(openings)))
	case q.Keys < 0:
		return setting.Errorf("%s %d is negative; use the number of distinct answers", setting.Keys, q.Keys)
	}
	return nil
}

// A Plan answers a Question. Rates and peaks are requests a second.
type Plan struct {
	Window time.Duration
	Mean   float64 // within the window
	Steady float64 // over the whole interval

	Peak         int // that 99 of 100 fleets with random offsets do not exceed
	NumberedPeak int
	Floor        int // the peak of a balanced fleet

	Limits       []Usage
	Fits         bool
	ProxyAdvised bool

	// The ways out, where the plan does not fit. Each is enough on its own,
	// and zero where it cannot help.
	WindowThatFits   time.Duration
	IntervalThatFits time.Duration // with the longest window
	HitRateThatFits  float64       // of a cache, from 0 to 1

	// ShortestTTL is how long a proxy must keep each of the Keys to stay
	// within the limits.
	ShortestTTL time.Duration

	Grid *GridPlan // if the question has a Grid
}

// A Usage is how much of a limit the fleet needs, in its busiest span.
type Usage struct {
	Limit  units.Limit
	Needed float64
	Fits   bool
}

// Answer plans a fleet whose question passes Check. Unless that has a window,
// it takes the fewest seconds that fit the limits, or the longest window if none do.
func Answer(q Question) Plan {
	f := fleet{devices: q.Devices, interval: q.Interval, weight: q.Weight, limits: q.Limits, openings: q.openings()}
	smallest, possible := f.smallestWindow()
	switch {
	case q.Window != nil:
		f.window = *q.Window
	case len(q.Limits) > 0:
		f.window = smallest
	default:
		f.window = q.UsualWindow()
	}

	plan := Plan{
		Window:       f.window,
		Mean:         float64(q.Devices) / max(f.window.Seconds(), 1),
		Steady:       float64(q.Devices) / q.Interval.Seconds(),
		Peak:         randomPeak(q.Devices, f.window),
		NumberedPeak: numberedPeak(q.Devices, f.window),
		Floor:        load.Floor(q.Devices, f.window),
		Fits:         f.fits(),
		ProxyAdvised: !possible || len(q.Limits) == 0 && q.Devices > MaxDirect,
		ShortestTTL:  f.shortestTTL(q.Keys),
	}
	for _, limit := range q.Limits {
		plan.Limits = append(plan.Limits, f.usage(limit))
	}
	if q.Grid != nil {
		plan.Grid = f.planGrid(*q.Grid)
	}
	if !plan.Fits {
		plan.HitRateThatFits = f.smallestHitRate()
		if possible {
			plan.WindowThatFits = smallest
		} else {
			plan.IntervalThatFits = f.smallestInterval()
		}
	}
	return plan
}

// UsualWindow is a rule of thumb for an upstream whose limits are not known.
// Above MaxDirect it grows with the fleet, so that the mean rate rises no further.
func (q Question) UsualWindow() time.Duration {
	var window time.Duration
	switch {
	case q.Devices <= 100:
		window = 30 * time.Second
	case q.Devices <= 1000:
		window = time.Minute
	case q.Devices <= MaxDirect/2:
		window = 2 * time.Minute
	default:
		window = time.Duration(math.Ceil(180*max(float64(q.Devices)/MaxDirect, 1))) * time.Second
	}
	return min(window, q.Interval, slices.Max(q.openings()))
}
