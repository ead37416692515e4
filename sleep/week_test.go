package sleep_test

import (
	"testing"
	"time"

	"github.com/stagger/stagger/internal/load"
	"github.com/stagger/stagger/internal/realweek"
	"github.com/stagger/stagger/sleep"
)

const (
	weekdayAndTime = "Mon 15:04:05"
	update         = 2
)

var (
	friday  = time.Date(2026, 6, 12, 12, 0, 0, 0, time.UTC)
	morning = sleep.Hours{From: 6 * hour, To: 9 * hour}
	lieIn   = []sleep.DayHours{{Days: sleep.Weekend, From: 23 * hour, To: 7 * hour}}
)

func daily(at time.Duration) sleep.Config {
	c := every()
	c.Tasks = []sleep.Task{{Daily: true, At: at}}
	return c
}

func TestEachNightEndsByTheHoursOfItsMorning(t *testing.T) {
	c := every(17 * hour)
	c.Quiet, c.QuietOn = night, lieIn
	d := powerOn(t, c, friday)
	d.runFor(3 * day)
	d.wantFetches(t, weather, weekdayAndTime, time.UTC, "Fri 12:00:59", "Sat 07:00:59", "Sun 07:00:59", "Mon 05:30:59")
}

func TestActiveHoursByWeekday(t *testing.T) {
	for name, c := range map[string]struct {
		active sleep.Hours
		on     []sleep.DayHours
		want   []string
	}{
		"other hours": {morning, []sleep.DayHours{{Days: sleep.Weekend, From: 8 * hour, To: 10 * hour}},
			[]string{"Sat 08:00:59", "Sun 08:00:59", "Mon 06:00:59"}},
		"a day off": {morning, []sleep.DayHours{{Days: sleep.Sunday}},
			[]string{"Sat 06:00:59", "Mon 06:00:59"}},
		"only the named days": {sleep.Hours{}, []sleep.DayHours{{Days: sleep.Sunday, To: day}},
			[]string{"Sun 00:00:59", "Sun 08:00:59", "Sun 16:00:59"}},
		"twice a day": {sleep.Hours{}, []sleep.DayHours{{Days: sleep.Weekdays, From: 6 * hour, To: 9 * hour}, {Days: sleep.Weekdays, From: 16 * hour, To: 19 * hour}},
			[]string{"Fri 16:00:59", "Mon 06:00:59"}},
	} {
		t.Run(name, func(t *testing.T) {
			config := every(8 * hour)
			config.Tasks[0].Active, config.Tasks[0].ActiveOn = c.active, c.on
			d := powerOn(t, config, friday)
			d.runFor(3 * day)
			d.wantFetches(t, 0, weekdayAndTime, time.UTC, c.want...)
		})
	}
}

func TestDailyTaskRunsOnceADayWhenTheClocksChange(t *testing.T) {
	berlin := loadZone(t, "Europe/Berlin")
	spring, autumn := time.Date(2026, 3, 27, 12, 0, 0, 0, berlin), time.Date(2026, 10, 23, 12, 0, 0, 0, berlin)
	for _, c := range []struct {
		boot time.Time
		at   time.Duration
		want []string
	}{
		{spring, 150 * minute, []string{"28 02:30:59 CET", "29 03:00:59 CEST", "30 02:30:59 CEST"}},
		{spring, 0, []string{"28 00:00:59 CET", "29 00:00:59 CET", "30 00:00:59 CEST"}},
		{autumn, 150 * minute, []string{"24 02:30:59 CEST", "25 02:30:59 CEST", "26 02:30:59 CET"}},
		{autumn, 3 * hour, []string{"24 03:00:59 CEST", "25 03:00:59 CET", "26 03:00:59 CET"}},
	} {
		config := daily(c.at)
		config.Quiet, config.Zone = night, berlin
		d := powerOn(t, config, c.boot)
		d.runFor(3 * day)
		d.wantFetches(t, 0, dayAndTime, berlin, c.want...)
	}
}

func TestDailyTaskBringsTheTime(t *testing.T) {
	d := powerOn(t, daily(3*hour), friday)
	d.wall = func(now time.Time) time.Time {
		if len(d.fetches[0]) == 0 {
			return time.Time{}
		}
		return now
	}
	d.runFor(2 * day)
	d.wantFetches(t, 0, weekdayAndTime, time.UTC, "Fri 12:00:59", "Sat 03:00:59", "Sun 03:00:59")
}

func TestDailyTaskSurvivesALateWakeAndRetriesAtNight(t *testing.T) {
	c := daily(3 * hour)
	c.Quiet = night
	d := powerOn(t, c, friday)
	d.cycle()
	d.now = d.now.Add(hour)
	d.fails = func(time.Time) bool { return len(d.fetches[0]) == 1 }
	d.runFor(day)
	d.wantFetches(t, 0, "Mon 15", time.UTC, "Sat 04", "Sat 04", "Sun 03")
}

func TestTaskHasItsOwnWindow(t *testing.T) {
	c := every(3 * hour)
	c.Tasks = append(c.Tasks, sleep.Task{Interval: 3 * hour, Window: hour}, sleep.Task{Daily: true, At: 13 * hour, Window: hour})
	d := powerOn(t, c, friday)
	d.runFor(2 * hour)
	for task, want := range []string{"12:00:59", "12:55:59", "13:55:59"} { // 0xDEADBEEF % 3600 = 3359
		d.wantFetches(t, task, time.TimeOnly, time.UTC, want)
	}
}

func TestNoTaskWaitsLongerThanItsInterval(t *testing.T) {
	dawn := time.Date(2026, 6, 12, 6, 0, 0, 0, time.UTC)
	firsts := load.NewSeries(3 * minute)
	for i := range uint64(1000) {
		c := every(3*hour, 3*minute)
		c.MAC, c.Formula, c.Window, c.Tasks[departures].Active = 0x240AC4000000+4*i, nil, 3*hour, morning
		d := powerOn(t, c, dawn.Add(-4*hour))
		d.runFor(4*hour + 3*minute)
		if len(d.fetches[departures]) != 1 {
			t.Fatalf("device %d fetched departures at %v", i, d.fetches[departures])
		}
		firsts.Add(d.fetches[departures][0].Sub(dawn))
	}
	if peak, _ := firsts.Peak(); peak > 12 {
		t.Errorf("%d first fetches in one second", peak)
	}
}

func TestTogetherSavesAWakeAndMovesNoSlot(t *testing.T) {
	c := every(10*minute, 630*second)
	c.Together = 45 * second
	d := powerOn(t, c, friday)
	d.runFor(25 * minute)
	d.wantFetches(t, 1, time.TimeOnly, time.UTC, "12:00:59", "12:10:59", "12:21:59")
}

// The power may return at any second, so that the weather's slots and those of
// the departures lie half a window apart.
func TestRealWeekStaysNearTheFloor(t *testing.T) {
	berlin := loadZone(t, "Europe/Berlin")
	for _, boot := range []time.Time{time.Date(2026, 3, 25, 12, 0, 0, 0, berlin), time.Date(2026, 10, 21, 5, 29, 30, 0, berlin)} {
		wakes, err := realweek.Wakes(realweek.Config(0x240AC4000000, berlin), 1000, boot)
		if err != nil {
			t.Fatal(err)
		}
		const departuresAWeek = 5*60 + 2*40
		if peak, second := wakes.Peak(); peak > 20 || wakes.Total() < 1000*departuresAWeek {
			t.Errorf("boot at %v: %d wakes, %d of them in second %d", boot, wakes.Total(), peak, second)
		}
	}
}
