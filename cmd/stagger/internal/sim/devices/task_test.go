package devices_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/sim/devices"
	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/sleep"
)

var tasks = map[string]sleep.Task{
	"every 3h":            {Interval: 3 * time.Hour},
	"At 3:00; window 1h;": {Daily: true, At: 3 * time.Hour, Window: time.Hour},
	"every 3m; 22:30 – 05:30; Sat, Sunday 08:00-10:00": {
		Interval: 3 * time.Minute, Active: night,
		ActiveOn: []sleep.DayHours{{Days: sleep.Weekend, From: 8 * time.Hour, To: 10 * time.Hour}},
	},
	"fri-mon none; tue 00:00-24:00; every 1h": {
		Interval: time.Hour,
		ActiveOn: []sleep.DayHours{{Days: sleep.Friday | sleep.Weekend | sleep.Monday}, {Days: sleep.Tuesday, To: units.Day}},
	},
}

func TestParseTask(t *testing.T) {
	for text, want := range tasks {
		if got, err := devices.ParseTask(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"3m":                        "either an interval or a time",
		"every 1h; at 03:00":        "either an interval or a time",
		"at 03:00; at 15:00":        `"at" comes twice`,
		"at 25:00":                  "not a time of day",
		"every 1h; window 0":        "window is 0",
		"every 1h; s 06:00-09:00":   "not a list of days",
		"every 1h; sat 06:00-25:00": "not a part of the day",
	} {
		if _, err := devices.ParseTask(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives the error %v, want one with %q", text, err, want)
		}
	}
}

// Whatever is read is either refused by Check, or runs.
func FuzzParseTask(f *testing.F) {
	for text := range tasks {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		task, err := devices.ParseTask(text)
		fleet := thousand()
		fleet.Devices, fleet.Tasks, fleet.Duration = 1, []sleep.Task{task}, units.Day
		if err == nil && fleet.Check(devices.Strategies()) == nil {
			if r := run(t, fleet, devices.Stagger); r.Load.Total() == 0 {
				t.Errorf("%q never runs", text)
			}
		}
	})
}
