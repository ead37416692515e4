// Package pace is the arithmetic of waiting for a time on the wall clock, shared
// by the timers, package refresh and stagger run. An [Alarm] reads no clock, and a
// [Timer] takes its naps. What follows a missed start is each caller's own policy.
package pace

import "time"

// maxNap bounds one wait. Runtime timers follow the monotonic clock, which
// misses clock steps and stands still in suspend, so a long wait must look at
// the wall clock now and then.
const maxNap = time.Minute

// An Alarm is the wait for one start. Its owner sleeps for as long as Nap says,
// and then calls Check. Its times must carry no monotonic reading.
type Alarm struct {
	Due     time.Time
	Reached time.Time // a reading before this means that the clock was set back
	Misses  int       // starts missed in a row
}

// Nap returns how long to sleep before looking at the clock again. The odd part
// of the wait comes first: it differs between members, so those that resume from
// a long suspend together notice it apart.
func (a *Alarm) Nap(now time.Time) time.Duration {
	left := a.Due.Sub(now)
	if left <= 0 {
		return 0
	}
	return (left-1)%maxNap + 1
}

// KeepWait moves Due back with a clock that was set back by more than slack, so
// that the step does not put off the start. It returns how far Due moved.
func (a *Alarm) KeepWait(now time.Time, slack time.Duration) (back time.Duration) {
	back, a.Reached = a.Reached.Sub(now), now.Round(0)
	if back <= slack {
		return 0
	}
	a.Due = a.Due.Add(-back)
	return back
}

// A Verdict says what to do on waking.
type Verdict int

// The verdicts of [Alarm.Check].
const (
	Early  Verdict = iota // nap again
	Start                 // do the work now
	Missed                // choose a new Due, or machines that resume together would run together
)

// Check judges a wake at now. After maxMisses in a row it allows a start however
// late, because a process that is frozen most of the time must still do its work.
func (a *Alarm) Check(now time.Time, tolerance time.Duration, maxMisses int) Verdict {
	switch late := now.Sub(a.Due); {
	case late < 0:
		return Early
	case late > tolerance && a.Misses < maxMisses:
		a.Misses++
		return Missed
	}
	a.Misses = 0
	return Start
}

// Tolerance is how late a start may be: enough for a busy scheduler, yet so small
// a share of the window that few members of a resumed fleet fall within it.
func Tolerance(period, window time.Duration) time.Duration {
	return min(max(period/10, 100*time.Millisecond), time.Second) + window/1000
}

// Rest is how long to stay idle after work that took this long, so that starts
// stay half a period apart whatever the wall clock does.
func Rest(period, took time.Duration) time.Duration { return max(period/2-took, 0) }
