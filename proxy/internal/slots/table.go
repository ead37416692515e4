// Package slots gives each device of a fleet its own second of a period, and
// says how long it must sleep to wake in it.
package slots

import (
	"time"

	"github.com/stagger/stagger"
)

const (
	// maxID is the length of the longest ID that gets a slot.
	maxID = 128

	// missedWakes is how many wakes a device may miss and still keep its slot.
	missedWakes = 2
)

// A Table holds the slots of one period. It is safe for use by many goroutines.
type Table struct {
	period time.Duration
	seats  seats
}

// A device is known by its phase, which is short, and the same however its MAC
// address is spelled.
type device = stagger.Phase

type seats interface {
	// seat returns a device's second, and holds it until the given time. It
	// reports false if the device is new and the table is full.
	seat(d device, now, until time.Time) (second int, ok bool)
	len() int
}

// Sleep returns how long a device must sleep: until its first slot more than
// after from now or, if after is zero, half a period from now.
func (t *Table) Sleep(id string, now time.Time, after time.Duration) time.Duration {
	phase := stagger.PhaseOf(id, "")
	if len(id) <= maxID {
		until := now.Add(t.least(after) + (1+missedWakes)*t.period)
		if second, ok := t.seats.seat(phase, now, until); ok {
			// From the middle of its second, a small error does not carry a
			// device into the next.
			phase = stagger.Nth(2*second+1, 2*int(t.period/time.Second))
		}
	}
	return t.sleepUntil(phase, now, after)
}

// SleepUnseated is Sleep for a caller who may not take a slot. It goes by the
// phase of the ID alone.
func (t *Table) SleepUnseated(id string, now time.Time, after time.Duration) time.Duration {
	return t.sleepUntil(stagger.PhaseOf(id, ""), now, after)
}

// Len returns how many devices this process knows.
func (t *Table) Len() int { return t.seats.len() }

func (t *Table) sleepUntil(phase stagger.Phase, now time.Time, after time.Duration) time.Duration {
	return stagger.Schedule{Period: t.period, Phase: phase}.Next(now.Add(t.least(after))).Sub(now)
}

func (t *Table) least(after time.Duration) time.Duration {
	if after > 0 {
		return after
	}
	return t.period / 2
}
