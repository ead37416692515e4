package runner

import (
	"time"

	"github.com/stagger/stagger"
)

const (
	// maxNap bounds one wait, because timers miss clock steps and stand still
	// in suspend.
	maxNap = time.Minute

	// maxCatchUp bounds the window of a run that makes up for a missed slot:
	// wide enough to spread thousands, short enough for a host that is seldom up.
	maxCatchUp = 5 * time.Minute

	// maxMisses is how many starts in a row may be put off for being late. A
	// process that is frozen most of the time is always late, and must still
	// get its work done.
	maxMisses = 3
)

// A pacer decides when a repeating job starts. It is pure: its owner tells it
// the wall time, waits for as long as nap says, and then calls wake.
//
// Unlike the library's timers it keeps to the wall clock when that is set
// back, since 03:00 in a crontab means 03:00.
type pacer struct {
	times    Times
	window   time.Duration
	phase    stagger.Phase
	persists bool // every missed slot is made up for

	due     time.Time     // of the next start
	planned time.Time     // when due was chosen; an earlier reading means the clock was set back
	rest    time.Duration // how long a clock set back may not bring on another run
	misses  int           // starts put off since the last run
	owed    bool          // due makes up for a missed slot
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
		p.due = next
	}
	return p
}

// nap returns how long to wait before the next call to wake.
func (p *pacer) nap(now time.Time) time.Duration {
	if now.Before(p.planned) {
		owed := p.owed
		p.plan(now, now.Add(p.rest))
		if owed {
			p.catchUp(now)
		}
	}
	nap := min(max(p.due.Sub(now), 0), maxNap)
	p.rest = max(p.rest-nap, 0)
	return nap
}

// wake reports whether to run now. After a run, call ran.
func (p *pacer) wake(now time.Time) bool {
	late := now.Sub(p.due)
	if late < 0 {
		return false
	}
	if late > p.tolerance() && p.misses < maxMisses {
		// Machines that resume together would otherwise run together.
		p.misses++
		owed := p.owed || p.persists || late < maxCatchUp || p.misses == maxMisses
		p.plan(now, now)
		if owed {
			p.catchUp(now)
		}
		return false
	}
	p.misses = 0
	return true
}

// ran plans the next start, after a run that began at start by the wall clock
// and took this long. It reports whether the run outlasted a slot.
func (p *pacer) ran(start, now time.Time, took time.Duration) (overran bool) {
	p.rest = max(p.times.Gap()/2-took, 0)
	now = later(start, now)
	p.plan(now, now)
	return p.startAfter(start).Before(start.Add(took))
}

// slot returns what to remember of a run that starts now: a time no earlier
// than the opening of its slot, and before that of the next. It leaves out the
// offset, so a slot does not run again when the ID or the window changes.
func (p *pacer) slot(now time.Time) time.Time {
	if now.Sub(p.due) <= p.tolerance() {
		now = p.due
	}
	return now.Add(-p.offset())
}

func (p *pacer) plan(now, notBefore time.Time) {
	p.planned, p.due, p.owed = now, p.startAfter(notBefore), false
}

// catchUp brings the next start forward, unless it comes soon enough to stand
// in for the missed one, which also keeps the two from running back to back.
func (p *pacer) catchUp(now time.Time) {
	window := min(p.window, maxCatchUp)
	if at := now.Add(p.phase.Offset(window)); p.due.Sub(at) > max(window, p.tolerance()) {
		p.due, p.owed = at, true
	}
}

// tolerance is how late a run may start: enough for a busy scheduler, yet so
// small a share of the window that few members of a resumed fleet fall within it.
func (p *pacer) tolerance() time.Duration {
	return min(max(p.times.Gap()/10, 100*time.Millisecond), time.Second) + p.window/1000
}

func (p *pacer) startAfter(t time.Time) time.Time {
	return p.times.After(t.Add(-p.offset())).Add(p.offset())
}

func (p *pacer) offset() time.Duration { return p.phase.Offset(p.window) }
