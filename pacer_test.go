//go:build go1.26

package stagger

import (
	"slices"
	"testing"
	"time"
)

// A machine drives a pacer as a timer does, with a wall clock that can part
// from the monotonic one, which synctest's cannot.
type machine struct {
	pacer   pacer
	wall    time.Time
	uptime  time.Duration
	alarm   time.Duration // uptime at which the nap ends
	wakes   int
	skipped int
}

// boot starts a timer whose slot is a sixth into each period, at the start of one.
func boot(period time.Duration, opts ...Option) *machine {
	m := &machine{wall: time.Date(2026, 5, 4, 0, 0, 0, 0, time.UTC)}
	m.pacer = newPacer(m.wall, period, newOptions(append(opts, WithPhase(Nth(1, 6)))))
	m.alarm = m.pacer.nap(m.wall)
	return m
}

// pass lets time go by, and returns how far into it each run came.
func (m *machine) pass(d time.Duration) (runs []time.Duration) {
	start := m.uptime
	for m.alarm <= start+d {
		m.pause(max(m.alarm-m.uptime, 0))
		m.wakes++
		run, skipped := m.pacer.wake(m.wall)
		m.skipped += skipped
		if run {
			runs = append(runs, m.uptime-start)
			m.pacer.ran(m.wall, 0)
		}
		m.alarm = m.uptime + m.pacer.nap(m.wall)
	}
	m.pause(start + d - m.uptime)
	return runs
}

// pause moves both clocks while the process stands still.
func (m *machine) pause(d time.Duration) { m.uptime, m.wall = m.uptime+d, m.wall.Add(d) }

// step moves the wall clock alone, as NTP and suspend do.
func (m *machine) step(d time.Duration) { m.wall = m.wall.Add(d) }

func wantRuns(t *testing.T, got []time.Duration, want ...time.Duration) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("runs at %v, want %v", got, want)
	}
}

func TestPausedProcessWaitsForItsSlot(t *testing.T) {
	m := boot(15 * time.Second)
	m.pause(time.Hour + 5*time.Second)
	wantRuns(t, m.pass(30*time.Second), 12500*time.Millisecond, 27500*time.Millisecond)
	if m.skipped != 241 {
		t.Errorf("%d slots were counted as skipped, want 241", m.skipped)
	}
}

func TestSuspendDoesNotDelayALongPeriod(t *testing.T) {
	m := boot(24 * time.Hour)
	m.step(3 * time.Hour)
	wantRuns(t, m.pass(26*time.Hour), time.Hour, 25*time.Hour)
}

func TestForwardStepTakesConstantTime(t *testing.T) {
	m := boot(10 * time.Millisecond)
	m.step(24 * time.Hour)
	if runs := m.pass(20 * time.Millisecond); len(runs) != 1 || m.wakes > 2 {
		t.Errorf("runs at %v after %d wakes, want one run after two", runs, m.wakes)
	}
}

func TestBackwardStepNeitherStallsNorDoubles(t *testing.T) {
	for _, period := range []time.Duration{time.Minute, 6 * time.Hour} {
		for _, back := range []time.Duration{2 * time.Second, 31 * time.Second, time.Hour, time.Hour + 10*time.Second, 1000 * time.Hour} {
			m := boot(period)
			m.pass(period/6 + time.Second) // a run, and one second
			m.step(-back)
			stepped := m.wall
			runs := m.pass(4 * period)
			if wait := runs[0]; wait < period/2 || wait > period+m.pacer.tolerance() {
				t.Errorf("period %v, back %v: the next run comes after %v", period, back, wait)
			}
			if gap := runs[1] - runs[0]; gap < period/2 || gap > period*3/2 {
				t.Errorf("period %v, back %v: a gap of %v follows", period, back, gap)
			}
			if at := stepped.Add(runs[1]); intoPeriod(at, period) != period/6 {
				t.Errorf("period %v, back %v: the second run, at %v, is off its slot", period, back, at)
			}
		}
	}
}

func TestEarlyTimerRunsTheSlotOnce(t *testing.T) {
	m := boot(time.Minute)
	m.step(-time.Millisecond)
	wantRuns(t, m.pass(71*time.Second), 10001*time.Millisecond, 70001*time.Millisecond)
}

func TestSlightlyLateRunKeepsThePeriod(t *testing.T) {
	m := boot(time.Minute)
	m.pause(10500 * time.Millisecond)
	wantRuns(t, m.pass(time.Minute), 0, 59500*time.Millisecond)
}

func TestAlwaysLateProcessStillRuns(t *testing.T) {
	m, runs := boot(time.Minute), 0
	for range 9 {
		m.pause(5 * time.Minute)
		runs += len(m.pass(time.Second))
	}
	if runs != 3 {
		t.Errorf("%d runs in nine late wakes, want 3", runs)
	}
}

func TestWarmUpSurvivesTheFirstClockSync(t *testing.T) {
	m := boot(time.Hour, FirstWithin(time.Minute))
	m.step(50 * 365 * 24 * time.Hour)
	wantRuns(t, m.pass(time.Minute), 10*time.Second)
}

func TestWarmUpsStayApartAfterTheFirstClockSync(t *testing.T) {
	m := boot(time.Hour, FirstWithin(10*time.Minute)) // due after 100 s
	m.step(24 * time.Hour)
	wantRuns(t, m.pass(time.Minute), 40*time.Second) // not at 60 s, as every member would
}
