package sleep_test

import (
	"testing"
	"time"

	"github.com/stagger/stagger/internal/realweek"
	"github.com/stagger/stagger/sleep"
)

// learnsTheTime gives the device the time once it has fetched something.
func (d *device) learnsTheTime() {
	d.fetchTime = time.Millisecond
	d.wall = func(now time.Time) time.Time {
		for _, fetches := range d.fetches {
			if len(fetches) > 0 {
				return now
			}
		}
		return time.Time{}
	}
}

// wakeAt wakes the device out of turn, and lets tell report to the planner.
func (d *device) wakeAt(at time.Time, tell func(*sleep.Wake)) {
	clock := sleep.Clock{Wall: at}
	wake := d.planner.Wake(&d.state, clock)
	tell(&wake)
	d.now = at.Add(wake.Sleep(clock))
}

func TestTaskRunsAtBootWhateverTheHour(t *testing.T) {
	c := every(3*hour, 3*hour)
	c.Quiet, c.Tasks[weather].AtBoot = night, true
	d := powerOn(t, c, friday.Add(11*hour))
	d.runFor(7 * hour)
	d.wantFetches(t, weather, time.TimeOnly, time.UTC, "23:00:59", "05:30:59")
	d.wantFetches(t, departures, time.TimeOnly, time.UTC, "05:30:59")

	d = powerOn(t, c, friday)
	d.runFor(4 * hour)
	d.wantFetches(t, weather, time.TimeOnly, time.UTC, "12:00:59", "15:00:59")
}

func TestRunAtBootIsRetriedAtNightUntilItSucceeds(t *testing.T) {
	c := every(3 * hour)
	c.Quiet, c.Tasks[0].AtBoot = night, true
	d := powerOn(t, c, friday.Add(11*hour))
	d.fails = func(time.Time) bool { return len(d.fetches[0]) < 3 }
	d.runFor(7 * hour)
	d.wantFetches(t, 0, "15", time.UTC, "23", "23", "23", "05")
}

func TestRunAtBootOutlastsLearningTheTime(t *testing.T) {
	c := every(3*hour, 3*hour)
	c.Quiet, c.Tasks[1].AtBoot, c.Tasks[1].Window = night, true, hour
	d := powerOn(t, c, friday.Add(11*hour))
	d.learnsTheTime()
	d.runFor(3 * hour)
	d.wantFetches(t, 1, time.TimeOnly, time.UTC, "23:55:59")
}

func TestBootNeverCostsADailyTaskItsTurn(t *testing.T) {
	for _, boot := range []time.Duration{4 * hour, 10 * hour, 14*hour + 58*minute} {
		for variant := range 4 {
			c := daily(3 * hour)
			c.FetchAtBoot, c.Tasks[0].AtBoot = variant&1 == 0, variant&1 != 0
			d := powerOn(t, c, friday.Add(boot))
			if variant&2 != 0 {
				d.learnsTheTime()
			}
			d.runFor(2*day - boot)
			if first := d.fetches[0][0].Sub(friday.Add(boot)); first > minute {
				t.Errorf("the first run came after %v", first)
			}
			d.fetches[0] = d.fetches[0][1:]
			d.wantFetches(t, 0, weekdayAndTime, time.UTC, "Sat 03:00:59", "Sun 03:00:59")
		}
	}
}

func TestDailyTaskThatRunsEarlyRunsOnceWhenTheClocksChange(t *testing.T) {
	berlin := loadZone(t, "Europe/Berlin")
	c := daily(4 * hour)
	c.Zone, c.Together = berlin, 10*minute
	d := powerOn(t, c, time.Date(2026, 3, 28, 1, 0, 0, 0, berlin))
	d.cycle()
	d.now = d.now.Add(-5 * minute)
	d.runFor(day)
	d.wantFetches(t, 0, dayAndTime, berlin, "28 03:55:59 CET", "29 04:00:59 CEST")
}

func TestOpenFollowsTheHours(t *testing.T) {
	c := realweek.Config(testMAC, time.UTC)
	c.Tasks = append(c.Tasks, sleep.Task{})
	saturday := friday.Add(12 * hour)
	for at, want := range map[time.Time][4]bool{
		{}:                      {true, true, true, false},
		friday:                  {true, false, true, false},
		friday.Add(-5 * hour):   {true, true, true, false},
		saturday.Add(6 * hour):  {false, false, true, false},
		saturday.Add(9 * hour):  {true, true, true, false},
		saturday.Add(10 * hour): {true, false, true, false},
	} {
		d := powerOn(t, c, at)
		wake := d.planner.Wake(&d.state, sleep.Clock{}) // the time comes during the wake
		for task := range want {
			if got := wake.Open(task, sleep.Clock{Wall: at}); got != want[task] {
				t.Errorf("at %v, task %d is open: %v", at, task, got)
			}
		}
	}
}

func TestTaskThatIsDueJustBeforeItsHoursIsOpen(t *testing.T) {
	c := every(hour)
	c.Tasks[0].Active = morning
	d := powerOn(t, c, friday)
	d.cycle()
	clock := sleep.Clock{Wall: d.now.Add(-3 * minute)} // a fast sleep clock
	if wake := d.planner.Wake(&d.state, clock); !wake.Due(0) || !wake.Open(0, clock) {
		t.Error("want it due and open")
	}
}

func TestAskingChangesNothing(t *testing.T) {
	d := powerOn(t, every(3*hour), friday)
	d.cycle()
	clock, before := sleep.Clock{Wall: d.now}, d.state
	wake := d.planner.Wake(&d.state, clock)
	wake.Failed(0)
	wake.Open(0, sleep.Clock{Awake: hour, Wall: d.now.Add(day)})
	wake.NextWake(sleep.Clock{Awake: hour, Wall: d.now.Add(day)})
	next := wake.NextWake(clock)
	if d.state != before || next >= 2*minute {
		t.Errorf("the state changed, or the failure counted twice: %v", next)
	}
	first, stored := wake.Sleep(clock), d.state
	if again := wake.Sleep(clock); first != next || again != next || d.state != stored {
		t.Errorf("the next wake is in %v, but the sleeps are %v and %v", next, first, again)
	}
}

func TestFetchOutOfTurnReplacesASlotThatIsNear(t *testing.T) {
	for press, want := range map[time.Duration][]string{
		hour:     {"12:00:59", "15:00:59", "18:00:59"},
		2 * hour: {"12:00:59", "18:00:59"},
	} {
		c := every(3 * hour)
		c.Tasks = append(c.Tasks, sleep.Task{Daily: true, At: 16 * hour})
		d := powerOn(t, c, friday)
		d.runFor(minute)
		for range 2 {
			d.wakeAt(friday.Add(press), func(w *sleep.Wake) { w.Fetched(0); w.Fetched(1) })
		}
		d.runFor(friday.Add(7 * hour).Sub(d.now))
		d.wantFetches(t, 0, time.TimeOnly, time.UTC, want...)
		d.wantFetches(t, 1, time.TimeOnly, time.UTC, "16:00:59")
	}
}

func TestFetchOutOfTurnReplacesARetry(t *testing.T) {
	d := powerOn(t, every(3*hour), friday)
	d.fails = func(time.Time) bool { return true }
	d.runFor(minute)
	d.wakeAt(friday.Add(70*second), func(w *sleep.Wake) { w.Fetched(0) })
	if got := d.now.Format(time.TimeOnly); got != "15:00:59" {
		t.Errorf("the next wake is at %s", got)
	}
}

func TestTaskWaitsAsLongAsTheServerSaid(t *testing.T) {
	for _, task := range []sleep.Task{{Interval: 3 * minute}, {Interval: 3 * hour}, {Daily: true, At: 13 * hour}} {
		for _, wait := range []time.Duration{second, 10 * minute, 3*hour - 30*second, 50 * hour} {
			c := every(0, 7*minute) // whose wakes the task would like to share
			c.Tasks[0], c.Together = task, minute
			d := powerOn(t, c, friday)
			d.slowBy = -0.015
			d.runFor(hour)
			told := d.now
			d.wakeAt(told, func(w *sleep.Wake) { w.RetryAfter(0, wait) })
			d.fetches[0] = nil
			d.runFor(3 * day)
			if waited := d.fetches[0][0].Sub(told); waited < wait || waited > wait+wait/50+3*minute {
				t.Errorf("%+v was told to wait %v, and waited %v", task, wait, waited)
			}
		}
	}
}

func TestFleetThatWasToldOneTimeComesBackSpread(t *testing.T) {
	var perSecond [5 * 60]int
	for i := range uint64(1000) {
		c := every(3 * hour)
		c.MAC, c.Formula = 0x240AC4000000+4*i, nil
		d := powerOn(t, c, friday)
		d.cycle()
		d.wakeAt(d.now, func(w *sleep.Wake) { w.RetryAfter(0, friday.Add(hour).Sub(d.now)) })
		at := d.now.Sub(friday.Add(hour)) / second
		if perSecond[at]++; perSecond[at] > 34 {
			t.Fatalf("%d devices come back in one second", perSecond[at])
		}
	}
}
