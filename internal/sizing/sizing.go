// Package sizing finds, by arithmetic, the window that a fleet of devices needs
// and the peak that it will have.
package sizing

import (
	"math"
	"sort"
	"time"

	"github.com/stagger/stagger/internal/load"
	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/sleep"
)

const (
	// MaxDevices is the largest fleet that is planned. The peak of a numbered
	// fleet takes a step for each device.
	MaxDevices = 100_000_000

	// MaxDirect is the largest fleet that should call an upstream whose limits
	// are not known, without a caching proxy in between.
	MaxDirect = 10_000
)

// A Question describes a fleet and its upstream.
type Question struct {
	Devices  int            // 1 to MaxDevices
	Interval time.Duration  // between two requests of one device; a second or more
	Window   *time.Duration // no longer than Interval; nil asks for one
	Limits   []units.Limit
	Weight   float64 // what one request costs against the limits; positive
	Keys     int     // distinct answers behind a proxy; 0 if not known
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
	IntervalThatFits time.Duration // with a window as long
	HitRateThatFits  float64       // of a cache, from 0 to 1

	// ShortestTTL is how long a proxy must keep each of the Keys to stay
	// within the limits.
	ShortestTTL time.Duration
}

// A Usage is how much of a limit the fleet needs, in its busiest span.
type Usage struct {
	Limit  units.Limit
	Needed float64
	Fits   bool
}

// Answer plans a fleet. Unless the question has a window, it takes the smallest
// whole number of seconds that fits the limits, or the interval if none does.
func Answer(q Question) Plan {
	f := fleet{devices: q.Devices, interval: q.Interval, weight: q.Weight, limits: q.Limits}
	smallest, possible := f.smallestWindow()
	switch {
	case q.Window != nil:
		f.window = *q.Window
	case len(q.Limits) > 0:
		f.window = smallest
	default:
		f.window = min(usualWindow(q.Devices), q.Interval)
	}

	plan := Plan{
		Window:       f.window,
		Mean:         float64(q.Devices) / max(f.window.Seconds(), 1),
		Steady:       float64(q.Devices) / q.Interval.Seconds(),
		Peak:         RandomPeak(q.Devices, f.window),
		NumberedPeak: NumberedPeak(q.Devices, f.window),
		Floor:        load.Floor(q.Devices, f.window),
		Fits:         f.fits(),
		ProxyAdvised: !possible || len(q.Limits) == 0 && q.Devices > MaxDirect,
		ShortestTTL:  f.shortestTTL(q.Keys),
	}
	for _, limit := range q.Limits {
		plan.Limits = append(plan.Limits, f.usage(limit))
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

// usualWindow is a rule of thumb for an upstream whose limits are not known.
// Past MaxDirect it holds the mean rate where it was.
func usualWindow(devices int) time.Duration {
	switch {
	case devices <= 100:
		return 30 * time.Second
	case devices <= 1000:
		return time.Minute
	case devices <= MaxDirect/2:
		return 2 * time.Minute
	}
	return time.Duration(math.Ceil(180*max(float64(devices)/MaxDirect, 1))) * time.Second
}

// A fleet is one candidate. Its methods vary a copy of it.
type fleet struct {
	devices          int
	interval, window time.Duration
	weight           float64
	limits           []units.Limit
}

func (f fleet) usage(limit units.Limit) Usage {
	needed := tidy(f.busiest(limit.Per) * f.weight)
	return Usage{limit, needed, needed <= float64(limit.Count)}
}

func (f fleet) fits() bool {
	for _, limit := range f.limits {
		if !f.usage(limit).Fits {
			return false
		}
	}
	return true
}

func (f fleet) smallestWindow() (window time.Duration, ok bool) {
	return fewestSeconds(f.interval, func(window time.Duration) bool {
		f.window = window
		return f.fits()
	})
}

func (f fleet) smallestInterval() time.Duration {
	interval, ok := fewestSeconds(sleep.MaxInterval, func(interval time.Duration) bool {
		f.interval, f.window = interval, interval
		return f.fits()
	})
	if !ok {
		return 0
	}
	return interval
}

// smallestHitRate takes the requests that miss the cache for a smaller fleet.
// It rounds up to four places.
func (f fleet) smallestHitRate() float64 {
	devices := f.devices
	misses := sort.Search(devices, func(i int) bool {
		f.devices = i + 1
		return !f.fits()
	})
	if misses == 0 {
		return 0
	}
	return math.Ceil(tidy(1e4*float64(devices-misses)/float64(devices))) / 1e4
}

// shortestTTL needs only the steady rate, because a proxy queues its fetches.
// It is 0 if not even one request fits, or if no TTL up to a year does.
func (f fleet) shortestTTL(keys int) time.Duration {
	var seconds float64
	for _, limit := range f.limits {
		if f.weight > float64(limit.Count) {
			return 0
		}
		seconds = max(seconds, math.Ceil(tidy(float64(keys)*f.weight*limit.Per.Seconds()/float64(limit.Count))))
	}
	if seconds > sleep.MaxInterval.Seconds() {
		return 0
	}
	return time.Duration(seconds) * time.Second
}

// fewestSeconds returns the fewest whole seconds that are enough, or else
// longest and whether that is.
func fewestSeconds(longest time.Duration, enough func(time.Duration) bool) (time.Duration, bool) {
	if !enough(longest) {
		return longest, false
	}
	tooFew := sort.Search(int(longest/time.Second), func(i int) bool { return enough(time.Duration(i+1) * time.Second) })
	return min(time.Duration(tooFew+1)*time.Second, longest), true
}

// tidy drops the error of binary fractions, by which 100 × 1.1 exceeds 110.
func tidy(x float64) float64 { return math.Round(x*1e6) / 1e6 }
