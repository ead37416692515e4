// Package slots gives each device of a fleet its own second of a period, and
// says how long it must sleep to wake in it.
//
// There is one rule, in memory and in Redis. A new device gets one of the emptiest
// seconds: if it can, the one in which it arrives. It keeps that slot until it stays
// away.
//
// A deep gap in the table is not filled in one go. The slots around it may belong to
// made-up IDs that never wake, and a fleet that all went into the gap would be a
// herd. So each device's ID draws two seconds, and while both are far fuller than
// the emptiest, it gets the better of those two. A gap then takes at most twice its
// share of new devices.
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

	// deepestGap is how many new devices in a row may go to one second. The gaps that
	// a fleet leaves as its devices come and go are smaller.
	deepestGap = 4
)

// A Table holds the slots of one period. It is safe for use by many goroutines.
type Table struct {
	period time.Duration
	store  store
}

// A device is known by its phase, which is short, and the same however its MAC
// address is spelled.
type device = stagger.Phase

// draw returns the two seconds of a period that follow from a device's ID.
func draw(d device, seconds int) (a, b int) {
	return int(uint32(d>>32) % uint32(seconds)), int(uint32(d) % uint32(seconds))
}

// A visit is one request of a device.
type visit struct {
	device  device
	now     time.Time
	until   uint32 // the Unix second up to which its slot must be held
	periods uint32 // its Wake-After, if that is a whole number of periods
}

type store interface {
	// assign returns the slot as the visit found it, after making one for a new
	// device. It reports false if the device is new and the table is full.
	assign(visit) (slot, bool)
	// count returns how many slots are held now, and how many of those end
	// before soon.
	count(now, soon time.Time) (held, ending int)
}

// Sleep returns how long a device must sleep: until its first slot more than
// after from now or, if after is zero, half a period from now.
//
// A device that wakes in its slot asks a moment after it, so an interval of two
// periods would come out as three. An after of one period, or of the same whole
// number of periods as last time, therefore ends at the nearest slot instead.
func (t *Table) Sleep(id string, now time.Time, after time.Duration) time.Duration {
	if len(id) > maxID {
		return t.SleepByPhase(id, now, after)
	}
	v := visit{device: stagger.PhaseOf(id, ""), now: now}
	v.until = uint32(now.Add(t.shortest(after, false) + (1+missedWakes)*t.period).Unix())
	if after%t.period == 0 {
		v.periods = uint32(after / t.period)
	}
	s, ok := t.store.assign(v)
	if !ok {
		return t.sleepUntil(v.device, now, t.shortest(after, false))
	}
	// From the middle of its second, a small error does not carry a device into
	// the next.
	middle := stagger.Nth(2*int(s.second)+1, 2*int(t.period/time.Second))
	return t.sleepUntil(middle, now, t.shortest(after, v.periods > 0 && v.periods == s.periods))
}

// SleepByPhase is Sleep for a caller who may not take a slot. It goes by the
// phase of the ID alone.
func (t *Table) SleepByPhase(id string, now time.Time, after time.Duration) time.Duration {
	return t.sleepUntil(stagger.PhaseOf(id, ""), now, t.shortest(after, false))
}

func (t *Table) sleepUntil(phase stagger.Phase, now time.Time, shortest time.Duration) time.Duration {
	return stagger.Schedule{Period: t.period, Phase: phase}.Next(now.Add(shortest)).Sub(now)
}

// shortest returns the time that a sleep must exceed.
func (t *Table) shortest(after time.Duration, isInterval bool) time.Duration {
	switch {
	case after == 0:
		return t.period / 2
	case after == t.period || isInterval:
		return after - t.period/2
	default:
		return after
	}
}

// Count returns how many devices have a slot, and how many of those have missed
// their last wake. It looks at every device, so it is not for the path of a request.
func (t *Table) Count(now time.Time) (devices, overdue int) {
	// A slot is held for missedWakes periods past the latest wake that its device
	// can have been told. Half a period more is allowed for a slow clock.
	return t.store.count(now, now.Add(missedWakes*t.period-t.period/2))
}
