package sizing

import (
	"math"
	"slices"
	"time"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/sleep"
)

// openings returns the length of each stretch of a day in which devices ask.
// Devices that ask all day have one stretch, which no interval outlasts.
func (q Question) openings() (stretches []time.Duration) {
	within := func(h sleep.Hours, at time.Duration) bool {
		if h.From > h.To {
			return h.From <= at || at < h.To
		}
		return h.From <= at && at < h.To
	}
	var open []bool // for each minute
	for at := time.Duration(0); at < units.Day; at += time.Minute {
		open = append(open, !within(q.Quiet, at) && (q.Active == sleep.Hours{} || within(q.Active, at)))
	}
	closed := slices.Index(open, false)
	if closed < 0 {
		return []time.Duration{sleep.MaxInterval}
	}
	// A day that begins and ends with a closed minute cuts no stretch in two.
	var length time.Duration
	for _, isOpen := range slices.Concat(open[closed:], open[:closed+1]) {
		if isOpen {
			length += time.Minute
		} else if length > 0 {
			stretches, length = append(stretches, length), 0
		}
	}
	return stretches
}

// longestWindow is as far as a fleet can be spread. Package sleep cuts a longer
// window down to a task's hours.
func (f fleet) longestWindow() time.Duration { return min(f.interval, slices.Max(f.openings)) }

// mostRequests returns the most that quiet and active hours leave one device in a
// span. It asks when a stretch opens, and at each interval within it.
func (f fleet) mostRequests(span time.Duration) float64 {
	var daily time.Duration
	for _, stretch := range f.openings {
		daily += (stretch + f.interval - 1) / f.interval
	}
	return float64(daily) * math.Ceil(float64(span)/float64(units.Day))
}
