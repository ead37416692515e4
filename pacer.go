package stagger

import (
	"math"
	"time"

	"github.com/stagger/stagger/internal/pace"
)

// A pacer is the timers' policy: a missed slot is skipped, and a clock that is
// set back does not lengthen the wait. It is pure: its owner tells it the wall
// time, waits for as long as nap says, and then calls wake.
type pacer struct {
	alarm  pace.Alarm
	period time.Duration
	phase  Phase
	early  bool // the alarm is for FirstWithin's run, which is never skipped
	onSkip func(slots int)
}

func newPacer(now time.Time, period time.Duration, o options) pacer {
	p := pacer{phase: o.phase, onSkip: o.onSkip}
	p.setPeriod(now, period)
	if o.early {
		p.alarm.Due, p.early = now.Round(0).Add(o.phase.Offset(o.earlyWithin)), true
	}
	return p
}

func (p *pacer) setPeriod(now time.Time, period time.Duration) {
	if period <= 0 {
		panic("stagger: non-positive period for a timer")
	}
	p.period = period
	if !p.early {
		p.planAfter(now)
	}
}

// nap returns how long to wait before the next call to wake.
func (p *pacer) nap(now time.Time) time.Duration {
	nap := p.alarm.Nap(now)
	p.alarm.Reached = now.Round(0).Add(nap)
	return nap
}

// wake reports whether to run now, or else how many slots were missed. After a
// run, call ran.
func (p *pacer) wake(now time.Time) (run bool, skipped int) {
	maxMisses := 2
	if p.early {
		maxMisses = 0
	}
	p.alarm.KeepWait(now, p.tolerance())
	verdict := p.alarm.Check(now, p.tolerance(), maxMisses)
	if verdict == pace.Missed {
		skipped = p.planAfter(now)
	}
	return verdict == pace.Start, skipped
}

// ran plans the next run, given that the last one took this long and ended at
// now. It returns how many slots lie between the two.
func (p *pacer) ran(now time.Time, took time.Duration) (skipped int) {
	p.early = false
	return max(p.planAfter(now.Add(pace.Rest(p.period, took)))-1, 0)
}

// report tells the hook of skipped slots. Unlike the other methods it is called
// without the owner's lock, so that the hook may stop or reset the timer.
func (p *pacer) report(skipped int) {
	if skipped > 0 && p.onSkip != nil {
		p.onSkip(skipped)
	}
}

func (p *pacer) tolerance() time.Duration { return pace.Tolerance(p.period, p.period) }

// planAfter sets the alarm for the first slot after t, and returns by how many
// whole periods that moved it.
func (p *pacer) planAfter(t time.Time) (periods int) {
	was := p.alarm.Due
	p.alarm.Due = Schedule{Period: p.period, Phase: p.phase}.Next(t)
	return int(min(p.alarm.Due.Sub(was)/p.period, math.MaxInt32-1))
}
