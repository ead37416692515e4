package sleep_test

import (
	"testing"
	"time"

	"github.com/stagger/stagger/sleep"
)

const dayAndTime = "02 15:04:05 MST"

func TestHoursEndAtTheBoundaryPlusTheOffset(t *testing.T) {
	berlin := loadZone(t, "Europe/Berlin")
	c := every(6*hour, hour)
	c.Quiet, c.Zone = night, berlin
	c.Tasks[departures].Active = sleep.Hours{From: 6 * hour, To: 9 * hour}
	d := powerOn(t, c, noon)
	d.runFor(day)
	d.wantFetches(t, weather, time.TimeOnly, berlin, "14:01:06", "20:01:06", "05:30:59", "11:30:59")
	d.wantFetches(t, departures, time.TimeOnly, berlin, "06:00:59", "07:00:59", "08:00:59")
}

func TestSlotBetweenTheBoundaryAndTheOffsetWaits(t *testing.T) {
	c := every(12 * hour)
	c.Quiet = night
	d := powerOn(t, c, time.Date(2026, 6, 10, 17, 29, 11, 0, time.UTC))
	d.runFor(13 * hour)
	d.wantFetches(t, weather, time.TimeOnly, time.UTC, "17:30:10", "05:30:59")
}

func TestBootInQuietHours(t *testing.T) {
	midnight := time.Date(2026, 6, 10, 0, 0, 0, 0, time.UTC)
	c := every(hour)
	c.Quiet = night

	d := powerOn(t, c, midnight)
	d.runFor(6 * hour)
	d.wantFetches(t, weather, time.TimeOnly, time.UTC, "05:30:59")

	// Without the time, it takes one fetch to learn that it is night.
	d = powerOn(t, c, midnight)
	d.fetchTime = second
	d.wall = func(now time.Time) time.Time {
		if len(d.fetches[weather]) == 0 {
			return time.Time{}
		}
		return now
	}
	d.runFor(6 * hour)
	d.wantFetches(t, weather, time.TimeOnly, time.UTC, "00:00:59", "05:30:59")

	c.FetchAtBoot = true
	d = powerOn(t, c, midnight)
	d.runFor(6 * hour)
	d.wantFetches(t, weather, time.TimeOnly, time.UTC, "00:00:00", "05:30:59")
}

func TestRetryWaitsOutTheQuietHours(t *testing.T) {
	c := every(day)
	c.Quiet = night
	boot := time.Date(2026, 6, 10, 22, 28, 30, 0, time.UTC)
	d := powerOn(t, c, boot)
	d.fails = func(now time.Time) bool { return now.Day() == 10 }
	d.runFor(25 * hour)
	d.wantFetches(t, weather, time.TimeOnly, time.UTC, "22:29:29", "05:30:59", "22:29:29")
}

func TestHoursAcrossClockChanges(t *testing.T) {
	until := func(end time.Duration) sleep.Hours { return sleep.Hours{From: 21 * hour, To: end} }
	for _, c := range []struct {
		name, zone, evening string
		quiet               sleep.Hours
		want                string
	}{
		{"short night", "Europe/Berlin", "2026-03-28", night, "29 05:30:59 CEST"},
		{"long night", "Europe/Berlin", "2026-10-24", night, "25 05:30:59 CET"},
		{"end is skipped", "Europe/Berlin", "2026-03-28", until(150 * minute), "29 03:00:59 CEST"},
		{"end comes twice", "Europe/Berlin", "2026-10-24", until(150 * minute), "25 02:30:59 CEST"},
		{"end is the change", "Europe/Berlin", "2026-10-24", until(3 * hour), "25 03:00:59 CET"},
		{"half-hour change", "Australia/Lord_Howe", "2026-10-03", night, "04 05:30:59 +11"},
		{"midnight is skipped", "America/Santiago", "2026-09-05", until(day), "06 01:00:59 -03"},
		{"end of a leap year", "America/Los_Angeles", "2040-12-30", night, "31 05:30:59 PST"},
	} {
		t.Run(c.name, func(t *testing.T) {
			config := every(hour)
			config.Quiet, config.Zone = c.quiet, loadZone(t, c.zone)
			boot, err := time.ParseInLocation(time.DateTime, c.evening+" 23:00:00", config.Zone)
			if err != nil {
				t.Fatal(err)
			}
			d := powerOn(t, config, boot)
			d.cycle()
			d.cycle()
			d.wantFetches(t, weather, dayAndTime, config.Zone, c.want)
		})
	}
}

func TestParseHours(t *testing.T) {
	for text, want := range map[string]sleep.Hours{
		"22:30-05:30":  night,
		"22:30 – 5:30": night,
		"18:00-24:00":  {From: 18 * hour, To: day},
		"00:00-24:00":  {To: day},
		"06:00-06:00":  {From: 6 * hour, To: 6 * hour},
	} {
		if got, err := sleep.ParseHours(text); got != want || err != nil {
			t.Errorf("ParseHours(%q) = %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "22:30", "22-5", "25:00-05:00", "1:00-2:00-3:00"} {
		if got, err := sleep.ParseHours(text); err == nil {
			t.Errorf("ParseHours(%q) = %v, want an error", text, got)
		}
	}
}

func FuzzParseHours(f *testing.F) {
	f.Add("22:30-05:30")
	f.Add("6:00 – 24:00")
	f.Fuzz(func(t *testing.T, text string) {
		hours, err := sleep.ParseHours(text)
		if err != nil {
			return
		}
		if again, err := sleep.ParseHours(hours.String()); again != hours || err != nil {
			t.Errorf("%v reads back as %v, %v", hours, again, err)
		}
		c := every(hour)
		c.Quiet = hours
		if err := c.Check(); (err != nil) != (hours == sleep.Hours{To: day}) {
			t.Errorf("quiet hours of %v give the error %v", hours, err)
		}
	})
}
