package sizing

import (
	"math"
	"sort"
	"time"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/sleep"
)

// A fleet is one choice of settings. Its methods search for better ones by
// varying a copy of it.
type fleet struct {
	devices          int
	interval, window time.Duration
	weight           float64
	limits           []units.Limit
	openings         []time.Duration // as Question.openings returns them
}

func (f fleet) usage(limit units.Limit) Usage {
	needed := tidy(min(f.busiest(limit.Per), float64(f.devices)*f.mostRequests(limit.Per)) * f.weight)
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
	return fewestSeconds(f.longestWindow(), func(window time.Duration) bool {
		f.window = window
		return f.fits()
	})
}

func (f fleet) smallestInterval() time.Duration {
	interval, ok := fewestSeconds(sleep.MaxInterval, func(interval time.Duration) bool {
		f.interval = interval
		f.window = f.longestWindow()
		return f.fits()
	})
	if !ok {
		return 0
	}
	return interval
}

// smallestHitRate finds the largest fleet that would fit: that many devices may
// miss the cache. It rounds up to four decimal places.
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
