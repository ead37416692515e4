package stagger

import "time"

const (
	// maxNap bounds one wait. Runtime timers follow the monotonic clock, which
	// misses clock steps and stands still in suspend, so a long wait must look
	// at the wall clock now and then.
	maxNap = time.Minute

	// maxMisses is how many slots in a row may be skipped for being late. A
	// process that is frozen most of the time is always late, and must still
	// get its work done.
	maxMisses = 2
)

// A pacer decides when a timer runs. It is pure: its owner tells it the wall
// time, waits for as long as nap says, and then calls wake.
type pacer struct {
	period   time.Duration
	phase    Phase
	due      time.Time     // of the next run, by the wall clock alone
	afterNap time.Duration // how far off due should be when the nap ends
	misses   uint8         // slots skipped since the last run
	early    bool          // due is FirstWithin's run, which is never skipped
}

func newPacer(now time.Time, period time.Duration, o options) pacer {
	p := pacer{phase: o.phase}
	p.setPeriod(now, period)
	if o.early {
		p.due, p.early = now.Round(0).Add(o.phase.Offset(o.earlyWithin)), true
	}
	return p
}

func (p *pacer) setPeriod(now time.Time, period time.Duration) {
	if period <= 0 {
		panic("stagger: non-positive period for a timer")
	}
	p.period = period
	if !p.early {
		p.due = p.slotAfter(now)
	}
}

// nap returns how long to wait before the next call to wake.
func (p *pacer) nap(now time.Time) time.Duration {
	left := max(p.due.Sub(now), 0)
	nap := min(left, maxNap)
	p.afterNap = left - nap
	return nap
}

// wake reports whether to run now. After a run, call ran.
func (p *pacer) wake(now time.Time) bool {
	if p.due.Sub(now)-p.afterNap > p.tolerance() {
		// The clock was set back. Run when the wait would have ended anyway;
		// ran then finds the slot on the new clock.
		p.due = now.Round(0).Add(p.afterNap)
	}
	late := now.Sub(p.due)
	if late < 0 {
		return false
	}
	if late > p.tolerance() && !p.early && p.misses < maxMisses {
		// Machines that resume together would otherwise run together.
		p.misses++
		p.due = p.slotAfter(now)
		return false
	}
	p.misses, p.early = 0, false
	return true
}

// ran plans the next run, given that the last one took this long and ended at
// now. Starts stay half a period apart whatever the wall clock did meanwhile.
func (p *pacer) ran(now time.Time, took time.Duration) {
	p.due = p.slotAfter(now.Add(max(p.period/2-took, 0)))
}

// tolerance is how late a run may start and still count as in its slot: enough
// for a busy scheduler, yet so small a share of a long period that few members
// of a resumed fleet fall within it.
func (p *pacer) tolerance() time.Duration {
	return min(max(p.period/10, 100*time.Millisecond), time.Second) + p.period/1000
}

func (p *pacer) slotAfter(t time.Time) time.Time {
	return Schedule{Period: p.period, Phase: p.phase}.Next(t)
}
