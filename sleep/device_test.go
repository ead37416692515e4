package sleep_test

import (
	"slices"
	"testing"
	"time"
	_ "time/tzdata" // the tests must not depend on the machine's zone files

	"github.com/stagger/stagger/sleep"
)

const (
	second = time.Second
	minute = time.Minute
	hour   = time.Hour
	day    = 24 * hour

	testMAC = 0xDEADBEEF // 59 s by the modulo formula

	weather    = 0
	departures = 1
)

var (
	noon  = time.Date(2026, 6, 10, 12, 0, 7, 0, time.UTC)
	night = sleep.Hours{From: 22*hour + 30*minute, To: 5*hour + 30*minute}
)

// every returns the settings of a device whose offset is 59 s.
func every(intervals ...time.Duration) sleep.Config {
	c := sleep.Config{MAC: testMAC, Formula: sleep.Modulo, Zone: time.UTC}
	for _, interval := range intervals {
		c.Tasks = append(c.Tasks, sleep.Task{Interval: interval})
	}
	return c
}

// A device drives a planner as firmware would, on a true time of its own.
type device struct {
	planner sleep.Planner
	state   sleep.State
	now     time.Time

	wall      func(now time.Time) time.Time // what its clock shows
	fails     func(now time.Time) bool
	fetchTime time.Duration
	slowBy    float64 // its sleeps last longer by this share

	fetches [sleep.MaxTasks][]time.Time
	wakes   int
}

func unknown(time.Time) time.Time { return time.Time{} }

func exact(now time.Time) time.Time { return now }

func powerOn(t testing.TB, c sleep.Config, at time.Time) *device {
	t.Helper()
	planner, err := sleep.New(c)
	if err != nil {
		t.Fatal(err)
	}
	return &device{planner: planner, now: at, wall: exact, fails: func(time.Time) bool { return false }}
}

// cycle wakes once, and returns the sleep that the planner asked for.
func (d *device) cycle() time.Duration {
	d.wakes++
	woke := d.now
	wake := d.planner.Wake(&d.state, sleep.Clock{Wall: d.wall(d.now)})
	for task := range sleep.MaxTasks {
		if wake.Due(task) {
			d.fetches[task] = append(d.fetches[task], woke)
			if d.fails(woke) {
				wake.Failed(task)
			}
			d.now = d.now.Add(d.fetchTime)
		}
	}
	nap := wake.Sleep(sleep.Clock{Awake: d.now.Sub(woke), Wall: d.wall(d.now)})
	d.now = d.now.Add(nap + time.Duration(float64(nap)*d.slowBy))
	return nap
}

func (d *device) runFor(span time.Duration) {
	for end := d.now.Add(span); d.now.Before(end); {
		d.cycle()
	}
}

func (d *device) wantSleeps(t *testing.T, want ...time.Duration) {
	t.Helper()
	got := make([]time.Duration, len(want))
	for i := range got {
		got[i] = d.cycle()
	}
	if !slices.Equal(got, want) {
		t.Errorf("slept %v, want %v", got, want)
	}
}

func (d *device) wantFetches(t *testing.T, task int, layout string, zone *time.Location, want ...string) {
	t.Helper()
	var got []string
	for _, at := range d.fetches[task] {
		got = append(got, at.In(zone).Format(layout))
	}
	if !slices.Equal(got, want) {
		t.Errorf("task %d fetched at\n%q, want\n%q", task, got, want)
	}
}

func loadZone(t testing.TB, name string) *time.Location {
	t.Helper()
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}
