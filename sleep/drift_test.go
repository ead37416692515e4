package sleep_test

import (
	"testing"
	"time"

	"github.com/stagger/stagger/internal/realweek"
)

func TestPoorSleepClockIsLearned(t *testing.T) {
	for _, slowBy := range []float64{-0.1, -0.06, -0.03, 0.03, 0.1} {
		d := powerOn(t, every(5*minute), noon)
		d.slowBy, d.fetchTime = slowBy, 2*second
		d.runFor(day)
		fetches := d.fetches[weather]
		if d.wakes > 293 || len(fetches) != 288 {
			t.Fatalf("clock off by %v: %d wakes and %d fetches in a day", slowBy, d.wakes, len(fetches))
		}
		for i := 4; i < len(fetches); i++ {
			if off := fetches[i].Sub(noon.Add(59*second + time.Duration(i)*5*minute)); off.Abs() > second/10 {
				t.Fatalf("clock off by %v: fetch %d is off by %v", slowBy, i, off)
			}
		}
	}
}

func TestPoorSleepClockKeepsTheRealWeek(t *testing.T) {
	ideal := powerOn(t, realweek.Config(testMAC, time.UTC), noon)
	ideal.runFor(7 * day)
	for _, wallOnSleepClock := range []bool{false, true} {
		for _, slowBy := range []float64{-0.1, 0.1} {
			d := powerOn(t, realweek.Config(testMAC, time.UTC), noon)
			d.slowBy, d.fetchTime = slowBy, 2*second
			var wallError time.Duration // until NTP answers, during the wake
			d.wall = func(now time.Time) time.Time {
				now, wallError = now.Add(wallError), 0
				return now
			}
			for d.now.Sub(noon) < 7*day {
				if nap := d.cycle(); wallOnSleepClock {
					wallError = -time.Duration(float64(nap) * slowBy)
				}
			}
			if d.wakes > ideal.wakes+5 || len(d.fetches[update]) != 7 {
				t.Fatalf("clock off by %v: %d wakes for %d, and %d update checks", slowBy, d.wakes, ideal.wakes, len(d.fetches[update]))
			}
			for i, want := range ideal.fetches[departures] {
				if got := d.fetches[departures][i]; got.Sub(want).Abs() > second {
					t.Fatalf("clock off by %v: departures at %v, want %v", slowBy, got, want)
				}
			}
		}
	}
}

func TestOneEarlyWakeIsNoDrift(t *testing.T) {
	d := powerOn(t, every(5*minute), noon)
	d.cycle()
	for range 3 {
		d.wantSleeps(t, 300*second, 300*second)
		d.now = d.now.Add(-18 * second)
		d.wantSleeps(t, 18*second)
	}
}

// After half a day, one step looks like a sleep clock that is corrected daily.
func TestOneStepOfATrueClockIsNotLearnedForGood(t *testing.T) {
	const step = 20 * minute
	for _, when := range []time.Duration{2 * hour, 20 * hour, 5 * day} {
		d := powerOn(t, every(hour), noon)
		d.wall = func(now time.Time) time.Time {
			if now.Sub(noon) > when {
				return now.Add(step)
			}
			return now
		}
		d.runFor(when + 2*day + 3*hour)
		if shown := d.wall(d.now); shown.Sub(noon.Add(59*second))%hour != 0 {
			t.Errorf("after a step at %v, the device wakes at %v", when, shown)
		}
	}
}

func TestButtonAtOneTimeEachDayIsNoDrift(t *testing.T) {
	for _, early := range []time.Duration{40 * minute, 2 * hour} {
		d := powerOn(t, daily(6*hour), friday)
		d.cycle()
		for range 5 {
			d.now = d.now.Add(-early)
			d.runFor(3 * hour)
			if got := d.now.Format(time.TimeOnly); got != "06:00:59" {
				t.Fatalf("with a button %v early, the next wake is at %s", early, got)
			}
		}
	}
}
