// Package realweek has the settings of a departure board, for tests and
// benchmarks. The sketch in firmware/examples has the same ones.
package realweek

import (
	"time"

	"github.com/stagger/stagger/internal/load"
	"github.com/stagger/stagger/sleep"
)

const (
	hour = time.Hour
	week = 7 * 24 * hour
)

// Config returns three tasks: weather, departures and an update check.
func Config(mac uint64, zone *time.Location) sleep.Config {
	return sleep.Config{
		MAC: mac, Zone: zone, Together: time.Minute,
		Quiet:   sleep.Hours{From: 22*hour + hour/2, To: 5*hour + hour/2},
		QuietOn: []sleep.DayHours{{Days: sleep.Weekend, From: 23 * hour, To: 7 * hour}},
		Tasks: []sleep.Task{
			{Interval: 3 * hour},
			{
				Interval: 3 * time.Minute, Active: sleep.Hours{From: 6 * hour, To: 9 * hour},
				ActiveOn: []sleep.DayHours{{Days: sleep.Weekend, From: 8 * hour, To: 10 * hour}},
			},
			{Daily: true, At: 3 * hour, Window: hour},
		},
	}
}

// Wakes counts the wakes of a fleet in each second of the week after the power
// comes back, which itself is not counted. The devices have true clocks and
// addresses in steps of 4, and learn the time during their first timed wake.
func Wakes(c sleep.Config, devices int, powerOn time.Time) (load.Series, error) {
	wakes := load.NewSeries(week)
	for range devices {
		planner, err := sleep.New(c)
		if err != nil {
			return nil, err
		}
		var state sleep.State
		var clock sleep.Clock
		wake := planner.Wake(&state, clock)
		for now := wake.Sleep(clock); now < week; now += wake.Sleep(clock) {
			wakes.Add(now)
			if !clock.Wall.IsZero() {
				clock.Wall = powerOn.Add(now)
			}
			wake = planner.Wake(&state, clock)
			clock.Wall = powerOn.Add(now)
		}
		c.MAC += 4
	}
	return wakes, nil
}
