package schedule

import (
	"time"

	"github.com/stagger/stagger"
	"github.com/stagger/stagger/internal/pace"
)

const (
	// maxCatchUp bounds the window of a run that makes up for a missed slot:
	// wide enough to spread thousands, short enough for a host that is seldom up.
	maxCatchUp = 5 * time.Minute

	// maxMisses is one more than the timers allow, so that the run which the
	// third miss earns is spread like any other catch-up.
	maxMisses = 3
)

// A pacer decides when a repeating job starts. It is pure: its owner tells it
// the wall time, waits for as long as nap says, and then calls wake.
//
// Unlike the library's timers it can make up for a missed slot, and it keeps to
// the wall clock when that is set back, since 03:00 in a crontab means 03:00.
type pacer struct {
	times         Times
	window        time.Duration
	phase         stagger.Phase
	alwaysCatchUp bool // however long ago a slot was missed

	alarm pace.Alarm    // its Reached is the time at which its Due was chosen
	rest  time.Duration // the pause still owed after the last run, should the clock be set back
	owed  bool          // the alarm is for a catch-up run
}

// newPacer plans the first start, given what the state file says of earlier runs.
func newPacer(j Job, now time.Time, last record) *pacer {
	p := &pacer{times: j.Times, window: j.Window, phase: j.Phase, alwaysCatchUp: j.StateFile != ""}
	p.plan(now, now)
	if last.LastSlot.IsZero() {
		return p
	}
	started := last.LastSlot.Add(p.offset())
	next := p.startAfter(started)
	// A command may have done part of its work, so only Retries lets it run again.
	// Their number also ends the loop of a command that crashes its machine.
	repeat := 0 < last.Unfinished && last.Unfinished <= j.Retries
	switch {
	case !next.After(now), repeat && !started.After(now):
		p.catchUp(now)
	case !repeat && last.LastSlot.Sub(now) < p.times.Gap():
		// A record from further in the future came from a wrong clock, and would
		// keep the job from running until then.
		p.alarm.Due = next
	}
	return p
}

// nap returns how long to wait before the next call to wake.
func (p *pacer) nap(now time.Time) time.Duration {
	if now.Before(p.alarm.Reached) { // the clock was set back
		p.replan(now, now.Add(p.rest), p.owed)
	}
	nap := p.alarm.Nap(now)
	p.rest = max(p.rest-nap, 0)
	return nap
}

// wake reports whether to run now, or else whether a slot was missed that no run
// will make up for. After a run, call ran.
func (p *pacer) wake(now time.Time) (run, skipped bool) {
	verdict := p.alarm.Check(now, p.tolerance(), maxMisses)
	if verdict != pace.Missed {
		return verdict == pace.Start, false
	}
	// A job for 03:00 must not run at noon unless its owner has asked for that:
	// on a board with no clock battery, every boot looks like a missed slot.
	owe := p.owed || p.alwaysCatchUp || now.Sub(p.alarm.Due) < maxCatchUp || p.alarm.Misses == maxMisses
	p.replan(now, now, owe)
	return false, !owe
}

// ran plans the next start, after a run that began at start by the wall clock
// and took this long. It reports whether the run outlasted a slot.
func (p *pacer) ran(start, now time.Time, took time.Duration) (overran bool) {
	p.rest = pace.Rest(p.times.Gap(), took)
	if now.Before(start) {
		now = start
	}
	p.plan(now, now)
	return p.startAfter(start).Before(start.Add(took))
}

// slot returns what to remember of a run that starts now: a time no earlier
// than the opening of its slot, and before that of the next. It leaves out the
// offset, so a slot does not run again when the ID or the window changes.
func (p *pacer) slot(now time.Time) time.Time {
	if now.Sub(p.alarm.Due) <= p.tolerance() {
		now = p.alarm.Due
	}
	return now.Add(-p.offset())
}

func (p *pacer) plan(now, notBefore time.Time) {
	p.alarm.Reached, p.alarm.Due, p.owed = now, p.startAfter(notBefore), false
}

// replan gives up the planned start, and makes up for it if a run is owed.
func (p *pacer) replan(now, notBefore time.Time, owe bool) {
	p.plan(now, notBefore)
	if owe {
		p.catchUp(now)
	}
}

// catchUp brings the next start forward, unless it comes soon enough to stand
// in for the missed one, which also keeps the two from running back to back.
func (p *pacer) catchUp(now time.Time) {
	window := min(p.window, maxCatchUp)
	if at := now.Add(p.phase.Offset(window)); p.alarm.Due.Sub(at) > max(window, p.tolerance()) {
		p.alarm.Due, p.owed = at, true
	}
}

func (p *pacer) tolerance() time.Duration { return pace.Tolerance(p.times.Gap(), p.window) }

func (p *pacer) startAfter(t time.Time) time.Time {
	return p.times.After(t.Add(-p.offset())).Add(p.offset())
}

func (p *pacer) offset() time.Duration { return p.phase.Offset(p.window) }
