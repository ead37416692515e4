package sizing

import (
	"math"
	"time"

	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/sleep"
)

// openings returns the length of each stretch of a day in which devices ask, or
// nil if they do all day.
func (q Question) openings() []time.Duration {
	within := func(h sleep.Hours, at time.Duration) bool {
		at %= units.Day
		if h.From > h.To {
			return h.From <= at || at < h.To
		}
		return h.From <= at && at < h.To
	}
	isOpen := func(at time.Duration) bool {
		return !within(q.Quiet, at) && (q.Active == sleep.Hours{} || within(q.Active, at))
	}
	var closed time.Duration // a moment that no stretch runs across
	for isOpen(closed) {
		if closed += time.Minute; closed == units.Day {
			return nil
		}
	}
	stretches, wasOpen := []time.Duration{}, false
	for at := closed; at < closed+units.Day; at += time.Minute {
		open := isOpen(at)
		if open && !wasOpen {
			stretches = append(stretches, 0)
		}
		if wasOpen = open; open {
			stretches[len(stretches)-1] += time.Minute
		}
	}
	return stretches
}

func (q Question) neverOpen() bool {
	openings := q.openings()
	return openings != nil && len(openings) == 0
}

// mostRequests returns the most that quiet and active hours leave one device in a
// span. It asks when a stretch opens, and at each interval within it.
func (f fleet) mostRequests(span time.Duration) float64 {
	if f.openings == nil {
		return math.Inf(1)
	}
	var daily time.Duration
	for _, stretch := range f.openings {
		daily += (stretch + f.interval - 1) / f.interval
	}
	return float64(daily) * math.Ceil(float64(span)/float64(units.Day))
}
