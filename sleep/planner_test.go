package sleep_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stagger/stagger/sleep"
)

func TestBadSettingsAreNamed(t *testing.T) {
	for want, spoil := range map[string]func(*sleep.Config){
		"the MAC is 0":                  func(c *sleep.Config) { c.MAC = 0 },
		"more than 48 bits":             func(c *sleep.Config) { c.MAC = 1 << 48 },
		"there are 0 tasks":             func(c *sleep.Config) { c.Tasks = nil },
		"there are 9 tasks":             func(c *sleep.Config) { c.Tasks = make([]sleep.Task, 9) },
		"task 1: the interval is 0s":    func(c *sleep.Config) { c.Tasks[1].Interval = 0 },
		"task 0: the interval is 300ns": func(c *sleep.Config) { c.Tasks[0].Interval = 300 },
		"from 1s to 366 days":           func(c *sleep.Config) { c.Tasks[0].Interval = math.MaxInt64 },
		"the window is -1s":             func(c *sleep.Config) { c.Window = -second },
		"the window is 60ns":            func(c *sleep.Config) { c.Window = 60 },
		"the backoff is -1s":            func(c *sleep.Config) { c.Backoff = -second },
		"set a Zone":                    func(c *sleep.Config) { c.Quiet, c.Zone = night, nil },
		"from 1h0m0s to 1h0m0s":         func(c *sleep.Config) { c.Quiet = sleep.Hours{From: hour, To: hour} },
		"task 1: the hours from 0s to 25h": func(c *sleep.Config) {
			c.Tasks[1].Active = sleep.Hours{To: 25 * hour}
		},
		"leave 0s at a stretch": func(c *sleep.Config) {
			c.Quiet, c.Tasks[0].Active = night, sleep.Hours{From: hour, To: 2 * hour}
		},
		"leave 10m0s at a stretch": func(c *sleep.Config) {
			c.Quiet, c.Tasks[0].Active, c.Window = night, sleep.Hours{From: hour, To: night.To + 10*minute}, 11*minute
		},
		"task 1: the window is 5ns":               func(c *sleep.Config) { c.Tasks[1].Window = 5 },
		"for the days 0b0":                        func(c *sleep.Config) { c.QuietOn = []sleep.DayHours{{To: hour}} },
		"there are 8 hours":                       func(c *sleep.Config) { c.Tasks[0].ActiveOn = make([]sleep.DayHours, 8) },
		"task 0: quiet and active hours leave 0s": func(c *sleep.Config) { c.Tasks[0].ActiveOn = []sleep.DayHours{{Days: sleep.Weekend}} },
		"set Daily":                               func(c *sleep.Config) { c.Tasks[0].At = hour },
		"a daily task has no interval":            func(c *sleep.Config) { c.Tasks[0].Daily = true },
		"the time At is 24h":                      func(c *sleep.Config) { c.Tasks[0] = sleep.Task{Daily: true, At: day} },
		"less than MinSleep":                      func(c *sleep.Config) { c.MinSleep = 2 * hour },
		"MinSleep is -1s":                         func(c *sleep.Config) { c.MinSleep = -second },
		"twice MinSleep":                          func(c *sleep.Config) { c.MinSleep, c.MaxSleep = minute, minute },
		"Together is -1s":                         func(c *sleep.Config) { c.Together = -second },
		"the formula gave the offset 1m0s": func(c *sleep.Config) {
			c.Formula = func(_ uint64, window time.Duration) time.Duration { return window }
		},
	} {
		c := every(hour, hour)
		spoil(&c)
		planner, err := sleep.New(c)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
		wake := planner.Wake(new(sleep.State), sleep.Clock{})
		if nap := wake.Sleep(sleep.Clock{}); nap != minute || wake.Due(0) {
			t.Errorf("%s: the refused planner sleeps %v", want, nap)
		}
	}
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
