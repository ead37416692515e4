package calendar

import (
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/cronexpr"
)

// A clock is what a time zone does over the calendar's days.
type clock []stretch

// A stretch is a time in which a zone's offset from UTC stays the same.
type stretch struct {
	from, to moment
	offset   int // in minutes
}

func clockOf(zone *time.Location, origin time.Time) (c clock) {
	const grain = 15 // every zone changes on a quarter of an hour
	for at := 0; at < heldDays*minutesADay; at += grain {
		_, seconds := origin.Add(time.Duration(at) * time.Minute).In(zone).Zone()
		if len(c) == 0 || c[len(c)-1].offset != seconds/60 {
			c = append(c, stretch{from: at, offset: seconds / 60})
		}
		c[len(c)-1].to = at + grain
	}
	return c
}

func (c clock) offsetAt(at moment) int {
	for len(c) > 1 && at >= c[0].to {
		c = c[1:]
	}
	return c[0].offset
}

// changes returns the parts of the day that the clock ever skips or repeats.
func (c clock) changes() (changes []cronexpr.ClockChange) {
	for i, after := range c[1:] {
		low, high := min(c[i].offset, after.offset), max(c[i].offset, after.offset)
		_, from := split(after.from + low)
		changes = append(changes, cronexpr.ClockChange{From: from, To: from + high - low})
	}
	return changes
}

// runs returns the runs that begin lag minutes after the clock reads one of the
// times on one of the dates. A time that it skips does not come, and one that it
// repeats comes twice.
func (c clock) runs(times []int, dates daySet, lag, busy int) []segment {
	runs := make([]segment, 0, len(c)*len(times))
	for _, s := range c {
		for _, t := range times {
			start := t - s.offset
			before, _ := split(s.from - 1 - start)
			last, _ := split(s.to - 1 - start)
			during := daysBetween(before+1, last+1)
			during.keep(&dates)
			runs = append(runs, segment{from: start + lag, to: start + lag + busy, count: 1, days: during})
		}
	}
	return runs
}

// skips reports whether the clock skips one of the times on one of the dates.
func (c clock) skips(times []int, dates daySet) bool {
	for i, after := range c[1:] {
		day, from := split(after.from + c[i].offset)
		for _, t := range times {
			if from <= t && t < from+after.offset-c[i].offset && 0 <= day && day < heldDays && dates.has(day) {
				return true
			}
		}
	}
	return false
}
