package sleep_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/sleep"
)

// powerOnWith returns a device whose settings have a fault with this text.
func powerOnWith(t *testing.T, fault string, c sleep.Config) *device {
	t.Helper()
	planner, err := sleep.New(c)
	if err == nil || !strings.Contains(err.Error(), fault) || c.Check().Error() != err.Error() {
		t.Fatalf("got the errors %v and %v, want one with %q", err, c.Check(), fault)
	}
	return &device{planner: planner, now: friday, wall: exact, fails: func(time.Time) bool { return false }}
}

func TestSettingsThatAreWrongAsAWholeGiveLongSleeps(t *testing.T) {
	for want, spoil := range map[string]func(*sleep.Config){
		"the MAC is 0":       func(c *sleep.Config) { c.MAC = 0 },
		"more than 48 bits":  func(c *sleep.Config) { c.MAC = 1 << 48 },
		"no task is set":     func(c *sleep.Config) { c.Tasks[0] = sleep.Task{} },
		"the window is -1s":  func(c *sleep.Config) { c.Window = -second },
		"the window is 60ns": func(c *sleep.Config) { c.Window = 60 },
		"the backoff is -1s": func(c *sleep.Config) { c.Backoff = -second },
		"set a Zone":         func(c *sleep.Config) { c.Quiet, c.Zone = night, nil },
		"MinSleep is -1s":    func(c *sleep.Config) { c.MinSleep = -second },
		"twice MinSleep":     func(c *sleep.Config) { c.MinSleep, c.MaxSleep = minute, minute },
		"Together is -1s":    func(c *sleep.Config) { c.Together = -second },
		"the formula gave the offset 1m0s": func(c *sleep.Config) {
			c.Formula = func(_ uint64, window time.Duration) time.Duration { return window }
		},
	} {
		c := every(hour)
		spoil(&c)
		d := powerOnWith(t, want, c)
		d.wantSleeps(t, 70*minute, 70*minute)
		d.press(d.now) // the way to the settings form stays open
		d.wantSleeps(t, 70*minute)
		d.wantFetches(t, 0, time.TimeOnly, time.UTC)
	}
}

func TestIdleDeviceKeepsTheChipsLongestSleep(t *testing.T) {
	c := every(hour)
	c.MAC, c.MaxSleep = 0, 20*minute
	powerOnWith(t, "the MAC is 0", c).wantSleeps(t, 20*minute, 20*minute)
}

func TestTaskThatCannotRunIsOffAndTheOthersGoOn(t *testing.T) {
	for want, task := range map[string]sleep.Task{
		"the interval is 0s":            {Active: morning},
		"the interval is 300ns":         {Interval: 300},
		"from 1s to 366 days":           {Interval: math.MaxInt64},
		"active hours from 0s to 25h":   {Interval: hour, Active: sleep.Hours{To: 25 * hour}},
		"leave it no time":              {Interval: hour, Active: sleep.Hours{From: hour, To: 2 * hour}},
		"hours leave it no time":        {Interval: hour, Active: sleep.Hours{From: 8 * hour, To: 8 * hour}},
		"active hours leave it no time": {Interval: hour, ActiveOn: []sleep.DayHours{{Days: sleep.Weekend}}},
		"the window is 5ns":             {Interval: hour, Window: 5},
		"for the days 0b10000000":       {Interval: hour, ActiveOn: []sleep.DayHours{{Days: 128, To: hour}}},
		"there are 8 active hours":      {Interval: hour, ActiveOn: make([]sleep.DayHours, 8)},
		"set Daily":                     {Interval: hour, At: hour},
		"a daily task has no interval":  {Interval: hour, Daily: true},
		"the time At is 25h":            {Daily: true, At: 25 * hour},
		"less than MinSleep":            {Interval: second},
	} {
		c := daily(3 * hour)
		c.Quiet, c.MinSleep, c.Tasks = night, 2*second, []sleep.Task{task, c.Tasks[0]}
		d := powerOnWith(t, want, c)
		if c.CheckTask(0) == nil || c.CheckTask(1) != nil || !strings.Contains(c.Check().Error(), "task 0: ") {
			t.Errorf("%s: the fault is not laid on task 0 alone", want)
		}
		d.runFor(2 * day)
		d.wantFetches(t, 0, weekdayAndTime, time.UTC)
		d.wantFetches(t, 1, weekdayAndTime, time.UTC, "Sat 03:00:59", "Sun 03:00:59")
		if d.wakes != 3 {
			t.Errorf("%s: %d wakes", want, d.wakes)
		}
	}
}

func TestBadQuietHoursSpareTheDailyTask(t *testing.T) {
	c := daily(3 * hour)
	c.Quiet, c.Tasks = sleep.Hours{From: 22 * hour, To: 30 * hour}, append(c.Tasks, sleep.Task{Interval: hour})
	d := powerOnWith(t, "task 1: the quiet hours from 22h", c)
	d.wantSleeps(t, 15*hour+59*second, day)
}

func TestNinthTaskIsOff(t *testing.T) {
	d := powerOnWith(t, "task 8: a device has room for 8", every(hour, hour, hour, hour, hour, hour, hour, hour, minute))
	d.wantSleeps(t, 59*second, hour)
}

func TestHoursThatAreShorterThanTheWindowNarrowIt(t *testing.T) {
	c := every(3 * hour)
	c.Window, c.Tasks[0].Active = hour, sleep.Hours{From: 6 * hour, To: 6*hour + 10*minute}
	d := powerOnWith(t, "leave 10m0s at a stretch", c)
	d.runFor(2 * day)
	d.wantFetches(t, 0, weekdayAndTime, time.UTC, "Sat 06:05:59", "Sun 06:05:59") // 0xDEADBEEF % 600 = 359
}

func TestSettingsWithAPlainMeaningGetIt(t *testing.T) {
	for name, set := range map[string]func(*sleep.Config){
		"no quiet hours":   func(c *sleep.Config) { c.Quiet = sleep.Hours{From: 22 * hour, To: 22 * hour} },
		"active all day":   func(c *sleep.Config) { c.Tasks[1].Active = sleep.Hours{To: day} },
		"hours for no day": func(c *sleep.Config) { c.Tasks[1].ActiveOn = []sleep.DayHours{{From: hour, To: 2 * hour}} },
	} {
		t.Run(name, func(t *testing.T) {
			c := every(0, 5*hour) // task 0 is zeroed
			set(&c)
			d := powerOn(t, c, friday)
			d.runFor(day)
			d.wantFetches(t, 0, "15:04", time.UTC)
			d.wantFetches(t, 1, "15:04", time.UTC, "12:00", "17:00", "22:00", "03:00", "08:00")
		})
	}
	powerOn(t, daily(24*hour), friday).wantSleeps(t, 12*hour+59*second, day)
}

func TestAnySettingsAndClockGiveABoundedSleep(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	span := func(longest time.Duration) time.Duration { // as often seconds as days
		return time.Duration(float64(second) * math.Pow(longest.Seconds(), r.Float64()))
	}
	hours := func() sleep.Hours {
		if r.IntN(3) == 0 {
			return sleep.Hours{}
		}
		return sleep.Hours{From: time.Duration(r.IntN(49)) * hour / 2, To: time.Duration(r.IntN(49)) * hour / 2}
	}
	now := noon
	clock := func() sleep.Clock {
		switch r.IntN(20) {
		case 0:
			return sleep.Clock{Awake: time.Duration(r.Uint64()), Wall: time.Unix(int64(r.Uint64()), 0)}
		case 1:
			now = time.Unix(r.Int64N(8e9), 0)
		case 2:
			now = now.Add(-span(day))
		}
		return sleep.Clock{Awake: span(minute), Wall: now}
	}

	zone, accepted := loadZone(t, "Europe/Berlin"), 0
	for range 2000 {
		c := sleep.Config{MAC: r.Uint64() >> 16, Window: span(day), Backoff: span(day), Quiet: hours(), Zone: zone, FetchAtBoot: r.IntN(2) == 0}
		shortest := sleep.MaxInterval
		for range 1 + r.IntN(3) {
			task := sleep.Task{Interval: span(sleep.MaxInterval), Active: hours()}
			c.Tasks, shortest = append(c.Tasks, task), min(shortest, task.Interval)
		}
		planner, err := sleep.New(c)
		if err != nil {
			continue
		}
		accepted++
		var state sleep.State
		for range 50 {
			wake := planner.Wake(&state, clock())
			wake.Failed(r.IntN(6))
			nap := wake.Sleep(clock())
			if nap < sleep.MinSleep || nap > 2*shortest+c.Window+4*day {
				t.Fatalf("%+v: slept %v", c, nap)
			}
			now = now.Add(nap)
		}
	}
	if accepted < 500 {
		t.Errorf("only %d settings were accepted", accepted)
	}
}
