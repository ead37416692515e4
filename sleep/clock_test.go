package sleep_test

import (
	"testing"
	"time"
)

// The clock shows 1970 or 2000 until NTP answers, during or between wakes.
func TestLearningTheTimeMovesNoSlot(t *testing.T) {
	for _, epoch := range []time.Time{{}, time.Unix(0, 0), time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)} {
		for _, answers := range []time.Duration{second, 60 * second, 200 * second, 361 * second} {
			c := every(5 * minute)
			c.Quiet = night // which midnight on a false clock must not set off
			d := powerOn(t, c, noon)
			d.fetchTime = 4 * second
			d.wall = func(now time.Time) time.Time {
				if up := now.Sub(noon); up < answers {
					return epoch.Add(up)
				}
				return now
			}
			d.wantSleeps(t, 59*second, 296*second, 296*second, 296*second)
		}
	}
}

func TestWallTimeMayBeLostAgain(t *testing.T) {
	c := every(4 * hour)
	c.Quiet = night
	d := powerOn(t, c, noon)
	d.cycle()
	d.wall = unknown
	d.runFor(20 * hour)
	d.wantFetches(t, weather, time.TimeOnly, time.UTC, "12:01:06", "16:01:06", "20:01:06", "05:30:59")
}

func TestInexactSleepClockCausesNoDriftAndNoExtraWake(t *testing.T) {
	c := every(3*hour, 5*minute)
	c.Quiet = night
	const wakes = 10_000
	ideal := powerOn(t, c, noon)
	for range wakes {
		ideal.cycle()
	}
	for _, slowBy := range []float64{-0.01, -0.001, 0.001, 0.01} {
		d := powerOn(t, c, noon)
		d.slowBy, d.fetchTime = slowBy, 2*second
		for range wakes {
			d.cycle()
		}
		for task, want := range ideal.fetches {
			if len(d.fetches[task]) != len(want) {
				t.Fatalf("clock off by %v: task %d ran %d times, want %d", slowBy, task, len(d.fetches[task]), len(want))
			}
		}
		// A wake is off by the error of its own sleep, and no earlier one.
		before := noon
		for i, at := range d.fetches[departures] {
			if off := at.Sub(ideal.fetches[departures][i]); off.Abs() > at.Sub(before)/98 {
				t.Fatalf("clock off by %v: fetch %d is off by %v", slowBy, i, off)
			}
			before = at
		}
	}
}

func TestLateWakeSkipsNoSlotOfTheShortestInterval(t *testing.T) {
	c := every(second)
	c.Window = second
	d := powerOn(t, c, noon)
	d.slowBy = 0.01
	d.runFor(100 * second)
	if n := len(d.fetches[weather]); n != 100 {
		t.Errorf("%d fetches in 100 s", n)
	}
}

// Many chips keep the wall time with the sleep clock, so its error shows only
// when NTP answers, in the middle of the wake.
func TestErrorThatShowsMidWakeCausesNoExtraWake(t *testing.T) {
	c := every(3 * minute)
	c.Quiet = night
	d := powerOn(t, c, noon)
	d.slowBy, d.fetchTime = -0.01, 2*second
	var alarm time.Time
	d.wall = func(now time.Time) time.Time {
		if shown := alarm; !shown.IsZero() {
			alarm = time.Time{}
			return shown
		}
		return now
	}
	for d.now.Before(time.Date(2026, 6, 11, 5, 0, 0, 0, time.UTC)) {
		woke := d.now
		nap := d.cycle()
		alarm = woke.Add(d.fetchTime + nap)
	}
	woke := d.now
	if next := woke.Add(d.fetchTime + d.cycle()).Format(time.TimeOnly); next != "05:33:59" {
		t.Errorf("after waking at %v the next wake is planned for %s, want 05:33:59", woke, next)
	}
}

func TestClockStepsCauseNoBurstAndNoStall(t *testing.T) {
	const year = 365 * day
	for _, step := range []time.Duration{-5 * year, -hour, -7 * minute, 7 * minute, hour, 40 * year} {
		for _, when := range []time.Duration{361 * second, 500 * second} { // awake, asleep
			d := powerOn(t, every(5*minute), noon)
			d.fetchTime = 4 * second
			d.wall = func(now time.Time) time.Time {
				if now.Sub(noon) >= when {
					return now.Add(step)
				}
				return now
			}
			d.runFor(hour)
			fetches := d.fetches[weather]
			if len(fetches) < 11 || len(fetches) > 13 {
				t.Errorf("step of %v: %d fetches in an hour", step, len(fetches))
			}
			if shown := d.wall(d.now); shown.Sub(noon.Add(59*second))%(5*minute) != 0 {
				t.Errorf("step of %v: the device left its slot, for %v", step, shown)
			}
		}
	}
}
