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
	times    Times
	window   time.Duration
	phase    stagger.Phase
	persists bool // every missed slot is made up for

	alarm pace.Alarm    // its Reached is when its Due was chosen
	rest  time.Duration // how long a clock set back may not bring on another run
	owed  bool          // the alarm makes up for a missed slot
}

// newPacer plans the first start. Slots that opened up to last have run; it is
// zero if nothing is known of earlier runs.
func newPacer(j Job, now, last time.Time) *pacer {
	p := &pacer{times: j.Times, window: j.Window, phase: j.Phase, persists: j.StateFile != ""}
	p.plan(now, now)
	if last.IsZero() {
		return p
	}
	switch next := p.startAfter(last.Add(p.offset())); {
	case !next.After(now):
		p.catchUp(now)
	case last.Sub(now) < p.times.Gap():
		// Further ahead than that, last came from a clock that was wrong.
		p.alarm.Due = next
	}
	return p
}

// nap returns how long to wait before the next call to wake.
func (p *pacer) nap(now time.Time) time.Duration {
	if now.Before(p.alarm.Reached) {
		p.replan(now, now.Add(p.rest), false)
	}
	nap := p.alarm.Nap(now)
	p.rest = max(p.rest-nap, 0)
	return nap
}

// wake reports whether to run now. After a run, call ran.
func (p *pacer) wake(now time.Time) bool {
	verdict := p.alarm.Check(now, p.tolerance(), maxMisses)
	if verdict == pace.Missed {
		p.replan(now, now, p.persists || now.Sub(p.alarm.Due) < maxCatchUp || p.alarm.Misses == maxMisses)
	}
	return verdict == pace.Start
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

// replan gives up the planned start. A run that was owed stays owed.
func (p *pacer) replan(now, notBefore time.Time, owe bool) {
	owe = owe || p.owed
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
