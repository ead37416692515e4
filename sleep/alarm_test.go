package sleep_test

import (
	"testing"
	"time"

	"github.com/stagger/stagger/internal/load"
	"github.com/stagger/stagger/sleep"
)

// press wakes the device at this time, for ten seconds, with a button that asks
// for a wake in two minutes.
func (d *device) press(at time.Time) {
	wake := d.planner.Wake(&d.state, sleep.Clock{Wall: at})
	wake.WakeIn(2 * minute)
	at = at.Add(10 * second)
	d.now = at.Add(wake.Sleep(sleep.Clock{Awake: 10 * second, Wall: at}))
}

func TestRequestedWakeOutlastsATasksWake(t *testing.T) {
	d := powerOn(t, every(5*minute), friday)
	d.wantSleeps(t, 59*second, 300*second)
	d.press(d.now.Add(-minute))
	for i, nap := range []time.Duration{minute, 4 * minute, 5 * minute} {
		if wake := d.planner.Wake(&d.state, sleep.Clock{Wall: d.now}); wake.Requested() != (i == 1) {
			t.Errorf("wake %d: Requested is %v", i, wake.Requested())
		}
		d.wantSleeps(t, nap)
	}
	d.wantFetches(t, weather, time.TimeOnly, time.UTC, "12:00:59", "12:05:59", "12:10:59")
}

func TestRequestedWakeComesInQuietHours(t *testing.T) {
	c := every(hour)
	c.Quiet = night
	d := powerOn(t, c, friday.Add(11*hour))
	d.cycle()
	d.press(friday.Add(13 * hour))
	if got := d.now.Format(time.TimeOnly); got != "01:02:00" {
		t.Errorf("woke at %s", got)
	}
	d.runFor(5 * hour)
	d.wantFetches(t, weather, time.TimeOnly, time.UTC, "05:30:59")
}

func TestLongWaitIsBrokenIntoSleepsThatTheChipAllows(t *testing.T) {
	for _, wall := range []func(time.Time) time.Time{unknown, exact} {
		c := every(2*hour + 10*second)
		c.MinSleep, c.MaxSleep = 30*second, hour
		d := powerOn(t, c, friday)
		d.wall = wall
		d.wantSleeps(t, 89*second, hour, hour-20*second, 30*second, hour)
		d.wantFetches(t, weather, time.TimeOnly, time.UTC, "12:01:29", "14:01:39")
	}
}

func TestShortestSleepMovesNoSlot(t *testing.T) {
	c := every(10*minute, 610*second)
	c.MinSleep = 30 * second
	d := powerOn(t, c, friday)
	d.runFor(45 * minute)
	d.wantFetches(t, 1, time.TimeOnly, time.UTC, "12:01:29", "12:11:59", "12:21:59", "12:31:59", "12:42:09")
}

func TestShortestSleepGathersNoHerd(t *testing.T) {
	firsts := load.NewSeries(2 * minute)
	for i := range uint64(1000) {
		c := every(5 * minute)
		c.MAC, c.Formula, c.MinSleep = 0x240AC4000000+4*i, nil, 30*second
		firsts.Add(powerOn(t, c, noon).cycle())
	}
	if peak, _ := firsts.Peak(); peak > 18 {
		t.Errorf("%d first wakes in one second", peak)
	}
}
